//! [`RacyMap`]: Go's map value, which faults.

mod fault;
#[allow(unsafe_code)]
mod flag;

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::panic::{
    AssertUnwindSafe, Location, RefUnwindSafe, UnwindSafe, catch_unwind, resume_unwind,
};
use std::sync::Arc;

pub use fault::{Access, AccessKind, Fault};
use flag::Flagged;

use crate::shared::{Intent, Locked, Purpose, Table, Watch, value_of};
use crate::{Map, RandomState, map};

/// Go's map value: a handle that any thread may use, and that ends the program if two do at once.
///
/// Its methods are those of [`ConcurrentMap`](crate::ConcurrentMap). If a write overlaps any other
/// access, the process prints `fatal error: concurrent map writes` or one of Go's three other
/// messages, names both threads and both calls, and exits with status 2. Unlike Go it notices
/// every overlap, and before the table is touched, so misuse is never undefined behaviour.
///
/// `clone` copies the handle. [`deep_clone`](crate::ConcurrentMap::deep_clone) copies the contents.
///
/// ```
/// use gomap_core::{ConcurrentMap, RacyMap};
///
/// let map = RacyMap::new();
/// let same_map = map.clone();
/// same_map.insert("answer", 42);
/// assert_eq!(map.get("answer"), Some(42));
/// ```
pub struct RacyMap<K, V, S = RandomState>(Arc<Inner<K, V, S>>);

struct Inner<K, V, S> {
    /// The nil map has none.
    table: Option<Flagged<K, V>>,
    hasher: S,
}

crate::one_table_items!(RacyMap);

impl<K, V, S: Default> RacyMap<K, V, S> {
    /// The nil map. It reads as empty, and removing from it does nothing. Inserting panics with
    /// `assignment to entry in nil map`.
    #[must_use]
    pub fn nil() -> Self {
        Self(Arc::new(Inner {
            table: None,
            hasher: S::default(),
        }))
    }
}

impl<K, V, S> RacyMap<K, V, S> {
    /// An empty map with room for `hint` entries, and this hasher.
    #[inline]
    #[must_use]
    pub fn with_capacity_and_hasher(hint: usize, hasher: S) -> Self {
        Map::with_capacity_and_hasher(hint, hasher).into()
    }

    /// Whether this is the nil map.
    #[must_use]
    pub fn is_nil(&self) -> bool {
        self.0.table.is_none()
    }

    /// The map's hasher.
    #[must_use]
    pub fn hasher(&self) -> &S {
        &self.0.hasher
    }

    /// Whether `hashWriting` is set now. It never faults.
    #[must_use]
    pub fn is_writing(&self) -> bool {
        self.0.table.as_ref().is_some_and(Flagged::is_writing)
    }

    /// The map's size and state of growth. This counts as a read.
    #[must_use]
    #[track_caller]
    pub fn header(&self) -> map::Header {
        self.read(Purpose::Lookup, Table::header)
    }

    /// Runs `program`, during which a fault on this map unwinds the thread that found it instead of
    /// ending the process. It is for tests that assert that code races.
    ///
    /// # Errors
    /// The first fault, if there was one. The map is whole, and can be used on.
    ///
    /// ```
    /// use gomap_core::{ConcurrentMap, RacyMap};
    ///
    /// let map = RacyMap::from([("hits", 0)]);
    /// let outcome = map.catch_fault(|| {
    ///     map.update("hits", |_| {
    ///         std::thread::scope(|threads| drop(threads.spawn(|| map.insert("misses", 1))))
    ///     })
    /// });
    /// assert_eq!(outcome.unwrap_err().message(), "concurrent map writes");
    /// ```
    pub fn catch_fault<R>(&self, program: impl FnOnce() -> R) -> Result<R, Fault> {
        let Some(table) = &self.0.table else {
            return Ok(program());
        };
        table.start_catching();
        let outcome = catch_unwind(AssertUnwindSafe(program));
        // loom unwinds a failed model's threads from outside it, where the flag cannot be touched.
        #[cfg(loom)]
        let outcome = match outcome {
            Err(panic) if !panic.is::<flag::Caught>() => resume_unwind(panic),
            outcome => outcome,
        };
        match table.stop_catching() {
            Some(fault) => Err(fault),
            None => Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic))),
        }
    }

    #[inline(always)]
    #[track_caller]
    fn read<R>(&self, purpose: Purpose, read: impl FnOnce(&Table<K, V>) -> R) -> R {
        self.table(&mut None).read(purpose, read)
    }

    /// The map's table or, for the nil map, an empty one that lasts for one call. With one table
    /// to call on, a closure is inlined, and no large value is copied into it.
    #[inline(always)]
    fn table<'a>(&'a self, nowhere: &'a mut Option<Box<Flagged<K, V>>>) -> &'a Flagged<K, V> {
        match &self.0.table {
            Some(table) => table,
            None => nowhere.insert(Flagged::stand_in()),
        }
    }

    #[inline(always)]
    #[track_caller]
    fn write<R>(&self, write: impl FnOnce(&mut Table<K, V>) -> R) -> R {
        let mut nowhere = None;
        let result = self.table(&mut nowhere).write(write);
        let stays_empty = nowhere.is_none_or(|table| table.summary.count() == 0);
        assert!(stays_empty, "assignment to entry in nil map");
        result
    }
}

