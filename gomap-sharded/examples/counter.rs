//! Counting words on several threads.
//!
//! With dashmap: `*counts.entry(word.to_string()).or_default() += 1`, which allocates a key for
//! every word. `entry_ref` allocates one only for a word that is new.

use std::thread;

use gomap_sharded::{ConcurrentMap, ShardedMap};

fn main() {
    let lines = ["to be or not to be", "to see or not to see", "be"];
    let counts = ShardedMap::<String, u64>::new();
    thread::scope(|threads| {
        for line in lines {
            threads.spawn(|| {
                for word in line.split(' ').cycle().take(6_000) {
                    counts.entry_ref(word, |entry| *entry.or_default() += 1);
                }
            });
        }
    });

    let counts = counts.snapshot();
    println!("{counts}");
    assert_eq!(
        counts.to_string(),
        "map[be:8000 not:2000 or:2000 see:2000 to:4000]"
    );
}
