//! The locking that the core builds every method of `ConcurrentMap` from.

use std::hash::{BuildHasher, Hash};
use std::ops::ControlFlow;

use gomap_core::shared::sync::atomic::{AtomicU32, Ordering::Relaxed};
use gomap_core::shared::sync::random;
use gomap_core::shared::{Locked, Occupied, Progress, Purpose, Table};

use crate::lock::{Access, Creditor, Entered};
use crate::shard::{Posted, ReadGuard, Several, WriteGuard};
use crate::spread::Spread;
use crate::{Equivalent, ShardedMap};

/// Every index below `count`, once taken modulo it, from a random start.
pub(crate) fn from_random_start(count: usize) -> std::ops::Range<usize> {
    let start = random() as usize % count;
    start..start + count
}

impl<K, V, S> Creditor for ShardedMap<K, V, S> {
    fn wait_out_pending_writers(&self) {
        self.first().wait_out_pending_writer();
        if let Some(spread) = self.spread.get() {
            (0..spread.count()).for_each(|index| spread.at(index).wait_out_pending_writer());
        }
    }
}

impl<K, V, S> ShardedMap<K, V, S> {
    #[inline]
    #[track_caller]
    pub(crate) fn enter_to_read(&self) -> Entered<'_, Self> {
        Entered::new(self, Access::Read)
    }

    #[inline]
    #[track_caller]
    pub(crate) fn enter_to_write(&self) -> Entered<'_, Self> {
        Entered::new(self, Access::Write)
    }

    /// Runs a write of a whole table, and tells open ranges if it swept out NaNs.
    pub(crate) fn sweep<G>(
        &self,
        mut guard: WriteGuard<'_, K, V>,
        write: impl FnOnce(&mut Table<K, V>) -> G,
    ) -> G {
        /// It tells them when dropped, as `write` may panic after it has removed some.
        struct Sweep<'a, K, V> {
            /// `None` for an empty table, which has nothing to lose.
            before: Option<u32>,
            table: &'a mut Table<K, V>,
            map_sweeps: &'a AtomicU32,
        }

        impl<K, V> Drop for Sweep<'_, K, V> {
            fn drop(&mut self) {
                if self
                    .before
                    .is_some_and(|before| before != self.table.sweeps())
                {
                    self.map_sweeps.fetch_add(1, Relaxed);
                }
            }
        }

        let table = guard.table_mut();
        let sweep = Sweep {
            before: (!table.is_empty()).then(|| table.sweeps()),
            table,
            map_sweeps: &self.sweeps,
        };
        write(sweep.table)
    }

    /// Writes one of the shards whole, and drops what `write` returns after unlocking.
    #[track_caller]
    fn sweep_shard<G>(
        &self,
        spread: &Spread<K, V>,
        index: usize,
        write: impl FnOnce(&mut Table<K, V>) -> G,
    ) {
        let inside = self.enter_to_write();
        let _displaced = self.sweep(spread.at(index).write(&self.quiet), write);
        drop(inside);
    }
}

impl<K: Hash + Eq, V, S: BuildHasher + Clone> Locked for ShardedMap<K, V, S> {
    type Key = K;
    type Value = V;
    type Hasher = S;

    #[inline]
    fn count(&self) -> usize {
        self.count_entries()
    }

    #[inline]
    fn has_entries(&self) -> bool {
        // One entry is proof. Finding none is not, as the map may be spreading or being replaced.
        let any_in = |spread: &Spread<K, V>| spread.shards().any(|shard| shard.len() > 0);
        self.spread.get().is_some_and(any_in) || self.count_entries() > 0
    }

    #[inline]
    fn sweeps(&self) -> u32 {
        self.sweeps.load(Relaxed)
    }

