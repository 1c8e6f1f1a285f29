//! Calls that treat the whole map as one value.

use std::hash::{BuildHasher, Hash};

use gomap_core::Map;
use gomap_core::shared::sync::atomic::{Ordering::*, fence};
use gomap_core::shared::sync::thread;
use gomap_core::shared::{Locked, Purpose, Table, rehash};

use crate::ShardedMap;
use crate::route::SPREAD_LEN;
use crate::shard::Shard;
use crate::spread::{index_among, shares};

impl<K, V, S> ShardedMap<K, V, S> {
    /// The sum of the shards' lengths, which never mixes the two sides of a replacement.
    pub(crate) fn count_entries(&self) -> usize {
        loop {
            let before = self.replacements.load(Acquire);
            let spread = self.spread.get();
            let len = spread.map_or_else(
                || self.first.len(),
                |spread| spread.shards().map(Shard::len).sum(),
            );
            // If a length was stored after a replacement began, or after the map spread and left
            // its first shard empty, this fence makes the loads below see that too.
            fence(Acquire);
            if before.is_multiple_of(2)
                && self.replacements.load(Relaxed) == before
                && self.spread.get().is_some() == spread.is_some()
            {
                return len;
            }
            thread::yield_now();
        }
    }
}

impl<K: Hash + Eq, V, S: BuildHasher + Clone> ShardedMap<K, V, S> {
    /// A copy of all entries as they are at one moment. Writers wait while it is taken.
    #[must_use]
    #[track_caller]
    pub fn snapshot(&self) -> Map<K, V, S>
    where
        K: Clone,
        V: Clone,
    {
        let entries = self.read_all(Purpose::Clone, |tables, _| {
            let mut entries = Vec::with_capacity(tables.iter().map(|table| table.len()).sum());
            for table in tables {
                entries.extend(
                    table
                        .iter()
                        .map(|(key, value)| (key.clone(), value.clone())),
                );
            }
            entries
        });
        let mut snapshot = Map::with_hasher(self.hasher.clone());
        snapshot.extend(entries);
        snapshot
    }

    /// Replaces all entries in one atomic step. Of several with one key, the last value stays.
    ///
    /// The new tables are built beforehand and the old ones dropped afterwards, so other threads
    /// wait only for the swap. No lookup or snapshot finds a mixture or an empty map, and once one
    /// has seen the new entries, no later one sees the old. A walk or a batch may span the swap.
    ///
    /// ```
    /// use gomap_sharded::{ConcurrentMap, ShardedMap};
    ///
    /// let routes = ShardedMap::from([("/old", 1)]);
    /// routes.replace_all([("/new", 2), ("/newer", 3)]);
    /// assert_eq!((routes.get("/old"), routes.len()), (None, 2));
    /// ```
    #[track_caller]
    pub fn replace_all(&self, entries: impl IntoIterator<Item = (K, V)>) {
        let entries = Vec::from_iter(entries);
        if entries.len() > SPREAD_LEN {
            let _inside = self.enter_to_write();
            self.spread_now();
        }
        let mut tables = self.build_tables(entries);
        while !self.swap_tables(&mut tables) {
            tables = self.build_tables(tables.into_iter().flatten().collect());
        }
    }

    /// A table for each shard that the map has now.
    fn build_tables(&self, entries: Vec<(K, V)>) -> Vec<Table<K, V>> {
        let count = self.shards_now();
        let hashes: Vec<u64> = entries
            .iter()
            .map(|(key, _)| self.hasher.hash_one(key))
            .collect();
        let mut tables = Vec::from_iter(shares(count, &hashes).map(Table::with_capacity));
        for (hash, (key, value)) in hashes.into_iter().zip(entries) {
            tables[index_among(count, hash)].insert(hash, key, value, rehash(&self.hasher));
        }
        tables
    }

    /// Returns false if the map has spread since the tables were built.
    #[track_caller]
    fn swap_tables(&self, tables: &mut [Table<K, V>]) -> bool {
        let _inside = self.enter_to_write();
        let mut guards = self.write_every_shard();
        if guards.len() != tables.len() {
            return false;
        }
        self.replacements.fetch_add(1, Relaxed);
        fence(Release);
        for (guard, table) in guards.iter_mut().zip(tables) {
            std::mem::swap(guard.table_mut(), table);
            guard.publish_len();
        }
        self.replacements.fetch_add(1, Release);
        self.sweeps.fetch_add(1, Relaxed);
        true
    }

    /// The bytes that the map holds outside itself, whether from the allocator or from the OS.
    /// What keys and values own in turn is not counted.
    #[must_use]
    #[track_caller]
    pub fn allocated_bytes(&self) -> usize {
        self.read_all(Purpose::Lookup, |tables, _| {
            let shards = self
                .spread
                .get()
                .map_or(0, |spread| spread.allocated_bytes());
            shards
                + tables
                    .iter()
                    .map(|table| table.allocated_bytes())
                    .sum::<usize>()
        })
    }
}
