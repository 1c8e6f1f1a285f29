//! [`ConcurrentMap`], written once for every [`Locked`] map.
//!
//! Whatever a write displaces is returned from its closure, so that it is dropped unlocked.

use std::convert::identity;
use std::hash::Hash;
use std::mem::replace;
use std::ops::ControlFlow;

use equivalent::Equivalent;

use super::{Iter, Keys, Locked, Place, Purpose, after_dropping, rehash, retain_with, value_of};
use crate::ConcurrentMap;

/// An entry of `insert_many`: what is to go in, and afterwards what came out.
type Insertion<K, V> = Option<(K, V)>;

impl<K: Hash + Eq, V, M: Locked<Key = K, Value = V>> ConcurrentMap<K, V> for M {
    type Iter<'a>
        = Iter<'a, M>
    where
        M: 'a,
        K: Clone,
        V: Clone;
    type Keys<'a>
        = Keys<'a, M>
    where
        M: 'a,
        K: Clone;

    #[inline]
    fn view<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        look: impl FnOnce(&V) -> R,
    ) -> Option<R> {
        self.view_entry(key, |_, value| look(value))
    }

    #[inline]
    fn insert(&self, key: K, value: V) -> Option<V> {
        let old = self.upsert(key, value, identity, |stored, key, value| {
            (key, replace(stored, value))
        });
        old.map(value_of)
    }

    #[inline]
    fn try_insert(&self, key: K, value: V) -> Result<(), (K, V)> {
        self.upsert(key, value, identity, |_, key, value| (key, value))
            .map_or(Ok(()), Err)
    }

    #[inline]
    fn remove_if<Q: Hash + Equivalent<K> + ?Sized>(
        &self,
        key: &Q,
        mut test: impl FnMut(&V) -> bool,
    ) -> Option<V> {
        let old = self.write_present(key, |entry| test(entry.pair().1).then(|| entry.remove()));
        old.map(value_of)
    }

    #[inline]
    fn update<Q: Hash + Equivalent<K> + ?Sized, R>(
        &self,
        key: &Q,
        mut change: impl FnMut(&mut V) -> R,
    ) -> Option<R> {
        self.write_present(key, |entry| Some(change(entry.into_value())))
    }

    #[inline]
    fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> V
    where
        V: Clone,
    {
        if let Some(value) = self.peek(&key, V::clone) {
            return after_dropping((key, make), value);
        }
        // An unused `make` may own things to drop too.
        let mut made = None;
        let found = self.upsert(
            key,
            make,
            |make| {
                let value = make();
                made = Some(value.clone());
                value
            },
            |stored, key, make| (stored.clone(), (key, make)),
        );
        match found {
            Some((value, unused)) => after_dropping(unused, value),
            None => made.expect("an absent key's value was made"),
        }
    }

    #[inline]
    fn compute(&self, key: K, mut change: impl FnMut(Option<&V>) -> Option<V>) -> Option<V>
    where
        V: Clone,
    {
        let (new, unused_key, old_key, old_value) =
            self.write_key(key, |table, hasher, hash, key| {
                match table.place(hash, |stored| key == *stored, rehash(hasher)) {
                    Place::Occupied(mut entry) => match change(Some(entry.pair().1)) {
                        Some(new) => {
                            let old = replace(entry.value_mut(), new.clone());
                            (Some(new), Some(key), None, Some(old))
                        }
                        None => {
                            let (old_key, old) = entry.remove();
                            (None, Some(key), Some(old_key), Some(old))
                        }
                    },
                    Place::Vacant(entry) => match change(None) {
                        Some(new) => {
                            entry.insert(key, new.clone(), rehash(hasher));
                            (Some(new), None, None, None)
                        }
                        None => (None, Some(key), None, None),
                    },
                }
            });
        after_dropping((unused_key, old_key, old_value), new)
    }

    #[inline]
    fn len(&self) -> usize {
        self.count()
    }

    #[inline]
    fn is_empty(&self) -> bool {
        !self.has_entries()
    }

    #[inline]
    fn clear(&self) {
        self.clear_all();
    }

    #[inline]
    fn retain(&self, mut keep: impl FnMut(&K, &V) -> bool) {
        retain_with(self, |key, value| keep(key, value));
    }

    fn shrink_to_fit(&self) {
        self.write_each(|table, hasher| table.shrink_to(0, rehash(hasher)));
    }

    #[inline]
    fn iter(&self) -> Iter<'_, M>
    where
        K: Clone,
        V: Clone,
    {
        Iter::new(self)
    }

    #[inline]
    fn keys(&self) -> Keys<'_, M>
    where
        K: Clone,
    {
        Keys::new(self)
    }

    #[inline]
    fn try_for_each<B>(&self, mut visit: impl FnMut(&K, &V) -> ControlFlow<B>) -> ControlFlow<B> {
        let purpose = Purpose::Range(std::panic::Location::caller());
        self.read_each(purpose, |table| {
            table.iter().visit(|(key, value)| visit(key, value))
        })
    }

    fn deep_clone(&self) -> Self
    where
        K: Clone,
        V: Clone,
    {
        self.read_all(Purpose::Clone, |tables, hasher| {
            self.with_tables(tables.iter().copied().cloned(), hasher.clone())
        })
    }

    #[inline]
    fn get_many(&self, keys: &[K]) -> Vec<Option<V>>
    where
        V: Clone,
    {
        self.read_batch(keys, V::clone)
    }

    #[inline]
    fn insert_many(&self, entries: impl IntoIterator<Item = (K, V)>) -> Vec<Option<V>> {
        // The iterator is the caller's code, so it runs before any lock is taken.
        let mut items: Vec<Insertion<K, V>> = entries.into_iter().map(Some).collect();
        self.write_batch(
            &mut items,
            |item| &item.as_ref().expect("hashed before it is written").0,
            |table, hasher, hash, item| {
                *item = item
                    .take()
                    .and_then(|(key, value)| table.insert(hash, key, value, rehash(hasher)));
            },
        );
        items.into_iter().map(|old| old.map(value_of)).collect()
    }

    #[inline]
    fn remove_many(&self, keys: &[K]) -> Vec<Option<V>> {
        let mut items: Vec<(&K, Option<(K, V)>)> = keys.iter().map(|key| (key, None)).collect();
        self.write_batch(
            &mut items,
            |(key, _)| key,
            |table, hasher, hash, (key, old)| {
                *old = table
                    .occupied(hash, |stored| *key == stored, rehash(hasher))
                    .map(|entry| entry.remove());
            },
        );
        items
            .into_iter()
            .map(|(_, old)| old.map(value_of))
            .collect()
    }
}
