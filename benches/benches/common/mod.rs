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

/// The machine's own worst pause: the same loop, touching fresh pages with no map.
pub fn floor(bytes: usize) -> u64 {
    const PAGE: usize = 4096;
    let mut fresh = vec![0u8; bytes];
    let touch = |page| *black_box(&mut fresh[page as usize * PAGE]) = 1;
    slowest_step((bytes / PAGE) as u64, touch)
}

pub fn resident_bytes() -> Result<u64> {
    gomap_bench::resident_bytes().context("this system gives no resident size")
}
