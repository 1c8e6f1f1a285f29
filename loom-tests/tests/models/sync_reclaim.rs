//! `SyncMap`'s clock: nothing is freed while a pin or a lease may still reach it.
//!
//! Values, entries and tables are in loom cells, so a free that is not ordered after every read
//! fails the model. Each model also shows that the free did come, while the reader ran.

use std::sync::Arc;

use gomap_sync::{ConcurrentMap, SyncMap};
use loom::cell::UnsafeCell;
use loom::thread;
use loom_tests::{Census, Tracked};

use crate::explore::{Outcomes, explore, race, zeroed};

/// A value whose drop is a write that loom sees.
struct Watched(UnsafeCell<()>, Tracked);

// SAFETY: the cell holds nothing.
unsafe impl Sync for Watched {}

impl Watched {
    fn id(&self) -> u64 {
        self.0.with(|_| self.1.id)
    }
}

impl Clone for Watched {
    fn clone(&self) -> Self {
        self.0.with(|_| Self(UnsafeCell::new(()), self.1.clone()))
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.0.with_mut(|_| ());
    }
}

struct Store {
    map: SyncMap<u64, Watched>,
    census: Census,
}

impl Store {
    /// Key 1 is in `read`. Under loom the two calls earn this thread a lease.
    fn new() -> Arc<Self> {
        let (map, census) = Default::default();
        let store = Self { map, census };
        store.set(0);
        store.map.promote();
        Arc::new(store)
    }

    fn set(&self, id: u64) {
        (self.map).store(1, Watched(UnsafeCell::new(()), self.census.make(id)));
    }

    fn read_under_lease(&self) -> Option<u64> {
        self.map.view(&1, linger)
    }

    fn read_under_pin(&self) -> Option<u64> {
        self.map.pin().get(&1).map(linger)
    }
}

/// Reads a value after the other thread has had a turn.
fn linger(value: &Watched) -> u64 {
    thread::yield_now();
    value.id()
}

/// What `read` saw, and whether the first value was freed in the race.
fn freeing(unlink: fn(&Store), read: fn(&Store) -> Option<u64>) -> Outcomes<(Option<u64>, bool)> {
    explore(2, move || {
        let store = Store::new();
        let (seen, ()) = race(&store, read, move |store| {
            unlink(store);
            store.map.shrink_to_fit();
        });
        let freed = store.census.alive() == store.map.len();
        let census = store.census.clone();
        drop(store);
        assert_eq!(census.alive(), 0);
        (seen, freed)
    })
}

/// The reader sees the first value or what came after, and the free comes or has to wait.
fn either_way(after: Option<u64>) -> [(Option<u64>, bool); 4] {
    [
        (Some(0), false),
        (Some(0), true),
        (after, false),
        (after, true),
    ]
}

#[test]
fn an_overwritten_value_and_a_pin() {
    freeing(|store| store.set(1), Store::read_under_pin).are([
        (Some(0), true),
        (Some(0), false),
        (Some(1), true),
    ]);
}

#[test]
fn an_overwritten_value_and_a_lease() {
    freeing(|store| store.set(1), Store::read_under_lease).are(either_way(Some(1)));
}

#[test]
fn a_cleared_map_and_a_lease() {
    freeing(|store| store.map.clear(), Store::read_under_lease).are(either_way(None));
}

/// Between its two calls the holder answers the round, or finds its lease revoked.
#[test]
fn a_lease_across_two_calls() {
    let read_twice = |store: &Store| store.read_under_lease().max(store.read_under_lease());
    freeing(|store| store.set(1), read_twice).are(either_way(Some(1)));
}

/// The inner call must not end the outer one's protection.
#[test]
fn a_nested_read_under_a_lease() {
    let nested = |store: &Store| {
        store.map.view(&1, |outer| {
            assert!(store.map.contains_key(&1));
            linger(outer)
        })
    };
    freeing(|store| store.set(1), nested).are(either_way(Some(1)));
}

/// The range copies a link to each entry at its first step, and holds no section after it.
#[test]
fn a_cleared_map_and_a_range() {
    explore(2, || {
        let map = zeroed(SyncMap::new(), [1, 2]);
        let mut range = map.iter();
        assert!(range.next().is_some());
        let clear = |map: &SyncMap<_, _>| {
            map.clear();
            map.shrink_to_fit();
        };
        race(&map, |_| range.next().is_some(), clear).0
    })
    .are([false, true]);
}
