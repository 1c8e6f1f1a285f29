//! The calls that take the mutex, because `read` alone cannot answer them.

use std::hash::{BuildHasher, Hash};
use std::ptr;

use gomap_core::shared::reentry::Inside;
use gomap_core::shared::{Hint, Place};

use super::dirty::rehash;
use super::{Added, Entry, IfAbsent, Link, RawMap, Took, Writing};
use crate::clock::Proof;
use crate::{KeyState, Stats};

impl<K, V, S> RawMap<K, V, S> {
    pub(crate) fn stats(&self) -> Stats {
        let locked = self.lock();
        let (read, dirty) = (locked.read(), &*locked.dirty);
        Stats {
            read: read.len(),
            dirty: dirty.table.len(),
            amended: read.amended,
            misses: dirty.misses,
            total_misses: dirty.total_misses,
            promotions: dirty.promotions,
            copied: dirty.copied,
        }
    }

    /// Where `dirty` is, for prefetching.
    pub(crate) fn dirty_hint(&self) -> Hint {
        self.lock().dirty.table.hint()
    }

    pub(crate) fn key_state(
        &self,
        proof: Proof<'_>,
        hash: u64,
        is_key: impl Fn(&K) -> bool + Copy,
    ) -> KeyState {
        let locked = self.lock();
        let in_read = locked.read().find(hash, is_key);
        let Some(entry) = in_read.or_else(|| locked.find(hash, is_key).map(Link::entry)) else {
            return KeyState::Absent;
        };
        let seen = entry.load(proof);
        match seen.value() {
            Some(_) if in_read.is_some() => KeyState::Read,
            Some(_) => KeyState::Dirty,
            None if seen.is_expunged() => KeyState::Expunged,
            None => KeyState::Deleted,
        }
    }

    pub(crate) fn clear(&self, writing: &Writing<'_>) {
        let read = self.snapshot(writing.proof);
        if read.table.is_none() && !read.amended {
            return;
        }
        let mut locked = self.lock();
        locked.clear(writing.proof);
        locked.finish(writing);
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> RawMap<K, V, S> {
    #[cold]
    pub(crate) fn find_locked<'p>(
        &'p self,
        proof: Proof<'p>,
        hash: u64,
        is_key: impl Fn(&K) -> bool + Copy,
        if_absent: IfAbsent,
    ) -> Option<&'p Entry<K, V>> {
        // So that a read from a key's `Eq` is refused in the words for a read.
        drop(Inside::reading(&self.dirty));
        let mut locked = self.lock();
        // A promotion may have come while this thread waited.
        let read = self.snapshot(proof);
        let found = read.find(hash, is_key);
        if found.is_some() || !read.amended {
            return found;
        }
        // SAFETY: the link is in `dirty` now.
        let found = (locked.find(hash, is_key)).map(|link| unsafe { link.entry_in(proof) });
        if found.is_some() || if_absent == IfAbsent::Miss {
            locked.miss();
        }
        found
    }

    /// Adds a new key to `dirty`, or else makes sure that the key's entry can be stored to.
    /// A caller that came for the value counts a miss if that is in `dirty`.
    #[inline(never)]
    pub(crate) fn add<'p>(
        &'p self,
        writing: &Writing<'p>,
        hash: u64,
        (key, value): (K, V),
        miss_if_present: bool,
    ) -> Added<'p, K, V> {
        let mut locked = self.lock();
        let is_key = |stored: &K| key == *stored;
        if let Some(link) = self.snapshot(writing.proof).link(hash, is_key) {
            if link.entry().is_expunged() {
                locked.put_back(hash, link);
            }
            return Added::Exists(link.entry(), key, value);
        }
        locked.amend();
        let rehash = rehash(&self.hasher);
        let table = &mut locked.dirty.table;
        match table.place(hash, |link| is_key(link.entry().key()), &rehash) {
            Place::Occupied(cell) => {
                // SAFETY: the link is in `dirty` now.
                let entry = unsafe { cell.pair().0.entry_in(writing.proof) };
                if miss_if_present {
                    locked.miss();
                }
                Added::Exists(entry, key, value)
            }
            Place::Vacant(cell) => {
                cell.insert_with(|| (Link::new(key, value), true), &rehash);
                locked.adjust(1, 1);
                locked.finish(writing);
                Added::New
            }
        }
    }

    /// Deletes a key that was not in an amended `read`.
    #[inline(never)]
    pub(crate) fn take_from_dirty<'p>(
        &'p self,
        writing: &Writing<'p>,
        hash: u64,
        is_key: impl Fn(&K) -> bool + Copy,
    ) -> Took<'p, K, V> {
        let mut locked = self.lock();
        let read = self.snapshot(writing.proof);
        if let Some(entry) = read.find(hash, is_key) {
            return Took::InRead(entry);
        }
        if !read.amended {
            return Took::Done(None);
        }
        let mut old = None;
        locked.unlink(hash, is_key, |link| {
            // SAFETY: the link is in `dirty` now.
            let entry = unsafe { link.entry_in(writing.proof) };
            old = entry.condemn(writing.proof).value();
            true
        });
        locked.adjust(-isize::from(old.is_some()), 0);
        locked.miss();
        locked.finish(writing);
        Took::Done(old)
    }

    /// Drops an entry that was found in `dirty` and then deleted, if `read` still lacks it.
    #[inline(never)]
    pub(crate) fn drop_from_dirty(&self, writing: &Writing<'_>, hash: u64, entry: &Entry<K, V>) {
        let mut locked = self.lock();
        let is_key = |key: &K| ptr::eq(key, entry.key());
        locked.unlink(hash, is_key, |link| link.entry().expunge_if_nil());
        locked.finish(writing);
    }

    #[cold]
    pub(crate) fn promote(&self) {
        self.lock().promote();
    }
}
