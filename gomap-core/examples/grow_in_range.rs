//! A loop inserts a new key for each key that it visits. It always ends, but it may or may not
//! visit the keys that it adds.

use std::collections::BTreeSet;

use gomap_core::{ConcurrentMap, RacyMap};

fn final_count(hint: usize) -> usize {
    let map = RacyMap::with_capacity(hint);
    map.insert_many(["a", "b", "c"].map(|key| (key.to_string(), true)));
    for key in map.keys() {
        map.insert(key + "+", true);
    }
    map.len()
}

/// Runs the program.
pub fn main() {
    // A range sees an added key only if it lands in a bucket that is still to come.
    for hint in [0, 20] {
        let counts: BTreeSet<_> = (0..200).map(|_| final_count(hint)).collect();
        println!("hint {hint}: 200 runs ended with these counts: {counts:?}");
    }
}
