//! Ratios between maps, summed up over many workloads by their geometric mean.

use serde::{Deserialize, Serialize};

use super::Report;
use super::stats::geometric_mean;
use crate::entrant::Role;
use crate::workload::Hasher;

/// The name under which the fastest peer of each workload is compared with.
pub(super) const BEST_PEER: &str = "best peer";

/// The workloads that share a hasher and a batch size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Which hasher the maps had.
    pub hasher: Hasher,
    /// Operations in a call.
    pub batch: usize,
    /// The workloads, as indices among the report's cells.
    pub cells: Vec<usize>,
    /// The maps that ran all of them, the fastest first.
    pub standings: Vec<Standing>,
}

/// One map over a summary's workloads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The map's name.
    pub map: String,
    /// The geometric mean of its throughputs.
    pub ops_per_sec: f64,
    /// Against the best peer, then against each peer and each map of Go's.
    pub ratios: Vec<Ratio>,
}

/// How many times as fast as another a map is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ratio {
    /// The other map, or `best peer`.
    pub against: String,
    /// The geometric mean of the workloads' ratios.
    pub mean: f64,
    /// The lowest of them.
    pub worst: f64,
    /// The workload that has it.
    pub worst_cell: String,
}

impl Report {
    /// The throughput of a map, or of the best peer, in one workload.
    pub(super) fn speed(&self, cell: usize, map: &str) -> Option<f64> {
        let is_peer = |name: &str| self.map(name).role == Role::Peer;
        let named = self
            .results_in(cell)
            .filter(|it| it.map == map || map == BEST_PEER && is_peer(&it.map));
        named.map(|result| result.ops_per_sec).reduce(f64::max)
    }

    pub(super) fn ratio(&self, cell: usize, map: &str, against: &str) -> Option<f64> {
        Some(self.speed(cell, map)? / self.speed(cell, against)?)
    }

    /// A workload's name, with its threads if another has the same name and not the same threads.
    pub(super) fn cell_label(&self, cell: usize) -> String {
        let cell = &self.cells[cell];
        match self
            .cells
            .iter()
            .any(|it| it.name == cell.name && it.threads != cell.threads)
        {
            true => format!(
                "{}, {}",
                cell.name,
                crate::text::count(cell.threads, "thread")
            ),
            false => cell.name.clone(),
        }
    }
}

impl Summary {
    pub(super) fn all_of(report: &Report) -> Vec<Self> {
        let mut summaries: Vec<Self> = Vec::new();
        for (index, cell) in report.cells.iter().enumerate() {
            let (hasher, batch) = (cell.hasher, cell.batch);
            match summaries
                .iter_mut()
                .find(|it| (it.hasher, it.batch) == (hasher, batch))
            {
                Some(summary) => summary.cells.push(index),
                None => summaries.push(Self {
                    hasher,
                    batch,
                    cells: vec![index],
                    standings: Vec::new(),
                }),
            }
        }
        for summary in &mut summaries {
            let standings = report
                .maps
                .iter()
                .filter_map(|map| Standing::of(report, &summary.cells, &map.name));
            summary.standings = standings.collect();
            summary
                .standings
                .sort_by(|a, b| b.ops_per_sec.total_cmp(&a.ops_per_sec));
        }
        summaries
    }
}

impl Standing {
    fn of(report: &Report, cells: &[usize], map: &str) -> Option<Self> {
        let ops_per_sec = geometric_mean(cells.iter().map(|&cell| report.speed(cell, map)))?;
        let rivals = report
            .maps
            .iter()
            .filter(|it| matches!(it.role, Role::Peer | Role::Go));
        let rivals = [BEST_PEER]
            .into_iter()
            .chain(rivals.map(|it| it.name.as_str()));
        let ratios = rivals.filter_map(|against| {
            let each: Vec<_> = cells
                .iter()
                .map(|&cell| report.ratio(cell, map, against))
                .collect();
            let mean = geometric_mean(each.iter().copied())?;
            let (worst, &cell) = each
                .into_iter()
                .flatten()
                .zip(cells)
                .min_by(|a, b| a.0.total_cmp(&b.0))?;
            Some(Ratio {
                against: against.to_owned(),
                mean,
                worst,
                worst_cell: report.cell_label(cell),
            })
        });
        Some(Self {
            map: map.to_owned(),
            ops_per_sec,
            ratios: ratios.collect(),
        })
    }
}
