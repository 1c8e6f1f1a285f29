//! Two threads range over one map at once. With no writer, that never faults.

use std::thread;

use gomap_core::{ConcurrentMap, RacyMap};

/// Runs the program.
pub fn main() {
    let squares = RacyMap::from([(1, 1), (2, 4), (3, 9)]);
    thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                let entries = (0..1024).flat_map(|_| squares.iter());
                let sum: i32 = entries.map(|(_, value)| value).sum();
                println!("1024 ranges add up to {sum}");
            });
        }
    });
}
