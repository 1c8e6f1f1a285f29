//! Reading and changing several keys at once.

use std::hash::{BuildHasher, Hash};

use gomap_core::shared::{self, Intent, Table, rehash};
use gomap_core::{Entry, Equivalent, RandomState};

use crate::ShardedMap;
use crate::shard::{Posted, Several, WriteGuard};
use crate::spread::index_among;

/// The shards that some keys fall in.
struct Footprint {
    /// The number of shards, or 1 if the map has not spread.
    count: usize,
    /// Rising, and so in the order of the guards. Empty if the map has not spread.
    shards: Several<usize>,
}

impl Footprint {
    #[inline]
    fn whole_map() -> Self {
        Self {
            count: 1,
            shards: Several::new(),
        }
    }

    #[inline]
    fn narrow(&mut self, count: usize, hashes: &[u64]) -> Several<usize> {
        self.count = count;
        self.shards = hashes
            .iter()
            .map(|hash| index_among(count, *hash))
            .collect();
        self.shards.sort_unstable();
        self.shards.dedup();
        self.shards.clone()
    }

    #[inline]
    fn guard_for(&self, hash: u64) -> usize {
        self.shards
            .partition_point(|shard| *shard < index_among(self.count, hash))
    }
}

/// `collect`, without the reserving that costs more than a few pushes.
#[inline(always)]
fn several<T>(items: impl IntoIterator<Item = T>) -> Several<T> {
    let mut all = Several::new();
    items.into_iter().for_each(|item| all.push(item));
    all
}

/// The only access to the keys named in a call of [`ShardedMap::transact`].
///
/// # Panics
/// Every method panics if it is given a key that was not named, whichever shard that is in.
pub struct Transaction<'a, K, V, S = RandomState> {
    guards: Several<WriteGuard<'a, K, V>>,
    footprint: Footprint,
    /// The hashes of the named keys, sorted.
    named: Several<u64>,
    hasher: &'a S,
}

impl<K: Hash + Eq, V, S: BuildHasher> ShardedMap<K, V, S> {
    /// The hash of `key`, with its lock and its bucket on the way to the cache.
    #[inline]
    fn hash_and_approach<Q: Hash + ?Sized>(&self, key: &Q, intent: Intent) -> u64 {
        let hash = self.hasher.hash_one(key);
        if let Some(spread) = self.spread.get() {
            spread
                .shard_for(hash)
                .prefetch_bucket(hash, intent)
                .prefetch_lock();
        }
        hash
    }

    /// Changes several keys, present or absent, in one atomic step.
    ///
    /// No lookup or snapshot sees some of the changes without the rest, though `len`, a walk or a
    /// batch may, as they take one shard at a time. Transactions never deadlock each other.
    /// If `change` panics, what it has changed so far stays.
    ///
    /// ```
    /// use gomap_sharded::{ConcurrentMap, ShardedMap};
    ///
    /// let accounts = ShardedMap::from([("ada", 100)]);
    /// accounts.transact(&["ada", "bob"], |accounts| {
    ///     *accounts.get_mut("ada").unwrap() -= 30;
    ///     *accounts.entry("bob").or_default() += 30;
    /// });
    /// assert_eq!(accounts.get_together(&["ada", "bob"]), [Some(70), Some(30)]);
    /// ```
    #[track_caller]
    pub fn transact<'q, Q, R>(
        &self,
        keys: impl IntoIterator<Item = &'q Q>,
        change: impl FnOnce(&mut Transaction<'_, K, V, S>) -> R,
    ) -> R
    where
        Q: Hash + Equivalent<K> + ?Sized + 'q,
    {
        let hash = |key| self.hash_and_approach(key, Intent::Write);
        let mut named = several(keys.into_iter().map(hash));
        named.sort_unstable();
        let _inside = self.enter_to_write();
        let mut transaction = Transaction {
            guards: Several::new(),
            footprint: Footprint::whole_map(),
            named,
            hasher: &self.hasher,
        };
        let Transaction {
            guards,
            footprint,
            named,
            ..
        } = &mut transaction;
        // This way a map that only transactions write spreads out too.
        match self.write_whole() {
            Some(only) => guards.push(only),
            None => *guards = self.write_several(|count| footprint.narrow(count, named)),
        }
        for guard in guards {
            guard.end_streak();
            guard.may_move();
            self.grow(guard, true);
        }
        change(&mut transaction)
    }

