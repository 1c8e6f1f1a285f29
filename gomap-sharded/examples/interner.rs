//! One shared allocation for each distinct string.
//!
//! With dashmap: `get(text)`, then `entry(Arc::from(text))` on a miss, where threads that race each
//! allocate. `entry_ref` builds the key under the lock, so only the winner does.

use std::sync::Arc;
use std::thread;

use gomap_sharded::{ConcurrentMap, ShardedMap};

#[derive(Default)]
struct Interner(ShardedMap<Arc<str>, ()>);

impl Interner {
    fn intern(&self, text: &str) -> Arc<str> {
        // Most strings are known already, and reads do not block each other.
        let known = self.0.view_entry(text, |stored, ()| stored.clone());
        known.unwrap_or_else(|| {
            self.0.entry_ref(text, |entry| {
                entry.or_insert_entry_with(|_| ()).key().clone()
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
}
