//! The map that the user asks to see.

use std::hash::BuildHasher;

use anyhow::{Result, ensure};
use foldhash::quality::FixedState;
use gomap_core::Map;

/// Far more than anyone reads, and still drawn at once.
const MAX_KEYS: usize = 10_000;

/// A map whose seed is fixed, so that one command always draws one picture.
pub type SampleMap = Map<String, String, FixedState>;

#[derive(clap::Args)]
pub struct Sample {
    /// The entries to insert, in order, each KEY or KEY=VALUE [default: some of k0, k1, ...]
    #[arg(value_name = "ENTRY")]
    entries: Vec<String>,

    /// Insert N more keys, named k0, k1, ...
    #[arg(long, value_name = "N")]
    count: Option<usize>,

    /// The size hint that the map is made with
    #[arg(long, value_name = "N", default_value_t = 0)]
    hint: usize,

    /// The hasher's seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

impl Sample {
    /// Builds the map. It gets `default_count` keys if the user gave none.
    pub fn build(&self, default_count: usize) -> Result<SampleMap> {
        let unasked = if self.entries.is_empty() {
            default_count
        } else {
            0
        };
        let count = self.count.unwrap_or(unasked);
        let size = count.saturating_add(self.entries.len()).max(self.hint);
        ensure!(
            size <= MAX_KEYS,
            "cannot draw a map of {size} keys: the limit is {MAX_KEYS}"
        );

        let mut map = empty(self.hint, self.seed);
        for (position, entry) in self.entries.iter().enumerate() {
            match entry.split_once('=') {
                Some((key, value)) => map.insert(key.into(), value.into()),
                None => map.insert(entry.clone(), position.to_string()),
            };
        }
        let mut names = Names::default();
        for _ in 0..count {
            names.insert_next(&mut map);
        }
        Ok(map)
    }
}

pub fn empty(hint: usize, seed: u64) -> SampleMap {
    Map::with_capacity_and_hasher(hint, FixedState::with_seed(seed))
}

pub fn hash_of(map: &SampleMap, key: &str) -> u64 {
    map.hasher().hash_one(key)
}

/// The made-up keys k0, k1, and so on.
#[derive(Default)]
pub struct Names(usize);

impl Names {
    /// Inserts the next one that is absent, and returns it.
    pub fn insert_next(&mut self, map: &mut SampleMap) -> String {
        self.insert_next_where(map, |_| true)
    }

    /// The same, skipping those whose hash is not `wanted`.
    pub fn insert_next_where(
        &mut self,
        map: &mut SampleMap,
        wanted: impl Fn(u64) -> bool,
    ) -> String {
        loop {
            let (key, value) = (format!("k{}", self.0), self.0.to_string());
            self.0 += 1;
            if wanted(hash_of(map, &key)) && !map.contains_key(&key) {
                map.insert(key.clone(), value);
                return key;
            }
        }
    }
}
