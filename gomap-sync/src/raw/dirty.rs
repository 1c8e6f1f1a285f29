//! What the mutex guards, and the steps that keep the parent module's invariants: promoting,
//! copying, expunging and retiring.

use std::hash::{BuildHasher, Hash};
use std::mem::take;
use std::ptr;

use gomap_core::shared::reentry::Inside;
use gomap_core::shared::sync::MutexGuard;
use gomap_core::shared::sync::atomic::Ordering::{Relaxed, SeqCst};
use gomap_core::shared::{Place, Table, is_nan};

use super::entry::{Boxed, Owned};
use super::ledger::batch_for;
use super::{AMENDED, Chores, Link, Links, RawMap, Snapshot, Writing};
use crate::clock::{Limbo, Proof, Stamp};

/// A table with room for no more than this is kept when it is emptied, and never repacked.
const SMALL: usize = 64;

/// What the mutex guards.
pub(super) struct Dirty<K, V> {
    pub(super) table: Links<K, V>,
    /// What has been left out of the table, some of which may have been put back since.
    expunged: Vec<Link<K, V>>,
    pub(super) misses: usize,
    /// Work done under the mutex since a writer was last told to tidy up.
    work: usize,
    retired: Limbo<Retired<K, V>>,
    pub(super) total_misses: u64,
    pub(super) promotions: u64,
    pub(super) copied: u64,
}

#[allow(dead_code, reason = "held for their destructors")]
pub(super) enum Retired<K, V> {
    Entry(Owned<K, V>),
    Table(Boxed<Links<K, V>>),
}

impl<K, V> Dirty<K, V> {
    #[inline]
    pub(super) fn new(hint: usize) -> Self {
        Self {
            table: Table::with_capacity(hint),
            expunged: Vec::new(),
            misses: 0,
            work: 0,
            retired: Limbo::new(),
            total_misses: 0,
            promotions: 0,
            copied: 0,
        }
    }

    /// The entries that are not in `dirty`.
    fn take_expunged(&mut self) -> Vec<Link<K, V>> {
        let mut expunged = take(&mut self.expunged);
        expunged.retain(|link| link.entry().is_expunged());
        expunged
    }

    /// Every entry of an amended map.
    pub(super) fn take_links(&mut self) -> (Links<K, V>, Vec<Link<K, V>>) {
        (take(&mut self.table), self.take_expunged())
    }
}

/// The map with its mutex held.
pub(super) struct Locked<'a, K, V, S> {
    map: &'a RawMap<K, V, S>,
    pub(super) dirty: MutexGuard<'a, Dirty<K, V>>,
    _inside: Inside,
}

#[inline]
pub(super) fn rehash<K: Hash, V>(hasher: &impl BuildHasher) -> impl Fn(&Link<K, V>) -> u64 {
    |link| hasher.hash_one(link.entry().key())
}

impl<K, V, S> RawMap<K, V, S> {
    /// Panics if this thread holds the mutex, as when a key's `Hash` or `Eq` calls back.
    #[inline]
    pub(super) fn lock(&self) -> Locked<'_, K, V, S> {
        Locked {
            _inside: Inside::writing(&self.dirty),
            map: self,
            dirty: self.dirty.lock(),
        }
    }

    pub(super) fn try_lock(&self) -> Option<Locked<'_, K, V, S>> {
        Some(Locked {
            dirty: self.dirty.try_lock()?,
            map: self,
            _inside: Inside::writing(&self.dirty),
        })
    }
}

