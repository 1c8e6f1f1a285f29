//! The keys and values that maps are raced with.
//!
//! A value carries one word. Its low half is the tag of the key that it was stored under, so every
//! read can be checked, and its high half counts read-modify-writes, so a lost one shows.

use std::hash::Hash;

use serde::{Deserialize, Serialize};

/// What one read-modify-write adds to a value's word.
pub(crate) const INCREMENT: u64 = 1 << 32;

/// The type of a workload's keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyType {
    /// `u64`.
    Integer,
    /// `String`.
    String,
}

/// The type of a workload's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ValueType {
    /// `u64`.
    Word,
    /// [`Inline256`].
    Inline256,
    /// [`Boxed`].
    Boxed,
}

impl ValueType {
    /// Each pair of types costs compile time for every map, so only two sizes are held inline.
    pub(crate) fn of(key_type: KeyType, bytes: usize) -> Self {
        match (key_type, bytes) {
            (_, 8) => Self::Word,
            (KeyType::Integer, 256) => Self::Inline256,
            _ => Self::Boxed,
        }
    }
}

/// A key that workloads can use: `u64` or `String`.
pub trait Key: Hash + Eq + Clone + Send + Sync + 'static {
    #[doc(hidden)]
    const TYPE: KeyType;

    #[doc(hidden)]
    fn tag(&self) -> u32;

    /// A tape holds an integer key itself, and a string key's index.
    #[doc(hidden)]
    fn on_tape<'a>(word: &'a u64, strings: &'a [String]) -> &'a Self;

    /// The keys of a batch. Its strings are next to each other.
    #[doc(hidden)]
    fn run_on_tape<'a>(words: &'a [u64], strings: &'a [String]) -> &'a [Self];
}

impl Key for u64 {
    const TYPE: KeyType = KeyType::Integer;

    #[inline]
    fn tag(&self) -> u32 {
        *self as u32
    }

    #[inline]
    fn on_tape<'a>(word: &'a u64, _: &'a [String]) -> &'a Self {
        word
    }

    #[inline]
    fn run_on_tape<'a>(words: &'a [u64], _: &'a [String]) -> &'a [Self] {
        words
    }
}

impl Key for String {
    const TYPE: KeyType = KeyType::String;

    #[inline]
    fn tag(&self) -> u32 {
        let last = self.as_bytes().last_chunk();
        last.map_or(self.len() as u32, |last| u32::from_le_bytes(*last))
    }

    #[inline]
    fn on_tape<'a>(word: &'a u64, strings: &'a [String]) -> &'a Self {
        &strings[*word as usize]
    }

    #[inline]
    fn run_on_tape<'a>(words: &'a [u64], strings: &'a [String]) -> &'a [Self] {
        &strings[words[0] as usize..][..words.len()]
    }
}

/// A value that workloads can use: `u64`, [`Inline256`] or [`Boxed`].
pub trait Value: Clone + Send + Sync + 'static {
    #[doc(hidden)]
    const TYPE: ValueType;

    #[doc(hidden)]
    fn new(word: u64, bytes: usize) -> Self;

    #[doc(hidden)]
    fn increment(&mut self);

    /// Reads the value, each cache line of it, and gives the word that it carries.
    fn word(&self) -> u64;
}

impl Value for u64 {
    const TYPE: ValueType = ValueType::Word;

    #[inline]
    fn new(word: u64, _: usize) -> Self {
        word
    }

    #[inline]
    fn increment(&mut self) {
        *self = self.wrapping_add(INCREMENT);
    }

    #[inline]
    fn word(&self) -> u64 {
        *self
    }
}

/// A value of 256 bytes, with nothing on the heap.
#[derive(Clone, Debug)]
pub struct Inline256([u64; 32]);

impl Value for Inline256 {
    const TYPE: ValueType = ValueType::Inline256;

    #[inline]
    fn new(word: u64, _: usize) -> Self {
        let mut words = [0; 32];
        words[0] = word;
        Self(words)
    }

    #[inline]
    fn increment(&mut self) {
        self.0[0].increment();
    }

    #[inline]
    fn word(&self) -> u64 {
        read_each_line(&self.0)
    }
}

/// A value of any size, on the heap as a `Vec<u8>` would be.
#[derive(Clone, Debug)]
pub struct Boxed(Box<[u64]>);

impl Value for Boxed {
    const TYPE: ValueType = ValueType::Boxed;

    fn new(word: u64, bytes: usize) -> Self {
        // Not zeros: the allocator would hand those out as untouched pages.
        let mut words = vec![u64::MAX; bytes.div_ceil(8)];
        words.iter_mut().step_by(8).for_each(|line| *line = 0);
        words[0] = word;
        Self(words.into())
    }

    #[inline]
    fn increment(&mut self) {
        self.0[0].increment();
    }

    #[inline]
    fn word(&self) -> u64 {
        read_each_line(&self.0)
    }
}

/// Every line but the first starts with zero.
#[inline]
fn read_each_line(words: &[u64]) -> u64 {
    words.iter().step_by(8).fold(0, |word, line| word | line)
}
