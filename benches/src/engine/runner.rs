//! The timed loops. They are compiled for each map, key, value and hasher, so they stay small:
//! filling, racing and timing single calls all go through the one copy.

use std::hint::black_box;
use std::marker::PhantomData;
use std::ops::AddAssign;

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;
use serde::Deserialize;

use super::script::{Op, Piece};
use crate::contender::{Contender, SyncMapCalls};
use crate::data::{INCREMENT, Key, Value};

/// What a map's calls reported.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub(crate) struct Tally {
    pub hits: u64,
    pub misses: u64,
    pub added: u64,
    pub removed: u64,
    pub updated: u64,
    /// Inserts and removes that may have dropped a count of updates.
    pub replaced: u64,
    pub cleared: u64,
    /// Not zero if any value came with another key's tag.
    pub mismatch: u32,
}

impl Tally {
    #[inline(always)]
    fn check(&mut self, key: &impl Key, word: u64) {
        self.mismatch |= key.tag() ^ word as u32;
    }

    #[inline(always)]
    fn looked_up(&mut self, key: &impl Key, found: Option<u64>) {
        match found {
            Some(word) => {
                self.hits += 1;
                self.check(key, word);
            }
            None => self.misses += 1,
        }
    }

    #[inline(always)]
    fn inserted(&mut self, old: Option<u64>) {
        self.added += u64::from(old.is_none());
        self.replaced += 1;
    }
}

impl AddAssign for Tally {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.hits += other.hits;
        self.misses += other.misses;
        self.added += other.added;
        self.removed += other.removed;
        self.updated += other.updated;
        self.replaced += other.replaced;
        self.cleared += other.cleared;
        self.mismatch |= other.mismatch;
    }
}

/// What a walk of a map at rest found.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub(crate) struct Census {
    pub len: u64,
    /// The sum of the values' counts of updates, modulo 2^32 as each count is.
    pub updates: u32,
    pub mismatch: u32,
}

/// One map, with its types hidden.
pub(crate) trait Runner: Sync {
    /// Applies `piece` as thread number `thread`, in calls of `batch` operations.
    fn run(&self, thread: usize, piece: Piece<'_>, batch: usize, value_bytes: usize) -> Tally;

    fn count(&self, census: &mut Census);

    /// How many tables there are to set up: each is reached as the thread of its number.
    fn tables(&self) -> usize {
        1
    }
}

#[inline(always)]
fn value_for<V: Value>(key: &impl Key, bytes: usize) -> V {
    V::new(key.tag().into(), bytes)
}

#[inline(never)]
fn single_calls<K: Key, V: Value>(
    map: &impl Contender<K, V>,
    piece: Piece<'_>,
    value_bytes: usize,
) -> Tally {
    let mut tally = Tally::default();
    // A chain of comparisons, with the common calls first and each of them written once.
    for (&op, word) in piece.ops.iter().zip(piece.keys) {
        let key = K::on_tape(word, piece.strings);
        if op <= Op::Fetch {
            let found = map.get(key);
            tally.looked_up(key, found);
            if op == Op::Get || found.is_some() {
                continue;
            }
        } else if op == Op::Remove {
            tally.removed += u64::from(map.remove(key).is_some());
            tally.replaced += 1;
            continue;
        } else if op == Op::Scan {
            tally.mismatch |= scan(map).mismatch;
            continue;
        } else if op != Op::Insert {
            if let Some(word) = map.update(key, V::increment) {
                tally.updated += 1;
                tally.check(key, word);
                continue;
            }
            if op == Op::Update {
                continue;
            }
        }
        tally.inserted(map.insert(key.clone(), value_for(key, value_bytes)));
    }
    tally
}

#[inline(never)]
fn one_batch<K: Key, V: Value>(
    map: &impl Contender<K, V>,
    piece: Piece<'_>,
    value_bytes: usize,
) -> Tally {
    let mut tally = Tally::default();
    let keys = K::run_on_tape(piece.keys, piece.strings);
    match piece.ops[0] {
        Op::Get => map.get_many(keys, |key, found| tally.looked_up(key, found)),
        Op::Insert => {
            let pairs = keys
                .iter()
                .map(|key| (key.clone(), value_for(key, value_bytes)));
            tally.added = map.insert_many(pairs) as u64;
            tally.replaced = 1;
        }
        Op::Remove => {
            tally.removed = map.remove_many(keys) as u64;
            tally.replaced = 1;
        }
        _ => return single_calls(map, piece, value_bytes),
    }
    tally
}

fn run<K: Key, V: Value>(
    map: &impl Contender<K, V>,
    piece: Piece<'_>,
    batch: usize,
    value_bytes: usize,
) -> Tally {
    if batch == 1 {
        return single_calls(map, piece, value_bytes);
    }
    let mut tally = Tally::default();
    for piece in piece.split(batch) {
        tally += one_batch(map, piece, value_bytes);
    }
    tally
}

#[inline(never)]
fn scan<K: Key, V: Value>(map: &impl Contender<K, V>) -> Census {
    let mut census = Census::default();
    map.for_each(|key, value| {
        let word = value.word();
        census.len += 1;
        census.updates = census.updates.wrapping_add((word / INCREMENT) as u32);
        census.mismatch |= key.tag() ^ word as u32;
    });
    census
}

impl AddAssign for Census {
    fn add_assign(&mut self, other: Self) {
        self.len += other.len;
        self.updates = self.updates.wrapping_add(other.updates);
        self.mismatch |= other.mismatch;
    }
}

/// One map for all threads, on cache lines of its own.
pub(crate) struct Shared<K, V, M>(CachePadded<M>, PhantomData<fn(K, V)>);

impl<K, V, M> Shared<K, V, M> {
    pub fn new(map: M) -> Self {
        Self(CachePadded::new(map), PhantomData)
    }
}

impl<K: Key, V: Value, M: Contender<K, V> + Sync> Runner for Shared<K, V, M> {
    fn run(&self, _: usize, piece: Piece<'_>, batch: usize, value_bytes: usize) -> Tally {
        run(&*self.0, piece, batch, value_bytes)
    }

