//! rayon's traits for [`Map`].

use std::hash::{BuildHasher, Hash};

use rayon::iter::{Either, FlatMapIter, MinLen, Once, once};
use rayon::prelude::*;
use rayon::vec;

use super::{Iter, IterMut, Map};
use crate::table::CELLS;

/// The entries of a map, one iterator to a piece. A map of one bucket needs no list of pieces.
type Pieces<I> = FlatMapIter<Either<Once<I>, vec::IntoIter<I>>, fn(I) -> Piece<I>>;

/// A piece does not know how many entries it has, so it gives no size hint.
#[derive(Debug)]
pub struct Piece<I>(I);

impl<I: Iterator> Iterator for Piece<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    #[inline]
    fn fold<A, F: FnMut(A, I::Item) -> A>(self, first: A, step: F) -> A {
        self.0.fold(first, step)
    }
}

impl<'a, K: Sync, V: Sync, S> IntoParallelIterator for &'a Map<K, V, S> {
    type Item = (&'a K, &'a V);
    type Iter = Pieces<Iter<'a, K, V>>;

    #[inline]
    fn into_par_iter(self) -> Self::Iter {
        let pieces = if self.len() <= CELLS {
            Either::Left(once(self.table.iter_in_place()))
        } else {
            Either::Right(self.table.pieces().into_par_iter())
        };
        pieces.flat_map_iter(Piece)
    }
}

impl<'a, K: Sync, V: Send, S> IntoParallelIterator for &'a mut Map<K, V, S> {
    type Item = (&'a K, &'a mut V);
    type Iter = Pieces<IterMut<'a, K, V>>;

    #[inline]
    fn into_par_iter(self) -> Self::Iter {
        let pieces = if self.len() <= CELLS {
            Either::Left(once(self.iter_mut()))
        } else {
            Either::Right(self.table.pieces_mut().into_par_iter())
        };
        pieces.flat_map_iter(Piece)
    }
}

impl<K: Send, V: Send, S> IntoParallelIterator for Map<K, V, S> {
    type Item = (K, V);
    type Iter = MinLen<vec::IntoIter<(K, V)>>;

    #[inline]
    fn into_par_iter(self) -> Self::Iter {
        let entries = match self.len() {
            0 => Vec::new(),
            _ => Vec::from_iter(self.table.into_iter_in_place()),
        };
        entries.into_par_iter().with_min_len(CELLS)
    }
}

impl<K: Hash + Eq + Send, V: Send, S: BuildHasher> ParallelExtend<(K, V)> for Map<K, V, S> {
    fn par_extend<I: IntoParallelIterator<Item = (K, V)>>(&mut self, entries: I) {
        let pieces = entries.into_par_iter().collect_vec_list();
        let count = pieces.iter().map(Vec::len).sum();
        if count > 0 {
            self.load(count, pieces.into_iter().flatten());
        }
    }
}

impl<K: Hash + Eq + Send, V: Send, S: BuildHasher + Default> FromParallelIterator<(K, V)>
    for Map<K, V, S>
{
    fn from_par_iter<I: IntoParallelIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::default();
        map.par_extend(entries);
        map
    }
}
