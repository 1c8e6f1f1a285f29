//! Running a race.
//!
//! A workload becomes a [`Script`] before any clock starts. A [`Runner`] applies a piece of it to
//! one map, and is the only code that is compiled for each map. A [`Player`] runs the script on
//! threads, a referee checks what came of it, and a field interleaves the maps' rounds. [`Race`] does
//! that for each workload.

mod field;
mod memory;
mod player;
mod race;
mod referee;
mod runner;
mod script;
mod trial;

pub use memory::resident_bytes;
pub(crate) use player::{Make, NativePlayer, Outcome, Pace, Player, latency_histogram};
pub use race::{Measures, Progress, Race};
pub(crate) use runner::{Census, Shared, SharedWithSyncMapCalls, Tally, Unshared};
pub(crate) use script::{Calls, Fill, Op, STEP, Script, Tape};
pub use trial::Trial;
