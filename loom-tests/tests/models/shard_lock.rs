//! A shard's lock: the seat, the crowd, a writer's pending turn, and parking.
//!
//! Each table is in a loom cell, so two threads that the lock let in together fail the model. So
//! does a lost wake-up, as a deadlock.

use gomap_sharded::ConcurrentMap;

use crate::explore::{Sharded, bump, explore, race, spawn, spread};

#[test]
fn two_writers() {
    explore(4, || {
        race(&spread([]), |map| bump(map, 0), |map| bump(map, 0))
    })
    .are([(1, 2), (2, 1)]);
}

#[test]
fn three_writers() {
    explore(2, || {
        let map = spread([]);
        let third = spawn(&map, |map| bump(map, 0));
        let (first, second) = race(&map, |map| bump(map, 0), |map| bump(map, 0));
        first + second + third.join().unwrap()
    })
    .are([6]);
}

#[test]
fn a_reader_and_a_writer() {
    explore(4, || {
        race(&spread([0]), |map| map.get(&0), |map| bump(map, 0)).0
    })
    .are([Some(0), Some(1)]);
}

#[test]
fn a_reader_in_the_crowd() {
    explore(2, || {
        let map = spread([0]);
        let other = spawn(&map, |map| map.get(&0).unwrap());
        let (seen, _) = race(&map, |map| map.get(&0).unwrap(), |map| bump(map, 0));
        (seen, other.join().unwrap())
    })
    .are([(0, 0), (0, 1), (1, 0), (1, 1)]);
}

#[test]
fn a_nested_read_passes_a_waiting_writer() {
    explore(3, || {
        let nested = |map: &Sharded| map.view(&0, |outer| (*outer, map.get(&0)));
        race(&spread([0]), nested, |map| bump(map, 0)).0
    })
    .are([Some((0, Some(0))), Some((1, Some(1)))]);
}

#[test]
fn growth_beside_a_read() {
    explore(2, || {
        // These fill the first shard's only bucket.
        let map = spread((0..16).step_by(2));
        let before = map.allocated_bytes();
        let (seen, _) = race(
            &map,
            |map| (map.get(&14), map.get(&16)),
            |map| map.insert(16, 1),
        );
        assert!(map.allocated_bytes() > before);
        seen
    })
    .are([(Some(0), None), (Some(0), Some(1))]);
}
