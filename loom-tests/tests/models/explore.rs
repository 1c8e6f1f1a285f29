//! Running a model to its end, and judging all that it can lead to.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::hash::{BuildHasherDefault, Hasher};
use std::io::Write;
use std::sync::{Arc, Mutex};

use gomap_sharded::{ConcurrentMap, ShardedMap};
use loom::thread::{self, JoinHandle};

/// How many interleavings led to each outcome.
#[must_use = "say which outcomes are right"]
pub struct Outcomes<T>(pub BTreeMap<T, u64>);

impl<T: Ord + Debug> Outcomes<T> {
    /// Fails on any other outcome, and also if one of these never came, as the model would then
    /// not reach the race that it is about.
    #[track_caller]
    pub fn are(self, expected: impl IntoIterator<Item = T>) {
        assert_eq!(
            BTreeSet::from_iter(self.0.into_keys()),
            BTreeSet::from_iter(expected)
        );
    }
}

/// Runs `model` in every interleaving that has at most this many preemptions.
pub fn explore<T: Ord + Send + 'static>(
    preemptions: usize,
    model: impl Fn() -> T + Send + Sync + 'static,
) -> Outcomes<T> {
    assert!(preemptions >= 2);
    let mut search = loom::model::Builder::new();
    search.preemption_bound = Some(preemptions);
    // These come from the environment, and would end the search early and pass.
    (search.max_duration, search.max_permutations) = (None, None);
    // Going over this fails the model.
    search.max_branches = 10_000;

    let outcomes = Arc::new(Mutex::new(BTreeMap::new()));
    let tally = Arc::clone(&outcomes);
    search.check(move || {
        let outcome = model();
        *tally.lock().unwrap().entry(outcome).or_default() += 1;
    });
    let outcomes = std::mem::take(&mut *outcomes.lock().unwrap());
    report(&format!(
        "{:<64} {preemptions} preemptions {:>8} interleavings\n",
        std::thread::current().name().unwrap_or_default(),
        outcomes.values().sum::<u64>(),
    ));
    Outcomes(outcomes)
}

/// Prints even when the test passes.
pub fn report(text: &str) {
    std::io::stdout().write_all(text.as_bytes()).unwrap();
}

/// Starts `work` on a thread of its own. The `Arc` is std's, so it adds no order between threads.
pub fn spawn<M: Send + Sync + 'static, R: 'static>(
    map: &Arc<M>,
    work: impl FnOnce(&M) -> R + 'static,
) -> JoinHandle<R> {
    let map = Arc::clone(map);
    thread::spawn(move || work(&map))
}

/// Runs `here` on this thread and `there` on another.
pub fn race<M: Send + Sync + 'static, A, B: 'static>(
    map: &Arc<M>,
    here: impl FnOnce(&M) -> A,
    there: impl FnOnce(&M) -> B + 'static,
) -> (A, B) {
    let there = spawn(map, there);
    (here(map), there.join().unwrap())
}

/// `map`, with the value 0 under each of `keys`.
pub fn zeroed<M: ConcurrentMap<u64, u64>>(map: M, keys: impl IntoIterator<Item = u64>) -> Arc<M> {
    keys.into_iter().for_each(|key| _ = map.insert(key, 0));
    Arc::new(map)
}

/// Adds 1 to the value under `key`, and returns the sum.
pub fn bump(map: &impl ConcurrentMap<u64, u64>, key: u64) -> u64 {
    let sum = map.compute(key, |count| Some(count.unwrap_or(&0) + 1));
    sum.unwrap()
}

/// Sends even keys to the first of two shards, and odd keys to the second.
#[derive(Default)]
pub struct ByParity(u64);

impl Hasher for ByParity {
    fn write(&mut self, _: &[u8]) {
        unreachable!("the models' keys are u64");
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    fn finish(&self) -> u64 {
        self.0 * 0x0101_0101_0101_0101
    }
}

pub type Sharded = ShardedMap<u64, u64, BuildHasherDefault<ByParity>>;

/// A map that is still one shard. Under loom it spreads at the first write to find two entries.
pub fn unspread(keys: impl IntoIterator<Item = u64>) -> Arc<Sharded> {
    let map = zeroed(Sharded::default(), keys);
    assert!(!map.has_spread());
    map
}

/// A map in two shards.
pub fn spread(keys: impl IntoIterator<Item = u64>) -> Arc<Sharded> {
    let map = Sharded::with_capacity_hasher_and_shards(3, Default::default(), 2);
    assert!(map.has_spread());
    zeroed(map, keys)
}
