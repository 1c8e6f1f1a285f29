//! Runs one map, and checks each run before it counts.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::player::{Outcome, Pace, Player};
use super::runner::Tally;
use super::script::Script;
use crate::entrant::Entrant;
use crate::workload::Hasher;

/// Above this many keys, a steady map is filled once and not for each round. Below it, a new map
/// each round puts the luck of the hash seed into the spread, where it belongs.
const REFILL_UP_TO: usize = 250_000;

pub(super) struct Referee {
    pub player: Box<dyn Player>,
    /// Whether each thread has a table of its own.
    unshared: bool,
    /// All that the present map has reported. `None` until there is one.
    total: Option<Tally>,
    /// `total.replaced` when the setup ended.
    replaced_in_setup: u64,
    cursors: Vec<usize>,
    /// The length after the last run.
    pub len: u64,
}

impl Referee {
    /// `None` if the entrant sits this script out.
    pub fn new(entrant: &Entrant, script: &Script, hasher: Hasher) -> Option<Self> {
        Some(Self {
            player: entrant.player(script, hasher)?,
            unshared: entrant.unshared,
            total: None,
            replaced_in_setup: 0,
            cursors: Vec::new(),
            len: 0,
        })
    }

    /// Readies the map for `script`, keeping it if it is large and already filled.
    pub fn prepare(&mut self, script: &Script) -> Result<()> {
        if self.total.is_none() || !script.loops || script.distinct_keys <= REFILL_UP_TO {
            let tally = self.player.reset(script)?;
            self.replaced_in_setup = tally.replaced;
            self.total = Some(tally);
        }
        let threads = script.tapes.len();
        if !script.loops {
            self.cursors = vec![0; threads];
        } else if self.cursors.len() != threads {
            // Threads may share their tape of operations: start them at different places on it.
            self.cursors = (0..threads).map(|thread| thread * 37).collect();
        }
        Ok(())
    }

    /// A first pass of a script that does not loop, cut short, and thrown away.
    pub fn rehearse(&mut self, script: &Script, time: Duration) -> Result<()> {
        self.prepare(script)?;
        let pace = Pace {
            time: Some(time),
            ..Pace::default()
        };
        self.run(script, pace)?;
        self.player.release()
    }

    /// Runs for about `time`: in one go if the script loops, or else in whole passes.
    pub fn round(
        &mut self,
        script: &Script,
        time: Duration,
        time_each_call: bool,
    ) -> Result<Outcome> {
        let mut pace = Pace {
            time_each_call,
            ..Pace::default()
        };
        if script.loops {
            (pace.warm_up, pace.time) = (time / 4, Some(time));
            return self.run(script, pace);
        }
        let (start, mut passes) = (Instant::now(), Outcome::default());
        while passes.operations == 0 || start.elapsed() < time {
            self.prepare(script)?;
            passes.add(self.run(script, pace)?);
            self.check_final_len(script)?;
        }
        self.player.release()?;
        Ok(passes)
    }

    fn run(&mut self, script: &Script, pace: Pace) -> Result<Outcome> {
        let from = self.cursors.clone();
        let outcome = self.player.play(script, pace, &mut self.cursors)?;
        let census = self.player.census()?;
        self.len = census.len;
        let total = self.total.get_or_insert_default();
        *total += outcome.tally;

        ensure!(
            total.mismatch | census.mismatch == 0,
            "it gave a value that does not belong to its key"
        );
        let expected = total.added.wrapping_sub(total.removed);
        if total.cleared == 0 {
            ensure!(
                census.len == expected,
                "it holds {} keys, but reported {} added and {} removed",
                census.len,
                total.added,
                total.removed
            );
        } else {
            // Each thread's last clear is followed by one insert at most.
            ensure!(
                census.len <= from.len() as u64,
                "it kept {} keys through a clear",
                census.len
            );
        }
        if total.replaced == self.replaced_in_setup {
            ensure!(
                census.updates == total.updated as u32,
                "it reported {} updates, but its values show {}",
                total.updated,
                census.updates
            );
        }
        if let Some(misses) = certain_misses(script, &from, &self.cursors) {
            ensure!(
                outcome.tally.misses == misses,
                "{} of its lookups missed, where {misses} should have",
                outcome.tally.misses
            );
        }
        Ok(outcome)
    }

    fn check_final_len(&self, script: &Script) -> Result<()> {
        if let Some(len) = script.final_len.filter(|_| !self.unshared) {
            ensure!(
                self.len == len as u64,
                "it ended with {} keys, not {len}",
                self.len
            );
        }
        Ok(())
    }
}

/// How many lookups must have missed between two sets of cursors, if that is known.
fn certain_misses(script: &Script, from: &[usize], to: &[usize]) -> Option<u64> {
    let of_each_tape = script
        .tapes
        .iter()
        .zip(from)
        .zip(to)
        .map(|((tape, &from), &to)| {
            let misses = tape.misses.as_ref()?;
            Some(
                (from..to)
                    .map(|step| u64::from(misses[step % misses.len()]))
                    .sum::<u64>(),
            )
        });
    of_each_tape.sum()
}
