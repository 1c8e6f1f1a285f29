//! A loop inserts a new key for each key that it visits. It always ends, but it may or may not
//! visit the keys that it adds.

use std::collections::BTreeSet;

use gomap_core::{ConcurrentMap, RacyMap};

fn final_count() -> usize {
    let map = RacyMap::from(["a", "b", "c"].map(|key| (key.to_string(), true)));
    for key in map.keys() {
        map.insert(key + "+", true);
    }
    map.len()
}

/// Runs the program.
pub fn main() {
    let counts: BTreeSet<_> = (0..200).map(|_| final_count()).collect();
    println!("200 runs ended with these counts: {counts:?}");
}
