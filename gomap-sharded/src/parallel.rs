//! rayon's traits, and parallel walks, with a shard as the unit of work.

use std::hash::{BuildHasher, Hash};

use gomap_core::shared::{self, Presize, removed_by};
use rayon::iter::plumbing::UnindexedConsumer;
use rayon::prelude::*;

use crate::lock::{is_inside, is_nested};
use crate::shard::Posted;
use crate::spread::Spread;
use crate::{ConcurrentMap, ShardedMap};

/// Whether a job waits for its shard's lock.
#[derive(Clone, Copy)]
enum Wait {
    Never,
    IfNeeded,
}

impl<K: Hash + Eq + Send + Sync, V: Send + Sync, S: BuildHasher + Clone + Sync>
    ShardedMap<K, V, S>
{
    /// The shards, if other threads can read them now. They could not if this one is inside the
    /// map and a writer is waiting for it.
    #[track_caller]
    fn shards_to_hand_out(&self) -> Option<&Spread<K, V>> {
        let _inside = self.enter_to_read();
        self.spread.get().filter(|_| !is_nested())
    }

    /// Visits the entries of `shard`, unless that takes waiting and it may not.
    fn visit_shard(
        &self,
        shard: Posted<'_, K, V>,
        wait: Wait,
        mut visit: impl FnMut(&K, &V),
    ) -> Option<()> {
        let _inside = self.enter_to_read();
        let guard = match wait {
            Wait::Never => shard.try_read()?,
            Wait::IfNeeded => shard.read(),
        };
        (guard.table().iter()).for_each(|(key, value)| visit(key, value));
        Some(())
    }

    /// Runs `job` on rayon's threads for each shard that it can lock at once, and then on this
    /// thread for those where it gave `None`.
    ///
    /// A worker must not wait for a lock, nor take a second: if the user's closure uses rayon too,
    /// the worker may be in the middle of a job that a lock's holder is waiting for.
    fn share_out(
        &self,
        spread: &Spread<K, V>,
        job: impl Fn(Posted<'_, K, V>, Wait) -> Option<()> + Sync,
    ) {
        let put_off =
            |index: &usize| is_inside(self) || job(spread.at(*index), Wait::Never).is_none();
        let left: Vec<usize> = (0..spread.count())
            .into_par_iter()
            .filter(put_off)
            .collect();
        for index in left {
            job(spread.at(index), Wait::IfNeeded);
        }
    }

    /// [`for_each`](ConcurrentMap::for_each) on rayon's threads, without copying.
    #[track_caller]
    pub fn par_for_each(&self, visit: impl Fn(&K, &V) + Sync) {
        let Some(spread) = self.shards_to_hand_out() else {
            return self.for_each(visit);
        };
        self.share_out(spread, |shard, wait| self.visit_shard(shard, wait, &visit));
    }

    /// [`retain_mut`](ConcurrentMap::retain_mut) on rayon's threads.
    #[track_caller]
    pub fn par_retain(&self, keep: impl Fn(&K, &mut V) -> bool + Sync) {
        // It panics now if this thread is inside the map.
        drop(self.enter_to_write());
        let Some(spread) = self.spread.get() else {
            return self.retain_mut(keep);
        };
        self.share_out(spread, |shard, wait| {
            let mut removed = shared::Removed::default();
            let _inside = self.enter_to_write();
            let guard = match wait {
                Wait::Never => shard.try_write(&self.quiet)?,
                Wait::IfNeeded => shard.write(&self.quiet),
            };
            self.sweep(guard, |table| removed_by(table, &keep, &mut removed));
            Some(())
        });
    }
}

/// Copies of a [`ShardedMap`]'s entries, in parallel. Each shard is copied at one moment, and no
/// lock is held while the consumer runs, so it may write to the map.
#[must_use = "iterators are lazy"]
pub struct ParIter<'a, K, V, S>(&'a ShardedMap<K, V, S>);

impl<'a, K, V, S> IntoParallelIterator for &'a ShardedMap<K, V, S>
where
    ParIter<'a, K, V, S>: ParallelIterator<Item = (K, V)>,
    (K, V): Send,
{
    type Item = (K, V);
    type Iter = ParIter<'a, K, V, S>;

    fn into_par_iter(self) -> Self::Iter {
        ParIter(self)
    }
}

impl<K, V, S> ParallelIterator for ParIter<'_, K, V, S>
where
    K: Hash + Eq + Clone + Send + Sync,
    V: Clone + Send + Sync,
    S: BuildHasher + Clone + Sync,
{
    type Item = (K, V);

    fn drive_unindexed<C: UnindexedConsumer<(K, V)>>(self, consumer: C) -> C::Result {
        let map = self.0;
        let Some(spread) = map.shards_to_hand_out() else {
            let mut entries = Vec::with_capacity(map.len());
            map.for_each(|key, value| entries.push((key.clone(), value.clone())));
            return entries.into_par_iter().drive_unindexed(consumer);
        };
        let copy_shard = |index| {
            let mut entries = Vec::with_capacity(spread.at(index).len());
            map.visit_shard(spread.at(index), Wait::IfNeeded, |key, value| {
                entries.push((key.clone(), value.clone()))
            });
            entries
        };
        (0..spread.count())
            .into_par_iter()
            .flat_map_iter(copy_shard)
            .drive_unindexed(consumer)
    }
}

impl<K: Send, V: Send, S> IntoParallelIterator for ShardedMap<K, V, S> {
    type Item = (K, V);
    type Iter = rayon::iter::FlattenIter<rayon::vec::IntoIter<shared::Table<K, V>>>;

    fn into_par_iter(self) -> Self::Iter {
        self.into_tables().into_par_iter().flatten_iter()
    }
}

/// Of several entries with one key, any one's value may stay.
impl<K, V, S> ParallelExtend<(K, V)> for &ShardedMap<K, V, S>
where
    K: Hash + Eq + Send + Sync,
    V: Send + Sync,
    S: BuildHasher + Clone + Sync,
{
    #[track_caller]
    fn par_extend<I: IntoParallelIterator<Item = (K, V)>>(&mut self, entries: I) {
        const BATCH: usize = 2048;
        let entries = entries.into_par_iter();
        if entries.opt_len() == Some(0) {
            return;
        }
        drop(self.enter_to_write());
        let gather = |mut batch: Vec<_>, entry| {
            batch.push(entry);
            if batch.len() == BATCH {
                self.insert_many(batch.drain(..));
            }
            batch
        };
        entries
            .fold(Vec::new, gather)
            .for_each(|rest| shared::extend(*self, rest));
    }
}

impl<K, V, S> ParallelExtend<(K, V)> for ShardedMap<K, V, S>
where
    K: Hash + Eq + Send + Sync,
    V: Send + Sync,
    S: BuildHasher + Clone + Sync,
{
    fn par_extend<I: IntoParallelIterator<Item = (K, V)>>(&mut self, entries: I) {
        <&Self>::par_extend(&mut &*self, entries);
    }
}

impl<K, V, S> FromParallelIterator<(K, V)> for ShardedMap<K, V, S>
where
    K: Hash + Eq + Send + Sync,
    V: Send + Sync,
    S: BuildHasher + Clone + Default + Sync,
{
    fn from_par_iter<I: IntoParallelIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_par_iter();
        let mut map = Self::presized(entries.opt_len().unwrap_or(0));
        map.par_extend(entries);
        map
    }
}
