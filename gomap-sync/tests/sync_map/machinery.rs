//! The read/dirty machinery does what Go's does.

use gomap_sync::{ConcurrentMap, KeyState, SyncMap};

use crate::{alone, settled};

#[test]
fn a_key_is_stored_promoted_deleted_expunged_and_stored_again() {
    let _alone = alone();
    let map = SyncMap::new();
    let state = || {
        let stats = map.stats();
        (map.key_state(&'a'), stats.read, stats.dirty, stats.amended)
    };
    assert_eq!(state(), (KeyState::Absent, 0, 0, false));
    map.store('a', 1);
    assert_eq!(state(), (KeyState::Dirty, 0, 1, true));
    assert_eq!(map.get(&'a'), Some(1));
    assert_eq!(state(), (KeyState::Read, 1, 0, false));
    assert!(map.delete(&'a'));
    assert_eq!(state(), (KeyState::Deleted, 1, 0, false));
    map.store('b', 2);
    assert_eq!(state(), (KeyState::Expunged, 1, 1, true));
    map.store('a', 3);
    assert_eq!(state(), (KeyState::Read, 1, 2, true));
    map.promote();
    assert_eq!((map.get(&'a'), map.len()), (Some(3), 2));

    map.delete(&'a');
    map.store('c', 4);
    map.promote();
    assert_eq!(state(), (KeyState::Absent, 2, 0, false));
}

#[test]
fn as_many_lookups_take_the_mutex_as_dirty_has_keys() {
    let _alone = alone();
    let map = settled(100);
    map.store(100, 100);
    let before = map.stats();
    for absent in 1000..1100 {
        assert_eq!(map.get(&absent), None);
    }
    assert_eq!((map.stats().misses, map.stats().amended), (100, true));
    for absent in 1000..5000 {
        assert_eq!(map.get(&absent), None);
    }
    let after = map.stats();
    assert_eq!(after.total_misses - before.total_misses, 101);
    assert_eq!(after.promotions - before.promotions, 1);
}

#[test]
fn only_calls_that_look_in_dirty_count_a_miss() {
    let _alone = alone();
    let map = settled(100);
    map.store(100, 0);
    let misses_of = |call: &dyn Fn()| {
        let before = map.stats().misses;
        call();
        map.stats().misses - before
    };
    assert_eq!(misses_of(&|| _ = map.get(&1)), 0);
    assert_eq!(misses_of(&|| _ = map.remove(&1)), 0);
    assert_eq!(misses_of(&|| _ = map.insert(100, 1)), 0);
    assert_eq!(misses_of(&|| _ = map.load_or_store(101, 1)), 0);
    assert_eq!(misses_of(&|| _ = map.get_or_insert_with(102, || 1)), 0);
    assert_eq!(misses_of(&|| _ = map.get(&100)), 1);
    assert_eq!(misses_of(&|| _ = map.load_or_store(100, 2)), 1);
    assert_eq!(misses_of(&|| _ = map.compare_and_swap(&100, &1, 2)), 1);
    assert_eq!(misses_of(&|| _ = map.compare_and_delete(&100, &2)), 1);
    assert_eq!(misses_of(&|| _ = map.remove(&101)), 1);
    assert_eq!(map.key_state(&100), KeyState::Absent);
    assert_eq!(map.key_state(&101), KeyState::Absent);
}

#[test]
fn a_stream_of_new_keys_copies_no_more_than_the_calls_pay_for() {
    let _alone = alone();
    let (map, mut calls) = (SyncMap::new(), 0);
    for key in 0..20_000 {
        map.store(key, ());
        for _ in 0..10 {
            assert!(map.contains_key(&key));
        }
        calls += 11;
    }
    let stats = map.stats();
    assert!(stats.promotions > 20 && stats.copied <= calls, "{stats:?}");
}

#[test]
fn sweeps_copy_no_more_than_the_writes_pay_for() {
    let _alone = alone();
    let map: SyncMap<_, _> = (0..2000).map(|key| (key.to_string(), 0)).collect();
    map.promote();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100_000 {
        map.delete(&random.u32(..2000).to_string());
        map.store(random.u32(..2000).to_string(), 0);
    }
    assert!(map.stats().copied <= 2 * 200_000, "{:?}", map.stats());
}
