//! The iterators that tie a walk to a borrow or to ownership of its table.

use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::ptr::NonNull;

use super::walk::Walk;
use super::{Store, Table, is_nan};

/// A map's entries, from a random start. See [`Map::iter`](crate::Map::iter).
pub struct Iter<'a, K, V>(Walk<K, V>, PhantomData<&'a Table<K, V>>);

/// A map's entries, with mutable values. See [`Map::iter_mut`](crate::Map::iter_mut).
pub struct IterMut<'a, K, V>(Walk<K, V>, PhantomData<(&'a K, &'a mut V)>);

/// The entries of a map that has been consumed.
pub struct IntoIter<K, V> {
    walk: Walk<K, V>,
    /// A leaked `Box`, since moving a live one would invalidate the walk's pointer into it.
    store: Option<NonNull<Store>>,
    owns: PhantomData<(K, V)>,
}

/// The entries of a map that is being emptied. See [`Map::drain`](crate::Map::drain).
pub struct Drain<'a, K, V> {
    /// The entries are away from home meanwhile, so leaking the iterator leaves an empty map.
    entries: IntoIter<K, V>,
    home: Option<&'a mut Table<K, V>>,
}

/// Removes and yields the entries that pass a test. See
/// [`Map::extract_if`](crate::Map::extract_if).
#[must_use = "iterators are lazy; use `retain` to remove entries without looking at them"]
pub struct ExtractIf<'a, K, V, F> {
    walk: Walk<K, V>,
    table: &'a mut Table<K, V>,
    test: F,
}

// SAFETY: each iterator stands for the reference or the ownership that it is named after.
unsafe impl<K: Sync, V: Sync> Send for Iter<'_, K, V> {}
// SAFETY: as above.
unsafe impl<K: Sync, V: Sync> Sync for Iter<'_, K, V> {}
// SAFETY: as above. It lends `&K` while others from it may stay behind, so keys must be `Sync`.
unsafe impl<K: Sync, V: Send> Send for IterMut<'_, K, V> {}
// SAFETY: as above.
unsafe impl<K: Sync, V: Sync> Sync for IterMut<'_, K, V> {}
// SAFETY: as above.
unsafe impl<K: Send, V: Send> Send for IntoIter<K, V> {}
// SAFETY: as above.
unsafe impl<K: Sync, V: Sync> Sync for IntoIter<K, V> {}
// SAFETY: as above.
unsafe impl<K: Send, V: Send, F: Send> Send for ExtractIf<'_, K, V, F> {}
// SAFETY: as above.
unsafe impl<K: Sync, V: Sync, F: Sync> Sync for ExtractIf<'_, K, V, F> {}

impl<K, V> Table<K, V> {
    /// The entries, from a random start.
    #[inline]
    pub fn iter(&self) -> Iter<'_, K, V> {
        Iter(self.random_walk(), PhantomData)
    }

    /// The entries in the order of memory, which stays the same until the next write.
    #[inline]
    pub fn iter_in_place(&self) -> Iter<'_, K, V> {
        Iter(self.walk(), PhantomData)
    }

    /// The entries, with mutable values.
    #[inline]
    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> {
        IterMut(self.random_walk(), PhantomData)
    }

    /// Empties the table and keeps its array.
    #[inline]
    pub fn drain(&mut self) -> Drain<'_, K, V> {
        if self.count == 0 {
            return Drain {
                entries: IntoIter::default(),
                home: None,
            };
        }
        Drain {
            entries: self.take().into_iter(),
            home: Some(self),
        }
    }

    /// Removes and yields the entries that pass `test`.
    #[inline]
    pub fn extract_if<F>(&mut self, test: F) -> ExtractIf<'_, K, V, F>
    where
        F: FnMut(&K, &mut V) -> bool,
    {
        ExtractIf {
            walk: self.random_walk(),
            table: self,
            test,
        }
    }

    /// The entries, in pieces that threads can take.
    #[cfg(feature = "rayon")]
    pub(crate) fn pieces(&self) -> Vec<Iter<'_, K, V>> {
        self.piece_walks()
            .map(|walk| Iter(walk, PhantomData))
            .collect()
    }

    /// The entries with mutable values, in pieces that threads can take.
    #[cfg(feature = "rayon")]
    pub(crate) fn pieces_mut(&mut self) -> Vec<IterMut<'_, K, V>> {
        self.piece_walks()
            .map(|walk| IterMut(walk, PhantomData))
            .collect()
    }
}

impl<K, V> IntoIterator for Table<K, V> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    #[inline]
    fn into_iter(self) -> IntoIter<K, V> {
        self.into_walk(Self::random_walk)
    }
}

