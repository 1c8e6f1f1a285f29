//! Reading and changing several keys at once.

use std::hash::{BuildHasher, Hash};

use gomap_core::shared::{self, Intent, Table, rehash};
use gomap_core::{Entry, Equivalent, RandomState};

use crate::ShardedMap;
use crate::footprint::{FEW, Footprint};
use crate::shard::{Posted, Several, WriteGuard};

/// The only access to the keys named in a call of [`ShardedMap::transact`].
///
/// # Panics
/// Every method panics if it is given a key that was not named, whichever shard that is in.
pub struct Transaction<'a, K, V, S = RandomState> {
    /// Its keys are sorted by hash, unless they are few.
    footprint: Footprint<WriteGuard<'a, K, V>>,
    hasher: &'a S,
}

impl<K: Hash + Eq, V, S: BuildHasher> ShardedMap<K, V, S> {
    /// The hash of `key`, with its lock and its bucket on the way to the cache.
    #[inline(always)]
    fn hash_and_approach<Q: Hash + ?Sized>(&self, key: &Q, intent: Intent) -> u64 {
        let hash = self.hasher.hash_one(key);
        if let Some(spread) = self.spread.get() {
            spread.shard_for(hash).prefetch(hash, intent);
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
        // Declared first, so that the call ends only after the guards have gone.
        let _inside;
        let mut transaction = Transaction {
            footprint: Footprint::new(),
            hasher: &self.hasher,
        };
        let footprint = &mut transaction.footprint;
        for key in keys {
            footprint.name(self.hash_and_approach(key, Intent::Write));
        }
        if footprint.keys.len() > FEW {
            footprint.keys.sort_unstable_by_key(|key| key.hash);
        }
        _inside = self.enter_to_write();
        // This way a map that only transactions write spreads out too.
        match self.write_whole() {
            Some(only) => footprint.guards.push(only),
            None => footprint.lock(
                self.spread
                    .get()
                    .expect("a map that is not whole has spread"),
                Posted::try_write_unmarked,
                |shards| Posted::write_all(shards, &self.quiet),
            ),
        }
        for guard in &mut footprint.guards {
            guard.end_streak();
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
        // Declared first, so that the call ends only after the guards have gone.
        let _inside;
        let (mut footprint, mut wanted) = (Footprint::new(), Several::new());
        for key in keys {
            footprint.name(self.hash_and_approach(key, Intent::Read));
            wanted.push(key);
        }
        _inside = self.enter_to_read();
        if let Err(spread) = self.unless_spread(Posted::read, |only| footprint.guards.push(only)) {
            footprint.lock(spread, Posted::try_read, Posted::read_all);
        }
        let (guards, mut values) = (footprint.guards.as_slice(), Several::new());
        for (key, named) in wanted.iter().zip(&footprint.keys) {
            let found =
                (guards[named.guard].table()).find(named.hash, |stored| (*key).equivalent(stored));
            values.push(found.map(|(_, value)| value));
        }
        look(&values)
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
        let keys = self.footprint.keys.as_slice();
        let at = if keys.len() <= FEW {
            keys.iter().position(|key| key.hash == hash)
        } else {
            keys.binary_search_by_key(&hash, |key| key.hash).ok()
        };
        let Some(at) = at else {
            panic!("this key was not among those passed to `transact`")
        };
        (hash, keys[at].guard)
    }

    /// The table for a write that may add or remove `key`.
    #[inline]
    #[track_caller]
    fn table_for<Q: Hash + ?Sized>(&mut self, key: &Q) -> (&mut Table<K, V>, &S, u64) {
        let (hash, guard) = self.locate(key);
        let guard = &mut self.footprint.guards[guard];
        guard.may_move();
        (guard.table_mut(), self.hasher, hash)
    }

    /// The value for `key`.
    #[inline]
    #[track_caller]
    pub fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<&V> {
        let (hash, guard) = self.locate(key);
        self.footprint.guards[guard]
            .table()
            .find(hash, |stored| key.equivalent(stored))
            .map(|(_, value)| value)
    }

    /// The value for `key`, to change.
    #[inline]
    #[track_caller]
    pub fn get_mut<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<&mut V> {
        let (hash, guard) = self.locate(key);
        self.footprint.guards[guard]
            .table_mut()
            .find_mut(hash, |stored| key.equivalent(stored))
            .map(|(_, value)| value)
    }

    /// Sets the value for `key` and returns the old one.
    #[track_caller]
    #[inline]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let (table, hasher, hash) = self.table_for(&key);
        table
            .insert(hash, key, value, rehash(hasher))
            .map(shared::value_of)
    }

    /// Removes `key` and returns its value.
    #[track_caller]
    #[inline]
    pub fn remove<Q: Hash + Equivalent<K> + ?Sized>(&mut self, key: &Q) -> Option<V> {
        let (table, hasher, hash) = self.table_for(key);
        let entry = table.occupied(hash, |stored| key.equivalent(stored), rehash(hasher));
        entry.map(|entry| shared::value_of(entry.remove()))
    }

    /// The place of `key`.
    #[track_caller]
    #[inline]
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V, S> {
        let (table, hasher, hash) = self.table_for(&key);
        shared::entry(table, hasher, hash, key)
    }
}
