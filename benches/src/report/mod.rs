//! What a race found, and the forms that it is shown and saved in.

mod csv;
mod environment;
#[cfg(feature = "html")]
mod html;
mod recommend;
mod stats;
mod summary;
mod table;
mod view;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

pub use environment::Environment;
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

/// One map in one workload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The map's name.
    pub map: String,
    /// The workload's index among the cells.
    pub cell: usize,
    /// The workload's name.
    pub workload: String,
    /// How many threads ran it.
    pub threads: usize,
    /// The median of the rounds.
    pub ops_per_sec: f64,
    /// The low end of the rounds' [`Spread`].
    pub ops_per_sec_low: f64,
    /// The high end.
    pub ops_per_sec_high: f64,
    /// The median of each percentile over the rounds, and the worst call of all.
    pub latency_ns: Option<Latency>,
    /// Resident bytes for each entry, its key's and value's included.
    pub bytes_per_entry: Option<f64>,
    /// The share of lookups that found their key, in the last round.
    pub hit_rate: Option<f64>,
    /// The map's length after the last round.
    pub final_len: u64,
    /// Every round.
    pub rounds: Vec<Round>,
}

/// One round of one map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// Operations on the clock.
    pub operations: u64,
    /// The time that they took.
    pub seconds: f64,
    /// From a run of its own.
    pub latency_ns: Option<Latency>,
}

/// How long a call took, in nanoseconds, one reading of the clock included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    /// The median.
    pub p50: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The 99.9th percentile.
    pub p999: f64,
    /// The slowest call.
    pub worst: f64,
}

impl Latency {
    pub(crate) fn of(calls: &Histogram<u64>) -> Self {
        // A coarse clock can time a call at 0, and a ratio to that is no number.
        let at = |quantile| calls.value_at_quantile(quantile).max(1) as f64;
        Self {
            p50: at(0.5),
            p99: at(0.99),
            p999: at(0.999),
            worst: at(1.0),
        }
    }

    fn percentiles(self) -> [f64; 4] {
        [self.p50, self.p99, self.p999, self.worst]
    }
}

impl Round {
    /// Its throughput.
    pub fn ops_per_sec(&self) -> f64 {
        self.operations as f64 / self.seconds
    }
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

impl Measurement {
    pub(crate) fn new(map: &str, workload: &Workload) -> Self {
        Self {
            map: map.to_owned(),
            cell: 0,
            workload: workload.name.clone(),
            threads: workload.threads,
            ops_per_sec: 0.0,
            ops_per_sec_low: 0.0,
            ops_per_sec_high: 0.0,
            latency_ns: None,
            bytes_per_entry: None,
            hit_rate: None,
            final_len: 0,
            rounds: Vec::new(),
        }
    }

    pub(crate) fn add_round(
        &mut self,
        operations: u64,
        elapsed: Duration,
        latency_ns: Option<Latency>,
    ) {
        let seconds = elapsed.max(Duration::from_nanos(1)).as_secs_f64();
        self.rounds.push(Round {
            operations,
            seconds,
            latency_ns,
        });
        let speed = Spread::of(self.rounds.iter().map(Round::ops_per_sec));
        (
            self.ops_per_sec_low,
            self.ops_per_sec,
            self.ops_per_sec_high,
        ) = (speed.low, speed.median, speed.high);

        let timed = || self.rounds.iter().filter_map(|round| round.latency_ns);
        let median = |pick: fn(Latency) -> f64| Spread::of(timed().map(pick)).median;
        self.latency_ns = timed()
            .map(|it| it.worst)
            .reduce(f64::max)
            .map(|worst| Latency {
                p50: median(|it| it.p50),
                p99: median(|it| it.p99),
                p999: median(|it| it.p999),
                worst,
            });
    }

    /// Half the width of the spread, as a share of the median.
    pub fn relative_spread(&self) -> f64 {
        (self.ops_per_sec_high - self.ops_per_sec_low) / 2.0 / self.ops_per_sec
    }
}

impl Report {
    pub(crate) fn start(race: &Race) -> Self {
        let mut notes = Vec::new();
        for workload in &race.workloads {
            if let Source::Trace(trace) = &workload.source {
                notes.extend(
                    trace
                        .notes()
                        .iter()
                        .filter(|note| !notes.contains(*note))
                        .cloned()
                        .collect::<Vec<_>>(),
                );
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
        self.warnings = recommend::warnings(self);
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

    /// The whole report, which [`from_json`](Self::from_json) reads back.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only plain data") + "\n"
    }

    /// Reads a saved report.
    ///
    /// # Errors
    ///
    /// If it is not one, or comes from a newer release.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: i64,
        }
        let wrong = "it is not a report saved by `gomap compare`";
        let Version { format_version } = serde_json::from_str(text).context(wrong)?;
        check_format_version(format_version, FORMAT_VERSION)?;
        let report: Self = serde_json::from_str(text).context(wrong)?;
        report.check().context("the report is damaged")?;
        Ok(report)
    }

    /// What the renderers rely on, and an edited file may have lost.
    fn check(&self) -> Result<()> {
        ensure!(!self.cells.is_empty(), "it has no workloads");
        let listed = |map: &String| self.maps.iter().any(|it| it.name == *map);
        let possible = |figure: &f64| (1e-9..1e18).contains(figure);
        for (cells, results) in [
            (&self.cells, &self.results),
            (&self.survey_cells, &self.survey_results),
        ] {
            let mut has_result = vec![false; cells.len()];
            for result in results {
                let map = &result.map;
                ensure!(listed(map), "{map:?} is not among its maps");
                *has_result
                    .get_mut(result.cell)
                    .with_context(|| format!("it has no cell {}", result.cell))? = true;
                let mut figures = vec![
                    result.ops_per_sec,
                    result.ops_per_sec_low,
                    result.ops_per_sec_high,
                ];
                figures.extend(
                    result
                        .rounds
                        .iter()
                        .map(Round::ops_per_sec)
                        .chain(result.bytes_per_entry),
                );
                let latencies = result
                    .rounds
                    .iter()
                    .filter_map(|round| round.latency_ns)
                    .chain(result.latency_ns);
                figures.extend(latencies.flat_map(Latency::percentiles));
                ensure!(!result.rounds.is_empty(), "{map:?} has no rounds");
                ensure!(
                    figures.iter().all(possible),
                    "{map:?} has an impossible figure"
                );
            }
            ensure!(
                has_result.iter().all(|&it| it),
                "one of its workloads has no results"
            );
        }
        let mut summarised = self.summaries.iter().flat_map(|summary| &summary.cells);
        ensure!(
            summarised.all(|&cell| cell < self.cells.len()),
            "a summary is of a workload that it lacks"
        );
        let mut standings = self.summaries.iter().flat_map(|summary| &summary.standings);
        ensure!(
            standings.all(|it| listed(&it.map) && possible(&it.ops_per_sec)),
            "a summary is not of its results"
        );
        Ok(())
    }
}

pub(crate) fn check_format_version(found: i64, newest: u32) -> Result<()> {
    ensure!(found >= 1, "format_version must be 1 or more, not {found}");
    ensure!(
        found <= newest.into(),
        "its format_version is {found}, and this release reads up to {newest}: upgrade gomap"
    );
    Ok(())
}
