//! One map's figures in one workload, and the rounds that they come from.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use super::Spread;
use crate::workload::Workload;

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
    /// The headings of [`percentiles`](Self::percentiles).
    pub(super) const NAMES: [&str; 4] = ["p50", "p99", "p99.9", "worst"];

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

    pub(super) fn percentiles(self) -> [f64; 4] {
        [self.p50, self.p99, self.p999, self.worst]
    }
}

impl Round {
    /// Its throughput.
    pub fn ops_per_sec(&self) -> f64 {
        self.operations as f64 / self.seconds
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