impl<K, V, S> Locked<'_, K, V, S> {
    #[inline]
    pub(super) fn read(&self) -> Snapshot<'_, K, V> {
        // SAFETY: the table is retired only through `&mut self`.
        unsafe { Snapshot::of(self.map.read.load(Relaxed)) }
    }

    #[inline]
    pub(super) fn find(&self, hash: u64, is_key: impl Fn(&K) -> bool) -> Option<&Link<K, V>> {
        let found = (self.dirty.table).find(hash, |link| is_key(link.entry().key()));
        found.map(|(link, _)| link)
    }

    #[inline]
    pub(super) fn adjust(&mut self, len: isize, entries: isize) {
        let map = self.map;
        (map.count).store(map.count.load(Relaxed).wrapping_add(len), Relaxed);
        let entries = map.entries.load(Relaxed).wrapping_add_signed(entries);
        map.entries.store(entries, Relaxed);
    }

    #[inline]
    fn retire(&mut self, unlinked: Retired<K, V>) {
        self.dirty.retired.push(unlinked);
        self.dirty.work += 1;
        self.map.has_retired.store(true, Relaxed);
    }

    /// Publishes an unamended `read`, and retires the old one with the entries that only it had.
    fn replace_read(&mut self, table: Option<Links<K, V>>) {
        let new = table.map_or(ptr::null_mut(), |table| Boxed::new(table).into_raw());
        let edition = self.map.edition.load(Relaxed);
        self.map.edition.store(edition + 1, Relaxed);
        let old = self.map.read.swap(new, SeqCst);
        self.map.edition.store(edition + 2, SeqCst);
        // SAFETY: `read` owned the table.
        if let Some(old) = unsafe { Boxed::from_raw(old.map_addr(|address| address & !AMENDED)) } {
            self.retire(Retired::Table(old));
        }
        for link in self.dirty.take_expunged() {
            // SAFETY: by invariant 2 it is not in the new `read`, and it is listed once.
            self.retire(Retired::Entry(unsafe { link.own() }));
            self.adjust(0, -1);
        }
        self.dirty.misses = 0;
    }

    /// Retires every entry.
    pub(super) fn clear(&mut self, proof: Proof<'_>) {
        // One more is for `read`. Growing the list by steps would cost more than filling it.
        self.dirty.retired.reserve(self.map.entries() + 1);
        // The section keeps the old table alive after it is retired.
        let read = self.map.snapshot(proof);
        self.replace_read(None);
        let mut dirty = take(&mut self.dirty.table);
        let links = match read.amended {
            true => dirty.iter_in_place(),
            false => read.links(),
        };
        let mut removed = 0;
        for (link, _) in links {
            removed += isize::from(link.entry().condemn(proof).value().is_some());
            // SAFETY: `read` has been replaced, and `dirty` is emptied below.
            self.retire(Retired::Entry(unsafe { link.clone().own() }));
        }
        if dirty.capacity() <= SMALL {
            dirty.clear();
            self.dirty.table = dirty;
        }
        self.adjust(-removed, 0);
        self.map.entries.store(0, Relaxed);
    }

    /// Ends a write, and tells it to tidy up if there is enough to free.
    #[inline]
    pub(super) fn finish(mut self, writing: &Writing<'_>) {
        if self.map.has_retired.load(Relaxed) {
            self.dirty.work += 1;
            if self.dirty.work >= batch_for::<K, V>(self.map.size_for_batches()) {
                self.dirty.work = 0;
                writing.chores.set(Chores {
                    locked: true,
                    ..writing.chores.get()
                });
            }
        }
    }

    /// Unlocks, and hands over what can be freed. See [`Limbo::harvest`].
    pub(super) fn harvest(mut self) -> (Vec<Retired<K, V>>, Option<Stamp>) {
        let (ripe, awaited) = self.dirty.retired.harvest();
        self.map.has_retired.store(awaited.is_some(), Relaxed);
        (ripe, awaited)
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> Locked<'_, K, V, S> {
    #[inline]
    pub(super) fn miss(&mut self) {
        self.dirty.misses += 1;
        self.dirty.total_misses += 1;
        if self.dirty.misses >= self.dirty.table.len() {
            self.promote();
        }
    }

    pub(super) fn promote(&mut self) {
        if !self.read().amended {
            return;
        }
        let table = &mut self.dirty.table;
        // Or every read would search two arrays until the next promotion.
        table.hurry_growth(usize::MAX, rehash(&self.map.hasher));
        let stays = table.is_empty() && table.capacity() <= SMALL;
        let table = (!stays).then(|| take(table));
        self.dirty.work += self.read().len();
        self.replace_read(table.filter(|table| !table.is_empty()));
        self.dirty.promotions += 1;
    }

    /// Makes `dirty` ready for a new key.
    #[inline]
    pub(super) fn amend(&mut self) {
        if !self.read().amended {
            self.copy_read();
        }
    }

    #[inline(never)]
    fn copy_read(&mut self) {
        let copy = self.read().table.cloned();
        let read = &self.map.read;
        read.store(read.load(Relaxed).map_addr(|at| at | AMENDED), SeqCst);
        if let Some(table) = copy {
            self.dirty.table = table;
            if self.may_have_deleted() {
                self.expunge_deleted(|only_here| *only_here = false);
            } else {
                let flags = self.dirty.table.iter_mut();
                flags.for_each(|(_, only_here)| *only_here = false);
                self.dirty.work += self.dirty.table.len();
            }
            self.dirty.copied += self.dirty.table.len() as u64;
            self.repack_if_loose();
        }
    }

    /// Looking for nil entries costs a cache miss for each entry, and `len` one for each stripe.
    /// One that a racing delete hides from this merely stays until the next copy.
    fn may_have_deleted(&self) -> bool {
        let entries = self.dirty.table.len();
        entries <= self.map.ledger.spread().len() || self.map.len() != entries
    }

    /// Moves the nil entries of `dirty` to the list. It shows each entry's flag to `visit`.
    fn expunge_deleted(&mut self, visit: impl Fn(&mut bool)) {
        let dirty = &mut *self.dirty;
        dirty.work += dirty.table.len();
        // One that was put back must not be listed twice.
        dirty.expunged = dirty.take_expunged();
        let deleted = dirty.table.extract_if(|link, only_here| {
            visit(only_here);
            link.entry().expunge_if_nil()
        });
        dirty.expunged.extend(deleted.map(|(link, _)| link));
    }

    fn repack_if_loose(&mut self) {
        // A copy inherits its size and its overflow buckets, which churn only adds to.
        let table = &self.dirty.table;
        let (len, room) = (table.len(), table.capacity());
        if room > SMALL && (len < room / 4 || table.allocated_bytes() > 18 * room) {
            self.repack(len + len / 4);
        }
    }

    fn repack(&mut self, room: usize) {
        let table = &mut self.dirty.table;
        // An open iterator knows a NaN only by its bucket, so those must not be merged.
        let has_nan = table
            .iter_in_place()
            .any(|(link, _)| is_nan(link.entry().key()));
        let room = if has_nan { table.capacity() } else { room };
        table.shrink_to(room, rehash(&self.map.hasher));
    }

    /// Returns an expunged entry of `read` to `dirty`, as nil.
    pub(super) fn put_back(&mut self, hash: u64, link: &Link<K, V>) {
        let rehash = rehash(&self.map.hasher);
        // Invariant 2 says that it is not there, whatever `Eq` might say.
        if let Place::Vacant(cell) = self.dirty.table.place(hash, |_| false, &rehash) {
            cell.insert(link.clone(), false, &rehash);
            link.entry().unexpunge();
        }
    }

    /// Removes and retires an entry that only `dirty` has, if `expunge` marks it.
    #[inline]
    pub(super) fn unlink(
        &mut self,
        hash: u64,
        is_key: impl Fn(&K) -> bool,
        expunge: impl FnOnce(&Link<K, V>) -> bool,
    ) {
        let is_link = |link: &Link<K, V>| is_key(link.entry().key());
        let found = (self.dirty.table).occupied(hash, is_link, rehash(&self.map.hasher));
        let Some(cell) = found else { return };
        let (link, &only_here) = cell.pair();
        if only_here && expunge(link) {
            // SAFETY: it was only in `dirty`.
            let entry = unsafe { cell.remove().0.own() };
            self.retire(Retired::Entry(entry));
            self.adjust(0, -1);
        }
    }

    /// Leaves one table, with no deleted key in it, and with no spare room if it is to be `tight`.
    pub(super) fn sweep(&mut self, tight: bool) {
        if self.read().amended {
            self.expunge_deleted(|_| ());
            self.repack_if_loose();
        } else if self.read().table.is_some() {
            self.copy_read();
        }
        if tight {
            self.repack(0);
        }
        self.promote();
    }
}
