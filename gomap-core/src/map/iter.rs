//! Iteration over a [`Map`].

use std::fmt;
use std::iter::FusedIterator;

use super::{Drain, ExtractIf, IntoIter, Iter, IterMut, Map};

impl<K, V, S> Map<K, V, S> {
    /// The entries, from a random bucket and cell, as in Go. To write to the map on the way, use
    /// [`range`](Self::range).
    #[inline]
    pub fn iter(&self) -> Iter<'_, K, V> {
        self.table.iter()
    }

    /// The entries, with mutable values.
    #[inline]
    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> {
        self.table.iter_mut()
    }

    /// The keys, from a random start.
    #[inline]
    pub fn keys(&self) -> Keys<'_, K, V> {
        Keys(self.iter())
    }

    /// The values, from a random start.
    #[inline]
    pub fn values(&self) -> Values<'_, K, V> {
        Values(self.iter())
    }

    /// The values, to change.
    #[inline]
    pub fn values_mut(&mut self) -> ValuesMut<'_, K, V> {
        ValuesMut(self.iter_mut())
    }

    /// The keys, by value.
    #[inline(always)]
    pub fn into_keys(self) -> IntoKeys<K, V> {
        IntoKeys(self.into_iter())
    }

    /// The values, by value.
    #[inline(always)]
    pub fn into_values(self) -> IntoValues<K, V> {
        IntoValues(self.into_iter())
    }

    /// Empties the map, yields its entries, and keeps the array.
    #[inline]
    pub fn drain(&mut self) -> Drain<'_, K, V> {
        self.table.drain()
    }

    /// Removes and yields the entries that pass `test`. Those that it does not reach stay.
    #[inline]
    pub fn extract_if<F: FnMut(&K, &mut V) -> bool>(&mut self, test: F) -> ExtractIf<'_, K, V, F> {
        self.table.extract_if(test)
    }
}

impl<K, V, S> IntoIterator for Map<K, V, S> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    #[inline(always)]
    fn into_iter(self) -> IntoIter<K, V> {
        self.table.into_iter()
    }
}

impl<'a, K, V, S> IntoIterator for &'a Map<K, V, S> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V>;

    #[inline]
    fn into_iter(self) -> Iter<'a, K, V> {
        self.iter()
    }
}

impl<'a, K, V, S> IntoIterator for &'a mut Map<K, V, S> {
    type Item = (&'a K, &'a mut V);
    type IntoIter = IterMut<'a, K, V>;

    #[inline]
    fn into_iter(self) -> IterMut<'a, K, V> {
        self.iter_mut()
    }
}

/// Defines an iterator over one half of each entry.
macro_rules! half_iterator {
    ($doc:literal, $name:ident $(<$life:lifetime>)?, $entries:ident, $half:tt, $shown:ident, $item:ty) => {
        #[doc = $doc]
        pub struct $name<$($life,)? K, V>($entries<$($life,)? K, V>);

        impl<$($life,)? K, V> Iterator for $name<$($life,)? K, V> {
            type Item = $item;

            #[inline]
            fn next(&mut self) -> Option<$item> {
                self.0.next().map(|entry| entry.$half)
            }

            #[inline]
            fn fold<A, F: FnMut(A, $item) -> A>(self, first: A, mut step: F) -> A {
                self.0.fold(first, move |folded, entry| step(folded, entry.$half))
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }
        }

        impl<$($life,)? K, V> ExactSizeIterator for $name<$($life,)? K, V> {}

        impl<$($life,)? K, V> FusedIterator for $name<$($life,)? K, V> {}

        impl<$($life,)? K, V> Default for $name<$($life,)? K, V> {
            fn default() -> Self {
                Self($entries::default())
            }
        }

        impl<$($life,)? K, V> fmt::Debug for $name<$($life,)? K, V> where $shown: fmt::Debug {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_list().entries(self.0.rest().map(|entry| entry.$half)).finish()
            }
        }
    };
}

half_iterator!("A map's keys.", Keys<'a>, Iter, 0, K, &'a K);
half_iterator!("A map's values.", Values<'a>, Iter, 1, V, &'a V);
half_iterator!(
    "A map's values, to change.",
    ValuesMut<'a>,
    IterMut,
    1,
    V,
    &'a mut V
);
half_iterator!(
    "The keys of a map that has been consumed.",
    IntoKeys,
    IntoIter,
    0,
    K,
    K
);
half_iterator!(
    "The values of a map that has been consumed.",
    IntoValues,
    IntoIter,
    1,
    V,
    V
);

impl<K, V> Clone for Keys<'_, K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K, V> Clone for Values<'_, K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
