//! The race: its settings, and every workload in turn.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::field::{Effort, Field};
use super::memory;
use crate::entrant::Entrant;
use crate::limits;
use crate::report::{Cell, Goal, Report};
use crate::workload::Workload;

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
        if let Some(widest) = self.workloads.iter().min_by_key(|it| Reverse(it.threads))
            && self.workloads.iter().all(|it| it.name == widest.name)
        {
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
                let mut starting = |map: &str| {
                    progress(Progress {
                        done: next,
                        total,
                        workload: &workload.name,
                        map,
                    });
                    next += 1;
                };
                let script = workload.script(self.seed);
                let results =
                    field.run(&self.entrants, workload, &script, effort, &mut starting)?;
                done += effort.rounds * self.entrants.len();
                if results.is_empty() {
                    // The charts can do without a point, but the recommendation cannot.
                    let name = &workload.name;
                    ensure!(
                        in_survey,
                        "none of the maps takes part in workload {name:?}"
                    );
                    continue;
                }
                report.add(in_survey, Cell::new(workload, &script), results);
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
}
