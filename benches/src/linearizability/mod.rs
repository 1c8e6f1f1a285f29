//! Checks that a map's calls are atomic, by recording real threads and searching for an order.
//!
//! A *history* is a few dozen calls that 3 or 4 threads make on a new map. It is *linearizable* if
//! each call can be given one instant between its start and its end at which a plain map would
//! have answered the same. The search is [todc-utils](https://docs.rs/todc-utils)'s, key by key.
//!
//! ```
//! use gomap_bench::linearizability::Check;
//! use gomap_bench::maps::Adapter;
//!
//! let summary = Check::new(100).run(|_| Adapter(gomap_sharded::ShardedMap::new()))?;
//! assert_eq!(summary.histories, 100);
//! # anyhow::Ok(())
//! ```

mod history;
mod record;

use std::fmt;

use history::History;
pub use history::Violation;

use crate::Contender;

/// A history uses the keys below this. A new map may hold any others, to bring it close to growing.
pub const KEYS: u64 = 16;

/// The histories that one set of threads records.
const BATCH: u64 = 250;

/// A run of the check.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Check {
    /// How many histories to record.
    pub histories: u64,
    /// It fixes each thread's calls, though not how they interleave.
    pub seed: u64,
}

/// What a check that passed has covered.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The histories, all linearizable.
    pub histories: u64,
    /// Those in which calls on one key overlapped. Only these can show a race.
    pub contended: u64,
}

impl Check {
    /// A check of this many histories, with seed 0.
    #[must_use]
    pub fn new(histories: u64) -> Self {
        Self { histories, seed: 0 }
    }

    /// Runs each history on a map from `make`, which is given the history's number.
    ///
    /// # Errors
    /// The first history that is not linearizable.
    pub fn run<M>(&self, make: impl FnMut(u64) -> M) -> Result<Summary, Violation>
    where
        M: Contender<u64, u64> + Sync,
    {
        self.run_and_inspect(make, |_, _| ())
    }

    /// Like [`run`](Self::run), but hands each map to `inspect` afterwards, with its number.
    ///
    /// # Errors
    /// The first history that is not linearizable.
    pub fn run_and_inspect<M>(
        &self,
        mut make: impl FnMut(u64) -> M,
        mut inspect: impl FnMut(u64, M),
    ) -> Result<Summary, Violation>
    where
        M: Contender<u64, u64> + Sync,
    {
        let mut summary = Summary::default();
        for (batch, first) in (0..self.histories).step_by(BATCH as usize).enumerate() {
            let numbers = first..self.histories.min(first.saturating_add(BATCH));
            let maps = Vec::from_iter(numbers.clone().map(&mut make));
            let seed = self.seed.rotate_left(32) ^ first;
            let histories: Vec<History> = record::batch(&maps, 3 + batch % 2, seed);
            for ((number, map), history) in numbers.zip(maps).zip(histories) {
                summary.contended += u64::from(history.judge(number)?);
                summary.histories += 1;
                inspect(number, map);
            }
        }
        Ok(summary)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} histories are linearizable; in {}, calls on one key overlapped",
            self.histories, self.contended
        )
    }
}