    #[inline]
    fn read_key<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        _: Purpose,
        look: impl FnOnce(&K, &V) -> R,
    ) -> Option<R> {
        let hash = self.hasher.hash_one(key);
        self.look_up(Access::Read, hash, |stored| key.equivalent(stored), look)
    }

    #[inline]
    fn peek<R>(&self, key: &K, look: impl FnOnce(&V) -> R) -> Option<R> {
        let hash = self.hasher.hash_one(key);
        self.look_up(
            Access::Write,
            hash,
            |stored| key == stored,
            |_, value| look(value),
        )
    }

    #[inline]
    fn write_present<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        write: impl FnOnce(Occupied<'_, K, V>) -> Option<R>,
    ) -> Option<R> {
        let hash = self.hasher.hash_one(key);
        self.write_entry(hash, |stored| key.equivalent(stored), write)
    }

    #[inline]
    fn upsert<T, R>(
        &self,
        key: K,
        input: T,
        make: impl FnOnce(T) -> V,
        present: impl FnOnce(&mut V, K, T) -> R,
    ) -> Option<R> {
        let hash = self.hasher.hash_one(&key);
        self.upsert_entry(hash, key, input, make, present)
    }

    #[inline]
    fn write_key<Q: Hash, R>(
        &self,
        key: Q,
        write: impl FnOnce(&mut Table<K, V>, &S, u64, Q) -> R,
    ) -> R {
        let hash = self.hasher.hash_one(&key);
        self.write_table(hash, |table| write(table, &self.hasher, hash, key))
    }

    fn read_all<R>(&self, _: Purpose, read: impl FnOnce(&[&Table<K, V>], &S) -> R) -> R {
        let _inside = self.enter_to_read();
        let guards = self.read_every_shard();
        let tables: Several<_> = guards.iter().map(ReadGuard::table).collect();
        read(&tables, &self.hasher)
    }

    fn read_each<B>(
        &self,
        _: Purpose,
        mut read: impl FnMut(&Table<K, V>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let _inside = self.enter_to_read();
        let lock = Posted::read;
        self.unless_spread(lock, |guard| read(guard.table()))
            .unwrap_or_else(|spread| {
                let shards = from_random_start(spread.count()).map(|index| spread.at(index));
                // A small map that has spread is mostly empty shards, which need no lock.
                (shards.filter(|shard| shard.len() > 0))
                    .try_for_each(|shard| read(lock(shard).table()))
            })
    }

    fn write_each<G>(&self, mut write: impl FnMut(&mut Table<K, V>, &S) -> G) {
        let inside = self.enter_to_write();
        let lock = |shard| Posted::write(shard, &self.quiet);
        let outcome = self.unless_spread(lock, |guard| {
            self.sweep(guard, |table| write(table, &self.hasher))
        });
        drop(inside);
        if let Err(spread) = outcome {
            for index in 0..spread.count() {
                self.sweep_shard(spread, index, |table| write(table, &self.hasher));
            }
        }
    }

    fn includes(&self, other: &Table<K, V>) -> bool
    where
        V: PartialEq,
    {
        let mut entered = self.enter_to_read();
        other.all(|key, value| {
            let hash = self.hasher.hash_one(key);
            let (shard, is_key) = (|| self.shard_for(hash), |stored: &K| key == stored);
            self.look_up_entered(&mut entered, shard, hash, is_key, |_, stored| {
                stored == value
            }) == Some(true)
        })
    }

    fn refill<T: Clone>(&self, progress: &mut Progress<K, T>, item: impl Fn(&V) -> T + Copy) -> bool
    where
        K: Clone,
    {
        let Progress { cursor, tables, .. } = progress;
        let _inside = self.enter_to_read();
        let lock = Posted::read;
        // A map that has not spread is small. Taking all its keys at once means that a range never
        // has to find its place again among the new shards.
        let outcome = self.unless_spread(lock, |guard| {
            let found = tables.is_none() && cursor.fill_at_once(guard.table(), self.sweeps(), item);
            *tables = Some(0..0);
            found
        });
        outcome.unwrap_or_else(|spread| {
            let left = tables.get_or_insert_with(|| from_random_start(spread.count()));
            while left.start < left.end {
                let shard = spread.at(left.start);
                if shard.len() > 0
                    && cursor.refill(lock(shard).table(), &self.hasher, self.sweeps(), item)
                {
                    return true;
                }
                left.start += 1;
                cursor.restart();
            }
            false
        })
    }

    fn with_tables(
        &self,
        mut tables: impl ExactSizeIterator<Item = Table<K, V>>,
        hasher: S,
    ) -> Self {
        match self.spread.get() {
            Some(_) => {
                Self::from_parts(Table::new(), Some(Spread::new(tables)), hasher, self.shards)
            }
            None => Self::from_parts(tables.next().unwrap_or_default(), None, hasher, self.shards),
        }
    }

    #[inline]
    fn read_batch<R>(&self, keys: &[K], look: impl Fn(&V) -> R) -> Vec<Option<R>> {
        self.read_in_batches(keys, look)
    }

    #[inline]
    fn write_batch<T>(
        &self,
        items: &mut [T],
        key: impl Fn(&T) -> &K,
        write: impl Fn(&mut Table<K, V>, &S, u64, &mut T),
    ) {
        self.write_in_batches(items, key, write);
    }
}
