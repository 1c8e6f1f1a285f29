//! Go's map behind one reader-writer lock: the simplest cure for `concurrent map writes`.
//!
//! Choose [`CheckedMap`] when the map is not hot, or when you need to change the whole of it in
//! one transaction. Under contention every thread queues on the one lock, and `gomap-sharded` is
//! many times faster.
//!
//! ```
//! use gomap_checked::{CheckedMap, ConcurrentMap};
//!
//! let accounts = CheckedMap::from([("ada", 100), ("bob", 0)]);
//! std::thread::scope(|threads| {
//!     threads.spawn(|| accounts.insert("eve", 5));
//!     threads.spawn(|| {
//!         let mut all = accounts.write();
//!         *all.get_mut("ada").unwrap() -= 30;
//!         *all.get_mut("bob").unwrap() += 30;
//!     });
//! });
//! assert_eq!(accounts.read().values().sum::<i32>(), 105);
//! ```

#![forbid(unsafe_code)]

mod gate;
mod guard;
mod traits;

use std::hash::{BuildHasher, Hash};

use gate::{Barred, Gate, PATIENCE};
use gomap_core::shared::reentry::Name;
use gomap_core::shared::sync::{
    RecursiveRwLock, RecursiveRwLockReadGuard, RecursiveRwLockWriteGuard,
};
use gomap_core::shared::{self, Intent, Locked, Purpose, Summary, Table, Watch};
pub use gomap_core::{ConcurrentMap, Entry, Equivalent, Map, OwningMap, RandomState, Set};
pub use guard::{ReadGuard, WriteGuard};

/// A [`Map`] in a parking_lot reader-writer lock. Its methods are those of [`ConcurrentMap`].
pub struct CheckedMap<K, V, S = RandomState> {
    map: RecursiveRwLock<Map<K, V, S>>,
    gate: Gate,
    summary: Summary,
    watch: Watch,
    name: Name,
}

/// A set behind one lock.
pub type CheckedSet<K, S = RandomState> = Set<K, CheckedMap<K, (), S>>;

impl<K, V, S> CheckedMap<K, V, S> {
    /// An empty map with room for `hint` entries, and this hasher.
    #[inline]
    #[must_use]
    pub fn with_capacity_and_hasher(hint: usize, hasher: S) -> Self {
        Map::with_capacity_and_hasher(hint, hasher).into()
    }

    /// Locks the whole map for reading. Other reads on this thread still work meanwhile.
    ///
    /// # Panics
    /// If this thread is writing the map, as waiting would deadlock.
    #[inline(always)]
    #[track_caller]
    pub fn read(&self) -> ReadGuard<'_, K, V, S> {
        let guard = self.lock_to_read();
        self.watch.disturb();
        guard
    }

    #[inline(always)]
    #[track_caller]
    fn lock_to_read(&self) -> ReadGuard<'_, K, V, S> {
        let inside = self.name.reading();
        let direct = self.gate.admits_readers().then(|| self.map.try_read());
        let map = direct
            .flatten()
            .unwrap_or_else(|| self.wait_to_read(inside.is_nested()));
        ReadGuard {
            map,
            _inside: inside,
        }
    }

    #[cold]
    fn wait_to_read(&self, is_nested: bool) -> RecursiveRwLockReadGuard<'_, Map<K, V, S>> {
        if is_nested {
            return self.map.read();
        }
        let patiently = || self.map.try_read_for(PATIENCE);
        let direct = self.gate.admits_readers().then(patiently).flatten();
        direct.unwrap_or_else(|| {
            self.gate
                .queue(Barred::Nobody, patiently, || self.map.read())
        })
    }

    /// Locks the whole map for writing.
    ///
    /// # Panics
    /// If this thread is already reading or writing the map, as waiting would deadlock.
    #[inline(always)]
    #[track_caller]
    pub fn write(&self) -> WriteGuard<'_, K, V, S> {
        let inside = self.name.writing();
        let direct = self.gate.admits_writers().then(|| self.map.try_write());
        let map = direct.flatten().unwrap_or_else(|| self.wait_to_write());
        self.watch.disturb_alone();
        WriteGuard {
            _inside: inside,
            map,
            summary: &self.summary,
        }
    }

    #[cold]
    fn wait_to_write(&self) -> RecursiveRwLockWriteGuard<'_, Map<K, V, S>> {
        let patiently = || self.map.try_write_for(PATIENCE);
        self.gate
            .queue(Barred::Readers, patiently, || self.map.write())
    }

    /// Changes the map with no lock.
    #[inline]
    fn edit(&mut self, edit: impl FnOnce(&mut Map<K, V, S>)) {
        self.summary
            .after(self.map.get_mut(), |map| shared::parts(map).0, edit);
    }

    /// The map, out of its lock.
    #[inline]
    #[must_use]
    pub fn into_inner(self) -> Map<K, V, S> {
        self.map.into_inner()
    }
}

impl<K, V, S> From<Map<K, V, S>> for CheckedMap<K, V, S> {
    #[inline]
    fn from(map: Map<K, V, S>) -> Self {
        Self {
            summary: Summary::of(shared::parts(&map).0),
            map: RecursiveRwLock::new(map),
            gate: Gate::default(),
            watch: Watch::default(),
            name: Name::fresh(),
        }
    }
}

// The core builds every method of `ConcurrentMap` from these.
impl<K: Hash + Eq, V, S: BuildHasher + Clone> Locked for CheckedMap<K, V, S> {
    type Key = K;
    type Value = V;
    type Hasher = S;

    #[inline]
    fn count(&self) -> usize {
        self.summary.count()
    }

    #[inline]
    fn sweeps(&self) -> u32 {
        self.summary.sweeps()
    }

    #[inline]
    fn can_skip(&self, _: Intent) -> bool {
        self.summary.is_empty_while(|| !self.map.is_locked())
    }

    #[inline]
    fn watch(&self) -> Option<&Watch> {
        Some(&self.watch)
    }

    #[inline]
    fn read_all<R>(&self, purpose: Purpose, read: impl FnOnce(&[&Table<K, V>], &S) -> R) -> R {
        let map = match purpose {
            // A range that is alone in the map is the one call that leaves the watch be.
            Purpose::Step(_) if !self.map.is_locked() => self.lock_to_read(),
            _ => self.read(),
        };
        let (table, hasher) = shared::parts(&map);
        read(&[table], hasher)
    }

    #[inline]
    fn write_each<G>(&self, mut write: impl FnMut(&mut Table<K, V>, &S) -> G) {
        let mut map = self.write();
        let (table, hasher) = shared::parts_mut(&mut map);
        let _displaced = write(table, hasher);
        drop(map);
    }

    #[inline]
    fn write_key<Q: Hash, R>(
        &self,
        key: Q,
        write: impl FnOnce(&mut Table<K, V>, &S, u64, Q) -> R,
    ) -> R {
        let mut map = self.write();
        let (table, hasher) = shared::parts_mut(&mut map);
        write(table, hasher, hasher.hash_one(&key), key)
    }

    #[inline]
    fn clear_all(&self) {
        shared::clear_one_table(self);
    }

    #[inline]
    fn with_tables(
        &self,
        mut tables: impl ExactSizeIterator<Item = Table<K, V>>,
        hasher: S,
    ) -> Self {
        shared::from_parts(tables.next().unwrap_or_default(), hasher).into()
    }
}
