//! Constructors, the standard traits, serde, and the set.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;

use gomap_core::{RandomState, Set};
use serde::Deserialize;
use serde::de::value::{Error, MapDeserializer};
use static_assertions::{assert_impl_all, assert_not_impl_any};

use super::*;

type Plain = Subject<u64, u64, RandomState>;

assert_impl_all!(Plain: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe, Clone, Eq);
assert_not_impl_any!(Subject<Rc<u8>, u8>: Send, Sync);
assert_not_impl_any!(Subject<u8, Rc<u8>>: Send, Sync);
assert_not_impl_any!(Subject<u8, Cell<u8>>: Sync);

#[test]
fn every_constructor_gives_an_empty_map_that_works() {
    let mut hinted = Vec::new();
    // The refused sizes would overflow the counter's totals.
    allocation_counter::opt_out(|| {
        hinted.extend([1, 100, 5_000, usize::MAX / 2, usize::MAX].map(Plain::with_capacity));
    });
    let others = [
        Plain::new(),
        Plain::default(),
        Plain::with_hasher(RandomState::new()),
        Plain::with_capacity_and_hasher(10, RandomState::new()),
    ];
    for map in hinted.into_iter().chain(others) {
        assert_eq!((map.len(), map.iter().next()), (0, None));
        assert_eq!((map.insert(1, 2), map.get(&1)), (None, Some(2)));
    }
}

#[test]
fn collecting_and_extending_keep_the_last_value_of_a_key() {
    for count in [0, 5, 4_096, 10_000] {
        let entries = (0..count).map(|at| (at % 3_000, at));
        let expected = sorted(std::collections::HashMap::<_, _>::from_iter(
            entries.clone(),
        ));
        assert_eq!(sorted(Plain::from_iter(entries.clone()).iter()), expected);
        for mut map in maps(0, twice) {
            map.extend(entries.clone().take(2));
            (&map).extend(entries.clone().filter(|_| true));
            assert_eq!(sorted(&map), expected);
        }
    }
}

#[test]
fn equality_is_about_entries_alone() {
    for map in maps(3, twice) {
        for other in maps_with(Hashing::Constant, 3, twice) {
            assert!(map == other && map.eq(&map) && map.clone() == other);
            other.insert(2, 0);
            assert_ne!(map, other);
            other.remove(&2);
            assert_ne!(map, other);
            assert_ne!(other, map);
        }
    }
}

/// Otherwise `a == b` and `b == a` could deadlock each other, once a writer waits on each map.
#[test]
fn equality_locks_two_maps_in_one_order_or_not_at_all() {
    thread_local!(static WALKED: Cell<Option<char>> = const { Cell::new(None) });

    /// A key that names its map. The outer map's keys are hashed, to be found in the inner one.
    #[derive(Eq)]
    struct Of(char);

    impl PartialEq for Of {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }

    impl Hash for Of {
        fn hash<H: Hasher>(&self, _: &mut H) {
            WALKED.set(Some(self.0));
        }
    }

    let census = &Census::default();
    let of = |name| maps(1, move |id| (Of(name), census.make(id))).map(Rc::new);
    for (a, b) in of('a').zip(of('b')) {
        let outer = [(&a, &b), (&b, &a)].map(|(left, right)| {
            WALKED.set(None);
            assert!(**left == **right);
            WALKED.get().expect("a key was looked up")
        });
        if outer[0] != outer[1] {
            let both = [a.clone(), b.clone()];
            let write = move |_| both.iter().for_each(|map| map.clear());
            let holds_no_lock = works(|| _ = with_hook(write, || *a == *b));
            assert!(holds_no_lock, "the order of the locks follows the operands");
        }
    }
}

#[test]
fn debug_prints_the_entries() {
    assert_eq!(format!("{:?}", Plain::from([(1, 2)])), "{1: 2}");
}

#[test]
fn serde_round_trips() {
    for map in maps(3_000, twice).chain(maps(0, twice)) {
        let text = serde_json::to_string(&map).unwrap();
        assert_eq!(serde_json::from_str::<Subject<_, _>>(&text).unwrap(), map);
    }
    let error = serde_json::from_str::<Plain>("[1]").unwrap_err();
    assert!(error.to_string().contains("expected a map"), "{error}");
}

#[test]
fn a_claimed_length_is_not_trusted() {
    // Trusted, this claim would take an array of over 2 MiB from the allocator.
    for claim in [100_000, usize::MAX] {
        let input = MapDeserializer::<_, Error>::new(Boastful((0..3).map(twice), claim));
        let heap = allocation_counter::measure(|| {
            assert_eq!(Plain::deserialize(input).unwrap().len(), 3);
        });
        assert!(heap.bytes_max < 2 << 20, "{heap:?}");
    }
}

#[test]
fn a_set_agrees_with_std() {
    for_seeds(4, |random| {
        for set in maps(0, |id| (id, ())).map(Set::over) {
            let mut model = std::collections::BTreeSet::new();
            for _ in 0..2_000 {
                let key = random.u64(..100);
                match random.u8(..100) {
                    0 => {
                        set.retain(|kept| *kept < key);
                        model.retain(|kept| *kept < key);
                        set.shrink_to_fit();
                    }
                    1..30 => assert_eq!(set.remove(&key), model.remove(&key)),
                    30..60 => assert_eq!(set.contains(&key), model.contains(&key)),
                    _ => assert_eq!(set.insert(key), model.insert(key)),
                }
                assert_eq!(set.len(), model.len());
            }
            assert!(sorted(&set).iter().eq(&model));
            set.for_each(|key| assert!(model.remove(key)));
            set.clear();
            assert!(model.is_empty() && set.is_empty());
        }
    });
}

#[test]
fn a_set_has_the_usual_traits() {
    type Numbers = Set<u64, Subject<u64, ()>>;

    let mut set = Numbers::default();
    set.extend([7, 7]);
    assert_eq!(format!("{set:?}"), "{7}");
    assert_eq!(serde_json::to_string(&set).unwrap(), "[7]");
    assert_eq!(
        serde_json::from_str::<Numbers>("[7, 7]").unwrap(),
        set.clone()
    );
    assert_ne!(Numbers::from_iter([7, 8]), set);
}
