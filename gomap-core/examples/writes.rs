//! Eleven threads fill one map, and the program dies with `fatal error: concurrent map writes`.

use std::thread;

use gomap_core::{ConcurrentMap, RacyMap};

/// One round is over so soon that the threads may never meet, above all on one core.
const ROUNDS: usize = 20_000;

/// Runs the program.
pub fn main() {
    let map = RacyMap::new();
    thread::scope(|threads| {
        for _ in 0..11 {
            threads.spawn(|| {
                let keys: Vec<_> = (0..=100).map(|i| format!("test_{i}")).collect();
                for _ in 0..ROUNDS {
                    for (value, key) in keys.iter().enumerate() {
                        map.insert(key.clone(), value);
                    }
                }
            });
        }
    });
    println!("the threads never met, and left {} keys", map.len());
}
