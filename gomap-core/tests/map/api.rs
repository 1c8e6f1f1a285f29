//! What random calls on integers cannot show: borrowed keys, traits, errors and types.

use std::cell::Cell;
use std::collections::HashSet;
use std::hash::BuildHasher;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;
use std::sync::MutexGuard;

use gomap_core::map::{Drain, IntoIter, Iter, IterMut, Keys, Values};
use gomap_core::{Entry, Equivalent, Map, RacyMap, RandomState, TryReserveError, map};
use loom_tests::{outcome, sorted};
use static_assertions::assert_not_impl_any;

use crate::{Phase, twice};

#[test]
fn keys_are_found_by_borrowed_and_equivalent_forms() {
    #[derive(Hash)]
    struct Name<'a>(&'a str, u8);

    impl Equivalent<(String, u8)> for Name<'_> {
        fn equivalent(&self, key: &(String, u8)) -> bool {
            (self.0, self.1) == (&key.0, key.1)
        }
    }

    let mut words = map! { "one".to_string() => 1 };
    *words.entry_ref("two").or_default() += 2;
    assert_eq!((words["two"], words.remove("one")), (2, Some(1)));

    let mut counts = Map::<u64, u8>::new();
    *counts.entry_ref(&5).or_insert(1) += 1;
    let mut names = Map::<Rc<str>, u8>::new();
    names.entry_ref("five").or_insert(counts[&5]);
    assert_eq!(names["five"], 2);

    let mut pairs = map! { ("a".to_string(), 1) => 'x' };
    assert_eq!(pairs.get(&Name("a", 1)), Some(&'x'));
    assert_eq!(pairs.get(&Name("a", 2)), None);
    let mut insert_as = |key: &str| match pairs.entry_ref(&Name("b", 2)) {
        Entry::Vacant(entry) => *entry.insert_with_key((key.to_string(), 2), 'y'),
        Entry::Occupied(entry) => panic!("{entry:?}"),
    };
    let refusal = outcome(|| insert_as("c")).unwrap_err();
    assert_eq!(refusal, "the key is not the entry's");
    assert_eq!((insert_as("b"), pairs[&Name("b", 2)]), ('y', 'y'));
}

#[test]
fn insert_keeps_the_stored_key_and_assign_replaces_it() {
    let (first, second) = (Rc::new(1), Rc::new(1));
    let mut map = map! { first.clone() => 'a' };
    map.insert(second.clone(), 'b');
    assert!(Rc::ptr_eq(map.entry(second.clone()).key(), &first));
    map.assign(second.clone(), 'c');
    assert!(Rc::ptr_eq(map.entry(first).key(), &second));
}

#[test]
fn misuse_panics_with_its_cause() {
    let mut map = map! { 1 => 1 };
    assert_eq!(outcome(|| map[&2]).unwrap_err(), "no entry found for key");
    let aliased = outcome(|| map.get_disjoint_mut([&1, &1]).len());
    assert_eq!(aliased.unwrap_err(), "duplicate keys found");
    let overflowed = outcome(|| map.reserve(usize::MAX));
    assert_eq!(overflowed.unwrap_err(), "map capacity overflow");
    assert_eq!(map, map! { 1 => 1 });
}

#[test]
fn an_absurd_size_changes_nothing() {
    let (mut map, ids) = Phase::Doubling.map(twice);
    let before = map.header();
    for room in [usize::MAX, usize::MAX / 2, usize::MAX / 16] {
        assert_eq!(
            map.try_reserve(room),
            Err(TryReserveError::CapacityOverflow)
        );
        assert_eq!(Map::<u64, u64>::with_capacity(room).capacity(), 0);
    }
    #[cfg(target_pointer_width = "64")]
    assert!(matches!(
        map.try_reserve(1 << 56),
        Err(TryReserveError::AllocError { .. })
    ));
    assert_eq!(map.header(), before);
    assert_eq!(sorted(map.into_keys()), Vec::from_iter(ids));
}

#[test]
fn a_map_takes_its_capacity_without_doubling() {
    for hint in [1, 8, 9, 13, 14, 104, 105, 1_000] {
        let mut map = Map::with_capacity(hint);
        let (capacity, b) = (map.capacity() as u64, map.header().b);
        assert!((hint as u64..=2 * hint.max(4) as u64).contains(&capacity));
        map.extend((0..capacity).map(twice));
        assert_eq!(map.header().b, b);
        map.insert(capacity, 0);
        assert_eq!(map.header().b, b + 1);
    }
}

#[test]
fn a_clone_in_mid_growth_is_equal_and_independent() {
    for phase in Phase::ALL {
        let (mut map, ids) = phase.map(|id| (id, id.to_string()));
        let mut copy = map.clone();
        assert_eq!((&copy, Phase::of(&copy)), (&map, phase));

        map.values_mut().for_each(String::clear);
        assert_ne!(copy, map);
        drop(map);
        (ids.end..ids.end + 500).for_each(|id| drop(copy.insert(id, id.to_string())));
        assert_eq!(copy.len(), ids.clone().count() + 500);
        assert!((ids.start..ids.end + 500).all(|id| copy[&id] == id.to_string()));
    }
}

