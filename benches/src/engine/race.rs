//! The race: every map on every workload, in interleaved rounds.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::memory;
use super::referee::Referee;
use super::script::{Fill, Script};
use crate::entrant::Entrant;
use crate::limits;
use crate::report::{Cell, Goal, Latency, Measurement, Report};
use crate::workload::{Hasher, Workload};

/// What to measure beside throughput.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measures {
    /// The time of each call, in runs of their own.
    pub latency: bool,
    /// Resident bytes for each entry.
    pub memory: bool,
}

/// How far a race has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// Runs done.
    pub done: usize,
    /// Runs in all.
    pub total: usize,
    /// The workload that runs next.
    pub workload: &'a str,
    /// The map that runs next.
    pub map: &'a str,
}

/// A comparison of some maps on some workloads.
#[derive(Clone)]
pub struct Race {
    /// The name of the whole, for the report's title.
    pub name: String,
    /// The maps.
    pub entrants: Vec<Entrant>,
    /// The workloads that the recommendation rests on.
    pub workloads: Vec<Workload>,
    /// More workloads, run briefly for the HTML report's charts: see [`add_survey`](Self::add_survey).
    pub survey: Vec<Workload>,
    /// How many times each map runs each workload.
    pub rounds: usize,
    /// How long one run is on the clock.
    pub time: Duration,
    /// Decides the keys and the operations.
    pub seed: u64,
    /// What to measure beside throughput. Whatever `goal` needs is measured anyway.
    pub measures: Measures,
    /// What the recommendation goes by.
    pub goal: Goal,
}

/// The maps of the last workload, kept in case the next one can take them over.
#[derive(Default)]
struct Field {
    filled_for: Option<(Fill, Hasher, usize)>,
    /// Each with the index of its entrant.
    referees: Vec<(usize, Referee)>,
    bytes_per_entry: Vec<Option<f64>>,
}

/// How thoroughly a workload is run.
#[derive(Clone, Copy)]
struct Effort {
    rounds: usize,
    time: Duration,
    measures: Measures,
}

impl Race {
    /// A race with the default effort: thorough on a few workloads, and throughput alone on many.
    pub fn new(name: &str, entrants: Vec<Entrant>, workloads: Vec<Workload>) -> Self {
        let few = workloads.len() <= 4;
        let rounds = if matches!(&workloads[..], [only] if !only.has_long_passes()) {
            9
        } else {
            5
        };
        let millis = if workloads.len() == 1 { 60 } else { 30 };
        Self {
            name: name.to_owned(),
            entrants,
            workloads,
            survey: Vec::new(),
            rounds,
            time: Duration::from_millis(millis),
            seed: 1,
            measures: Measures {
                latency: few,
                memory: few,
            },
            goal: Goal::Throughput,
        }
    }

    /// Adds what the HTML report's charts need, if the race is about one workload: the same at other
    /// numbers of threads, and its keys under a range of write shares and skews.
    pub fn add_survey(&mut self) {
        if let [first, rest @ ..] = &self.workloads[..]
            && rest.iter().all(|other| other.name == first.name)
        {
            let widest = rest.iter().fold(first, |widest, it| {
                if it.threads > widest.threads {
                    it
                } else {
                    widest
                }
            });
            self.survey = widest.survey();
        }
    }

    /// Runs the race.
    ///
    /// # Errors
    ///
    /// If a setting is out of bounds, or a map gives a wrong result.
    pub fn run(&self) -> Result<Report> {
        self.run_with_progress(&mut |_| {})
    }

    /// Runs the race, and calls `progress` before each run.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_with_progress(&self, progress: &mut dyn FnMut(Progress<'_>)) -> Result<Report> {
        self.validate()?;
        let measures = Measures {
            latency: self.measures.latency || self.goal == Goal::Latency,
            memory: self.measures.memory || self.goal == Goal::Memory,
        };
        let full = Effort {
            rounds: self.rounds,
            time: self.time,
            measures,
        };
        let brief = Effort {
            rounds: self.rounds.min(3),
            time: self.time / 4,
            measures: Measures::default(),
        };
        let runs = self.workloads.len() * full.rounds + self.survey.len() * brief.rounds;
        let total = runs * self.entrants.len();

