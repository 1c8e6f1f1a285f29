//! serde.

use gomap_core::Map;
use loom_tests::{Boastful, Hashing};
use serde::Deserialize;
use serde::de::value::{Error, MapDeserializer};

use crate::{Phase, twice};

#[test]
fn a_map_round_trips_in_every_phase() {
    for phase in Phase::ALL {
        let (map, _) = phase.map(twice);
        let text = serde_json::to_string(&map).unwrap();
        assert_eq!(
            serde_json::from_str::<Map<_, _, Hashing>>(&text).unwrap(),
            map
        );
    }
}

#[test]
fn an_empty_map_is_read_without_allocating() {
    let input = MapDeserializer::<_, Error>::new(Boastful((0..0).map(twice), 1_000));
    let map = Map::<u64, u64>::deserialize(input).unwrap();
    assert_eq!((map.len(), map.allocated_bytes()), (0, 0));
}

#[test]
fn other_input_is_an_error_that_says_what_was_expected() {
    let error = serde_json::from_str::<Map<u8, u8>>("[1]").unwrap_err();
    assert!(error.to_string().contains("expected a map"), "{error}");
}

#[test]
fn a_claimed_length_is_not_trusted() {
    for claim in [100_000_000, usize::MAX] {
        let input = MapDeserializer::<_, Error>::new(Boastful((0..3).map(twice), claim));
        let map = Map::<u64, u64>::deserialize(input).unwrap();
        assert_eq!(map, (0..3).map(twice).collect());
        assert!(map.allocated_bytes() < 1 << 20);
    }
}

#[test]
fn a_large_map_is_read_to_its_last_entry() {
    let entries = MapDeserializer::<_, Error>::new((0..40_000).map(twice));
    let map = Map::<u64, u64>::deserialize(entries).unwrap();
    assert!((0..40_000).all(|id| map[&id] == id));
}
