//! Real threads on the three safe maps, with keys and values that count their drops.
//!
//! Each test runs for half a second, or for `GOMAP_STRESS_SECONDS`. It starts new threads and a new
//! map for each round, so that slots and leases change hands.

#![cfg(not(loom))]

mod any_map;
mod appends;
mod counted;
mod runs;
mod whole_map;

use std::time::{Duration, Instant};

/// Runs `round` with seeds 0, 1, 2 and so on until the time is up, and at least `fewest` times.
fn rounds(fewest: u64, mut round: impl FnMut(u64)) {
    let seconds = std::env::var("GOMAP_STRESS_SECONDS").map_or(Ok(0.5), |text| text.parse());
    let time = Duration::from_secs_f64(seconds.expect("GOMAP_STRESS_SECONDS must be a number"));
    let start = Instant::now();
    let mut seed = 0;
    while seed < fewest || start.elapsed() < time {
        round(seed);
        seed += 1;
    }
}
