//! Whether writers go on paying for threads that once read the map.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use gomap_bench::report::Spread;
use gomap_sharded::{ConcurrentMap, ShardedMap};

use crate::ROUNDS;

const KEYS: u64 = 10_000;
const WRITES: u64 = 100_000;

/// Times the same writes on two maps, of which `readers` threads, now idle, have read one.
pub fn writes_after_readers(readers: usize) {
    let fill = || ShardedMap::<u64, u64>::from_iter((0..KEYS).map(|key| (key, key)));
    let ratios = (0..ROUNDS).map(|round| {
        let maps = [fill(), fill()];
        let meeting = Barrier::new(readers + 1);
        thread::scope(|threads| {
            for _ in 0..readers {
                threads.spawn(|| {
                    assert!((0..KEYS).all(|key| maps[1].contains_key(&key)));
                    meeting.wait();
                    meeting.wait();
                });
            }
            meeting.wait();
            // The readers wake once more from the barrier, so give them time to go back to sleep.
            thread::sleep(std::time::Duration::from_millis(20));
            let mut seconds = [0.0; 2];
            for at in [round % 2, 1 - round % 2] {
                let start = Instant::now();
                for write in 0..WRITES {
                    black_box(maps[at].insert(write % KEYS, write));
                }
                seconds[at] = start.elapsed().as_secs_f64();
            }
            meeting.wait();
            seconds[1] / seconds[0]
        })
    });
    let ratio = Spread::of(ratios);
    println!(
        "The first {WRITES} writes after {readers} threads have read the map cost {:.2} times as much \
         as with no readers (from {:.2} to {:.2} over {ROUNDS} rounds).",
        ratio.median, ratio.low, ratio.high
    );
}
