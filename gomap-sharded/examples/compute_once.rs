//! Computing each value once, however many threads ask, where one value needs others.
//!
//! With dashmap, `entry(n).or_insert_with(|| compute(n))` deadlocks if `compute` reaches a key in
//! the same shard. `get_or_insert_with` serves a brief computation that stays out of the map. For
//! a slow or recursive one, store a cell and fill it with no lock held.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread;

use gomap_sharded::{ConcurrentMap, ShardedMap};

#[derive(Default)]
struct Fibonacci {
    cells: ShardedMap<u32, Arc<OnceLock<u64>>>,
    computations: AtomicU32,
}

impl Fibonacci {
    fn get(&self, n: u32) -> u64 {
        let cell = self.cells.get_or_insert_with(n, Arc::default);
        *cell.get_or_init(|| {
            self.computations.fetch_add(1, Relaxed);
            match n {
                0 | 1 => n.into(),
                _ => self.get(n - 1) + self.get(n - 2),
            }
        })
    }
}

fn main() {
    let fibonacci = Fibonacci::default();
    thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| assert_eq!(fibonacci.get(90), 2_880_067_194_370_816_120));
        }
    });

    let computations = fibonacci.computations.into_inner();
    println!("4 threads asked for the 90th number, and made {computations} computations");
    assert_eq!(computations, 91);
}
