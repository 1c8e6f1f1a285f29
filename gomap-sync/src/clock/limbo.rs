//! Where unlinked things wait for the clock.

use std::mem::take;

use super::{Stamp, has_passed, stamp};

/// Things that no new section can reach, but an open one may still be reading.
pub(crate) struct Limbo<T> {
    /// Not stamped yet, since a stamp writes a line that all threads share.
    fresh: Vec<T>,
    stamped: Vec<T>,
    stamp: Stamp,
}

impl<T> Limbo<T> {
    pub(crate) const fn new() -> Self {
        Self {
            fresh: Vec::new(),
            stamped: Vec::new(),
            stamp: 0,
        }
    }

    /// Makes room for this many more.
    #[inline]
    pub(crate) fn reserve(&mut self, coming: usize) {
        self.fresh.reserve(coming);
    }

    /// Takes something that has already been unlinked.
    #[inline]
    pub(crate) fn push(&mut self, unlinked: T) {
        self.fresh.push(unlinked);
    }

    /// Hands over what no thread can be reading, and says which round the rest waits for.
    pub(crate) fn harvest(&mut self) -> (Vec<T>, Option<Stamp>) {
        let mut ripe = Vec::new();
        if !self.stamped.is_empty() && has_passed(self.stamp) {
            ripe = take(&mut self.stamped);
        }
        if self.stamped.is_empty() && !self.fresh.is_empty() {
            self.stamped = take(&mut self.fresh);
            self.stamp = stamp();
        }
        (ripe, (!self.stamped.is_empty()).then_some(self.stamp))
    }
}
