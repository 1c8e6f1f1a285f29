//! One shared allocation for each distinct string.
//!
//! With dashmap: `get(text)`, then `entry(Arc::from(text))` on a miss, where threads that race each
//! allocate. With `entry_ref` the key is built under the lock, so only the winner does.

use std::sync::Arc;
use std::thread;

use gomap_sharded::{ConcurrentMap, Entry, ShardedMap};

#[derive(Default)]
struct Interner(ShardedMap<Arc<str>, ()>);

impl Interner {
    fn intern(&self, text: &str) -> Arc<str> {
        // Most strings are known already, and reads do not block each other.
        let known = self.0.view_entry(text, |stored, ()| stored.clone());
        known.unwrap_or_else(|| {
            self.0.entry_ref(text, |entry| match entry {
                Entry::Occupied(entry) => entry.key().clone(),
                Entry::Vacant(entry) => {
                    // `or_insert` would make a `String` first, and copy that.
                    let shared = Arc::from(text);
                    entry.insert_with_key(Arc::clone(&shared), ());
                    shared
                }
            })
        })
    }
}

fn main() {
    let interner = Interner::default();
    let intern_all =
        || Vec::from_iter((0..1_000).map(|n| interner.intern(&format!("tag{}", n % 50))));
    let (ours, theirs) = thread::scope(|threads| {
        let other = threads.spawn(intern_all);
        (intern_all(), other.join().unwrap())
    });

    println!(
        "{} strings share {} allocations",
        ours.len() + theirs.len(),
        interner.0.len()
    );
    assert_eq!(interner.0.len(), 50);
    assert!(ours.iter().zip(&theirs).all(|(a, b)| Arc::ptr_eq(a, b)));

    // With room in the map, a new string takes one allocation and a known one takes none.
    let roomy = Interner(ShardedMap::with_capacity(1_000));
    let heap = allocation_counter::measure(|| ours.iter().for_each(|tag| drop(roomy.intern(tag))));
    assert_eq!(heap.count_total, 50);
}
