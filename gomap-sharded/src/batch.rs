//! Batches: by a [plan](crate::plan) that takes each lock once, or in runs that take none.

use std::hash::{BuildHasher, Hash};
use std::mem::needs_drop;

use gomap_core::shared::{Intent, RUN, Table, read_many};

use crate::ShardedMap;
use crate::lock::{Entered, places};
use crate::plan::Plan;
use crate::shard::{Posted, WriteGuard};
use crate::spread::Spread;

/// The keys that are planned at a time, so that the plan stays in cache and no lock is held long.
const CHUNK: usize = 2048;

impl<K: Hash + Eq, V, S: BuildHasher> ShardedMap<K, V, S> {
    /// Reads a run of keys past the locks, which costs less than sorting would save. If it has to
    /// read a key again, the first result goes to `stale`.
    #[inline(always)]
    fn read_run<R>(
        &self,
        entered: &mut Entered<'_, Self>,
        spread: &Spread<K, V>,
        keys: &[K],
        results: &mut [Option<R>],
        stale: &mut Vec<R>,
        look: impl Fn(&V) -> R,
    ) {
        let results = &mut results[..keys.len()];
        let hash_of = |key: &K| self.hasher.hash_one(key);
        let outermost = entered.outermost().expect("a nested batch takes the locks");
        let found = |at: usize, value: &V| results[at] = Some(look(value));
        for at in places(
            spread
                .signposts()
                .find_each(outermost, keys, hash_of, found),
        ) {
            let (key, hash) = (&keys[at], hash_of(&keys[at]));
            let (shard, is_key) = (|| spread.shard_for(hash), |stored: &K| key == stored);
            if needs_drop::<R>() {
                stale.extend(results[at].take());
            }
            results[at] =
                self.look_up_entered(entered, shard, hash, is_key, |_, value| look(value));
        }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn read_in_batches<R>(&self, keys: &[K], look: impl Fn(&V) -> R) -> Vec<Option<R>> {
        let mut results = Vec::with_capacity(keys.len());
        // Dropped after the call has ended, as a copy may be a value's last owner.
        let mut stale = Vec::new();
        let mut entered = self.enter_to_read();
        let mut plan = Plan::default();
        for keys in keys.chunks(CHUNK) {
            let whole = self.unless_spread(Posted::read, |guard| {
                read_many(guard.table(), &self.hasher, keys, &look, &mut results);
            });
            let Err(spread) = whole else { continue };
            let start = results.len();
            results.resize_with(start + keys.len(), || None);
            let results = &mut results[start..];
            if entered.outermost().is_some() && spread.mostly_admits_me() {
                for (keys, results) in keys.chunks(RUN).zip(results.chunks_mut(RUN)) {
                    self.read_run(&mut entered, spread, keys, results, &mut stale, &look);
                }
            } else {
                let hashes = keys.iter().map(|key| self.hasher.hash_one(key));
                plan.make(hashes, spread.count());
                plan.follow(
                    spread,
                    Intent::Read,
                    Posted::read_to_look_up,
                    |guard, hash, at| {
                        let found = guard.table().find(hash, |stored| keys[at] == *stored);
                        results[at] = found.map(|(_, value)| look(value));
                    },
                );
            }
        }
        results
    }

    #[inline]
    #[track_caller]
    pub(crate) fn write_in_batches<T>(
        &self,
        items: &mut [T],
        key: impl Fn(&T) -> &K,
        write: impl Fn(&mut Table<K, V>, &S, u64, &mut T),
    ) {
        let _inside = self.enter_to_write();
        let mut plan = Plan::default();
        let hash_of = |item: &T| self.hasher.hash_one(key(item));
        for items in items.chunks_mut(CHUNK) {
            let write = |guard: &mut WriteGuard<'_, K, V>, hash, item: &mut T| {
                write(guard.table_mut(), &self.hasher, hash, item);
                guard.note_if_moved();
            };
            let spread = match self.write_whole() {
                Some(only) => {
                    let mut guard = self.own_to_change(only.into_claim(), true);
                    items
                        .iter_mut()
                        .for_each(|item| write(&mut guard, hash_of(item), item));
                    continue;
                }
                None => self
                    .spread
                    .get()
                    .expect("a map that is not whole has spread"),
            };
            plan.make(items.iter().map(hash_of), spread.count());
            let lock = |shard| self.own_to_change(Posted::claim(shard).0, true);
            plan.follow(spread, Intent::Write, lock, |guard, hash, at| {
                write(guard, hash, &mut items[at])
            });
        }
    }
}
