//! What is particular to `SyncMap`. What all four maps share is in the conformance suite.
#![cfg(not(loom))]

mod hostile;
mod machinery;
mod memory;
mod methods;
mod races;
mod reclamation;

use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gomap_sync::SyncMap;

/// The clock and the allocator are the process's, so each test runs alone.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A map with the keys below `len` in `read`, each with itself for a value.
fn settled(len: u64) -> SyncMap<u64, u64> {
    let map: SyncMap<_, _> = (0..len).map(|key| (key, key)).collect();
    map.promote();
    map
}

/// Counts the live [`Counted`] that it has made, which borrow it.
#[derive(Debug, Default)]
struct Census(AtomicIsize);

impl Census {
    fn make(&self, id: u64) -> Counted<'_> {
        self.0.fetch_add(1, SeqCst);
        Counted(Box::new(id), self)
    }

    fn alive(&self) -> isize {
        self.0.load(SeqCst)
    }
}

/// The box gives a sanitizer something to watch.
#[derive(Debug)]
struct Counted<'a>(Box<u64>, &'a Census);

impl Clone for Counted<'_> {
    fn clone(&self) -> Self {
        self.1.make(*self.0)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        assert!(self.1.0.fetch_sub(1, SeqCst) > 0, "dropped twice");
        *self.0 = u64::MAX;
    }
}

impl PartialEq for Counted<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Counted<'_> {}

impl std::hash::Hash for Counted<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}
