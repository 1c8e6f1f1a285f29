//! The keys and values of a case.

use gomap_bench::{Key, Value};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

/// The fewest lookups in a sample: more than a branch predictor can learn by heart.
const PROBES: usize = 1 << 14;

pub struct Data<K, V> {
    /// The map's entries, in the order of their insertion.
    pub entries: Vec<(K, V)>,
    /// Each of their keys once, in another order.
    pub shuffled: Vec<K>,
    /// Their keys in random order, many times over if they are few.
    pub hits: Vec<K>,
    /// Keys of the same kind that are absent.
    pub misses: Vec<K>,
    /// What overwrites store.
    pub value: V,
}

impl<K: Key, V: Value> Data<K, V> {
    /// `key` gives a different key for each index.
    pub fn new(len: usize, key: fn(u64) -> K) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let value = |word| V::new(word, size_of::<V>());
        let (count, probes) = (len as u64, len.max(PROBES));
        let mut order = Vec::from_iter(0..count);
        order.shuffle(&mut random);
        let hits = (0..probes).filter(|_| len > 0);
        Self {
            entries: (0..count).map(|at| (key(at), value(at))).collect(),
            shuffled: order.into_iter().map(key).collect(),
            hits: hits.map(|_| key(random.random_range(0..count))).collect(),
            misses: (count..).take(probes).map(key).collect(),
            value: value(1),
        }
    }

    /// As many absent keys as there are entries.
    pub fn newcomers(&self) -> &[K] {
        &self.misses[..self.entries.len()]
    }
}

pub fn random(index: u64) -> u64 {
    Xoshiro256PlusPlus::seed_from_u64(index).random()
}

pub fn sequential(index: u64) -> u64 {
    index
}

/// Like the addresses of pages.
pub fn strided(index: u64) -> u64 {
    index << 12
}

/// 12 bytes.
pub fn short_string(index: u64) -> String {
    format!("user:{index:07}")
}

/// 100 bytes, of which only the last differ.
pub fn long_string(index: u64) -> String {
    format!("https://example.com/{:/>64}{:016x}", "", random(index))
}

/// A number that depends on both halves of an entry, so that a walk has to read them.
#[inline]
pub fn digest(key: &impl Key, value: &impl Value) -> u64 {
    u64::from(key.tag()) + (value.word() & 0xffff)
}

/// Picks about half of the entries, with no pattern.
#[inline]
pub fn is_even(value: &impl Value) -> bool {
    value.word().is_multiple_of(2)
}
