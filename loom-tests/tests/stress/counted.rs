//! A key or value that is counted without ordering any threads. A lock, as in `Census`, would hide
//! races from ThreadSanitizer.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

/// The number is on the heap, so that a sanitizer sees a use after its drop.
#[derive(Debug)]
pub struct Counted<'a>(pub Box<u64>, &'a AtomicIsize);

impl<'a> Counted<'a> {
    pub fn new(number: u64, alive: &'a AtomicIsize) -> Self {
        alive.fetch_add(1, Relaxed);
        Self(Box::new(number), alive)
    }
}

impl Clone for Counted<'_> {
    fn clone(&self) -> Self {
        Self::new(*self.0, self.1)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.1.fetch_sub(1, Relaxed);
    }
}

impl Borrow<u64> for Counted<'_> {
    fn borrow(&self) -> &u64 {
        &self.0
    }
}

impl Hash for Counted<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl PartialEq for Counted<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Counted<'_> {}