        let mut report = Report::start(self);
        let (mut field, mut done) = (Field::default(), 0);
        for (in_survey, workloads, effort) in
            [(false, &self.workloads, full), (true, &self.survey, brief)]
        {
            for workload in workloads {
                let mut next = done;
                let (cell, results) =
                    self.run_workload(workload, effort, &mut field, &mut |map| {
                        progress(Progress {
                            done: next,
                            total,
                            workload: &workload.name,
                            map,
                        });
                        next += 1;
                    })?;
                done += effort.rounds * self.entrants.len();
                report.add(in_survey, cell, results);
            }
        }
        report.conclude(self.goal)?;
        Ok(report)
    }

    fn validate(&self) -> Result<()> {
        ensure!(!self.entrants.is_empty(), "there is no map to race");
        ensure!(!self.workloads.is_empty(), "there is no workload to run");
        limits::check("rounds", self.rounds, 1..=limits::ROUNDS)?;
        ensure!(
            !self.time.is_zero() && self.time <= limits::RUN_TIME,
            "the time of a run must be above 0 and at most {} s",
            limits::RUN_TIME.as_secs()
        );
        for (index, entrant) in self.entrants.iter().enumerate() {
            let name = &entrant.info.name;
            let unique = self.entrants[..index]
                .iter()
                .all(|other| other.info.name != *name);
            ensure!(unique, "two maps are named {name:?}");
        }
        let available = memory::total_bytes().unwrap_or(u64::MAX);
        for workload in self.workloads.iter().chain(&self.survey) {
            workload.validate()?;
            let needed = workload.bytes_needed(&self.entrants);
            ensure!(
                needed <= available,
                "workload {:?} would need about {:.1} GB of memory and there are {:.1}: use fewer keys, smaller values or fewer maps",
                workload.name,
                needed as f64 / 1e9,
                available as f64 / 1e9
            );
        }
        Ok(())
    }

    fn run_workload(
        &self,
        workload: &Workload,
        effort: Effort,
        field: &mut Field,
        starting: &mut dyn FnMut(&str),
    ) -> Result<(Cell, Vec<Measurement>)> {
        let script = workload.script(self.seed);
        self.muster(workload, &script, effort.measures, field)?;
        // With many threads to a core, a short run would end before most had had a turn.
        let time = effort.time * (workload.threads / crate::cores() / 4).max(1) as u32;

        let name = |index: usize| &self.entrants[index].info.name;
        let mut results: Vec<_> = field
            .referees
            .iter()
            .map(|(index, _)| Measurement::new(name(*index), workload))
            .collect();
        for round in 0..effort.rounds {
            for turn in 0..results.len() {
                let place = (turn + round) % results.len();
                let (referee, result) = (&mut field.referees[place].1, &mut results[place]);
                starting(&result.map);
                run_round(referee, &script, time, effort.measures, result).with_context(|| {
                    format!("{} failed on workload {:?}", result.map, workload.name)
                })?;
            }
        }
        for (result, bytes) in results.iter_mut().zip(&field.bytes_per_entry) {
            result.bytes_per_entry = bytes.filter(|_| effort.measures.memory);
        }
        Ok((Cell::new(workload, &script), results))
    }

    /// Finds the maps that take part, and weighs them.
    fn muster(
        &self,
        workload: &Workload,
        script: &Script,
        measures: Measures,
        field: &mut Field,
    ) -> Result<()> {
        let needed = script
            .fill
            .map(|fill| (fill, workload.hasher, workload.threads));
        if needed.is_some() && needed == field.filled_for {
            return Ok(());
        }
        field.release()?;
        *field = Field {
            filled_for: needed,
            ..Field::default()
        };
        for (index, entrant) in self.entrants.iter().enumerate() {
            if let Some(player) = entrant.player(script, workload.hasher) {
                field
                    .referees
                    .push((index, Referee::new(player, entrant.unshared)));
            }
        }
        ensure!(
            !field.referees.is_empty(),
            "none of the maps takes part in workload {:?}",
            workload.name
        );
        if measures.memory {
            let copies = workload.copies_to_weigh(script);
            for (_, referee) in &mut field.referees {
                field
                    .bytes_per_entry
                    .push(referee.player.weigh(script, copies)?);
            }
        }
        Ok(())
    }
}

impl Field {
    fn release(&mut self) -> Result<()> {
        self.referees
            .iter_mut()
            .try_for_each(|(_, referee)| referee.player.release())
    }
}

fn run_round(
    referee: &mut Referee,
    script: &Script,
    time: Duration,
    measures: Measures,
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
        let player = entrant.player(&script, workload.hasher);
        let player = player.with_context(|| {
            format!("{} takes no part in {:?}", entrant.info.name, workload.name)
        })?;
        let mut referee = Referee::new(player, entrant.unshared);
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
