//! The settings of a workload that is drawn at random.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Mix;
use crate::data::KeyType;
use crate::limits;
use crate::text::{count, distribution};

/// Operations drawn at random.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    /// The share of each operation.
    pub mix: Mix,
    /// How many keys all the threads draw from.
    pub keys: usize,
    /// The exponent of the Zipf distribution of keys. 0 is uniform.
    pub skew: f64,
    /// The share of reads that go to those keys. The others go to keys that are never stored.
    pub hit_rate: f64,
    /// The type of the keys.
    pub key_type: KeyType,
    /// Whether the map starts empty with no capacity, and each insert adds a new key until all are
    /// in. If not, it is presized and filled.
    pub growing: bool,
    /// Whether each insert adds a new key, and the newest keys are the most popular.
    pub latest: bool,
}

impl Default for Pattern {
    /// A table that is mostly read, with some keys much hotter than others.
    fn default() -> Self {
        Self {
            mix: Mix {
                read: 90.0,
                insert: 10.0,
                ..Mix::default()
            },
            keys: 100_000,
            skew: 0.99,
            hit_rate: 1.0,
            key_type: KeyType::Integer,
            growing: false,
            latest: false,
        }
    }
}

impl Pattern {
    pub(super) fn check(&self, batch: usize) -> Result<()> {
        self.mix.validate()?;
        limits::check("keys", self.keys, 1..=limits::KEYS)?;
        limits::check("skew", self.skew, 0.0..=limits::SKEW)?;
        limits::check("hit rate", self.hit_rate, 0.0..=1.0)?;
        ensure!(
            batch == 1 || self.mix.scan == 0.0,
            "scans cannot come in batches"
        );
        ensure!(
            self.hit_rate == 1.0 || self.mix.read > 0.0,
            "a hit rate needs reads in the mix"
        );
        if self.growing || self.latest {
            let setting = if self.growing { "growing" } else { "latest" };
            ensure!(self.mix.insert > 0.0, "{setting} needs inserts in the mix");
        }
        ensure!(
            !self.growing || self.operations_to_grow() <= limits::LINES,
            "growing to {} keys with {}% inserts takes over {} operations",
            self.keys,
            self.mix.insert,
            limits::LINES
        );
        Ok(())
    }

    pub(super) fn operations_to_grow(&self) -> usize {
        (self.keys as f64 * 100.0 / self.mix.insert) as usize
    }

    pub(super) fn describe(&self) -> String {
        let (keys, skew) = (count(self.keys, "key"), distribution(self.skew));
        let mut text = format!("{}; {keys}, {skew}", self.mix);
        if self.latest {
            text += ", newest first";
        }
        if self.hit_rate < 1.0 {
            text += &format!(", hit rate {}", self.hit_rate);
        }
        text + if self.growing {
            ", growing from empty"
        } else {
            ", presized"
        }
    }
}
