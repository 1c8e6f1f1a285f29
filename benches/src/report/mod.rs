//! What a race found, and the forms that it is shown and saved in.

mod csv;
mod environment;
#[cfg(feature = "html")]
mod html;
mod json;
mod measurement;
mod recommend;
mod stats;
mod summary;
mod table;
mod view;
mod warnings;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use environment::Environment;
pub use measurement::{Latency, Measurement, Round};
pub use recommend::{Goal, Recommendation};
pub use stats::{Spread, geometric_mean};
pub use summary::{Ratio, Standing, Summary};

use crate::engine::{Race, Script};
use crate::entrant::MapInfo;
use crate::workload::{Hasher, Pattern, Source, Workload};

/// The version of the JSON that this release writes. It reads this one and every earlier one.
pub const FORMAT_VERSION: u32 = 1;

/// Everything that a race found. Its JSON form is this struct, field for field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// See [`FORMAT_VERSION`].
    pub format_version: u32,
    /// The race as a whole.
    pub workload: Overview,
    /// Which map to use.
    pub recommendation: Recommendation,
    /// Reasons to doubt the figures, each with its remedy.
    pub warnings: Vec<String>,
    /// What was skipped or assumed in reading a trace.
    pub notes: Vec<String>,
    /// The seed that the operations were drawn from.
    pub seed: u64,
    /// How many times each map ran each workload.
    pub rounds: usize,
    /// The milliseconds of one run.
    pub run_ms: f64,
    /// The machine and the build.
    pub environment: Environment,
    /// The maps.
    pub maps: Vec<MapInfo>,
    /// The workloads.
    pub cells: Vec<Cell>,
    /// One for each map in each workload, the fastest of a workload first.
    pub results: Vec<Measurement>,
    /// Geometric means over the workloads: one for each hasher and batch size.
    pub summaries: Vec<Summary>,
    /// The workloads that were run only for the charts.
    pub survey_cells: Vec<Cell>,
    /// Their results.
    pub survey_results: Vec<Measurement>,
}

/// A race's workloads as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// The name of the preset, file or trace.
    pub name: String,
    /// The most operations that a workload has: a trace's accesses.
    pub operations: u64,
    /// The most keys that a workload has.
    pub distinct_keys: u64,
}

/// One workload, as it was run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    /// Its name.
    pub name: String,
    /// What it does, in a line.
    pub description: String,
    /// How its operations were drawn, if they were.
    pub pattern: Option<Pattern>,
    /// The Rust type of its keys.
    pub key_type: String,
    /// The Rust type of its values.
    pub value_type: String,
    /// The size of a value.
    pub value_size: usize,
    /// How many threads ran it.
    pub threads: usize,
    /// Operations in a call.
    pub batch: usize,
    /// Which hasher the maps had.
    pub hasher: Hasher,
    /// The operations that were prepared. A steady workload loops over them.
    pub operations: u64,
    /// The keys that they draw from.
    pub distinct_keys: u64,
}

impl Cell {
    pub(crate) fn new(workload: &Workload, script: &Script) -> Self {
        let (key_type, value_type) = workload.type_names();
        Self {
            name: workload.name.clone(),
            description: workload.describe(),
            pattern: match &workload.source {
                Source::Pattern(pattern) => Some(pattern.clone()),
                _ => None,
            },
            key_type: key_type.to_owned(),
            value_type: value_type.to_owned(),
            value_size: workload.value_bytes,
            threads: workload.threads,
            batch: workload.batch,
            hasher: workload.hasher,
            operations: script.operations() as u64,
            distinct_keys: script.distinct_keys as u64,
        }
    }
}

impl Report {
    pub(crate) fn start(race: &Race) -> Self {
        let mut notes = Vec::new();
        for workload in &race.workloads {
            if let Source::Trace(trace) = &workload.source {
                for note in trace.notes() {
                    if !notes.contains(note) {
                        notes.push(note.clone());
                    }
                }
            }
        }
        Self {
            format_version: FORMAT_VERSION,
            workload: Overview {
                name: race.name.clone(),
                ..Overview::default()
            },
            recommendation: Recommendation::default(),
            warnings: Vec::new(),
            notes,
            seed: race.seed,
            rounds: race.rounds,
            run_ms: race.time.as_secs_f64() * 1e3,
            environment: Environment::here(),
            maps: race
                .entrants
                .iter()
                .map(|entrant| entrant.info.clone())
                .collect(),
            cells: Vec::new(),
            results: Vec::new(),
            summaries: Vec::new(),
            survey_cells: Vec::new(),
            survey_results: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, in_survey: bool, cell: Cell, mut results: Vec<Measurement>) {
        let (cells, all) = if in_survey {
            (&mut self.survey_cells, &mut self.survey_results)
        } else {
            self.workload.operations = self.workload.operations.max(cell.operations);
            self.workload.distinct_keys = self.workload.distinct_keys.max(cell.distinct_keys);
            (&mut self.cells, &mut self.results)
        };
        results.sort_by(|a, b| b.ops_per_sec.total_cmp(&a.ops_per_sec));
        all.extend(results.into_iter().map(|result| Measurement {
            cell: cells.len(),
            ..result
        }));
        cells.push(cell);
    }

    /// Draws the summaries, the warnings and the recommendation from the results.
    ///
    /// # Errors
    ///
    /// If what `goal` needs was not measured.
    pub fn conclude(&mut self, goal: Goal) -> Result<()> {
        self.recommendation = Recommendation::of(self, goal)?;
        self.summaries = Summary::all_of(self);
        self.warnings = warnings::of(self);
        Ok(())
    }

    /// The results of one workload, the fastest first.
    pub fn results_in(&self, cell: usize) -> impl Iterator<Item = &Measurement> {
        self.results
            .iter()
            .filter(move |result| result.cell == cell)
    }

    /// One map's result in one workload, if it took part.
    pub fn result(&self, cell: usize, map: &str) -> Option<&Measurement> {
        self.results_in(cell).find(|result| result.map == map)
    }

    fn map(&self, name: &str) -> &MapInfo {
        self.maps
            .iter()
            .find(|map| map.name == name)
            .expect("every result is of a listed map")
    }
}
