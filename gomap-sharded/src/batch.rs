//! Batches: hash first, group by shard, take each lock once, and prefetch ahead.

use std::hash::{BuildHasher, Hash};
use std::mem::needs_drop;

use gomap_core::shared::sync::random;
use gomap_core::shared::{Intent, LOOKAHEAD, RUN, Table, read_many};

use crate::ShardedMap;
use crate::lock::{Entered, places};
use crate::shard::Posted;
use crate::spread::{Spread, index_among};

/// The keys that are planned at a time, so that the plan stays in cache and no lock is held long.
const CHUNK: usize = 2048;

/// A key's hash, and its place in the chunk.
type Step = (u64, u32);

/// The order in which to take the keys of one chunk.
#[derive(Default)]
struct Plan {
    steps: Vec<Step>,
    hashes: Vec<u64>,
    starts: Vec<u32>,
}

impl Plan {
    /// Sorts by shard, keeping the order within each.
    #[inline]
    fn make(&mut self, hashes: impl ExactSizeIterator<Item = u64>, shards: usize) -> &[Step] {
        self.steps.clear();
        // With few keys for each shard, sorting costs more than the locks that it saves.
        if shards == 1 || hashes.len() < shards / 2 {
            self.steps.extend(hashes.zip(0..));
        } else {
            self.hashes.clear();
            self.hashes.extend(hashes);
            self.sort(shards);
        }
        &self.steps
    }

    fn sort(&mut self, shards: usize) {
        // Each batch starts at its own shard, so that threads do not march in a convoy.
        let first = index_among(shards, random());
        let rank = |hash| index_among(shards, hash) ^ first;
        self.starts.clear();
        self.starts.resize(shards, 0);
        self.hashes
            .iter()
            .for_each(|hash| self.starts[rank(*hash)] += 1);
        let mut total = 0;
        for start in &mut self.starts {
            total += std::mem::replace(start, total);
        }
        self.steps.resize(self.hashes.len(), (0, 0));
        for (hash, at) in self.hashes.iter().copied().zip(0..) {
            let start = &mut self.starts[rank(hash)];
            self.steps[*start as usize] = (hash, at);
            *start += 1;
        }
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> ShardedMap<K, V, S> {
    /// Runs `step` for each of `steps`, under the guard that `lock` gives for its hash.
    #[inline]
    fn follow<G>(
        &self,
        steps: &[Step],
        intent: Intent,
        lock: impl Fn(u64) -> G,
        mut step: impl FnMut(&mut G, u64, usize),
    ) {
        let mut done = 0;
        while let Some(&(first, _)) = steps.get(done) {
            let mut guard = lock(first);
            // The map cannot spread while a guard is held.
            let spread = self.spread.get();
            let shards = self.shards_now();
            while let Some(&(hash, at)) = steps
                .get(done)
                .filter(|step| index_among(shards, step.0 ^ first) == 0)
            {
                if let (Some(spread), Some(ahead)) = (spread, steps.get(done + LOOKAHEAD)) {
                    spread.shard_for(ahead.0).prefetch(ahead.0, intent);
                }
                step(&mut guard, hash, at as usize);
                done += 1;
            }
        }
    }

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
                let steps = plan.make(
                    keys.iter().map(|key| self.hasher.hash_one(key)),
                    spread.count(),
                );
                let lock = |hash| self.read_shard(hash);
                self.follow(steps, Intent::Read, lock, |guard, hash, at| {
                    let found = guard.table().find(hash, |stored| keys[at] == *stored);
                    results[at] = found.map(|(_, value)| look(value));
                });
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
        for items in items.chunks_mut(CHUNK) {
            let steps = plan.make(
                items.iter().map(|item| self.hasher.hash_one(key(item))),
                self.shards_now(),
            );
            let lock = |hash| self.write_shard(hash, true);
            self.follow(steps, Intent::Write, lock, |guard, hash, at| {
                write(guard.table_mut(), &self.hasher, hash, &mut items[at]);
                guard.note_if_moved();
            });
        }
    }
}
