//! What the benchmarks of pauses and memory share.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// Who goes when: each of `count` contenders once a round, with the order rotating.
pub fn turns(count: usize, rounds: usize) -> impl Iterator<Item = usize> {
    (0..rounds).flat_map(move |round| (round..round + count).map(move |turn| turn % count))
}

/// A run is timed in this many stretches. A map's own pause comes in the same one in every run, and
/// the machine's pauses do not.
pub const STRETCHES: usize = 20;

/// The longest pause in each stretch, in nanoseconds.
pub type Pauses = [u64; STRETCHES];

struct Stopwatch {
    last: Instant,
    pauses: Pauses,
}

impl Stopwatch {
    fn start() -> Self {
        Self {
            last: Instant::now(),
            pauses: [0; STRETCHES],
        }
    }

    /// Notes the time since the last lap, at this one of `steps`.
    #[inline]
    fn lap(&mut self, step: u64, steps: u64) -> Instant {
        let now = Instant::now();
        let longest = &mut self.pauses[(step * STRETCHES as u64 / steps) as usize];
        *longest = (*longest).max((now - self.last).as_nanos() as u64);
        self.last = now;
        now
    }
}

/// What the slowest of `steps` took.
pub fn slowest_steps(steps: u64, mut step: impl FnMut(u64)) -> Pauses {
    let mut watch = Stopwatch::start();
    for index in 0..steps {
        step(index);
        watch.lap(index, steps);
    }
    watch.pauses
}

/// The machine's own worst pause: a loop that touches fresh pages with no map, evenly over at least
/// `time`. A longer loop meets more of whatever else the machine does.
pub fn floor(bytes: usize, time: Duration) -> Pauses {
    const PAGE: usize = 4096;
    let mut fresh = vec![0u8; bytes];
    let pages = bytes.div_ceil(PAGE) as u64;
    let pace = time.div_f64(pages.max(1) as f64);
    let mut watch = Stopwatch::start();
    let mut due = watch.last;
    for (index, page) in (0..).zip(fresh.chunks_mut(PAGE)) {
        *black_box(&mut page[0]) = 1;
        due += pace;
        while watch.lap(index, pages) < due {}
    }
    watch.pauses
}

pub fn resident_bytes() -> Result<u64> {
    gomap_bench::resident_bytes().context("this system gives no resident size")
}
