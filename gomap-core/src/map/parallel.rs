//! rayon's traits for [`Map`].

use std::convert::identity;
use std::hash::{BuildHasher, Hash};

use rayon::iter::FlatMapIter;
use rayon::prelude::*;
use rayon::vec;

use super::{Iter, IterMut, Map};

impl<'a, K: Sync, V: Sync, S> IntoParallelIterator for &'a Map<K, V, S> {
    type Item = (&'a K, &'a V);
    type Iter = FlatMapIter<vec::IntoIter<Iter<'a, K, V>>, fn(Iter<'a, K, V>) -> Iter<'a, K, V>>;

    fn into_par_iter(self) -> Self::Iter {
        self.table.pieces().into_par_iter().flat_map_iter(identity)
    }
}

impl<'a, K: Sync, V: Send, S> IntoParallelIterator for &'a mut Map<K, V, S> {
    type Item = (&'a K, &'a mut V);
    type Iter =
        FlatMapIter<vec::IntoIter<IterMut<'a, K, V>>, fn(IterMut<'a, K, V>) -> IterMut<'a, K, V>>;

    fn into_par_iter(self) -> Self::Iter {
        self.table
            .pieces_mut()
            .into_par_iter()
            .flat_map_iter(identity)
    }
}

impl<K: Send, V: Send, S> IntoParallelIterator for Map<K, V, S> {
    type Item = (K, V);
    type Iter = vec::IntoIter<(K, V)>;

    fn into_par_iter(self) -> Self::Iter {
        Vec::from_iter(self).into_par_iter()
    }
}

impl<K: Hash + Eq + Send, V: Send, S: BuildHasher> ParallelExtend<(K, V)> for Map<K, V, S> {
    fn par_extend<I: IntoParallelIterator<Item = (K, V)>>(&mut self, entries: I) {
        let pieces = entries.into_par_iter().collect_vec_list();
        if self.is_empty() {
            self.reserve(pieces.iter().map(Vec::len).sum());
        }
        self.extend(pieces.into_iter().flatten());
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
