//! A fair race for concurrent hash maps: workloads, contenders, statistics and reports.
//!
//! This is the library behind `gomap compare`. A [`Race`] runs some [`Entrant`]s on some
//! [`Workload`]s and gives a [`Report`], which ends in a recommendation.
//!
//! # Racing your own map
//!
//! Implement [`Contender`], and enter the map beside the built-in ones. Build with `--release`.
//!
//! ```
//! use std::collections::BTreeMap;
//! use std::sync::Mutex;
//!
//! use gomap_bench::{Contender, Entrant, Race, maps, presets};
//!
//! #[derive(Default)]
//! struct Tree(Mutex<BTreeMap<u64, u64>>);
//!
//! impl Contender<u64, u64> for Tree {
//!     fn get(&self, key: &u64) -> Option<u64> {
//!         self.0.lock().unwrap().get(key).copied()
//!     }
//!     fn insert(&self, key: u64, value: u64) -> Option<u64> {
//!         self.0.lock().unwrap().insert(key, value)
//!     }
//!     fn remove(&self, key: &u64) -> Option<u64> {
//!         self.0.lock().unwrap().remove(key)
//!     }
//!     fn update(&self, key: &u64, change: impl Fn(&mut u64)) -> Option<u64> {
//!         let mut tree = self.0.lock().unwrap();
//!         let value = tree.get_mut(key)?;
//!         change(value);
//!         Some(*value)
//!     }
//!     fn for_each(&self, mut visit: impl FnMut(&u64, &u64)) {
//!         self.0.lock().unwrap().iter().for_each(|(key, value)| visit(key, value));
//!     }
//! }
//!
//! let entrants = vec![
//!     Entrant::new("tree").with(|_capacity| Tree::default()),
//!     maps::mutex::<maps::Integers>(),
//! ];
//! let mut race = Race::new("my map", entrants, presets::named("counters")?);
//! # race.rounds = 1;
//! # race.measures.memory = false;
//! race.seed = 7;
//! let report = race.run()?;
//! print!("{}", report.to_table());
//! # assert_eq!(report.results.len(), 2);
//! # anyhow::Ok(())
//! ```
//!
//! # The method
//!
//! - Operations are drawn before the clock starts, and every map gets the same ones.
//! - The timed loop is compiled for each map, and reads the clock once in 1,024 operations.
//! - Maps take turns, in an order that rotates from round to round, and each run warms up first.
//! - A run counts only if the map's length, values and counts of updates agree with what its calls
//!   reported.
//! - Latency is measured in runs of its own, and memory as the growth of the resident size.

#![deny(unsafe_code)]

mod contender;
mod data;
mod engine;
mod entrant;
pub mod go;
pub mod limits;
pub mod linearizability;
pub mod maps;
pub mod report;
mod text;
mod trace;
mod workload;

pub use contender::{Contender, SyncMapCalls};
pub use data::{Boxed, Inline256, Key, KeyType, Value, ValueType};
pub use engine::{Measures, Progress, Race, Trial, resident_bytes};
pub use entrant::{Entrant, MapInfo, Role};
pub use report::{Goal, Measurement, Report};
pub use trace::{Column, Separator, Trace, TraceOptions};
pub use workload::{Hasher, Mix, Pattern, Settings, Shape, Source, Workload, presets};

/// The hasher of every map in a race under [`Hasher::Same`].
pub type CommonHasher = gomap_core::RandomState;

/// How many threads can run at once.
pub fn cores() -> usize {
    gomap_core::shared::cores()
}
