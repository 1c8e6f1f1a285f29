//! The header and the first bucket of a map of five entries, with where each part really lies.

use std::ptr;

use gomap_core::Map;
use gomap_core::map::BucketLayout;

/// Runs the program.
pub fn main() {
    let map: Map<i64, bool> = (1..=5).map(|key| (key, key % 2 == 0)).collect();
    let header = map.header();
    println!("count {}, B {}", header.count, header.b);

    let layout = BucketLayout::of::<i64, bool>();
    let bucket = &map.chain(0)[0];
    let entries: Vec<_> = bucket.entries.into_iter().flatten().collect();
    let start = ptr::from_ref(entries[0].0).addr() - layout.keys;
    println!("byte  0: tophashes {:?}", bucket.tophashes);
    for &(key, _) in &entries {
        println!("byte {:>2}: key {key}", ptr::from_ref(key).addr() - start);
    }
    for &(_, value) in &entries {
        println!(
            "byte {:>2}: value {value}",
            ptr::from_ref(value).addr() - start
        );
    }
    println!("byte {:>2}: overflow pointer", layout.overflow);
}
