//! The iterators of the lock-based maps, which hold no lock between steps.
//!
//! A step locks the map and looks its key up. But where the map keeps a [`Watch`](super::Watch),
//! plain values are copied with their keys, and handed out with no lock until it is disturbed.

use std::iter::FusedIterator;
use std::mem::needs_drop;
use std::ops::ControlFlow;
use std::panic::Location;

use super::watch::Stamp;
use super::{Cursor, Locked, Pending, Purpose, Watch};
use crate::table::CELLS;

/// How far a range has come.
pub struct Progress<K, T> {
    /// The place in the current table.
    pub cursor: Cursor<K, T>,
    /// For a map of several tables, the ones that are left, counted round from a random start.
    pub tables: Option<std::ops::Range<usize>>,
    /// The call that began the range.
    site: &'static Location<'static>,
    stamp: Stamp,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    Fresh,
    Open,
    Ended,
}

impl<K: std::hash::Hash + Eq + Clone, T: Clone> Progress<K, T> {
    /// Whether values are copied before their turn. One with a destructor may be dear to copy, and
    /// its copy would keep alive what the map has let go.
    const COPIES_AHEAD: bool = !needs_drop::<T>() && size_of::<T>() <= 512;

    #[inline]
    #[track_caller]
    fn new() -> Self {
        Self {
            cursor: Cursor::default(),
            tables: None,
            site: Location::caller(),
            stamp: Stamp::NONE,
            stage: Stage::Fresh,
        }
    }

    #[inline(always)]
    fn watch<M: Locked>(map: &M) -> Option<&Watch> {
        map.watch().filter(|_| Self::COPIES_AHEAD)
    }

    #[inline(always)]
    fn is_undisturbed<M: Locked>(&self, map: &M) -> bool {
        Self::watch(map).is_some_and(|watch| watch.is_at(self.stamp))
    }

    #[inline(always)]
    fn next<M: Locked<Key = K>>(
        &mut self,
        map: &M,
        item: impl Fn(&M::Value) -> T + Copy,
    ) -> Option<(K, T)> {
        if self.is_undisturbed(map)
            && let Some(entry) = self.cursor.pop_shortcut()
        {
            return Some(entry);
        }
        self.step(map, item)
    }

    #[inline]
    fn fold<M: Locked<Key = K>, R>(
        &mut self,
        map: &M,
        item: impl Fn(&M::Value) -> T + Copy,
        mut result: R,
        mut fold: impl FnMut(R, (K, T)) -> R,
    ) -> R {
        while let Some(entry) = self.next(map, item) {
            result = fold(result, entry);
            let stamp = self.stamp;
            if let Some(watch) = Self::watch(map).filter(|watch| watch.is_at(stamp)) {
                result = (self.cursor).fold_shortcuts(|| watch.is_at(stamp), result, &mut fold);
            }
        }
        result
    }

    /// The first step, which gives no entry if it meets a NaN.
    #[inline]
    fn open<M: Locked<Key = K>>(
        &mut self,
        map: &M,
        item: impl Fn(&M::Value) -> T + Copy,
    ) -> Option<(K, T)> {
        let watch = Self::watch(map).filter(|_| (2..=CELLS).contains(&map.count()));
        self.stamp = watch.map_or(Stamp::NONE, Watch::start);
        let cursor = &mut self.cursor;
        let first = map.read_each(Purpose::Step(self.site), |table| {
            let entries = || table.iter().map(|(key, value)| (key, item(value)));
            if watch.is_some() && cursor.open_whole(table.len(), entries) {
                return ControlFlow::Break(cursor.pop_shortcut());
            }
            match table.iter().next() {
                Some((key, value)) => {
                    ControlFlow::Break(cursor.open_with(key).map(|key| (key, item(value))))
                }
                None => ControlFlow::Continue(()),
            }
        });
        self.stage = match first {
            ControlFlow::Break(_) => Stage::Open,
            ControlFlow::Continue(()) => Stage::Ended,
        };
        first.break_value()?
    }

