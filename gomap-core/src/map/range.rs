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
pub struct Range<K, V> {
    cursor: Cursor<K, V, ()>,
    is_open: bool,
    has_ended: bool,
}

impl<K, V, S> Map<K, V, S> {
    /// Starts a [`Range`] at a random bucket and cell.
    #[inline]
    #[must_use]
    pub fn range(&self) -> Range<K, V> {
        Range {
            cursor: Cursor::default(),
            is_open: false,
            has_ended: false,
        }
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Range<K, V> {
    /// A copy of the next entry. Pass the map that the range came from.
    #[inline]
    pub fn next<S: BuildHasher>(&mut self, map: &Map<K, V, S>) -> Option<(K, V)> {
        let sweeps = map.table.sweeps();
        while !self.has_ended {
            match self.cursor.pop(sweeps) {
                Some(Pending::Entry(key, value)) => return Some((key, value)),
                Some(Pending::Key(key)) => {
                    if let Some((stored, value)) = map.get_key_value(&key) {
                        return Some((stored.clone(), value.clone()));
                    }
                }
                None => self.has_ended = self.cursor.began_with_all(map.len()) || !self.refill(map),
            }
        }
        None
    }

    #[inline(never)]
    fn refill<S: BuildHasher>(&mut self, map: &Map<K, V, S>) -> bool {
        let Map { table, hasher } = map;
        let keys = || table.iter().map(|(key, _)| (key, ()));
        let is_first = !std::mem::replace(&mut self.is_open, true);
        is_first && self.cursor.open_whole(table.len(), keys)
            || self.cursor.refill(table, hasher, table.sweeps(), V::clone)
    }
}
