//! `CheckedMap`'s `read` and `write`.

use gomap_checked::{ConcurrentMap, ReadGuard, WriteGuard};
use loom_tests::{Watchdog, on_threads};
use static_assertions::assert_not_impl_any;

use super::Subject;
use super::every_map::reentry::{INNERS, Inner, Kind, OUTERS, Outer, try_every_pair};
use crate::support::{replacements_are_atomic, transfers_keep_the_total, twice, works};

// So a task that may change threads cannot hold one across `.await`.
assert_not_impl_any!(ReadGuard<'static, u8, u8>: Send);
assert_not_impl_any!(WriteGuard<'static, u8, u8>: Send);

const HELD: [Outer; 2] = [
    ("read", Kind::Reads, |map, _, inside| {
        _ = (map.read(), inside())
    }),
    ("write", Kind::Writes, |map, _, inside| {
        _ = (map.write(), inside())
    }),
];

const TAKEN: [Inner; 2] = [
    ("read", Kind::Reads, |map, _| drop(map.read())),
    ("write", Kind::Writes, |map, _| drop(map.write())),
];

#[test]
fn every_call_under_a_guard_and_every_guard_inside_a_call() {
    try_every_pair(&HELD, &INNERS);
    try_every_pair(&[&OUTERS[..], &HELD].concat(), &TAKEN);
}

#[test]
fn guards_may_be_dropped_in_any_order() {
    let _watchdog = Watchdog::start();
    let maps = [(); 3].map(|()| Subject::<u64, u64>::default());
    loom_tests::for_seeds(50, |random| {
        let mut guards = Vec::from_iter((0..12).map(|at| (at % 3, maps[at % 3].read())));
        while !guards.is_empty() {
            drop(guards.swap_remove(random.usize(..guards.len())));
            for (at, map) in maps.iter().enumerate() {
                assert_eq!(
                    works(|| map.clear()),
                    guards.iter().all(|guard| guard.0 != at)
                );
            }
        }
    });
}

#[test]
fn a_leaked_guard_bars_its_own_map_and_no_other() {
    let _watchdog = Watchdog::start();
    let leaks: [fn(&Subject<u64, u64>); 2] = [
        |map| std::mem::forget(map.read()),
        |map| std::mem::forget(map.write()),
    ];
    for leak in leaks {
        let mut map = Subject::default();
        leak(&map);
        let moved = std::mem::take(&mut map);
        assert_eq!((map.insert(1, 1), map.get(&1)), (None, Some(1)));
        assert!(!works(|| moved.clear()));
    }
}

#[test]
fn len_takes_no_lock_and_follows_a_write_guard() {
    let map = Subject::<u64, u64>::default();
    let mut guard = map.write();
    guard.extend((0..5).map(twice));
    assert_eq!(on_threads(1, |_| map.len()), [0]);
    drop(guard);
    assert_eq!((map.len(), map.into_inner().len()), (5, 5));
}

#[test]
fn transfers_under_a_guard_keep_the_total() {
    let map = Subject::<u64, u64>::from_iter((0..6).map(twice));
    let transfer = |from, to| {
        let mut accounts = map.write();
        let amount = accounts.remove(&from).unwrap_or(0);
        *accounts.entry(to).or_default() += amount;
    };
    transfers_keep_the_total(transfer, || map.read().values().sum());
}

#[test]
fn assigning_through_a_guard_replaces_all_entries_at_once() {
    let map = Subject::<u64, u64>::from_iter((0..50).map(|key| (key, 0)));
    replacements_are_atomic(
        &map,
        |entries| *map.write() = entries.into_iter().collect(),
        || map.read().values().copied().collect(),
    );
}
