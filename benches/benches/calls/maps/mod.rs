//! Each map's calls. Those that are timed on every kind of data are written once, over [`Subject`].
//! The rest, on integers only, are listed in each map's module.

pub mod dashmap;
pub mod papaya;
pub mod scc;
pub mod shared;
pub mod tables;

use std::fmt::{Debug, Write};
use std::hash::BuildHasher;
use std::hint::black_box;

use gomap_bench::{Key, Value};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::calls::{Calls, sum};
use crate::data::{digest, is_even};

pub trait Hashing: BuildHasher + Default + Clone + Send + Sync + 'static {}

impl<S: BuildHasher + Default + Clone + Send + Sync + 'static> Hashing for S {}

/// A map, through the calls that its own docs recommend.
pub trait Subject<K: Key, V: Value>: Sized + 'static {
    type Hasher: Hashing;

    fn make(capacity: usize, hasher: Self::Hasher) -> Self;
    fn collect(entries: impl Iterator<Item = (K, V)>) -> Self;
    fn duplicate(&self) -> Self;
    fn len(&self) -> usize;
    /// The word of the key's value, read where it lies.
    fn view(&self, key: &K) -> Option<u64>;
    /// The word of the old value, as in `remove`.
    fn insert(&mut self, key: K, value: V) -> Option<u64>;
    fn remove(&mut self, key: &K) -> Option<u64>;
    fn for_each(&self, visit: impl FnMut(&K, &V));
    /// Hands over a copy of each entry.
    fn copies(&self, take: impl FnMut(K, V));
    fn retain(&mut self, keep: impl Fn(&V) -> bool);
    fn clear(&mut self);

    /// A map as it is some time after these entries were inserted one by one.
    fn filled(entries: &[(K, V)], hasher: Self::Hasher) -> Self {
        let mut map = Self::make(0, hasher);
        for (key, value) in entries {
            map.insert(key.clone(), value.clone());
        }
        // This is what promotes a `SyncMap`'s keys.
        map.for_each(|_, _| ());
        map
    }
}

/// The calls that are timed on every kind of data.
pub fn basic<K: Key, V: Value, M: Subject<K, V>>() -> Calls<M, K, V> {
    let mut calls = Calls::<M, K, V>(Vec::new());
    calls.hits("view", |map, key| word(map.view(key)));
    calls.misses("view_absent", |map, key, _| word(map.view(key)));
    calls.fills("insert", |map, key, value| {
        map.insert(key, value);
    });
    calls.rewrites("overwrite", |map, key, value| {
        word(map.insert(key.clone(), value.clone()))
    });
    calls.empties("remove", |map, key| word(map.remove(key)));
    calls.walks("for_each", |_, map| {
        let mut total = 0;
        map.for_each(|key, value| total += digest(key, value));
        total
    });
    calls.walks("iter", |_, map| {
        let mut total = 0;
        map.copies(|key, value| total += digest(&black_box(key), &value));
        total
    });
    calls.changes("retain", |map, _| map.retain(is_even));
    calls.changes("clear", |map, _| map.clear());
    calls.makes("clone", |map, _| map.duplicate());
    calls.makes("collect", |_, data| {
        M::collect(data.entries.iter().cloned())
    });
    calls.consumes("drop", |map| drop(black_box(map)));
    calls
}

/// [`basic`], and the other calls that every map spells alike.
fn common<M: Subject<u64, u64> + Serialize + DeserializeOwned + Debug>() -> Calls<M> {
    let mut calls: Calls<M> = basic();
    calls.walks("with_capacity", |_, map| {
        drop(black_box(M::make(map.len(), Default::default())))
    });
    calls.asks("len", |map| map.len() as u64);
    calls.makes("insert_presized", |_, data| {
        let mut map = M::make(data.entries.len(), Default::default());
        for &(key, value) in &data.entries {
            map.insert(key, value);
        }
        map
    });
    calls.last_needs_entries();
    calls.misses("remove_absent", |map, key, _| word(map.remove(key)));
    calls.misses("insert_then_remove", |map, key, value| {
        word(map.insert(*key, *value)) + word(map.remove(key))
    });
    calls.makes("copy_in_order", |map, _| copy(map, Default::default()));
    calls.makes_from(
        "copy_in_order_same_hasher",
        |_, data| {
            let hasher = M::Hasher::default();
            (M::filled(&data.entries, hasher.clone()), hasher)
        },
        |(source, hasher), _, _| copy(source, hasher.clone()),
    );
    calls.walks("debug", |_, map| drop(black_box(format!("{map:?}"))));
    calls.walks("serialize", |_, map| to_json(map).len() as u64);
    calls.makes_from(
        "deserialize",
        |map, _| to_json(map),
        |json, _, _| serde_json::from_slice(json).expect("the map wrote it"),
    );
    calls
}

/// Building a map with rayon.
fn parallel_building<M>(calls: &mut Calls<M>)
where
    M: Subject<u64, u64> + FromParallelIterator<(u64, u64)> + ParallelExtend<(u64, u64)>,
{
    calls.makes("par_collect", |_, data| {
        data.entries.par_iter().copied().collect()
    });
    calls.changes("par_extend", |map, data| {
        map.par_extend(data.newcomers().par_iter().map(|key| (*key, 1)))
    });
}

fn copy<M: Subject<u64, u64>>(source: &M, hasher: M::Hasher) -> M {
    let mut target = M::make(0, hasher);
    source.for_each(|key, value| {
        target.insert(*key, *value);
    });
    target
}

/// What gomap's maps print with `Display`, as one would write it for another map.
fn print_sorted<'a>(entries: impl Iterator<Item = (&'a u64, &'a u64)>) -> String {
    let mut entries = Vec::from_iter(entries);
    entries.sort_unstable();
    let mut text = String::from("map[");
    for (at, (key, value)) in entries.into_iter().enumerate() {
        let _ = write!(text, "{}{key}:{value}", if at == 0 { "" } else { " " });
    }
    text + "]"
}

/// A borrowed form of an integer key, which `entry_ref` turns into a key as it does a `&str`.
#[derive(Clone, Hash)]
struct Borrowed(u64);

impl gomap_core::Equivalent<u64> for Borrowed {
    #[inline]
    fn equivalent(&self, key: &u64) -> bool {
        self.0 == *key
    }
}

impl From<Borrowed> for u64 {
    #[inline]
    fn from(key: Borrowed) -> Self {
        key.0
    }
}

fn to_json(map: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(map).expect("integers are JSON")
}

#[inline]
fn word(found: Option<u64>) -> u64 {
    found.unwrap_or(0)
}

/// The check of a batch.
fn total(values: Vec<Option<u64>>) -> u64 {
    sum(values.into_iter().map(word))
}

#[inline]
fn bump(value: &mut u64) -> u64 {
    *value += 1;
    *value
}

#[inline]
fn pair_digest((key, value): (u64, u64)) -> u64 {
    digest(&key, &value)
}
