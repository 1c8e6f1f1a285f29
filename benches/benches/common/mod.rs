//! What the benchmarks of pauses and memory share.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// Who goes when: each of `count` contenders once a round, with the order rotating.
pub fn turns(count: usize, rounds: usize) -> impl Iterator<Item = usize> {
    (0..rounds).flat_map(move |round| (round..round + count).map(move |turn| turn % count))
}

/// The nanoseconds that the slowest of `steps` took.
pub fn slowest_step(steps: u64, mut step: impl FnMut(u64)) -> u64 {
    let (mut slowest, mut last) = (Duration::ZERO, Instant::now());
    for index in 0..steps {
        step(index);
        let now = Instant::now();
        (slowest, last) = (slowest.max(now - last), now);
    }
    slowest.as_nanos() as u64
}

/// The machine's own worst pause: a loop that touches fresh pages with no map, evenly over at least
/// `time`. A longer loop meets more of whatever else the machine does.
pub fn floor(bytes: usize, time: Duration) -> u64 {
    const PAGE: usize = 4096;
    let mut fresh = vec![0u8; bytes];
    let pace = time.div_f64((bytes / PAGE).max(1) as f64);
    let (mut slowest, mut last) = (Duration::ZERO, Instant::now());
    let mut due = last;
    for page in fresh.chunks_mut(PAGE) {
        *black_box(&mut page[0]) = 1;
        due += pace;
        loop {
            let now = Instant::now();
            (slowest, last) = (slowest.max(now - last), now);
            if now >= due {
                break;
            }
        }
    }
    slowest.as_nanos() as u64
}

pub fn resident_bytes() -> Result<u64> {
    gomap_bench::resident_bytes().context("this system gives no resident size")
}
