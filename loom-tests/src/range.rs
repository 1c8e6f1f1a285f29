//! Go's guarantee for a range whose loop writes to the map.

use std::collections::{HashMap, HashSet};

/// A model of a map under an open range. Tell it every write, and everything that the range yields.
#[derive(Debug)]
pub struct RangeJudge {
    entries: HashMap<u64, u64>,
    /// The keys that have been there throughout, and have not come yet.
    owed: HashSet<u64>,
    seen: HashSet<u64>,
}

impl RangeJudge {
    /// Starts with the map's entries as the range begins.
    pub fn new(entries: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let entries = HashMap::from_iter(entries);
        Self {
            owed: entries.keys().copied().collect(),
            seen: HashSet::new(),
            entries,
        }
    }

    /// Notes an insert, and returns what it should have returned.
    pub fn insert(&mut self, key: u64, value: u64) -> Option<u64> {
        self.entries.insert(key, value)
    }

    /// Notes a removal, and returns what it should have returned.
    pub fn remove(&mut self, key: u64) -> Option<u64> {
        self.owed.remove(&key);
        self.entries.remove(&key)
    }

    /// Notes that only the keys that pass `keep` were kept.
    pub fn retain(&mut self, keep: impl Fn(u64) -> bool) {
        self.owed.retain(|key| keep(*key));
        self.entries.retain(|key, _| keep(*key));
    }

    /// Checks one step of the range, and tells whether it goes on.
    #[track_caller]
    pub fn step(&mut self, yielded: Option<(u64, u64)>) -> bool {
        let Some((key, value)) = yielded else {
            assert!(self.owed.is_empty(), "never came: {:?}", self.owed);
            return false;
        };
        assert_eq!(self.entries.get(&key), Some(&value), "{key} is stale");
        assert!(self.seen.insert(key), "{key} came twice");
        self.owed.remove(&key);
        true
    }
}
