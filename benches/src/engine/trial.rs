//! One map on its own, outside a race.

use std::time::Duration;

use anyhow::{Context, Result};

use super::referee::Referee;
use super::script::Script;
use crate::entrant::Entrant;
use crate::workload::Workload;

/// One map on one workload, for a caller with a clock and statistics of its own, such as criterion.
pub struct Trial {
    script: Script,
    referee: Referee,
}

impl Trial {
    /// Generates the operations and fills the map.
    ///
    /// # Errors
    ///
    /// If the workload is invalid, or the map does not take part in it.
    pub fn new(entrant: &Entrant, workload: &Workload, seed: u64) -> Result<Self> {
        workload.validate()?;
        let script = workload.script(seed);
        let referee = Referee::new(entrant, &script, workload.hasher);
        let mut referee = referee.with_context(|| {
            format!("{} takes no part in {:?}", entrant.info.name, workload.name)
        })?;
        referee.prepare(&script)?;
        Ok(Self { script, referee })
    }

    /// Runs for about `time`, checks the outcome, and gives the operations a second.
    ///
    /// # Errors
    ///
    /// If the map gives a wrong result.
    pub fn run(&mut self, time: Duration) -> Result<f64> {
        let run = self.referee.round(&self.script, time, false)?;
        Ok(run.operations as f64 / run.elapsed.as_secs_f64())
    }
}