impl<K: Hash + Eq, V, S: BuildHasher + Clone> RacyMap<K, V, S> {
    /// Go's `m[key] = value`: like `insert`, but it replaces the stored key too.
    #[inline]
    #[track_caller]
    pub fn assign(&self, key: K, value: V) -> Option<V> {
        let old = self.write_key(key, |table, hasher, hash, key| {
            map::assign(table, hasher, hash, key, value)
        });
        old.map(value_of)
    }
}

impl<K: Hash + Eq, V, S: BuildHasher + Clone> Locked for RacyMap<K, V, S> {
    type Key = K;
    type Value = V;
    type Hasher = S;

    #[inline]
    fn count(&self) -> usize {
        self.0
            .table
            .as_ref()
            .map_or(0, |table| table.summary.count())
    }

    #[inline]
    fn sweeps(&self) -> u32 {
        self.0
            .table
            .as_ref()
            .map_or(0, |table| table.summary.sweeps())
    }

    /// A write never skips, as it has to meet every reader.
    #[inline]
    fn can_skip(&self, intent: Intent) -> bool {
        let is_empty = |table: &Flagged<K, V>| table.summary.is_empty_while(|| !table.is_writing());
        matches!(intent, Intent::Read) && self.0.table.as_ref().is_none_or(is_empty)
    }

    #[inline]
    fn watch(&self) -> Option<&Watch> {
        self.0.table.as_ref().map(|table| &table.watch)
    }

    #[inline]
    fn read_all<R>(&self, purpose: Purpose, read: impl FnOnce(&[&Table<K, V>], &S) -> R) -> R {
        self.read(purpose, |table| read(&[table], self.hasher()))
    }

    #[inline]
    fn write_each<G>(&self, mut write: impl FnMut(&mut Table<K, V>, &S) -> G) {
        self.write(|table| write(table, self.hasher()));
    }

    #[inline]
    fn write_key<Q: Hash, R>(
        &self,
        key: Q,
        write: impl FnOnce(&mut Table<K, V>, &S, u64, Q) -> R,
    ) -> R {
        let hash = self.hasher().hash_one(&key);
        self.write(|table| write(table, self.hasher(), hash, key))
    }

    #[inline]
    fn clear_all(&self) {
        crate::shared::clear_one_table(self);
    }

    #[inline]
    fn with_tables(
        &self,
        mut tables: impl ExactSizeIterator<Item = Table<K, V>>,
        hasher: S,
    ) -> Self {
        let table = tables.next().filter(|_| !self.is_nil()).map(Flagged::new);
        Self(Arc::new(Inner { table, hasher }))
    }
}

impl<K, V, S> Clone for RacyMap<K, V, S> {
    /// Another handle to the same map.
    #[inline]
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<K, V, S> From<Map<K, V, S>> for RacyMap<K, V, S> {
    #[inline]
    fn from(map: Map<K, V, S>) -> Self {
        Self(Arc::new(Inner {
            table: Some(Flagged::new(map.table)),
            hasher: map.hasher,
        }))
    }
}

/// Other handles may be in use, so this is the same as extending a `&RacyMap`.
impl<K: Hash + Eq, V, S: BuildHasher + Clone> Extend<(K, V)> for RacyMap<K, V, S> {
    #[track_caller]
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        crate::shared::extend(self, entries);
    }
}

/// Prints as Go does, sorted by key: `map[a:1 b:2]`.
impl<K: fmt::Display + PartialOrd, V: fmt::Display, S> fmt::Display for RacyMap<K, V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.read(Purpose::Range(Location::caller()), |table| {
            map::traits::print_sorted(table.iter(), f)
        })
    }
}

// A closure that panics leaves the map whole.
impl<K, V, S: RefUnwindSafe> UnwindSafe for RacyMap<K, V, S> {}
impl<K, V, S: RefUnwindSafe> RefUnwindSafe for RacyMap<K, V, S> {}
