//! `SyncMap`'s two tables: promotion, expunging and `clear`, against calls that take no lock.
//!
//! Every model has two threads, as a third makes crossbeam-epoch's search far too long.

use std::sync::Arc;

use gomap_sync::{ConcurrentMap, KeyState, SyncMap};

use crate::explore::{bump, explore, race};

type Synced = SyncMap<u64, u64>;

/// A map whose key 1 is in this state, and has the value 0 unless it is deleted.
fn with_key(state: KeyState) -> Arc<Synced> {
    let map = Synced::new();
    map.store(1, 0);
    if state != KeyState::Dirty {
        map.promote();
    }
    if let KeyState::Deleted | KeyState::Expunged = state {
        map.delete(&1);
    }
    if state == KeyState::Expunged {
        map.store(9, 0);
    }
    assert_eq!(map.key_state(&1), state);
    Arc::new(map)
}

/// The value of a key once `dirty` has become `read`, which is when a lost store shows.
fn settled(map: &Synced, key: u64) -> Option<u64> {
    map.promote();
    let value = map.get(&key);
    let mut entries = 0;
    map.for_each(|_, _| entries += 1);
    assert_eq!(map.len(), entries);
    value
}

#[test]
fn promotion_and_a_store_to_a_dirty_key() {
    explore(2, || {
        let map = with_key(KeyState::Dirty);
        let (old, ()) = race(&map, |map| map.insert(1, 1), Synced::promote);
        (old, settled(&map, 1))
    })
    .are([(Some(0), Some(1))]);
}

#[test]
fn promotion_and_a_new_key() {
    explore(2, || {
        let map = with_key(KeyState::Dirty);
        race(&map, |map| map.store(2, 1), Synced::promote);
        (
            map.key_state(&2) == KeyState::Read,
            settled(&map, 1),
            settled(&map, 2),
        )
    })
    .are([(false, Some(0), Some(1)), (true, Some(0), Some(1))]);
}

/// Each miss can promote, and so empty `dirty` while the other waits for the mutex.
#[test]
fn promotion_by_a_miss_and_a_read() {
    explore(2, || {
        race(
            &with_key(KeyState::Dirty),
            |map| map.get(&1),
            |map| map.get(&1),
        )
    })
    .are([(Some(0), Some(0))]);
}

#[test]
fn promotion_and_a_delete() {
    explore(2, || {
        let map = with_key(KeyState::Dirty);
        let (old, ()) = race(&map, |map| map.remove(&1), Synced::promote);
        (old, settled(&map, 1))
    })
    .are([(Some(0), None)]);
}

/// The new key copies `read`, and expunges key 1 unless the store has filled it.
#[test]
fn expunging_and_a_store() {
    explore(2, || {
        let map = with_key(KeyState::Deleted);
        race(&map, |map| map.store(1, 1), |map| map.store(2, 2));
        (settled(&map, 1), settled(&map, 2))
    })
    .are([(Some(1), Some(2))]);
}

/// The promotion drops the expunged entry, unless the store has put it back.
#[test]
fn promotion_and_a_store_to_an_expunged_key() {
    explore(2, || {
        let map = with_key(KeyState::Expunged);
        race(&map, |map| map.store(1, 1), Synced::promote);
        settled(&map, 1)
    })
    .are([Some(1)]);
}

#[test]
fn two_stores_to_an_expunged_key() {
    explore(2, || {
        let map = with_key(KeyState::Expunged);
        let (first, second) = race(
            &map,
            |map| map.load_or_store(1, 1).0,
            |map| map.load_or_store(1, 2).0,
        );
        (first, second, settled(&map, 1))
    })
    .are([(1, 1, Some(1)), (2, 2, Some(2))]);
}

fn delete_and_compare_and_swap(state: KeyState) {
    explore(2, move || {
        let map = with_key(state);
        let outcome = race(
            &map,
            |map| map.remove(&1),
            |map| map.compare_and_swap(&1, &0, 1),
        );
        assert_eq!(settled(&map, 1), None);
        outcome
    })
    .are([(Some(0), false), (Some(1), true)]);
}

#[test]
fn delete_and_compare_and_swap_in_read() {
    delete_and_compare_and_swap(KeyState::Read);
}

#[test]
fn delete_and_compare_and_swap_in_dirty() {
    delete_and_compare_and_swap(KeyState::Dirty);
}

#[test]
fn two_updates() {
    explore(2, || {
        race(
            &with_key(KeyState::Read),
            |map| bump(map, 1),
            |map| bump(map, 1),
        )
    })
    .are([(1, 2), (2, 1)]);
}

/// Writers of different keys meet in the ledger, and `len` reads the stripes that it spreads into.
#[test]
fn len_while_the_ledger_spreads() {
    explore(2, || {
        let map = with_key(KeyState::Dirty);
        map.store(2, 0);
        map.promote();
        let store_and_count = |map: &Synced| {
            map.store(1, 1);
            map.len()
        };
        let (len, _) = race(&map, store_and_count, |map| map.delete(&2));
        (len, settled(&map, 1))
    })
    .are([(1, Some(1)), (2, Some(1))]);
}

#[test]
fn clear_and_a_store() {
    explore(2, || {
        let map = with_key(KeyState::Read);
        let (old, ()) = race(&map, |map| map.insert(1, 1), Synced::clear);
        (old, settled(&map, 1))
    })
    .are([(Some(0), None), (None, Some(1))]);
}

#[test]
fn clear_and_a_new_key() {
    explore(2, || {
        let map = with_key(KeyState::Read);
        race(&map, |map| map.store(2, 1), Synced::clear);
        (settled(&map, 1), settled(&map, 2))
    })
    .are([(None, None), (None, Some(1))]);
}
