//! The order in which a batch takes its keys: grouped by shard, so that it takes each lock once.

use gomap_core::shared::Intent;
use gomap_core::shared::sync::random;

use crate::shard::Posted;
use crate::spread::{Spread, index_among};

/// How many keys ahead it prefetches: twice as far as in one table, as a lock may be on another core.
const LOOKAHEAD: usize = 2 * gomap_core::shared::LOOKAHEAD;

/// A key's hash, and its place among the keys.
type Step = (u64, u32);

/// It keeps its memory from one chunk of a batch to the next.
#[derive(Default)]
pub(crate) struct Plan {
    /// It ends with [`LOOKAHEAD`] steps that are only prefetched for.
    steps: Vec<Step>,
    /// Where the steps of each shard that has any end.
    ends: Vec<u32>,
    hashes: Vec<u64>,
    starts: Vec<u32>,
}

impl Plan {
    /// Calls `step` for each key, under the guard that `lock` gives for its shard.
    #[inline(always)]
    pub(crate) fn follow<'a, K, V, G>(
        &self,
        spread: &'a Spread<K, V>,
        intent: Intent,
        lock: impl Fn(Posted<'a, K, V>) -> G,
        mut step: impl FnMut(&mut G, u64, usize),
    ) {
        let (steps, mut start) = (self.steps.as_slice(), 0);
        let prefetch = |&(hash, _): &Step| _ = spread.shard_for(hash).prefetch(hash, intent);
        let count = steps.len() - LOOKAHEAD;
        steps[..count.min(LOOKAHEAD)].iter().for_each(prefetch);
        for end in self.ends.iter().map(|end| *end as usize) {
            let (group, ahead) = (
                &steps[start..end],
                &steps[start + LOOKAHEAD..end + LOOKAHEAD],
            );
            let mut guard = lock(spread.shard_for(group[0].0));
            for (&(hash, at), later) in group.iter().zip(ahead) {
                prefetch(later);
                step(&mut guard, hash, at as usize);
            }
            start = end;
        }
    }

    /// Plans for the keys with these hashes. Those of one shard keep their order.
    #[inline]
    pub(crate) fn make(&mut self, hashes: impl ExactSizeIterator<Item = u64>, shards: usize) {
        let count = hashes.len();
        self.steps.clear();
        self.steps.reserve(count + LOOKAHEAD);
        self.ends.clear();
        // With few keys for each shard, sorting costs more than the locks that it saves.
        if count < shards / 2 {
            self.steps.extend(hashes.zip(0..));
            self.ends.extend(1..count as u32 + 1);
        } else {
            self.hashes.clear();
            self.hashes.extend(hashes);
            self.sort(shards);
        }
        let last = self.steps.last().copied().unwrap_or_default();
        self.steps.resize(count + LOOKAHEAD, last);
    }

    fn sort(&mut self, shards: usize) {
        // Each batch starts at its own shard, so that threads do not march in a convoy.
        let first = index_among(shards, random());
        let rank = |hash| index_among(shards, hash) ^ first;
        self.starts.clear();
        self.starts.resize(shards, 0);
        self.ends.resize(shards, 0);
        self.steps.resize(self.hashes.len(), (0, 0));
        let (starts, ends) = (self.starts.as_mut_slice(), self.ends.as_mut_slice());
        (self.hashes.iter()).for_each(|hash| starts[rank(*hash)] += 1);
        let (mut total, mut groups) = (0, 0);
        for start in &mut *starts {
            let count = std::mem::replace(start, total);
            total += count;
            ends[groups] = total;
            groups += usize::from(count > 0);
        }
        let steps = self.steps.as_mut_slice();
        for (hash, at) in self.hashes.iter().copied().zip(0..) {
            let start = &mut starts[rank(hash)];
            steps[*start as usize] = (hash, at);
            *start += 1;
        }
        self.ends.truncate(groups);
    }
}
