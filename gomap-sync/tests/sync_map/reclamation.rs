//! When keys and values are dropped.

use std::cell::RefCell;
use std::sync::{Arc, Barrier};
use std::thread;

use gomap_sync::{ConcurrentMap, SyncMap};

use crate::{Census, Counted, alone};

/// Enough calls that the thread stops pinning and takes a lease, where there are leases.
fn read_often(map: &SyncMap<u64, Counted<'_>>) {
    assert!((0..50_000).all(|_| map.contains_key(&0)));
}

fn overwrite<'a>(map: &SyncMap<u64, Counted<'a>>, census: &'a Census) {
    (0..2000).for_each(|id| map.store(0, census.make(id)));
}

#[test]
fn a_value_outlives_each_kind_of_reader() {
    let _alone = alone();
    for reader in ["view", "leased view", "nested view", "pinned"] {
        let (watched, others) = (Census::default(), Census::default());
        let map = SyncMap::from([(0, watched.make(7))]);
        let step = Barrier::new(2);
        let hold = |value: &Counted<'_>| {
            step.wait();
            step.wait();
            assert_eq!(*value.0, 7, "{reader}");
        };
        let alive_meanwhile = thread::scope(|scope| {
            scope.spawn(|| {
                if reader != "view" {
                    read_often(&map);
                }
                match reader {
                    "pinned" => map.pin().get(&0).map(hold),
                    "nested view" => map.view(&0, |value| {
                        read_often(&map);
                        hold(value);
                    }),
                    _ => map.view(&0, hold),
                }
            });
            step.wait();
            overwrite(&map, &others);
            let alive = watched.alive();
            step.wait();
            alive
        });
        overwrite(&map, &others);
        assert_eq!((alive_meanwhile, watched.alive()), (1, 0), "{reader}");
    }
}

#[test]
fn an_idle_thread_holds_nothing_back() {
    let _alone = alone();
    let census = Census::default();
    let map = SyncMap::from([(0, census.make(0))]);
    let step = Barrier::new(2);
    let left = thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..3 {
                overwrite(&map, &census);
                let mut keys = map.keys();
                keys.next();
                read_often(&map);
                step.wait();
                step.wait();
            }
        });
        [(); 3].map(|()| {
            step.wait();
            overwrite(&map, &census);
            let after_writes = census.alive();
            map.shrink_to_fit();
            let after_shrinking = census.alive();
            step.wait();
            (after_writes < 100, after_shrinking)
        })
    });
    assert_eq!(left, [(true, 1); 3]);
}

#[test]
fn deleted_keys_are_dropped_though_no_new_key_comes() {
    let _alone = alone();
    for deleted in [1, 100, 500, 900, 999] {
        let (gone, kept) = (Census::default(), Census::default());
        let key = |id| if id < deleted { &gone } else { &kept }.make(id);
        let map: SyncMap<_, _> = (0..1000).map(|id| (key(id), 0)).collect();
        map.promote();
        assert!((0..deleted).all(|id| map.delete(&key(id))));
        for _ in 0..2 * map.len() + 64 {
            map.store(key(999), 1);
        }
        assert_eq!(gone.alive(), 0, "of {deleted}");
    }
}

#[test]
fn reads_and_other_maps_drop_nothing() {
    let _alone = alone();
    let census = Census::default();
    let map = SyncMap::from([(0, census.make(0))]);
    map.store(0, census.make(1));
    read_often(&map);
    let elsewhere = Census::default();
    overwrite(&SyncMap::new(), &elsewhere);
    assert_eq!(census.alive(), 2);
    drop(map);
    assert_eq!(census.alive(), 0);
}

#[test]
fn a_destructor_may_use_the_map() {
    struct Echo(Option<std::sync::Weak<SyncMap<u32, Echo>>>, u32);

    impl Drop for Echo {
        fn drop(&mut self) {
            if let Some(map) = self.0.take().and_then(|map| map.upgrade()) {
                map.store(self.1, Echo(None, 0));
            }
        }
    }

    let _alone = alone();
    let map = Arc::new(SyncMap::new());
    for id in 1..=500 {
        map.store(0, Echo(Some(Arc::downgrade(&map)), id));
    }
    map.delete(&0);
    map.shrink_to_fit();
    assert_eq!(map.len(), 500);
}

#[test]
fn a_map_works_while_a_threads_locals_are_destroyed() {
    struct Farewell(Arc<SyncMap<u32, u32>>);

    impl Drop for Farewell {
        fn drop(&mut self) {
            (0..1000).for_each(|_| _ = self.0.update(&0, |count| *count += 1));
        }
    }

    thread_local!(static EARLY: RefCell<Option<Farewell>> = const { RefCell::new(None) });
    thread_local!(static LATE: RefCell<Option<Farewell>> = const { RefCell::new(None) });

    let _alone = alone();
    let map = Arc::new(SyncMap::from([(0, 0)]));
    let theirs = Arc::clone(&map);
    let thread = thread::spawn(move || {
        EARLY.set(Some(Farewell(Arc::clone(&theirs))));
        drop(Farewell(Arc::clone(&theirs)));
        LATE.set(Some(Farewell(theirs)));
    });
    thread.join().unwrap();
    assert_eq!(map.get(&0), Some(3000));
}