#[test]
fn equality_ignores_hasher_and_capacity() {
    let mut roomy = Map::with_capacity(1_000);
    roomy.extend([(1, 1), (2, 2)]);
    assert_eq!(roomy, map! { 2 => 2, 1 => 1 });
    assert_ne!(map! { 1 => 1 }, roomy);
    assert_ne!(map! { 1 => 1, 3 => 2 }, roomy);
}

#[test]
fn everything_prints() {
    let mut map = map! { 1 => 'a' };
    assert_eq!(format!("{map:?} {:?}", map.iter()), "{1: 'a'} [(1, 'a')]");
    assert_eq!(format!("{:?} {:?}", map.keys(), map.values()), "[1] ['a']");
    assert_eq!(format!("{:?}", map.entry(2)), "Entry(VacantEntry(2))");
    assert_eq!(
        format!("{:?}", map.entry(1)),
        "Entry(OccupiedEntry { key: 1, value: 'a' })"
    );
    map.extend([(10, 'c'), (2, 'b')]);
    assert_eq!(map.to_string(), "map[1:a 2:b 10:c]");
}

#[test]
fn display_sorts_keys_and_prints_partly_ordered_ones_too() {
    /// A set of bits, ordered by inclusion.
    #[derive(Hash, PartialEq, Eq)]
    struct Bits(u32);

    impl PartialOrd for Bits {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            let is_nested = [self.0, other.0].contains(&(self.0 & other.0));
            is_nested.then(|| self.0.cmp(&other.0))
        }
    }

    impl std::fmt::Display for Bits {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            self.0.fmt(f)
        }
    }

    for count in (1..70).chain([1_000]) {
        let pairs = Vec::from_iter((0..count).map(|id| format!("{id}:{id}")));
        let map: Map<_, _> = (0..count).map(|id| (id, id)).collect();
        assert_eq!(map.to_string(), format!("map[{}]", pairs.join(" ")));

        let map: Map<_, _> = (0..count).map(|id| (Bits(id), id)).collect();
        let text = map.to_string();
        assert_eq!(sorted(text[4..text.len() - 1].split(' ')), sorted(&pairs));
    }
}

#[test]
fn iterators_know_their_length_and_stay_ended() {
    for phase in Phase::ALL {
        let (map, _) = phase.map(twice);
        let mut entries = map.iter();
        for left in (0..map.len()).rev() {
            assert!(entries.next().is_some());
            assert_eq!((entries.len(), entries.clone().count()), (left, left));
        }
        assert_eq!((entries.next(), entries.next()), (None, None));
    }
    assert_eq!(IntoIter::<String, String>::default().next(), None);
}

#[test]
fn walks_start_at_random() {
    for count in [8, 1_000] {
        let map: Map<_, _> = (0..count).map(twice).collect();
        let starts = |first: &dyn Fn() -> u64| HashSet::<u64>::from_iter((0..200).map(|_| first()));
        assert!(starts(&|| *map.keys().next().unwrap()).len() >= 6);
        assert!(starts(&|| map.range().next(&map).unwrap().0).len() >= 6);
    }
}

#[test]
fn each_map_has_its_own_seed() {
    let hash = || RandomState::new().hash_one(1);
    let mut hashes = HashSet::<u64>::from_iter((0..100).map(|_| hash()));
    hashes.insert(std::thread::spawn(hash).join().unwrap());
    assert_eq!(hashes.len(), 101);
}

/// These hold if they compile, as they do for std's map.
const _: () = {
    const fn shareable<T: Send + Sync>() {}
    const fn sendable<T: Send>() {}
    const fn unwind_safe<T: UnwindSafe + RefUnwindSafe + Unpin>() {}

    type Long = &'static str;
    let _: for<'a> fn(Map<Long, Long>, &'a ()) -> Map<&'a str, &'a str> = |map, _| map;
    let _: for<'a> fn(Iter<'a, Long, Long>) -> Iter<'a, &'a str, &'a str> = |iter| iter;
    let _: for<'a> fn(IntoIter<Long, Long>, &'a ()) -> IntoIter<&'a str, &'a str> = |iter, _| iter;

    shareable::<(Map<u8, u8>, Entry<u8, u8>, Keys<u8, u8>, Values<u8, u8>)>();
    shareable::<(IterMut<u8, u8>, IntoIter<u8, u8>, Drain<u8, u8>)>();
    sendable::<(Map<u8, Cell<u8>>, IterMut<u8, Cell<u8>>)>();
    unwind_safe::<Map<u8, u8>>();
};

type OnlySend = Cell<u8>;
type OnlySync = MutexGuard<'static, u8>;

assert_not_impl_any!(Map<OnlySync, u8>: Send);
assert_not_impl_any!(Map<u8, OnlySend>: Sync);
assert_not_impl_any!(Iter<'static, u8, OnlySend>: Send, Sync);
assert_not_impl_any!(IterMut<'static, OnlySend, u8>: Send, Sync);
assert_not_impl_any!(IterMut<'static, u8, OnlySync>: Send);
assert_not_impl_any!(IntoIter<u8, OnlySync>: Send);
assert_not_impl_any!(Drain<'static, OnlySync, u8>: Send);
assert_not_impl_any!(Entry<'static, u8, OnlySync>: Send);
assert_not_impl_any!(RacyMap<u8, OnlySend>: Send, Sync);
assert_not_impl_any!(RacyMap<OnlySync, u8>: Send, Sync);