    /// A step that has no copy to hand out.
    #[inline]
    fn step<M: Locked<Key = K>>(
        &mut self,
        map: &M,
        item: impl Fn(&M::Value) -> T + Copy,
    ) -> Option<(K, T)> {
        if self.stage == Stage::Fresh
            && let Some(first) = self.open(map, item)
        {
            return Some(first);
        }
        let purpose = Purpose::Step(self.site);
        while self.stage == Stage::Open {
            match self.cursor.pop(map.sweeps()) {
                Some(Pending::Key(key)) => {
                    if let Some(found) = map.read_key(&key, purpose, |_, value| item(value)) {
                        return Some((key, found));
                    }
                }
                Some(Pending::Entry(key, found)) => {
                    // A step that overlaps a write must meet it, though it needs nothing from it.
                    map.read_key(&key, purpose, |_, _| ());
                    return Some((key, found));
                }
                None if self.is_undisturbed(map) && self.cursor.has_copied_all() => {
                    self.stage = Stage::Ended;
                }
                None if map.refill(self, item) => {
                    if self.is_undisturbed(map)
                        && let Some(entry) = self.cursor.pop_shortcut()
                    {
                        return Some(entry);
                    }
                }
                None => self.stage = Stage::Ended,
            }
        }
        None
    }

    #[inline(never)]
    pub(super) fn refill_from_one_table<M: Locked<Key = K>>(
        &mut self,
        map: &M,
        item: impl Fn(&M::Value) -> T + Copy,
    ) -> bool {
        let was_calm = self.is_undisturbed(map);
        if was_calm {
            self.cursor.expect_no_writes();
        }
        let watch = Self::watch(map).filter(|_| !self.cursor.has_copied_all());
        self.stamp = watch.map_or(Stamp::NONE, Watch::start);
        // A loop that writes would only throw large copies away.
        let shortcut = move |value: &M::Value| {
            (Self::COPIES_AHEAD && (was_calm || size_of::<T>() <= 16)).then(|| item(value))
        };
        map.read_all(Purpose::Step(self.site), |tables, hasher| {
            let table = tables[0];
            !self.cursor.began_with_all(table.len())
                && (self.cursor).refill_with(table, hasher, table.sweeps(), item, shortcut)
        })
    }
}

/// Copies of a shared map's entries. See [`ConcurrentMap::iter`](crate::ConcurrentMap::iter).
#[must_use = "iterators are lazy"]
pub struct Iter<'a, M: Locked>(&'a M, Progress<M::Key, M::Value>);

/// Copies of a shared map's keys. See [`ConcurrentMap::keys`](crate::ConcurrentMap::keys).
#[must_use = "iterators are lazy"]
pub struct Keys<'a, M: Locked>(&'a M, Progress<M::Key, ()>);

impl<'a, M: Locked<Key: Clone, Value: Clone>> Iter<'a, M> {
    #[inline]
    #[track_caller]
    pub(super) fn new(map: &'a M) -> Self {
        Self(map, Progress::new())
    }
}

impl<'a, M: Locked<Key: Clone>> Keys<'a, M> {
    #[inline]
    #[track_caller]
    pub(super) fn new(map: &'a M) -> Self {
        Self(map, Progress::new())
    }
}

impl<M: Locked<Key: Clone, Value: Clone>> Iterator for Iter<'_, M> {
    type Item = (M::Key, M::Value);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.1.next(self.0, Clone::clone)
    }

    #[inline]
    fn fold<R, F: FnMut(R, Self::Item) -> R>(mut self, start: R, fold: F) -> R {
        self.1.fold(self.0, Clone::clone, start, fold)
    }
}

impl<M: Locked<Key: Clone>> Iterator for Keys<'_, M> {
    type Item = M::Key;

    #[inline(always)]
    fn next(&mut self) -> Option<M::Key> {
        self.1.next(self.0, |_| ()).map(|(key, ())| key)
    }

    #[inline]
    fn fold<R, F: FnMut(R, M::Key) -> R>(mut self, start: R, mut fold: F) -> R {
        (self.1).fold(self.0, |_| (), start, |result, (key, ())| fold(result, key))
    }
}

impl<M: Locked<Key: Clone, Value: Clone>> FusedIterator for Iter<'_, M> {}

impl<M: Locked<Key: Clone>> FusedIterator for Keys<'_, M> {}
