//! `ShardedMap`'s calls that lock many shards, against readers that never pause.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gomap_sharded::{ConcurrentMap, ShardedMap};
use loom_tests::{on_threads, scaled};

use crate::rounds;

const KEYS: u64 = 64;

/// The readers stop only when the writers are done, so a writer that they starve hangs the test.
#[test]
fn transfers_and_replacements_get_past_steady_readers() {
    rounds(1, |seed| {
        let map = ShardedMap::with_capacity(10_000);
        let even_shares = || (0..KEYS).map(|key| (key, Box::new(100_i64)));
        map.replace_all(even_shares());
        let writers = AtomicU64::new(2);
        on_threads(5, |thread| {
            let mut random = fastrand::Rng::with_seed(seed * 5 + thread);
            let mut key = || random.u64(..KEYS);
            match thread {
                0 => (0..scaled(100).max(5)).for_each(|_| map.replace_all(even_shares())),
                1 => (0..scaled(2_000)).for_each(|_| {
                    let (from, to) = (key(), key());
                    map.transact(&[from, to], |accounts| {
                        **accounts.get_mut(&from).unwrap() -= 1;
                        **accounts.get_mut(&to).unwrap() += 1;
                    });
                }),
                _ => {
                    while writers.load(Relaxed) != 0 {
                        assert!((0..1000).all(|_| map.contains_key(&key())));
                        assert_eq!(map.len(), KEYS as usize);
                        let total: i64 = map.snapshot().values().map(|share| **share).sum();
                        assert_eq!(total, 100 * KEYS as i64);
                    }
                    return;
                }
            }
            writers.fetch_sub(1, Relaxed);
        });
    });
}
