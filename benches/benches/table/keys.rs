//! The keys, which `main.go` makes in the same way.

use std::fmt::Write;
use std::hash::Hash;

/// The `index`th key: SplitMix64, so distinct indices give distinct keys.
pub fn key(index: u64) -> u64 {
    let z = (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// A type of key.
pub trait Key: Copy + Hash + Eq {
    /// The keys that have these indices.
    fn spell(indices: impl Iterator<Item = u64>) -> Vec<Self>;

    /// What a walk over the map adds to the checksum for this key.
    fn weight(self) -> u64;
}

impl Key for u64 {
    fn spell(indices: impl Iterator<Item = u64>) -> Vec<Self> {
        indices.map(key).collect()
    }

    fn weight(self) -> u64 {
        self
    }
}

/// Like a Go string, a `&str` is a pointer and a length, and inserting one copies no text.
impl Key for &'static str {
    fn spell(indices: impl Iterator<Item = u64>) -> Vec<Self> {
        let mut text = String::new();
        for index in indices {
            writeln!(text, "user:{}", key(index) >> (index % 16)).expect("a String takes any text");
        }
        text.leak().lines().collect()
    }

    fn weight(self) -> u64 {
        self.len() as u64
    }
}

/// The keys of one size of map.
pub struct KeySet<K> {
    /// In the order of insertion.
    pub stored: Vec<K>,
    /// Copies of those, shuffled.
    pub present: Vec<K>,
    /// As many others.
    pub absent: Vec<K>,
}

impl<K: Key> KeySet<K> {
    pub fn new(count: u64) -> Self {
        let mut probe_order: Vec<u64> = (0..count).collect();
        for i in (1..count).rev() {
            probe_order.swap(i as usize, (key(i) % (i + 1)) as usize);
        }
        Self {
            stored: K::spell(0..count),
            present: K::spell(probe_order.into_iter()),
            absent: K::spell(count..2 * count),
        }
    }
}
