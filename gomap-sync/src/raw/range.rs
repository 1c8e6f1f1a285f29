//! Go's `range` with no section open between steps: the core's cursor, run over whichever table is
//! `read` at each step. The first step promotes, and a key that stays is in every `read` from then
//! on, so `dirty` is never needed.
//!
//! Each key is copied with its link, which spares the lookup while `read` is the same table. The
//! map's `edition` shows that. It is odd while `read` is being replaced, and an entry of `read` is
//! retired only after it has moved on. So a section that finds it unchanged may use those entries,
//! just as if it had loaded that `read` itself.

use std::hash::{BuildHasher, Hash};

use gomap_core::shared::sync::atomic::Ordering::{Relaxed, SeqCst};
use gomap_core::shared::{Cursor, Pending, Reader};

use super::{Link, RawMap};
use crate::clock::{Proof, Section};

pub(crate) struct Range<'a, K, V, S, T> {
    map: &'a RawMap<K, V, S>,
    cursor: Cursor<K, Box<T>, Shortcut<K, V>>,
    /// The edition before the cursor's links were read, rounded down to an even one.
    edition: u64,
    started: bool,
    ended: bool,
}

/// A step's value. It is small whatever the value is, so that a large one is copied only once.
enum Found<'p, V, T> {
    InMap(&'p V),
    OfNan(Box<T>),
}

/// A link that may have outlived its entry.
struct Shortcut<K, V>(Link<K, V>);

impl<K, V> Clone for Shortcut<K, V> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

// SAFETY: it is followed only by its range, whose `&RawMap` decides what threads may do so.
unsafe impl<K, V> Send for Shortcut<K, V> {}
// SAFETY: as above.
unsafe impl<K, V> Sync for Shortcut<K, V> {}

impl<'a, K: Hash + Eq + Clone, V, S: BuildHasher, T> Range<'a, K, V, S, T> {
    #[inline]
    pub(crate) fn new(map: &'a RawMap<K, V, S>) -> Self {
        Self {
            map,
            cursor: Cursor::default(),
            edition: 0,
            started: false,
            ended: false,
        }
    }

    #[inline(always)]
    pub(crate) fn next(&mut self, item: impl Fn(&V) -> T + Copy) -> Option<(K, T)> {
        let section = Section::brief();
        let (key, found) = match self.follow_link(section.proof()) {
            Some(step) => step,
            None => self.search(section.proof(), item)?,
        };
        let item = match found {
            Found::InMap(value) => item(value),
            Found::OfNan(item) => *item,
        };
        drop(section);
        Some((key, item))
    }

    #[inline(always)]
    fn follow_link<'p>(&mut self, proof: Proof<'p>) -> Option<(K, Found<'p, V, T>)>
    where
        'a: 'p,
    {
        if self.map.edition.load(SeqCst) != self.edition {
            return None;
        }
        loop {
            let (key, Shortcut(link)) = self.cursor.pop_shortcut()?;
            // SAFETY: the edition shows that the link was still in `read` during this section.
            if let Some(value) = unsafe { link.entry_in(proof) }.load(proof).value() {
                return Some((key, Found::InMap(value)));
            }
        }
    }

    /// A step that has no link to follow.
    #[inline(never)]
    fn search<'p>(
        &mut self,
        proof: Proof<'p>,
        item: impl Fn(&V) -> T + Copy,
    ) -> Option<(K, Found<'p, V, T>)>
    where
        'a: 'p,
    {
        let map = self.map;
        if !self.started {
            map.complete_snapshot(proof);
        }
        while !self.ended {
            let sweeps = map.sweeps.load(Relaxed);
            let found = match self.cursor.pop(sweeps) {
                Some(Pending::Key(key)) => {
                    let hash = map.hasher.hash_one(&key);
                    let entry = map.snapshot(proof).find(hash, |stored| key == *stored);
                    let value = entry.and_then(|entry| entry.load(proof).value());
                    value.map(|value| (key, Found::InMap(value)))
                }
                Some(Pending::Entry(key, item)) => Some((key, Found::OfNan(item))),
                None => self.refill(proof, sweeps, item),
            };
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// Gives the spent cursor more keys, and takes the first if that needs no lookup.
    #[inline]
    fn refill<'p>(
        &mut self,
        proof: Proof<'p>,
        sweeps: u32,
        item: impl Fn(&V) -> T + Copy,
    ) -> Option<(K, Found<'p, V, T>)>
    where
        'a: 'p,
    {
        let (map, cursor) = (self.map, &mut self.cursor);
        self.edition = map.edition.load(SeqCst) & !1;
        let table = map.snapshot(proof).table;
        let Some(table) = table.filter(|_| !cursor.has_copied_all()) else {
            self.ended = true;
            return None;
        };
        let shortcut = |link: &Link<K, V>| Shortcut(link.clone());
        let links = || table.iter().map(|(link, _)| link);
        if std::mem::replace(&mut self.started, true) {
            let reader = Reader {
                key: |link| Link::entry(link).key(),
                item: |link: &Link<K, V>, _: &_| {
                    link.entry().load(proof).value().map(item).map(Box::new)
                },
                shortcut: |link: &_, _: &_| Some(shortcut(link)),
            };
            // New keys go to `dirty`, so a range is not meant to meet them.
            cursor.expect_no_writes();
            self.ended = !cursor.refill_through(table, &map.hasher, sweeps, reader);
        } else {
            let entries = || links().map(|link| (link.entry().key(), shortcut(link)));
            if !cursor.open_whole(table.len(), entries) {
                let first = links().find_map(|link| link.entry().pair(proof));
                self.ended = first.is_none();
                let (key, value) = first?;
                return Some((cursor.open_with(key)?, Found::InMap(value)));
            }
        }
        self.follow_link(proof)
    }
}
