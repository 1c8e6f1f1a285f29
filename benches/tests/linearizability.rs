//! The three safe maps are linearizable, and the check can tell. Add `--nocapture` for the counts.

use gomap_bench::Contender;
use gomap_bench::linearizability::{Check, KEYS};
use gomap_bench::maps::Adapter;
use gomap_checked::CheckedMap;
use gomap_core::ConcurrentMap;
use gomap_sharded::ShardedMap;
use gomap_sync::SyncMap;

/// For each map.
const HISTORIES: u64 = 35_000;

/// A few entries short of where a table doubles, or now and then of where a `ShardedMap` spreads.
fn ballast(history: u64) -> u64 {
    match history % 50 {
        0 => 2040,
        turn => [0, 4, 18, 44, 96][turn as usize % 5],
    }
}

/// Checks a map, and that `changed_shape` holds after at least one history in 200.
fn check<M>(shape: &str, changed_shape: impl Fn(&M, &M) -> bool)
where
    M: ConcurrentMap<u64, u64> + Default + Sync,
{
    let make = |history| {
        let map = M::default();
        (0..ballast(history)).for_each(|key| _ = map.insert(KEYS + key, 0));
        Adapter(map)
    };
    let fresh = Vec::from_iter((0..50).map(make));
    let mut changed = 0;
    let inspect = |history: u64, map: Adapter<M>| {
        changed += u64::from(changed_shape(&fresh[history as usize % 50].0, &map.0));
    };
    let summary = Check::new(HISTORIES)
        .run_and_inspect(make, inspect)
        .unwrap();
    println!("{summary}; {changed} saw {shape}");
    assert_eq!(summary.histories, HISTORIES);
    assert!(summary.contended >= HISTORIES / 100 && changed >= HISTORIES / 200);
}

#[test]
fn checked_map_across_growth() {
    check("a table double", |before: &CheckedMap<_, _>, after| {
        after.read().header().b > before.read().header().b
    });
}

#[test]
fn sharded_map_across_growth_and_spreading() {
    check("the map spread", |before: &ShardedMap<_, _>, after| {
        after.has_spread() && !before.has_spread()
    });
}

#[test]
fn sync_map_across_promotion() {
    check("two promotions or more", |_, after: &SyncMap<_, _>| {
        after.stats().promotions >= 2
    });
}

/// Right on one thread, but its `update` is a read and then a write.
#[derive(Default)]
struct Broken(CheckedMap<u64, u64>);

impl Contender<u64, u64> for Broken {
    fn get(&self, key: &u64) -> Option<u64> {
        self.0.get(key)
    }

    fn insert(&self, key: u64, value: u64) -> Option<u64> {
        self.0.insert(key, value)
    }

    fn remove(&self, key: &u64) -> Option<u64> {
        self.0.remove(key)
    }

    fn update(&self, key: &u64, change: impl Fn(&mut u64)) -> Option<u64> {
        let mut value = self.0.get(key)?;
        change(&mut value);
        self.0.insert(*key, value);
        Some(value)
    }

    fn for_each(&self, visit: impl FnMut(&u64, &u64)) {
        self.0.for_each(visit);
    }
}

#[test]
fn a_map_that_loses_updates_is_rejected() {
    let violation = Check::new(HISTORIES)
        .run(|_| Broken::default())
        .unwrap_err();
    println!("{violation}");
    assert!(violation.to_string().contains("Update -> Some("));
}
