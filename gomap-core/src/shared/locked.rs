//! What a map that is tables behind some kind of lock must provide.

use std::hash::{BuildHasher, Hash};
use std::ops::ControlFlow;

use equivalent::Equivalent;

use super::batch::{Ahead, read_many};
use super::range::Progress;
use super::removal::cleared;
use super::{Intent, Occupied, Table, Watch, rehash};

pub(super) type TableOf<M> = Table<<M as Locked>::Key, <M as Locked>::Value>;

/// Why a table is being read, which decides the words of a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To look a key up.
    Lookup,
    /// To show every entry to the caller's code. It carries the call.
    Range(&'static std::panic::Location<'static>),
    /// To copy entries for an iterator. It carries the call that made the iterator.
    Step(&'static std::panic::Location<'static>),
    /// To copy the map.
    Clone,
}

/// A map made of tables, each reached under a lock or a flag.
///
/// The provided methods serve a map of one table. A map of several overrides them.
pub trait Locked: Sized {
    /// The key type.
    type Key: Hash + Eq;
    /// The value type.
    type Value;
    /// The hasher type.
    type Hasher: BuildHasher + Clone;

    /// The number of entries, with no lock.
    fn count(&self) -> usize;

    /// Whether there is any entry, with no lock.
    #[inline]
    fn has_entries(&self) -> bool {
        self.count() > 0
    }

    /// [`Table::sweeps`] for the whole map, with no lock.
    fn sweeps(&self) -> u32;

    /// Whether a call that adds nothing can return at once, with no lock, because the map is empty
    /// and nobody is inside whom the call would have to wait for.
    #[inline]
    fn can_skip(&self, _: Intent) -> bool {
        false
    }

    /// The watch of a map of one table that keeps one. Its ranges then lock once for many steps.
    #[inline]
    fn watch(&self) -> Option<&Watch> {
        None
    }

    /// Reads every table at one moment.
    #[track_caller]
    fn read_all<R>(
        &self,
        purpose: Purpose,
        read: impl FnOnce(&[&TableOf<Self>], &Self::Hasher) -> R,
    ) -> R;

    /// Writes each table in turn, and drops what `write` returns after unlocking.
    #[track_caller]
    fn write_each<G>(&self, write: impl FnMut(&mut TableOf<Self>, &Self::Hasher) -> G);

    /// Writes the table that `key` belongs in, given its hash.
    #[track_caller]
    fn write_key<Q: Hash, R>(
        &self,
        key: Q,
        write: impl FnOnce(&mut TableOf<Self>, &Self::Hasher, u64, Q) -> R,
    ) -> R;

    /// A map of these tables, which are copies of what [`read_all`](Self::read_all) showed.
    fn with_tables(
        &self,
        tables: impl ExactSizeIterator<Item = TableOf<Self>>,
        hasher: Self::Hasher,
    ) -> Self;

    /// Shows `look` the entry for `key`, if there is one.
    #[inline]
    #[track_caller]
    fn read_key<Q: Hash + Equivalent<Self::Key> + ?Sized, R>(
        &self,
        key: &Q,
        purpose: Purpose,
        look: impl FnOnce(&Self::Key, &Self::Value) -> R,
    ) -> Option<R> {
        if self.can_skip(Intent::Read) {
            return None;
        }
        self.read_all(purpose, |tables, hasher| {
            let found = tables[0].find(hasher.hash_one(key), |stored| key.equivalent(stored));
            found.map(|(key, value)| look(key, value))
        })
    }

    /// A read that may spare a write. It counts as the write if anything calls back into the map.
    #[inline]
    #[track_caller]
    fn peek<R>(&self, _key: &Self::Key, _look: impl FnOnce(&Self::Value) -> R) -> Option<R> {
        None
    }

    /// Runs `write` on the entry for `key`, if there is one.
    #[inline]
    #[track_caller]
    fn write_present<Q: Hash + Equivalent<Self::Key> + ?Sized, R>(
        &self,
        key: &Q,
        write: impl FnOnce(Occupied<'_, Self::Key, Self::Value>) -> Option<R>,
    ) -> Option<R> {
        if self.can_skip(Intent::Write) {
            return None;
        }
        self.write_key(key, |table, hasher, hash, key| {
            write(table.occupied(hash, |stored| key.equivalent(stored), rehash(hasher))?)
        })
    }

    /// Gives `input` to `present` with the entry for `key` or, if there is none, adds the value
    /// that `make` makes of it.
    #[inline]
    #[track_caller]
    fn upsert<T, R>(
        &self,
        key: Self::Key,
        input: T,
        make: impl FnOnce(T) -> Self::Value,
        present: impl FnOnce(&mut Self::Value, Self::Key, T) -> R,
    ) -> Option<R> {
        self.write_key(key, |table, hasher, hash, key| {
            table.upsert(hash, key, input, make, present, rehash(hasher))
        })
    }

    /// Reads each table in turn, from a random one. It may leave out an empty one.
    #[inline]
    #[track_caller]
    fn read_each<B>(
        &self,
        purpose: Purpose,
        mut read: impl FnMut(&TableOf<Self>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        if self.can_skip(Intent::Read) {
            return ControlFlow::Continue(());
        }
        self.read_all(purpose, |tables, _| read(tables[0]))
    }

    /// Empties each table in turn.
    #[inline]
    #[track_caller]
    fn clear_all(&self) {
        self.write_each(|table, _| cleared(table));
    }

    /// Whether the map holds every entry of `other`.
    #[inline]
    fn includes(&self, other: &TableOf<Self>) -> bool
    where
        Self::Value: PartialEq,
    {
        self.read_all(Purpose::Lookup, |tables, hasher| {
            other.all(|key, value| {
                let found = tables[0].find(hasher.hash_one(key), |stored| key == stored);
                found.is_some_and(|(_, stored)| stored == value)
            })
        })
    }

    /// Gives a range more keys. Returns false at the end.
    #[inline]
    fn refill<T: Clone>(
        &self,
        progress: &mut Progress<Self::Key, T>,
        item: impl Fn(&Self::Value) -> T + Copy,
    ) -> bool
    where
        Self::Key: Clone,
    {
        progress.refill_from_one_table(self, item)
    }

    /// What `look` makes of each key's value.
    #[inline]
    #[track_caller]
    fn read_batch<R>(
        &self,
        keys: &[Self::Key],
        look: impl Fn(&Self::Value) -> R,
    ) -> Vec<Option<R>> {
        self.read_all(Purpose::Lookup, |tables, hasher| {
            let mut results = Vec::with_capacity(keys.len());
            read_many(tables[0], hasher, keys, look, &mut results);
            results
        })
    }

    /// Calls `write` for each item, in order among those of one key.
    #[inline]
    #[track_caller]
    fn write_batch<T>(
        &self,
        items: &mut [T],
        key: impl Fn(&T) -> &Self::Key,
        write: impl Fn(&mut TableOf<Self>, &Self::Hasher, u64, &mut T),
    ) {
        self.write_each(|table, hasher| {
            let start = |table: &TableOf<Self>, item: &T| {
                let hash = hasher.hash_one(key(item));
                table
                    .hint()
                    .prefetch::<Self::Key, Self::Value>(hash, Intent::Write);
                hash
            };
            let mut ahead = Ahead::new(items, |item| start(table, item));
            for at in 0..items.len() {
                let hash = ahead.take(items, at, |item| start(table, item));
                write(table, hasher, hash, &mut items[at]);
            }
        });
    }
}
