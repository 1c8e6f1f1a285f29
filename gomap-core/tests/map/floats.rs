//! Float keys, by Go's rules.

use gomap_core::{Float, Map, map};
use loom_tests::{Hashing, for_seeds, scaled, sorted};

const NAN: Float = Float(f64::NAN);

#[test]
fn the_two_zeros_are_one_key() {
    let is_negative = |map: &Map<Float, u8>| map.keys().all(|key| key.0.is_sign_negative());
    let mut map = map! { Float(0.0) => 1 };
    assert_eq!(map.insert(Float(-0.0), 2), Some(1));
    assert!(!is_negative(&map));
    assert_eq!(map.assign(Float(-0.0), 3), Some(2));
    assert!(is_negative(&map));
    assert_eq!(map! { Float(0.0f32) => 1 }[&Float(-0.0)], 1);
}

#[test]
fn a_struct_of_floats_follows_the_same_rules() {
    #[derive(Hash, PartialEq, Eq)]
    struct Point(Float, Float);

    let mut map = Map::new();
    for value in 0..3 {
        map.insert(Point(Float(1.0), NAN), value);
        map.insert(Point(Float(1.0), Float(-0.0)), value);
    }
    assert_eq!(map.len(), 4);
    assert_eq!(map.get(&Point(Float(1.0), NAN)), None);
    assert_eq!(map.get(&Point(Float(1.0), Float(0.0))), Some(&2));
}

#[test]
fn each_nan_is_an_entry_that_no_lookup_reaches() {
    let mut map = Map::new();
    assert!((0..5_000).all(|value| map.insert(NAN, value).is_none()));
    assert_eq!((map.get(&NAN).copied(), map.remove(&NAN)), (None, None));
    assert_eq!(sorted(map.clone().into_values()), Vec::from_iter(0..5_000));
    let longest_chain = (0..1 << map.header().b).map(|at| map.tophashes(at).len());
    assert!(longest_chain.max() < Some(6));

    map.retain(|_, value| *value < 2);
    assert_eq!(map.to_string().replace(['0', '1'], ""), "map[NaN: NaN:]");
    map.clear();
    assert_eq!(map.iter().count(), 0);
}

#[test]
fn a_range_yields_each_nan_once_through_growing_and_shrinking() {
    for_seeds(scaled(400), |random| {
        let nans = random.u32(1..120);
        let mut map = Map::with_hasher(Hashing::Good);
        // NaNs that went before the range began must not count against it.
        map.insert(NAN, None);
        map.clear();
        for value in 0..nans {
            map.insert(NAN, Some(value));
        }
        let mut numbers = 0;
        let mut set_numbers = |map: &mut Map<_, _, _>, count: u32| {
            (numbers..count).for_each(|key| _ = map.insert(Float(key.into()), None));
            (count..numbers).for_each(|key| _ = map.remove(&Float(key.into())));
            numbers = count;
        };
        set_numbers(&mut map, random.u32(..400));
        let (mut range, mut seen) = (map.range(), Vec::new());
        while let Some((_, value)) = range.next(&map) {
            seen.extend(value);
            match random.u8(..60) {
                0 => set_numbers(&mut map, random.u32(..900)),
                1 => set_numbers(&mut map, 0),
                2 | 3 => map.shrink_to_fit(),
                4 => map.reserve(random.usize(..2_000)),
                _ => {}
            }
        }
        assert_eq!(sorted(seen), Vec::from_iter(0..nans));
    });
}

/// Go 1.23 goes on yielding them after `clear`.
#[test]
fn removed_nans_do_not_linger_in_an_open_range() {
    let removals: [fn(&mut Map<Float, u32>); 3] = [
        Map::clear,
        |map| drop(map.drain()),
        |map| map.retain(|_, _| false),
    ];
    for (remove, count) in removals.into_iter().flat_map(|it| [(it, 5), (it, 500)]) {
        let mut map: Map<_, _> = (0..count).map(|value| (NAN, value)).collect();
        let mut range = map.range();
        assert!(range.next(&map).is_some());
        remove(&mut map);
        map.insert(Float(1.0), count);
        assert!(std::iter::from_fn(|| range.next(&map)).all(|(_, value)| value == count));
    }
}