impl<K, V> Table<K, V> {
    /// The entries, in the order of [`iter_in_place`](Self::iter_in_place).
    pub fn into_iter_in_place(self) -> IntoIter<K, V> {
        self.into_walk(Self::walk)
    }

    #[inline]
    fn into_walk(mut self, start: impl FnOnce(&Self) -> Walk<K, V>) -> IntoIter<K, V> {
        let mut walk = start(&self);
        self.count = 0;
        let store = self
            .store
            .take()
            .map(|store| NonNull::from(Box::leak(store)));
        walk.follow(store);
        IntoIter {
            walk,
            store,
            owns: PhantomData,
        }
    }
}

impl<K, V> IntoIter<K, V> {
    fn reclaim_store(&mut self) -> Option<Box<Store>> {
        // SAFETY: it came from a box, and is taken once.
        self.store
            .take()
            .map(|store| unsafe { Box::from_raw(store.as_ptr()) })
    }
}

impl<K, V> Drop for IntoIter<K, V> {
    #[inline]
    fn drop(&mut self) {
        let store = self.reclaim_store();
        self.walk.follow(store.as_deref().map(NonNull::from));
        // SAFETY: the iterator owns the entries, and the store lives to the end of this call.
        unsafe { self.walk.drop_entries() }
    }
}

impl<K, V> Drop for Drain<'_, K, V> {
    #[inline]
    fn drop(&mut self) {
        let entries = &mut self.entries;
        // SAFETY: the iterator owns the entries, and the array is wiped before it is used again.
        // If this unwinds, `entries` frees the array and the map stays empty.
        unsafe { entries.walk.drop_entries() };
        if let (Some(home), Some(store)) = (self.home.take(), entries.reclaim_store()) {
            home.point_at(&store.current);
            home.store = Some(store);
            home.forget_entries();
        }
    }
}

macro_rules! entry_iterator {
    ($name:ident $(<$life:lifetime>)?, $($walk:tt).+, $item:ty, $read:ident) => {
        impl<$($life,)? K, V> Iterator for $name<$($life,)? K, V> {
            type Item = $item;

            #[inline]
            fn next(&mut self) -> Option<$item> {
                // SAFETY: the walk yields each filled cell once, and the iterator holds the
                // borrow or the ownership that its items need.
                self.$($walk).+.next().map(|cell| unsafe { cell.$read() })
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.$($walk).+.size_hint()
            }
        }

        impl<$($life,)? K, V> ExactSizeIterator for $name<$($life,)? K, V> {}

        impl<$($life,)? K, V> FusedIterator for $name<$($life,)? K, V> {}

        impl<$($life,)? K, V> $name<$($life,)? K, V> {
            /// The entries that are still to come.
            pub(crate) fn rest(&self) -> Iter<'_, K, V> {
                Iter(self.$($walk).+.clone(), PhantomData)
            }
        }

        impl<$($life,)? K: fmt::Debug, V: fmt::Debug> fmt::Debug for $name<$($life,)? K, V> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_list().entries(self.rest()).finish()
            }
        }
    };
}

entry_iterator!(Iter<'a>, 0, (&'a K, &'a V), pair);
entry_iterator!(IterMut<'a>, 0, (&'a K, &'a mut V), pair_mut);
entry_iterator!(IntoIter, walk, (K, V), take);
entry_iterator!(Drain<'a>, entries.walk, (K, V), take);

impl<K, V> Default for Iter<'_, K, V> {
    fn default() -> Self {
        Self(Table::new().walk(), PhantomData)
    }
}

impl<K, V> Default for IterMut<'_, K, V> {
    fn default() -> Self {
        Self(Table::new().walk(), PhantomData)
    }
}

impl<K, V> Default for IntoIter<K, V> {
    #[inline]
    fn default() -> Self {
        Table::new().into_iter()
    }
}

impl<K, V> Clone for Iter<'_, K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<K: Eq, V, F: FnMut(&K, &mut V) -> bool> Iterator for ExtractIf<'_, K, V, F> {
    type Item = (K, V);

    #[inline]
    fn next(&mut self) -> Option<(K, V)> {
        // SAFETY: the walk yields each filled cell once, and the table is borrowed mutably.
        // Erasing a cell changes no other cell's entry.
        unsafe {
            let cell = self.walk.find(|cell| {
                let (key, value) = cell.pair_mut();
                (self.test)(key, value)
            })?;
            if is_nan(cell.key().as_ref()) {
                self.table.note_sweep();
            }
            Some(self.table.erase(cell, None))
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, self.walk.size_hint().1)
    }
}

impl<K: Eq, V, F: FnMut(&K, &mut V) -> bool> FusedIterator for ExtractIf<'_, K, V, F> {}

impl<K, V, F> fmt::Debug for ExtractIf<'_, K, V, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExtractIf").finish_non_exhaustive()
    }
}
