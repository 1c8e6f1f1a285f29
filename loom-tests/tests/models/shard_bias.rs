//! Reader bias: a steady reader earns a mark and then drops its fence, and a write undoes both.
//!
//! Under loom each stage takes a read or two, so a model picks its stage by reading beforehand.

use std::hash::BuildHasherDefault;
use std::sync::{Arc, Weak};

use gomap_sharded::{ConcurrentMap, ShardedMap};

use crate::explore::{ByParity, Outcomes, Sharded, bump, explore, race, spawn, spread, unspread};

/// How many reads it takes before the next one does this.
const EARNS_A_MARK: usize = 1;
const USES_ITS_SLOT: usize = 2;
const IS_QUIET: usize = 4;

fn after_reads(reads: usize) -> Arc<Sharded> {
    let map = spread([0, 1]);
    (0..reads).for_each(|_| assert_eq!(map.get(&0), Some(0)));
    map
}

fn read(map: &Sharded) -> u64 {
    map.get(&0).unwrap()
}

fn two_reads_and_a_write(stage: usize) -> Outcomes<(u64, u64)> {
    explore(2, move || {
        let reads = |map: &Sharded| (read(map), read(map));
        race(&after_reads(stage), reads, |map| bump(map, 0)).0
    })
}

#[test]
fn turning_on() {
    two_reads_and_a_write(EARNS_A_MARK).are([(0, 0), (0, 1), (1, 1)]);
}

#[test]
fn turning_quiet() {
    two_reads_and_a_write(USES_ITS_SLOT).are([(0, 0), (0, 1), (1, 1)]);
}

#[test]
fn turning_off() {
    two_reads_and_a_write(IS_QUIET).are([(0, 0), (0, 1), (1, 1)]);
}

/// Under loom a mark lasts for two writes, so the third looks at no slot.
#[test]
fn a_mark_that_a_writer_has_cleared() {
    explore(2, || {
        let map = after_reads(USES_ITS_SLOT);
        bump(&*map, 0);
        race(&map, read, |map| (bump(map, 0), bump(map, 0))).0
    })
    .are([1, 2, 3]);
}

/// The slot is taken by the outer read, so the inner one must show itself elsewhere.
#[test]
fn a_nested_read_leaves_the_slot_alone() {
    explore(2, || {
        let nested = |map: &Sharded| map.view(&0, |outer| (*outer, read(map)));
        race(&after_reads(IS_QUIET), nested, |map| bump(map, 0)).0
    })
    .are([Some((0, 0)), Some((1, 1))]);
}

/// One writer's barrier serves the other only once it has run.
#[test]
fn two_writers_end_one_quiet_spell() {
    explore(2, || {
        let map = after_reads(IS_QUIET);
        (0..USES_ITS_SLOT).for_each(|_| assert_eq!(map.get(&1), Some(0)));
        let other_shard = spawn(&map, |map| bump(map, 1));
        let (seen, _) = race(&map, read, |map| bump(map, 0));
        other_shard.join().unwrap();
        seen
    })
    .are([0, 1]);
}

/// The reader waits inside its closure for the insert, which would deadlock if that waited too.
#[test]
fn a_new_key_goes_in_beside_a_marked_reader() {
    explore(2, || {
        let map = after_reads(IS_QUIET);
        let insert = |_: &u64| spawn(&map, |map| map.insert(2, 7)).join().unwrap();
        (map.view(&0, insert), map.get(&2), map.len())
    })
    .are([(Some(None), Some(7), 3)]);
}

#[test]
fn a_new_key_and_a_write_beside_marked_reads() {
    explore(2, || {
        let reads = |map: &Sharded| (map.get(&2), read(map));
        let writes = |map: &Sharded| (map.insert(2, 7), map.insert(0, 1));
        race(&after_reads(USES_ITS_SLOT), reads, writes).0
    })
    .are([(None, 0), (None, 1), (Some(7), 0), (Some(7), 1)]);
}

/// A writer that has the only mark takes it away with no fence, while another thread earns one.
#[test]
fn a_writer_with_the_only_mark() {
    explore(2, || {
        let reads = |map: &Sharded| (read(map), read(map));
        race(&after_reads(IS_QUIET), |map| bump(map, 0), reads).1
    })
    .are([(0, 0), (0, 1), (1, 1)]);
}

/// The writer waits for the marked reader, whose inner read must not give the mark back meanwhile.
#[test]
fn no_mark_is_given_past_a_waiting_writer() {
    explore(2, || {
        let reads = |map: &Sharded| (map.view(&0, |_| read(map)), read(map));
        race(&after_reads(USES_ITS_SLOT), reads, |map| map.insert(0, 1)).0
    })
    .are([(Some(0), 0), (Some(0), 1), (Some(1), 1)]);
}

/// The first shard is empty once the map has spread, so it must keep no marks.
#[test]
fn spreading_under_a_marked_reader() {
    explore(3, || {
        let map = unspread([0, 1]);
        (0..USES_ITS_SLOT).for_each(|_| assert_eq!(read(&map), 0));
        race(&map, |map| map.get(&1), |map| bump(map, 0)).0
    })
    .are([Some(0)]);
}

/// A map in which this thread has a mark in both shards, so that its batches are runs.
fn marked_throughout() -> Arc<Sharded> {
    let map = after_reads(EARNS_A_MARK + 1);
    (0..=EARNS_A_MARK).for_each(|_| assert_eq!(map.get(&1), Some(0)));
    map
}

/// Under loom a run has two keys.
#[test]
fn runs_of_lookups_and_a_write() {
    explore(2, || {
        let batch = |map: &Sharded| map.get_many(&[1, 0, 0]);
        let (seen, _) = race(&marked_throughout(), batch, |map| bump(map, 0));
        (seen[1].unwrap(), seen[2].unwrap())
    })
    .are([(0, 0), (0, 1), (1, 1)]);
}

/// The writer may read the list of a later run, which is in the other shard.
#[test]
fn a_run_that_moves_on_from_a_writers_shard() {
    explore(2, || {
        let batch = |map: &Sharded| map.get_many(&[0, 0, 1, 1]);
        let (seen, _) = race(&marked_throughout(), batch, |map| bump(map, 0));
        (seen[0].unwrap(), seen[1].unwrap())
    })
    .are([(0, 0), (0, 1), (1, 1)]);
}

/// If the mark comes back between a key's two places, the later is copied and then read again.
#[test]
fn a_copy_that_a_run_discards_may_write_to_the_map() {
    type Probed = ShardedMap<u64, Probe, BuildHasherDefault<ByParity>>;

    #[derive(Clone)]
    struct Probe(Weak<Probed>);

    impl Drop for Probe {
        fn drop(&mut self) {
            self.0
                .upgrade()
                .inspect(|map| _ = map.insert(3, Probe(Weak::new())));
        }
    }

    explore(2, || {
        let map = Arc::new(Probed::with_capacity_and_hasher(3, <_>::default()));
        for key in [0, 1] {
            map.insert(key, Probe(Arc::downgrade(&map)));
            (0..=EARNS_A_MARK).for_each(|_| assert!(map.contains_key(&key)));
        }
        let batch = |map: &Probed| map.get_many(&[0, 0]);
        let _copies = race(&map, batch, |map| map.update(&0, |_| ()));
        map.contains_key(&3)
    })
    .are([false, true]);
}
