//! `Map` and `RacyMap`, through their public interface.

#![cfg(not(loom))]

mod api;
mod bulk;
mod floats;
mod layouts;
mod memory;
mod model;
#[cfg(feature = "rayon")]
mod parallel;
mod pooled;
mod racy;
mod range;
#[cfg(feature = "serde")]
mod serialized;
mod unwinding;
mod walks;

use std::hash::Hash;

use gomap_core::Map;
use loom_tests::Hashing;

/// Where a map is in its growth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Settled,
    Doubling,
    SameSize,
}

impl Phase {
    const ALL: [Self; 3] = [Self::Settled, Self::Doubling, Self::SameSize];

    fn of<K, V, S>(map: &Map<K, V, S>) -> Self {
        match map.header() {
            header if header.same_size_grow => Self::SameSize,
            header if header.growing => Self::Doubling,
            _ => Self::Settled,
        }
    }

    /// A map of about 100 entries, with overflow chains, that is part of the way through this
    /// phase. It holds `entry(id)` for each id in the range.
    fn map<K: Hash + Eq, V>(
        self,
        entry: impl Fn(u64) -> (K, V),
    ) -> (Map<K, V, Hashing>, std::ops::Range<u64>) {
        let mut map = Map::with_hasher(Hashing::Clumping);
        let mut ids = 0..0;
        while ids.end < 100 || Self::of(&map) != self || map.header().nevacuate < 2 {
            if self == Self::SameSize && map.len() == 100 {
                map.remove(&entry(ids.start).0);
                ids.start += 1;
            }
            let (key, value) = entry(ids.end);
            map.insert(key, value);
            ids.end += 1;
            assert!(ids.end < 100_000, "the map never came to {self:?}");
        }
        (map, ids)
    }
}

fn twice(id: u64) -> (u64, u64) {
    (id, id)
}
