//! `RacyMap`'s flag: two accesses do not overlap, or one faults before it touches the table.
//!
//! The table is in a loom cell, so an overlap that the flag let through fails the model.

use gomap_core::{ConcurrentMap, RacyMap};

use crate::explore::{Outcomes, bump, explore, race, spawn, zeroed};

type Racy = RacyMap<u64, u64>;

/// Runs `call`, and tells whether it came to its end, and what fault there was meanwhile.
fn attempt<R>(map: &Racy, call: impl FnOnce(&Racy) -> R) -> (bool, Option<&'static str>) {
    let mut done = false;
    let outcome = map.catch_fault(|| {
        call(map);
        done = true;
    });
    (done, outcome.err().map(|fault| fault.message()))
}

/// The fault, if any, when `access` races a write, and whether each of the two was carried out.
fn beside_a_write(access: fn(&Racy)) -> Outcomes<(Option<&'static str>, bool, bool)> {
    explore(4, move || {
        let map = zeroed(Racy::new(), [1]);
        let ((wrote, first), (accessed, second)) = race(
            &map,
            |map| attempt(map, |map| bump(map, 1)),
            move |map| attempt(map, access),
        );
        assert_eq!(map.get(&1), Some(wrote.into()));
        assert!(!map.is_writing());
        (first.or(second), wrote, accessed)
    })
}

/// Both go through, or exactly one does, whichever came first.
fn apart_or(message: &'static str) -> [(Option<&'static str>, bool, bool); 3] {
    [
        (None, true, true),
        (Some(message), true, false),
        (Some(message), false, true),
    ]
}

#[test]
fn write_and_write() {
    beside_a_write(|map| _ = map.insert(2, 0)).are(apart_or("concurrent map writes"));
}

#[test]
fn read_and_write() {
    beside_a_write(|map| _ = map.get(&1)).are(apart_or("concurrent map read and map write"));
}

#[test]
fn range_and_write() {
    beside_a_write(|map| assert_eq!(map.iter().count(), 1))
        .are(apart_or("concurrent map iteration and map write"));
}

/// The range copies both entries at its first step.
#[test]
fn a_range_drops_its_copies_after_a_write() {
    explore(3, || {
        let map = zeroed(Racy::new(), [1, 2]);
        let mut range = map.iter();
        let writer = spawn(&map, |map| attempt(map, Racy::clear).0);
        let first = map.catch_fault(|| range.next().is_some());
        let cleared = writer.join().unwrap();
        (first.is_ok(), cleared, range.next().is_some())
    })
    .are([
        (true, true, false),
        (false, true, false),
        (false, false, true),
    ]);
}

#[test]
fn clone_and_write() {
    beside_a_write(|map| assert_eq!(map.deep_clone().len(), 1))
        .are(apart_or("concurrent map clone and map write"));
}

#[test]
fn a_write_meets_a_reader_whose_nested_read_has_ended() {
    beside_a_write(|map| _ = map.view(&1, |outer| assert_eq!(map.get(&1), Some(*outer))))
        .are(apart_or("concurrent map read and map write"));
}

#[test]
fn readers_never_fault() {
    explore(3, || {
        let map = zeroed(Racy::new(), [1]);
        let nested = |map: &Racy| map.view(&1, |_| map.get(&1)).flatten();
        race(&map, nested, |map| map.iter().next())
    })
    .are([(Some(0), Some((1, 0)))]);
}

#[test]
fn len_never_faults() {
    explore(4, || {
        let map = zeroed(Racy::new(), []);
        let len = spawn(&map, Racy::len);
        map.insert(1, 0);
        len.join().unwrap()
    })
    .are([0, 1]);
}

#[test]
#[should_panic = "fatal error: concurrent map writes"]
fn an_uncaught_fault_fails_the_model() {
    explore(2, || {
        let map = zeroed(Racy::new(), []);
        race(&map, |map| map.insert(1, 0), |map| map.insert(2, 0))
    })
    .are([(None, None)]);
}

#[test]
#[should_panic = "fatal error: concurrent map writes"]
fn so_does_one_that_only_another_thread_is_catching() {
    explore(2, || {
        let map = zeroed(Racy::new(), []);
        let both = || race(&map, |map| map.insert(1, 0), |map| map.insert(2, 0));
        map.catch_fault(both).is_ok()
    })
    .are([true]);
}
