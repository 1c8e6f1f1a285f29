//! The compare-and-swap loops that every write is made of.

use std::hash::{BuildHasher, Hash};

use gomap_core::Equivalent;
use gomap_core::shared::{Intent, prefetch};

use crate::raw::{Added, Entry, IfAbsent, RawMap, Took, Writing};

/// What to do with a value that is present.
pub(crate) enum Change<V> {
    Keep,
    Set(V),
    Delete,
}

impl<V> Change<V> {
    #[inline]
    pub(crate) fn delete_if(condition: bool) -> Self {
        if condition { Self::Delete } else { Self::Keep }
    }
}

/// Recognises the stored form of `key`.
#[inline(always)]
pub(crate) fn matching<K, Q: Equivalent<K> + ?Sized>(key: &Q) -> impl Fn(&K) -> bool + Copy {
    move |stored| key.equivalent(stored)
}

/// The value that a store replaced; or the entry that it did not store, and the value that stays.
type Stored<'p, K, V> = Result<Option<&'p V>, (K, V, &'p V)>;

impl<K: Hash + Eq, V, S: BuildHasher> RawMap<K, V, S> {
    /// Go's `Swap` or, if it may not `overwrite`, its `LoadOrStore`.
    #[inline(always)]
    pub(crate) fn put<'p>(
        &'p self,
        writing: &Writing<'p>,
        hash: u64,
        (mut key, mut value): (K, V),
        overwrite: bool,
    ) -> Stored<'p, K, V> {
        let mut found = self.snapshot(writing.proof).find(hash, |stored| {
            // The key shares a line with the word, which can be fetched for writing in one trip.
            if overwrite {
                prefetch(std::ptr::from_ref(stored).addr(), Intent::Write);
            }
            key == *stored
        });
        loop {
            let entry = match found {
                Some(entry) => entry,
                None => match self.add(writing, hash, (key, value), !overwrite) {
                    Added::New => return Ok(None),
                    Added::Exists(entry, same_key, same_value) => {
                        (key, value) = (same_key, same_value);
                        entry
                    }
                },
            };
            let seen = entry.load(writing.proof);
            found = (!seen.is_expunged()).then_some(entry);
            match seen.value() {
                Some(present) if !overwrite => return Err((key, value, present)),
                None if seen.is_expunged() => {}
                old => match self.exchange(writing, entry, &seen, Some(value)) {
                    Ok(()) => return Ok(old),
                    Err(unused) => value = unused.expect("a value went in"),
                },
            }
        }
    }

    /// Go's `LoadAndDelete`.
    #[inline(always)]
    pub(crate) fn take<'p>(
        &'p self,
        writing: &Writing<'p>,
        hash: u64,
        is_key: impl Fn(&K) -> bool + Copy,
    ) -> Option<&'p V> {
        let read = self.snapshot(writing.proof);
        let entry = match read.find(hash, is_key) {
            Some(entry) => entry,
            None if !read.amended => return None,
            None => match self.take_from_dirty(writing, hash, is_key) {
                Took::Done(old) => return old,
                Took::InRead(entry) => entry,
            },
        };
        self.change_entry(writing, entry, |_| Change::Delete)
    }

    /// Changes the key's value, if it has one, as `decide` says. Returns the value that it displaced.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn change<'p>(
        &'p self,
        writing: &Writing<'p>,
        hash: u64,
        is_key: impl Fn(&K) -> bool + Copy,
        mut decide: impl FnMut(&V) -> Change<V>,
    ) -> Option<&'p V> {
        let read = self.snapshot(writing.proof);
        let (entry, from_dirty) = match read.find(hash, is_key) {
            Some(entry) => (entry, false),
            None if !read.amended => return None,
            None => {
                let entry = self.find_locked(writing.proof, hash, is_key, IfAbsent::Miss)?;
                (entry, true)
            }
        };
        let old = self.change_entry(writing, entry, |value| {
            let _deciding = self.deciding();
            decide(value)
        })?;
        if from_dirty && entry.pair(writing.proof).is_none() {
            self.drop_from_dirty(writing, hash, entry);
        }
        Some(old)
    }

    /// Like [`change`](Self::change), for an entry in hand.
    #[inline(always)]
    pub(crate) fn change_entry<'p>(
        &'p self,
        writing: &Writing<'p>,
        entry: &'p Entry<K, V>,
        mut decide: impl FnMut(&V) -> Change<V>,
    ) -> Option<&'p V> {
        loop {
            let seen = entry.load(writing.proof);
            let old = seen.value()?;
            let new = match decide(old) {
                Change::Keep => return None,
                Change::Set(value) => Some(value),
                Change::Delete => None,
            };
            if self.exchange(writing, entry, &seen, new).is_ok() {
                return Some(old);
            }
        }
    }
}
