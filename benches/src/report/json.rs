//! Saving a report, and reading it back.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{FORMAT_VERSION, Latency, Measurement, Report, Round};
use crate::limits::check_format_version;

impl Report {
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
        let possible = |figure: f64| (1e-9..1e18).contains(&figure);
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
                ensure!(!result.rounds.is_empty(), "{map:?} has no rounds");
                ensure!(
                    figures(result).all(possible),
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
            standings.all(|it| listed(&it.map) && possible(it.ops_per_sec)),
            "a summary is not of its results"
        );
        Ok(())
    }
}

/// Every number of a result that is divided by, or drawn.
fn figures(result: &Measurement) -> impl Iterator<Item = f64> {
    let rounds = || result.rounds.iter();
    let latencies = rounds()
        .filter_map(|round| round.latency_ns)
        .chain(result.latency_ns);
    [
        result.ops_per_sec,
        result.ops_per_sec_low,
        result.ops_per_sec_high,
    ]
    .into_iter()
    .chain(result.bytes_per_entry)
    .chain(rounds().map(Round::ops_per_sec))
    .chain(latencies.flat_map(Latency::percentiles))
}
