//! One suite for all four maps.
//!
//! Each map has a module here that names it `Subject`, says how to build it in each of its inner
//! states, and includes the parts of the suite that apply to it.

#![cfg(not(loom))]
#![allow(clippy::duplicate_mod)]

mod support;

use std::hash::Hash;

use gomap_core::ConcurrentMap;
use loom_tests::Hashing;

#[test]
fn a_new_set_needs_no_type_annotation() {
    let checked = gomap_checked::CheckedSet::new();
    let sharded = gomap_sharded::ShardedSet::new();
    let sync = gomap_sync::SyncSet::with_capacity(8);
    assert!(checked.insert(1) && sharded.insert(1) && sync.insert(1));
    assert!(checked.contains(&1) && sharded.contains(&1) && sync.contains(&1));
}

#[path = "."]
mod racy {
    use super::*;

    type Subject<K, V, S = Hashing> = gomap_core::RacyMap<K, V, S>;
    const STATES: u8 = 1;
    const FREES_AT_ONCE: bool = true;

    fn build<K: Hash + Eq, V>(_: u8, hashing: Hashing, entries: Vec<(K, V)>) -> Subject<K, V> {
        support::filled(Subject::with_hasher(hashing), entries)
    }

    support::builders!();
    mod every_map;
    mod owning;
}

#[path = "."]
mod checked {
    use super::*;

    type Subject<K, V, S = Hashing> = gomap_checked::CheckedMap<K, V, S>;
    const STATES: u8 = 1;
    const FREES_AT_ONCE: bool = true;

    fn build<K: Hash + Eq, V>(_: u8, hashing: Hashing, entries: Vec<(K, V)>) -> Subject<K, V> {
        support::filled(Subject::with_hasher(hashing), entries)
    }

    support::builders!();
    mod every_map;
    mod guards;
    mod locking;
    mod owning;
    mod threads;
}

#[path = "."]
mod sharded {
    use super::*;

    type Subject<K, V, S = Hashing> = gomap_sharded::ShardedMap<K, V, S>;
    /// As it starts, in one shard, and spread over so few that keys often share one.
    const STATES: u8 = 2;
    const FREES_AT_ONCE: bool = true;

    fn build<K: Hash + Eq, V>(state: u8, hashing: Hashing, entries: Vec<(K, V)>) -> Subject<K, V> {
        let map = match state {
            0 => Subject::with_hasher(hashing),
            _ => Subject::with_capacity_hasher_and_shards(10_000, hashing, 4),
        };
        map.shrink_to_fit();
        assert_eq!(map.has_spread(), state == 1);
        support::filled(map, entries)
    }

    support::builders!();
    mod every_map;
    mod locking;
    mod owning;
    mod shards;
    mod threads;
    mod transactions;
}

#[path = "."]
mod sync {
    use super::*;

    type Subject<K, V, S = Hashing> = gomap_sync::SyncMap<K, V, S>;
    /// With its keys in `dirty`, in `read`, and half in each.
    const STATES: u8 = 3;
    const FREES_AT_ONCE: bool = false;

    fn build<K: Hash + Eq, V>(state: u8, hashing: Hashing, entries: Vec<(K, V)>) -> Subject<K, V> {
        let map = Subject::with_hasher(hashing);
        let settled = [0, entries.len(), entries.len() / 2][usize::from(state)];
        for (key, value) in entries {
            map.store(key, value);
            if map.len() == settled {
                map.promote();
            }
        }
        map
    }

    support::builders!();
    mod every_map;
    mod misses;
    mod threads;
}
