//! One thread ranges while another changes the values, and the program dies with
//! `fatal error: concurrent map iteration and map write`.

use std::hint::black_box;
use std::thread;

use gomap_core::{ConcurrentMap, RacyMap};

/// Rounds of 1,024 ranges, enough for the threads to meet even on one core.
const RANGES: usize = 2_000 * 1024;

/// Runs the program.
pub fn main() {
    let squares = RacyMap::from([(1, 1), (2, 4), (3, 9)]);
    thread::scope(|threads| {
        threads.spawn(|| {
            for _ in 0..RANGES {
                black_box(squares.iter().count());
            }
        });
        for _ in 0..RANGES {
            for (key, value) in &squares {
                squares.insert(key, value + 1);
            }
        }
    });
    println!("the threads never met: {squares}");
}