    fn count(&self, census: &mut Census) {
        *census += scan(&*self.0);
    }
}

/// A map for each thread, locked once for a whole piece.
pub(crate) struct Unshared<K, V, M>(Vec<CachePadded<Mutex<M>>>, PhantomData<fn(K, V)>);

impl<K, V, M> Unshared<K, V, M> {
    pub fn new(maps: impl Iterator<Item = M>) -> Self {
        Self(
            maps.map(|map| Mutex::new(map).into()).collect(),
            PhantomData,
        )
    }
}

impl<K: Key, V: Value, M: Contender<K, V> + Send> Runner for Unshared<K, V, M> {
    fn run(&self, thread: usize, piece: Piece<'_>, _: usize, value_bytes: usize) -> Tally {
        single_calls(&*self.0[thread].lock(), piece, value_bytes)
    }

    fn count(&self, census: &mut Census) {
        for map in &self.0 {
            *census += scan(&*map.lock());
        }
    }

    fn tables(&self) -> usize {
        self.0.len()
    }
}

/// One map for all threads, under the shapes of sync.Map's benchmarks.
#[repr(align(128))]
pub(crate) struct SharedWithSyncMapCalls<M>(pub M);

impl<M: SyncMapCalls + Sync> Runner for SharedWithSyncMapCalls<M> {
    fn run(&self, _: usize, piece: Piece<'_>, _: usize, _: usize) -> Tally {
        let map = &self.0;
        let mut tally = Tally::default();
        for (&op, &key) in piece.ops.iter().zip(piece.keys) {
            let value = value_for(&key, 8);
            let (removed, then_insert) = match op {
                Op::Get => {
                    tally.looked_up(&key, map.get(&key));
                    continue;
                }
                Op::Insert => (false, true),
                Op::Remove | Op::RemoveAndRestore => {
                    let removed = map.remove(&key).is_some();
                    (removed, removed && op == Op::RemoveAndRestore)
                }
                Op::DeleteEqualAndRestore => {
                    let removed = map.compare_and_delete(key, value);
                    (removed, removed)
                }
                Op::RemoveAny => (
                    map.any_key().and_then(|key| map.remove(&key)).is_some(),
                    false,
                ),
                Op::LoadOrStore => {
                    let found = map.load_or_store(key, value);
                    tally.looked_up(&key, found);
                    tally.added += u64::from(found.is_none());
                    continue;
                }
                Op::SwapAndBack => {
                    if map.compare_and_swap(key, 0, 42) {
                        tally.mismatch |= u32::from(!map.compare_and_swap(key, 42, 0));
                    }
                    continue;
                }
                Op::SwapUnequal => {
                    tally.mismatch |= u32::from(map.compare_and_swap(key, value + 1, value + 2));
                    continue;
                }
                Op::SwapSame => {
                    let swapped = map.compare_and_swap(key, value, black_box(value));
                    tally.looked_up(&key, swapped.then_some(value));
                    continue;
                }
                Op::Scan => {
                    tally.mismatch |= scan(map).mismatch;
                    continue;
                }
                Op::Clear => {
                    map.clear();
                    tally.cleared += 1;
                    continue;
                }
                Op::Fetch | Op::Update | Op::Upsert => unreachable!("no shape has {op:?}"),
            };
            tally.removed += u64::from(removed);
            if then_insert {
                tally.inserted(map.insert(key, value));
            }
        }
        tally
    }

    fn count(&self, census: &mut Census) {
        *census += scan(&self.0);
    }
}
