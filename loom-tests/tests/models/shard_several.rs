//! Calls on several shards: batches, transactions, snapshots and replacing all entries.

use gomap_sharded::ConcurrentMap;
use loom_tests::sorted;

use crate::explore::{Sharded, bump, explore, race, spread};

/// Adds 1 to all the keys at once.
fn bump_all<const N: usize>(map: &Sharded, keys: [u64; N]) {
    map.transact(&keys, |all| {
        keys.iter().for_each(|key| *all.get_mut(key).unwrap() += 1);
    });
}

#[test]
fn two_batches() {
    explore(3, || {
        let map = spread([]);
        let (first, second) = race(
            &map,
            |map| map.insert_many([(0, 1), (1, 1)]),
            |map| map.insert_many([(1, 2), (0, 2)]),
        );
        // For each key, exactly one batch found the other's value.
        assert_ne!(first[0].is_some(), second[1].is_some());
        assert_ne!(first[1].is_some(), second[0].is_some());
        (map.get(&0).unwrap(), map.get(&1).unwrap())
    })
    .are([(1, 1), (1, 2), (2, 1), (2, 2)]);
}

#[test]
fn a_batch_of_reads_and_one_of_removals() {
    explore(3, || {
        let (seen, removed) = race(
            &spread([0, 1]),
            |map| map.get_many(&[0, 1]),
            |map| map.remove_many(&[0, 1]),
        );
        assert_eq!(removed, [Some(0); 2]);
        (seen[0].is_some(), seen[1].is_some())
    })
    .are([(false, false), (false, true), (true, false), (true, true)]);
}

#[test]
fn transactions_in_opposite_orders() {
    explore(3, || {
        let map = spread([0, 1]);
        race(
            &map,
            |map| bump_all(map, [0, 1]),
            |map| bump_all(map, [1, 0]),
        );
        sorted(map.snapshot())
    })
    .are([vec![(0, 2), (1, 2)]]);
}

#[test]
fn a_transaction_and_a_write() {
    explore(3, || {
        let map = spread([0, 1]);
        let (_, sum) = race(&map, |map| bump_all(map, [0, 1]), |map| bump(map, 1));
        (sum, map.get(&1))
    })
    .are([(1, Some(2)), (2, Some(2))]);
}

#[test]
fn a_transaction_is_seen_whole() {
    explore(3, || {
        let look = |map: &Sharded| map.get_together(&[0, 1]);
        race(&spread([0, 1]), look, |map| bump_all(map, [0, 1])).0
    })
    .are([vec![Some(0); 2], vec![Some(1); 2]]);
}

/// Each side tries the shards in its own order, and comes back to the first.
#[test]
fn keys_that_share_a_shard_are_seen_whole() {
    explore(2, || {
        let look = |map: &Sharded| map.get_together(&[1, 0, 3]);
        let change = |map: &Sharded| bump_all(map, [0, 1, 2]);
        race(&spread([0, 1, 2, 3]), look, change).0
    })
    .are([vec![Some(0); 3], vec![Some(1), Some(1), Some(0)]]);
}

/// The transaction gets its first shard, and has to let it go as the second has a mark.
#[test]
fn a_transaction_and_a_marked_reader() {
    explore(2, || {
        let map = spread([0, 1]);
        (0..2).for_each(|_| assert_eq!(map.get(&1), Some(0)));
        let reads = |map: &Sharded| (map.get(&1).unwrap(), map.get(&0).unwrap());
        race(&map, reads, |map| bump_all(map, [0, 1])).0
    })
    .are([(0, 0), (0, 1), (1, 1)]);
}

/// The reader takes the shards in the order opposite to the writer's.
#[test]
fn a_nested_read_passes_a_waiting_transaction() {
    explore(3, || {
        let nested = |map: &Sharded| map.view(&1, |outer| (*outer, map.get(&0)));
        race(&spread([0, 1]), nested, |map| bump_all(map, [0, 1])).0
    })
    .are([Some((0, Some(0))), Some((1, Some(1)))]);
}

#[test]
fn no_read_goes_back_to_replaced_entries() {
    explore(2, || {
        let reads = |map: &Sharded| (map.get(&0).unwrap(), map.get(&1).unwrap());
        race(&spread([0, 1]), reads, |map| {
            map.replace_all([(0, 1), (1, 1)]);
        })
        .0
    })
    .are([(0, 0), (0, 1), (1, 1)]);
}

#[test]
fn a_snapshot_is_the_old_entries_or_the_new() {
    explore(3, || {
        let snapshot = |map: &Sharded| sorted(map.snapshot());
        race(&spread([0]), snapshot, |map| map.replace_all([(1, 1)])).0
    })
    .are([vec![(0, 0)], vec![(1, 1)]]);
}

/// The entries move from one shard to the other, so a mixture would count 0 or 3.
#[test]
fn len_never_mixes_old_and_new() {
    explore(3, || {
        race(&spread([0]), Sharded::len, |map| {
            map.replace_all([(1, 1), (3, 1)]);
        })
        .0
    })
    .are([1, 2]);
}
