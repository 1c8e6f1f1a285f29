//! The half of the protocol that runs under the mutex. The invariants are in the parent module.

use std::hash::{BuildHasher, Hash};
use std::mem::take;
use std::ptr;

use gomap_core::shared::reentry::Inside;
use gomap_core::shared::sync::MutexGuard;
use gomap_core::shared::sync::atomic::Ordering::{Relaxed, SeqCst};
use gomap_core::shared::{Place, Table};

use super::entry::{Boxed, Owned};
use super::ledger::batch_for;
use super::{
    AMENDED, Added, Chores, Entry, IfAbsent, Link, Links, RawMap, Snapshot, Took, Writing,
};
use crate::clock::{Limbo, Proof, Stamp};
use crate::{KeyState, Stats};

/// A table with room for no more than this is kept when it is emptied, and never repacked.
const SMALL: usize = 64;

/// What the mutex guards.
pub(super) struct Dirty<K, V> {
    table: Links<K, V>,
    /// What has been left out of the table, some of which may have been put back since.
    expunged: Vec<Link<K, V>>,
    misses: usize,
    /// Work done under the mutex since a writer was last told to tidy up.
    work: usize,
    retired: Limbo<Retired<K, V>>,
    total_misses: u64,
    promotions: u64,
    copied: u64,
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
    dirty: MutexGuard<'a, Dirty<K, V>>,
    _inside: Inside,
}

#[inline]
fn rehash<K: Hash, V>(hasher: &impl BuildHasher) -> impl Fn(&Link<K, V>) -> u64 {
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
        // This section keeps the old table alive after it is retired.
        let read = self.snapshot(writing.proof);
        locked.replace_read(None);
        let mut dirty = take(&mut locked.dirty.table);
        let links = match read.amended {
            true => dirty.iter_in_place(),
            false => read.links(),
        };
        let mut removed = 0;
        for (link, _) in links {
            removed += isize::from(link.entry().condemn(writing.proof).value().is_some());
            // SAFETY: `read` has been replaced, and `dirty` is emptied below.
            locked.retire(Retired::Entry(unsafe { link.clone().own() }));
        }
        if dirty.capacity() <= SMALL {
            dirty.clear();
            locked.dirty.table = dirty;
        }
        locked.adjust(-removed, 0);
        self.entries.store(0, Relaxed);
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

impl<K, V, S> Locked<'_, K, V, S> {
    #[inline]
    fn read(&self) -> Snapshot<'_, K, V> {
        // SAFETY: the table is retired only through `&mut self`.
        unsafe { Snapshot::of(self.map.read.load(Relaxed)) }
    }

    #[inline]
    fn find(&self, hash: u64, is_key: impl Fn(&K) -> bool) -> Option<&Link<K, V>> {
        let found = (self.dirty.table).find(hash, |link| is_key(link.entry().key()));
        found.map(|(link, _)| link)
    }

    #[inline]
    fn adjust(&mut self, len: isize, entries: isize) {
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
        self.dirty.work += self.read().len();
        let new = table.map_or(ptr::null_mut(), |table| Boxed::new(table).into_raw());
        let old = self.map.read.swap(new, SeqCst);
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

    /// Ends a write, and tells it to tidy up if there is enough to free.
    #[inline]
    fn finish(mut self, writing: &Writing<'_>) {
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
    fn miss(&mut self) {
        self.dirty.misses += 1;
        self.dirty.total_misses += 1;
        if self.dirty.misses >= self.dirty.table.len() {
            self.promote();
        }
    }

    fn promote(&mut self) {
        if !self.read().amended {
            return;
        }
        let table = &mut self.dirty.table;
        // Or every read would search two arrays until the next promotion.
        table.hurry_growth(usize::MAX, rehash(&self.map.hasher));
        let stays = table.is_empty() && table.capacity() <= SMALL;
        let table = (!stays).then(|| take(table));
        self.replace_read(table.filter(|table| !table.is_empty()));
        self.dirty.promotions += 1;
    }

    /// Makes `dirty` ready for a new key.
    #[inline]
    fn amend(&mut self) {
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
            self.expunge_deleted(|only_here| *only_here = false);
            self.dirty.copied += self.dirty.table.len() as u64;
            self.repack_if_loose();
        }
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

    #[allow(clippy::eq_op)]
    fn repack(&mut self, room: usize) {
        let table = &mut self.dirty.table;
        // An open iterator knows a NaN only by its bucket, so those must not be merged.
        let is_nan = |link: &Link<K, V>| link.entry().key() != link.entry().key();
        let has_nan = table.iter_in_place().any(|(link, _)| is_nan(link));
        let room = if has_nan { table.capacity() } else { room };
        table.shrink_to(room, rehash(&self.map.hasher));
    }

    /// Returns an expunged entry of `read` to `dirty`, as nil.
    fn put_back(&mut self, hash: u64, link: &Link<K, V>) {
        let rehash = rehash(&self.map.hasher);
        // Invariant 2 says that it is not there, whatever `Eq` might say.
        if let Place::Vacant(cell) = self.dirty.table.place(hash, |_| false, &rehash) {
            cell.insert(link.clone(), false, &rehash);
            link.entry().unexpunge();
        }
    }

    /// Removes and retires an entry that only `dirty` has, if `expunge` marks it.
    #[inline]
    fn unlink(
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
