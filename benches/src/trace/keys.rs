//! A trace's keys: integers for as long as they all are, and strings from then on.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

use super::TraceOptions;
use crate::CommonHasher;
use crate::data::KeyType;
use crate::text::{excerpt, grouped};

pub(super) struct Keys {
    /// For each access, the integer or the string's index.
    accesses: Vec<u64>,
    integers: HashSet<u64, CommonHasher>,
    strings: HashMap<String, u64, CommonHasher>,
    /// Whether the integers with the top bit set are negative. Both kinds at once would collide.
    signed: Option<bool>,
    asked_for: Option<KeyType>,
    max: usize,
    pub note: Option<String>,
}

/// An integer, if it is spelt in the one plain way: `007` and `7` are different keys.
pub(super) fn plain_integer(text: &str) -> Option<u64> {
    match text.as_bytes() {
        [b'0'] | [b'1'..=b'9', ..] => text.parse().ok(),
        [b'-', b'1'..=b'9', ..] => text.parse().ok().map(i64::cast_unsigned),
        _ => None,
    }
}

impl Keys {
    pub fn new(options: &TraceOptions) -> Self {
        Self {
            accesses: Vec::new(),
            integers: HashSet::default(),
            strings: HashMap::default(),
            signed: None,
            asked_for: options.key_type,
            max: options.max_keys,
            note: None,
        }
    }

    pub fn push(&mut self, text: &str, line: usize) -> Result<()> {
        let word = match self.integer(text) {
            Some(integer) => {
                self.integers.insert(integer);
                integer
            }
            None => {
                ensure!(
                    self.asked_for != Some(KeyType::Integer),
                    "the key {} is not a 64-bit integer",
                    excerpt(text)
                );
                if !self.integers.is_empty() {
                    self.note = Some(format!(
                        "the key on line {line} ({}) is not an integer, so all keys are strings",
                        excerpt(text)
                    ));
                    self.spell_out_integers();
                }
                self.intern(text)
            }
        };
        self.accesses.push(word);
        ensure!(
            self.distinct() <= self.max,
            "there are over {} distinct keys, which is the limit",
            grouped(self.max as u64)
        );
        Ok(())
    }

    fn integer(&mut self, text: &str) -> Option<u64> {
        let integer = match self.asked_for {
            Some(KeyType::Integer) => text.parse().ok().or_else(|| plain_integer(text))?,
            None if self.strings.is_empty() => plain_integer(text)?,
            _ => return None,
        };
        let negative = text.starts_with('-');
        (integer.cast_signed() >= 0 || *self.signed.get_or_insert(negative) == negative)
            .then_some(integer)
    }

    fn spell_out_integers(&mut self) {
        self.integers = HashSet::default();
        for index in 0..self.accesses.len() {
            let integer = self.accesses[index];
            let text = if self.signed == Some(true) {
                integer.cast_signed().to_string()
            } else {
                integer.to_string()
            };
            self.accesses[index] = self.intern(&text);
        }
    }

    fn intern(&mut self, text: &str) -> u64 {
        if let Some(&index) = self.strings.get(text) {
            return index;
        }
        let index = self.strings.len() as u64;
        self.strings.insert(text.to_owned(), index);
        index
    }

    pub fn distinct(&self) -> usize {
        self.integers.len() + self.strings.len()
    }

    /// The accesses, and the strings that they index if the keys are strings.
    pub fn finish(self) -> (Vec<u64>, Vec<String>) {
        let mut strings = vec![String::new(); self.strings.len()];
        for (string, index) in self.strings {
            strings[index as usize] = string;
        }
        (self.accesses, strings)
    }
}
