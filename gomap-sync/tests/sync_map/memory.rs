//! Bytes in use, by a counting allocator. The tables here are too small to be mapped from the OS.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gomap_sync::{ConcurrentMap, SyncMap};

use crate::{alone, settled};

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes every call on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(
            IN_USE.fetch_add(layout.size(), Relaxed) + layout.size(),
            Relaxed,
        );
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The bytes that the result of `make` holds, and the most that were held on the way.
fn held_and_peak<T>(make: impl FnOnce() -> T) -> (usize, usize) {
    let before = IN_USE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let _made = make();
    let held = IN_USE.load(Relaxed).saturating_sub(before);
    (held, PEAK.load(Relaxed) - before)
}

#[test]
fn ten_million_overwrites_of_one_key_run_in_bounded_memory() {
    let _alone = alone();
    let map = settled(1);
    let (_, peak) = held_and_peak(|| (0..10_000_000).for_each(|value| map.store(0, value)));
    assert!(peak < 100_000, "{peak}");
}

#[test]
fn turnover_stays_within_three_times_a_fresh_map() {
    const LIVE: u64 = 10_000;
    let _alone = alone();
    let (fresh, _) = held_and_peak(|| settled(LIVE));
    type Removal = fn(&SyncMap<u64, u64>, u64) -> bool;
    let removals: [Removal; 2] = [
        |map, key| map.delete(&key),
        |map, key| map.compare_and_delete(&key, &key),
    ];
    for (remove, at_random) in removals
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        let (mut live, mut random) = (Vec::from_iter(0..LIVE), fastrand::Rng::with_seed(1));
        let (_, peak) = held_and_peak(|| {
            let map = settled(LIVE);
            for key in LIVE..40 * LIVE {
                let at = if at_random { random.u64(..) } else { key } % LIVE;
                map.store(key, key);
                assert!(remove(&map, std::mem::replace(&mut live[at as usize], key)));
            }
        });
        assert!(peak <= 3 * fresh, "{peak} against {fresh}");
    }
}

#[test]
fn a_map_of_two_entries_takes_under_a_kibibyte() {
    let _alone = alone();
    let small_map = |_| {
        let map = settled(1);
        map.insert(1, 1);
        map
    };
    let (held, _) = held_and_peak(|| Vec::from_iter((0..1000).map(small_map)));
    assert!(held < 1000 * 1024, "{held}");
}

#[test]
fn shrinking_gives_back_the_tables_too() {
    let _alone = alone();
    let (held, _) = held_and_peak(|| {
        let map = settled(10_000);
        map.retain(|key, _| *key < 10);
        map.shrink_to_fit();
        map
    });
    assert!(held < 30_000, "{held}");
}
