//! The maps that take part in one workload, and their interleaved rounds.

use std::time::Duration;

use anyhow::{Context, Result};

use super::Measures;
use super::referee::Referee;
use super::script::{Fill, Script};
use crate::entrant::Entrant;
use crate::report::{Latency, Measurement};
use crate::workload::{Hasher, Workload};

/// How thoroughly a workload is run.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub rounds: usize,
    pub time: Duration,
    pub measures: Measures,
}

/// The maps of the last workload, kept in case the next one can take them over.
#[derive(Default)]
pub(super) struct Field {
    filled_for: Option<(Fill, Hasher, usize)>,
    lanes: Vec<Lane>,
}

struct Lane {
    map: String,
    referee: Referee,
    bytes_per_entry: Option<f64>,
}

impl Field {
    /// A result for each entrant that takes part. `starting` is told which map runs next.
    pub fn run(
        &mut self,
        entrants: &[Entrant],
        workload: &Workload,
        script: &Script,
        mut effort: Effort,
        starting: &mut dyn FnMut(&str),
    ) -> Result<Vec<Measurement>> {
        self.muster(entrants, workload, script, effort.measures)?;
        // With many threads to a core, a short run would end before most had had a turn.
        effort.time *= (workload.threads / crate::cores() / 4).max(1) as u32;

        let mut results = Vec::from_iter(self.lanes.iter().map(|lane| Measurement {
            bytes_per_entry: lane.bytes_per_entry.filter(|_| effort.measures.memory),
            ..Measurement::new(&lane.map, workload)
        }));
        for round in 0..effort.rounds {
            for turn in 0..results.len() {
                let place = (turn + round) % results.len();
                let (referee, result) = (&mut self.lanes[place].referee, &mut results[place]);
                starting(&result.map);
                run_round(referee, script, effort, result).with_context(|| {
                    format!("{} failed on workload {:?}", result.map, workload.name)
                })?;
            }
        }
        Ok(results)
    }

    /// Finds the maps that take part, and weighs them.
    fn muster(
        &mut self,
        entrants: &[Entrant],
        workload: &Workload,
        script: &Script,
        measures: Measures,
    ) -> Result<()> {
        let needed = script
            .fill
            .map(|fill| (fill, workload.hasher, workload.threads));
        if needed.is_some() && needed == self.filled_for {
            return Ok(());
        }
        self.filled_for = needed;
        for mut lane in self.lanes.drain(..) {
            lane.referee.player.release()?;
        }
        for entrant in entrants {
            let Some(mut referee) = Referee::new(entrant, script, workload.hasher) else {
                continue;
            };
            let bytes_per_entry = match measures.memory {
                true => referee
                    .player
                    .weigh(script, workload.copies_to_weigh(script))?,
                false => None,
            };
            self.lanes.push(Lane {
                map: entrant.info.name.clone(),
                referee,
                bytes_per_entry,
            });
        }
        Ok(())
    }
}

fn run_round(
    referee: &mut Referee,
    script: &Script,
    Effort { time, measures, .. }: Effort,
    result: &mut Measurement,
) -> Result<()> {
    if script.loops {
        referee.prepare(script)?;
    } else if result.rounds.is_empty() {
        referee.rehearse(script, time / 4)?;
    }
    let run = referee.round(script, time, false)?;
    let lookups = run.tally.hits + run.tally.misses;
    result.hit_rate = (lookups > 0).then(|| run.tally.hits as f64 / lookups as f64);
    result.final_len = referee.len;
    let timed = if measures.latency {
        referee.round(script, time / 2, true)?.latency
    } else {
        None
    };
    result.add_round(run.operations, run.elapsed, timed.as_ref().map(Latency::of));
    Ok(())
}
