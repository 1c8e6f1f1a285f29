//! Which map to use.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::stats::{Spread, geometric_mean};
use super::{Measurement, Report};
use crate::entrant::MapInfo;
use crate::text::{count, duration, figure, list, millions};
use crate::workload::Hasher;

/// A smaller lead than this is a tie however tight the rounds are: where a table lands in memory,
/// and its code in the binary, is worth as much.
pub(super) const SMALLEST_LEAD: f64 = 1.05;

/// A map that loses two rounds in three by this much is beaten, even if the spreads overlap: one
/// freak round can make them, and so can a machine whose speed changes for all the maps at once.
const CLEAR_LEAD: f64 = 1.25;

/// What a recommendation goes by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    /// The most operations a second.
    #[default]
    Throughput,
    /// The lowest 99.9th percentile of a call's time.
    Latency,
    /// The fewest bytes for each entry.
    Memory,
}

/// The map to use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recommendation {
    /// Its name.
    pub map: String,
    /// What it was chosen by.
    pub by: Goal,
    /// Whether the rounds could not tell the best maps apart, so that the simplest was chosen.
    pub tie: bool,
    /// The maps in that tie, this one among them, the best first.
    pub tied: Vec<String>,
    /// The best map outside the tie.
    pub runner_up: Option<String>,
    /// How many times better than the runner-up it is.
    pub margin: Option<f64>,
    /// Why, in words.
    pub reason: String,
    /// The lines to paste.
    pub usage: String,
}

impl Goal {
    fn value(self, result: &Measurement, round: usize) -> Option<f64> {
        let round = result.rounds.get(round)?;
        match self {
            Self::Throughput => Some(round.ops_per_sec()),
            Self::Latency => round.latency_ns.map(|latency| latency.p999),
            Self::Memory => result.bytes_per_entry,
        }
    }

    /// How many times better `a` is than `b`.
    fn ratio(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Throughput => a / b,
            Self::Latency | Self::Memory => b / a,
        }
    }

    fn lead(self, a: &Candidate<'_>, b: &Candidate<'_>) -> f64 {
        self.ratio(a.spread.median, b.spread.median)
    }

    fn is_tie(self, best: &Candidate<'_>, other: &Candidate<'_>) -> bool {
        let pairs = best.rounds.iter().zip(&other.rounds);
        let clear_wins = pairs
            .filter(|&(&a, &b)| self.ratio(a, b) >= CLEAR_LEAD)
            .count();
        let clear = 3 * clear_wins >= 2 * best.rounds.len();
        self.lead(best, other) < SMALLEST_LEAD || best.spread.overlaps(&other.spread) && !clear
    }

    fn show(self, candidate: &Candidate<'_>) -> String {
        let value = candidate.spread.median;
        match self {
            Self::Throughput => format!("{} M ops/s", millions(value)),
            Self::Latency => format!("{} at p99.9", duration(value)),
            Self::Memory => format!("{} bytes an entry", figure(value)),
        }
    }

    /// The noun, its superlative, and the words after "n times".
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Throughput => ["throughput", "is the fastest", "as fast as"],
            Self::Latency => ["latency", "has the lowest tail latency", "lower than"],
            Self::Memory => ["memory", "takes the least memory", "smaller than"],
        }
    }
}

struct Candidate<'a> {
    map: &'a MapInfo,
    /// Each round's geometric mean over the workloads.
    rounds: Vec<f64>,
    spread: Spread,
}

fn candidates<'a>(report: &'a Report, goal: Goal) -> Vec<Candidate<'a>> {
    let candidate = |map: &'a MapInfo| {
        let results: Option<Vec<_>> = (0..report.cells.len())
            .map(|cell| report.result(cell, &map.name))
            .collect();
        let results = results?;
        let mean = |round| geometric_mean(results.iter().map(|result| goal.value(result, round)));
        let rounds: Vec<_> = (0..results[0].rounds.len())
            .map(mean)
            .collect::<Option<_>>()?;
        Some(Candidate {
            map,
            spread: Spread::of(rounds.iter().copied()),
            rounds,
        })
    };
    let mut all: Vec<_> = report.maps.iter().filter_map(candidate).collect();
    let usable = |it: &Candidate<'_>| it.map.role.can_be_recommended();
    if all.iter().any(usable) {
        all.retain(usable);
    }
    all.sort_by(|a, b| a.spread.median.total_cmp(&b.spread.median));
    if goal == Goal::Throughput {
        all.reverse();
    }
    all
}

impl Recommendation {
    pub(super) fn of(report: &Report, goal: Goal) -> Result<Self> {
        let [noun, is_best, times] = goal.words();
        let all = candidates(report, goal);
        let Some(best) = all.first() else {
            bail!(
                "no map has a figure for {noun} in every workload, so none can be recommended by it"
            )
        };
        let (tied, beaten): (Vec<_>, Vec<_>) = all.iter().partition(|it| goal.is_tie(best, it));
        let chosen = *tied
            .iter()
            .min_by_key(|it| (it.map.complexity, &it.map.name))
            .unwrap_or(&best);
        let name = &chosen.map.name;
        let tie = tied.len() > 1;
        let runner_up = beaten.iter().find(|it| goal.lead(chosen, it) > 1.0);
        let margin = runner_up.map(|it| goal.lead(chosen, it));

        let mut reason = if tie {
            let each: Vec<_> = tied
                .iter()
                .map(|it| format!("{} ({})", it.map.name, goal.show(it)))
                .collect();
            format!(
                "It is a tie on {noun} between {}: the rounds do not tell them apart. {name} is the simplest.",
                list(&each)
            )
        } else if all.len() == 1 {
            format!(
                "{name} ({}) had no rival that can be recommended.",
                goal.show(chosen)
            )
        } else {
            format!("{name} {is_best}, with {}.", goal.show(chosen))
        };
        if let (Some(other), Some(margin)) = (runner_up, margin) {
            reason += &format!(
                " It is {} times {times} {} ({}).",
                figure(margin),
                other.map.name,
                goal.show(other)
            );
        }
        if report.cells.len() > 1 {
            reason += &format!(
                " These are geometric means over {}.",
                count(report.cells.len(), "workload")
            );
        }

        let cell = &report.cells[0];
        let own = report.cells.iter().all(|it| it.hasher == Hasher::Own)
            && !chosen.map.usage_own_hasher.is_empty();
        let usage = if own {
            &chosen.map.usage_own_hasher
        } else {
            &chosen.map.usage
        };
        Ok(Self {
            map: name.clone(),
            by: goal,
            tie,
            tied: tied
                .iter()
                .filter(|_| tie)
                .map(|it| it.map.name.clone())
                .collect(),
            runner_up: runner_up.map(|it| it.map.name.clone()),
            margin,
            reason,
            usage: usage
                .replace("{K}", &cell.key_type)
                .replace("{V}", &cell.value_type),
        })
    }
}