    /// Looks at several keys as they are at one moment. `look` gets their values in order.
    #[track_caller]
    pub fn view_together<'q, Q, R>(
        &self,
        keys: impl IntoIterator<Item = &'q Q>,
        look: impl FnOnce(&[Option<&V>]) -> R,
    ) -> R
    where
        Q: Hash + Equivalent<K> + ?Sized + 'q,
    {
        let keys = several(keys);
        let hashes = several(
            keys.iter()
                .map(|key| self.hash_and_approach(key, Intent::Read)),
        );
        let _inside = self.enter_to_read();
        let mut footprint = Footprint::whole_map();

        let guards = self
            .unless_spread(Posted::read, |only| several([only]))
            .unwrap_or_else(|_| self.read_several(|count| footprint.narrow(count, &hashes)));
        let find = |(&key, &hash): (&&Q, &u64)| {
            let table = guards[footprint.guard_for(hash)].table();
            table
                .find(hash, |stored| key.equivalent(stored))
                .map(|(_, value)| value)
        };
        look(&several(keys.iter().zip(&hashes).map(find)))
    }

    /// Copies of the values that several keys have at one moment.
    #[track_caller]
    pub fn get_together<'q, Q>(&self, keys: impl IntoIterator<Item = &'q Q>) -> Vec<Option<V>>
    where
        Q: Hash + Equivalent<K> + ?Sized + 'q,
        V: Clone,
    {
        self.view_together(keys, |values| {
            values.iter().map(|value| value.cloned()).collect()
        })
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> Transaction<'_, K, V, S> {
    /// The key's hash, and which guard it is under.
    #[inline]
    #[track_caller]
    fn locate<Q: Hash + ?Sized>(&self, key: &Q) -> (u64, usize) {
        let hash = self.hasher.hash_one(key);
        assert!(
            self.named.binary_search(&hash).is_ok(),
            "this key was not among those passed to `transact`"
        );
        (hash, self.footprint.guard_for(hash))
    }

    #[inline]
    #[track_caller]
    fn table_for<Q: Hash + ?Sized>(&mut self, key: &Q) -> (&mut Table<K, V>, &S, u64) {
        let (hash, guard) = self.locate(key);
        (self.guards[guard].table_mut(), self.hasher, hash)
    }

    /// The value for `key`.
    #[inline]
    #[track_caller]
    pub fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<&V> {
        let (hash, guard) = self.locate(key);
        self.guards[guard]
            .table()
            .find(hash, |stored| key.equivalent(stored))
            .map(|(_, value)| value)
    }

    /// The value for `key`, to change.
    #[inline]
    #[track_caller]
    pub fn get_mut<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<&mut V> {
        let (table, _, hash) = self.table_for(key);
        table
            .find_mut(hash, |stored| key.equivalent(stored))
            .map(|(_, value)| value)
    }

    /// Sets the value for `key` and returns the old one.
    #[track_caller]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let (table, hasher, hash) = self.table_for(&key);
        table
            .insert(hash, key, value, rehash(hasher))
            .map(shared::value_of)
    }

    /// Removes `key` and returns its value.
    #[track_caller]
    pub fn remove<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<V> {
        let (table, hasher, hash) = self.table_for(key);
        let entry = table.occupied(hash, |stored| key.equivalent(stored), rehash(hasher));
        entry.map(|entry| shared::value_of(entry.remove()))
    }

    /// The place of `key`.
    #[track_caller]
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V, S> {
        let (table, hasher, hash) = self.table_for(&key);
        shared::entry(table, hasher, hash, key)
    }
}
