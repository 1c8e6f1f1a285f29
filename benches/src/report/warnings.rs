//! Reasons to doubt a report's figures.

use super::{Measurement, Report, Spread};
use crate::text::count;

/// A spread wider than this share of the median, each way, is noise.
const NOISY: f64 = 0.2;

/// Fewer operations than this take about as long as starting the threads.
const SHORT_PASS: u64 = 10_000;

pub(super) fn of(report: &Report) -> Vec<String> {
    let mut warnings = Vec::new();
    if report.environment.debug_build {
        warnings.push(
            "this is a debug build, so the figures say little: build with --release".to_owned(),
        );
    }
    let cores = report.environment.cores;
    if let Some(threads) = report
        .cells
        .iter()
        .map(|cell| cell.threads)
        .max()
        .filter(|&most| most > cores)
    {
        warnings.push(format!(
            "there are more threads ({threads}) than cores ({cores}), so they take turns and meet less often: measure on the machine that will run them"
        ));
    }
    if report.rounds < 5 {
        warnings.push(format!(
            "{} cannot show the spread well: use --rounds 5 or more",
            count(report.rounds, "round")
        ));
    }
    if let Some(cell) = report
        .cells
        .iter()
        .find(|cell| cell.operations < SHORT_PASS)
    {
        warnings.push(format!(
            "a pass of {} is over before the threads really meet: use a longer trace or more keys",
            count(cell.operations as usize, "operation")
        ));
    }
    let pick = &report.recommendation;
    let mut deciding = pick.tied.iter().chain([&pick.map]).chain(&pick.runner_up);
    let noise = |map: &String| {
        let spreads = report
            .results
            .iter()
            .filter(|it| it.map == *map)
            .map(Measurement::relative_spread);
        Spread::of(spreads).median
    };
    if let Some(map) = deciding.find(|map| noise(map) > NOISY) {
        warnings.push(format!(
            "the run was noisy: {map}'s rounds vary by ±{:.0}%. Close other programs, or raise --time and --rounds",
            noise(map) * 100.0
        ));
    }
    warnings
}
