//! The iterators of the lock-based maps, which lock for one step at a time.

use std::iter::FusedIterator;
use std::ops::ControlFlow;
use std::panic::Location;

use super::{Cursor, Locked, Pending, Purpose};

/// How far a range has come.
pub struct Progress<K, T> {
    /// The place in the current table.
    pub cursor: Cursor<K, T>,
    /// For a map of several tables, the ones that are left, counted round from a random start.
    pub tables: Option<std::ops::Range<usize>>,
    /// Names the call that began the range.
    pub purpose: Purpose,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    Fresh,
    Open,
    Ended,
}

impl<K: std::hash::Hash + Eq + Clone, T> Progress<K, T> {
    #[track_caller]
    fn new() -> Self {
        Self {
            cursor: Cursor::default(),
            tables: None,
            purpose: Purpose::Range(Location::caller()),
            stage: Stage::Fresh,
        }
    }

    #[inline]
    fn next<M: Locked<Key = K>>(&mut self, map: &M, item: fn(&M::Value) -> T) -> Option<(K, T)> {
        if self.stage == Stage::Fresh {
            let first = map.read_each(self.purpose, |table| match table.iter().next() {
                Some(entry) => ControlFlow::Break(self.cursor.open_with(entry, item)),
                None => ControlFlow::Continue(()),
            });
            self.stage = if first.is_break() {
                Stage::Open
            } else {
                Stage::Ended
            };
            if let ControlFlow::Break(Some(first)) = first {
                return Some(first);
            }
        }
        while self.stage == Stage::Open {
            match self.cursor.pop(map.sweeps()) {
                Some(Pending::Key(key)) => {
                    let found = map.read_key(&key, self.purpose, |_, value| item(value));
                    if let Some(found) = found {
                        return Some((key, found));
                    }
                }
                Some(Pending::Entry(key, found)) => {
                    // Every step counts as a read, even one that needs nothing from the table.
                    map.read_key(&key, self.purpose, |_, _| ());
                    return Some((key, found));
                }
                None if map.refill(self, item) => {}
                None => self.stage = Stage::Ended,
            }
        }
        None
    }
}

/// Copies of a shared map's entries. See [`ConcurrentMap::iter`](crate::ConcurrentMap::iter).
#[must_use = "iterators are lazy"]
pub struct Iter<'a, M: Locked>(&'a M, Progress<M::Key, M::Value>);

/// Copies of a shared map's keys. See [`ConcurrentMap::keys`](crate::ConcurrentMap::keys).
#[must_use = "iterators are lazy"]
pub struct Keys<'a, M: Locked>(&'a M, Progress<M::Key, ()>);

impl<'a, M: Locked<Key: Clone>> Iter<'a, M> {
    #[track_caller]
    pub(super) fn new(map: &'a M) -> Self {
        Self(map, Progress::new())
    }
}

impl<'a, M: Locked<Key: Clone>> Keys<'a, M> {
    #[track_caller]
    pub(super) fn new(map: &'a M) -> Self {
        Self(map, Progress::new())
    }
}

impl<M: Locked<Key: Clone, Value: Clone>> Iterator for Iter<'_, M> {
    type Item = (M::Key, M::Value);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.1.next(self.0, Clone::clone)
    }
}

impl<M: Locked<Key: Clone>> Iterator for Keys<'_, M> {
    type Item = M::Key;

    #[inline]
    fn next(&mut self) -> Option<M::Key> {
        self.1.next(self.0, |_| ()).map(|(key, ())| key)
    }
}

impl<M: Locked<Key: Clone, Value: Clone>> FusedIterator for Iter<'_, M> {}

impl<M: Locked<Key: Clone>> FusedIterator for Keys<'_, M> {}
