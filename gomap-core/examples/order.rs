//! The order of a range varies, and its loop gets a copy of each value.

use gomap_core::{ConcurrentMap, RacyMap};

/// Runs the program.
pub fn main() {
    let map = RacyMap::from([('a', 1), ('b', 2), ('c', 3), ('d', 4), ('e', 5)]);
    for _ in 0..12 {
        println!("order: {}", map.keys().collect::<String>());
    }

    let mut sum = 0;
    for (_, mut copy) in &map {
        copy *= 10;
        sum += copy;
    }
    println!("the changed copies add up to {sum}, and leave {map}");

    for (key, copy) in &map {
        map.insert(key, copy * 10);
    }
    println!("changing the map's values leaves {map}");
}
