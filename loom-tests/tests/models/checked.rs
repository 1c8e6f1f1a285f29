//! `CheckedMap`: its lock, and the gate that holds readers back while a writer waits.

use std::sync::Arc;

use gomap_checked::{CheckedMap, ConcurrentMap};
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::explore::{bump, explore, race, spawn, zeroed};

type Checked = CheckedMap<u64, u64>;

#[test]
fn two_writers_and_a_reader() {
    explore(3, || {
        let map = zeroed(Checked::new(), [1]);
        let reader = spawn(&map, |map| map.get(&1));
        let (first, second) = race(&map, |map| bump(map, 1), |map| bump(map, 1));
        assert_eq!(first + second, 3);
        reader.join().unwrap()
    })
    .are([Some(0), Some(1), Some(2)]);
}

#[test]
fn a_nested_read_passes_a_waiting_writer() {
    explore(4, || {
        let map = zeroed(Checked::new(), [1]);
        let nested = |map: &Checked| map.view(&1, |outer| (*outer, map.get(&1)));
        race(&map, nested, |map| bump(map, 1)).0
    })
    .are([Some((0, Some(0))), Some((1, Some(1)))]);
}

#[test]
fn a_transaction_is_seen_whole() {
    explore(4, || {
        let map = zeroed(Checked::new(), [1]);
        let rename = |map: &Checked| {
            let mut all = map.write();
            all.remove(&1);
            all.insert(2, 0);
        };
        let look = |map: &Checked| (map.len(), Vec::from_iter(map.read().keys().copied()));
        race(&map, look, rename).0
    })
    .are([(1, vec![1]), (1, vec![2])]);
}

#[test]
fn len_is_right_after_racing_writes() {
    explore(4, || {
        let map = zeroed(Checked::new(), []);
        race(&map, |map| map.insert(1, 0), |map| map.insert(2, 0));
        map.len()
    })
    .are([2]);
}

/// The range copies both entries at its first step. After the write, the second
/// step must not give its copy.
#[test]
fn a_range_drops_its_copies_after_a_write() {
    explore(3, || {
        let map = zeroed(Checked::new(), [1, 2]);
        let mut range = map.iter();
        let writer = spawn(&map, |map| {
            map.retain_mut(|_, value| {
                *value = 1;
                true
            })
        });
        let first = range.next().unwrap().1;
        writer.join().unwrap();
        (first, range.next().unwrap().1)
    })
    .are([(0, 1), (1, 1)]);
}

/// Two ranges share the watch. One that starts it again must not revive the other's copies.
#[test]
fn two_ranges_and_a_write() {
    explore(3, || {
        let map = zeroed(Checked::new(), [1, 2]);
        let other = spawn(&map, |map| map.iter().count());
        let mut range = map.iter();
        range.next();
        map.clear();
        (range.next(), other.join().unwrap())
    })
    .are([(None, 0), (None, 1), (None, 2)]);
}

/// A lookup takes no lock on an empty map, but not while a transaction may be filling it.
#[test]
fn an_empty_map_keeps_readers_behind_a_writer() {
    explore(4, || {
        let map = zeroed(Checked::new(), []);
        let mut all = map.write();
        let reader = spawn(&map, |map| map.get(&1));
        all.insert(1, 0);
        drop(all);
        reader.join().unwrap()
    })
    .are([Some(0)]);
}

#[test]
fn finding_the_map_empty_shows_what_came_before() {
    explore(4, || {
        let shared = Arc::new((Checked::from([(1, 0)]), AtomicBool::new(false)));
        let look = |(map, done): &(Checked, AtomicBool)| map.contains_key(&1) || done.load(Relaxed);
        race(&shared, look, |(map, done)| {
            done.store(true, Relaxed);
            map.remove(&1)
        })
        .0
    })
    .are([true]);
}
