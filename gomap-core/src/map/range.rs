//! Ranging over a [`Map`] while writing to it.

use std::hash::{BuildHasher, Hash};

use super::Map;
use crate::cursor::{Cursor, Pending};

/// Go's `range` over a [`Map`]. It borrows nothing between steps, so the loop may write.
///
/// An entry that is there throughout comes exactly once, with its current value. One that is
/// deleted before it is reached never comes. One that is added may or may not. The loop ends.
///
/// NaN keys cannot be told apart. So one comes with the value it had when the range reached its
/// bucket, and if `retain` removes any NaN, the range skips the others in the bucket that it is in.
///
/// ```
/// let mut map = gomap_core::map! { 1 => "a", 2 => "b", 3 => "c" };
/// let mut range = map.range();
/// while let Some((key, _)) = range.next(&map) {
///     map.remove(&key);
/// }
/// assert!(map.is_empty());
/// ```
#[derive(Clone, Debug)]
pub struct Range<K, V>(Cursor<K, V>);

impl<K, V, S> Map<K, V, S> {
    /// Starts a [`Range`] at a random bucket and cell.
    #[must_use]
    pub fn range(&self) -> Range<K, V> {
        Range(Cursor::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Range<K, V> {
    /// A copy of the next entry. Pass the map that the range came from.
    #[inline]
    pub fn next<S: BuildHasher>(&mut self, map: &Map<K, V, S>) -> Option<(K, V)> {
        let sweeps = map.table.sweeps();
        loop {
            match self.0.pop(sweeps) {
                Some(Pending::Entry(key, value)) => return Some((key, value)),
                Some(Pending::Key(key)) => {
                    if let Some((stored, value)) = map.get_key_value(&key) {
                        return Some((stored.clone(), value.clone()));
                    }
                }
                None if self.0.refill(&map.table, &map.hasher, sweeps, V::clone) => {}
                None => return None,
            }
        }
    }
}
