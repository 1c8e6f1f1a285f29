//! Which charts a report has the data for.

use plotters::style::RGBColor;

use super::charts::{self, Bar, Line, Tile};
use crate::entrant::{MapInfo, Role};
use crate::report::recommend::SMALLEST_LEAD;
use crate::report::view::{DETAILED_CELLS, conditions};
use crate::report::{Cell, Latency, Measurement, Report, Summary};
use crate::text::{count, distribution, duration, figure, grouped, millions};

/// Tableau's ten colours, a little darker so that they serve for text, and four more.
const PALETTE: [u32; 14] = [
    0x1f62a8, 0x2a8f3c, 0x139aa8, 0x8c564b, 0x9a8f10, 0xe07000, 0xcf2a2a, 0x8656b8, 0xd1519f,
    0x3b3b8f, 0x5e7a2e, 0xa35a00, 0x2b6b66, 0x7b2f5e,
];
const GREY: RGBColor = RGBColor(150, 150, 150);
const THROUGHPUT: &str = "million operations a second";

pub(super) struct Figure {
    pub title: &'static str,
    pub caption: String,
    pub svg: String,
}

/// A workload with its results, the fastest first.
type Run<'a> = (&'a Cell, Vec<&'a Measurement>);

fn runs<'a>(cells: &'a [Cell], results: &'a [Measurement]) -> Vec<Run<'a>> {
    let mut runs: Vec<Run<'a>> = cells.iter().map(|cell| (cell, Vec::new())).collect();
    results
        .iter()
        .for_each(|result| runs[result.cell].1.push(result));
    runs
}

pub(super) fn all(report: &Report) -> Vec<Figure> {
    let main = runs(&report.cells, &report.results);
    let survey = runs(&report.survey_cells, &report.survey_results);
    let mut figures = Vec::new();
    if main.len() <= DETAILED_CELLS {
        figures.extend(main.iter().filter_map(|run| ranking(report, run)));
    } else {
        figures.extend(report.summaries.iter().filter_map(|it| overall(report, it)));
    }
    figures.extend(scaling(report, &main, &survey));
    for run in &main {
        figures.extend(latency(report, run).into_iter().chain(memory(report, run)));
    }
    figures.extend(winners(report, &main));
    let sweep: Vec<_> = survey
        .into_iter()
        .filter(|(cell, _)| cell.name != report.cells[0].name)
        .collect();
    figures.extend(winners(report, &sweep));
    figures
}

fn colour(report: &Report, map: &str) -> RGBColor {
    let coloured = report
        .maps
        .iter()
        .filter(|it| is_charted(it))
        .map(|it| &it.name);
    coloured
        .zip(PALETTE.iter().cycle())
        .find(|(name, _)| *name == map)
        .map_or(GREY, |(_, rgb)| {
            let [_, red, green, blue] = rgb.to_be_bytes();
            RGBColor(red, green, blue)
        })
}

fn bar(report: &Report, map: &str, value: f64, label: String) -> Bar {
    Bar {
        name: report.label(map),
        colour: colour(report, map),
        value,
        whisker: None,
        label,
    }
}

/// The ceiling would flatten the maps that are to be chosen from. The tables have it.
fn is_charted(map: &MapInfo) -> bool {
    map.role != Role::Reference
}

fn lines(report: &Report, values: impl Fn(&str) -> Vec<Option<f64>>) -> Vec<Line> {
    let line = |map: &MapInfo| Line {
        name: report.label(&map.name),
        colour: colour(report, &map.name),
        emphasised: map.name == report.recommendation.map,
        values: values(&map.name),
    };
    let lines = report.maps.iter().filter(|map| is_charted(map)).map(line);
    lines
        .filter(|line| line.values.iter().any(Option::is_some))
        .collect()
}

fn find<'a>((_, results): &Run<'a>, map: &str) -> Option<&'a Measurement> {
    results.iter().copied().find(|result| result.map == map)
}

/// `speeds` has each map with its operations a second, and their spread if there is one.
fn throughput<'a>(
    report: &Report,
    speeds: impl Iterator<Item = (&'a String, f64, Option<(f64, f64)>)>,
    caption: String,
) -> Option<Figure> {
    let charted = speeds.filter(|(map, ..)| is_charted(report.map(map)));
    let bars = Vec::from_iter(charted.map(|(map, speed, spread)| Bar {
        whisker: spread.map(|(low, high)| (low / 1e6, high / 1e6)),
        ..bar(report, map, speed / 1e6, millions(speed))
    }));
    (!bars.is_empty()).then(|| Figure {
        title: "Throughput",
        caption,
        svg: charts::bars(&bars, THROUGHPUT),
    })
}

fn ranking(report: &Report, (cell, results): &Run<'_>) -> Option<Figure> {
    let speeds = results.iter().map(|it| {
        let spread = (it.ops_per_sec_low, it.ops_per_sec_high);
        (&it.map, it.ops_per_sec, Some(spread))
    });
    let title = cell.title();
    let caption = format!("{title}. The black line is the spread of the rounds.");
    throughput(report, speeds, caption)
}

fn overall(report: &Report, summary: &Summary) -> Option<Figure> {
    let standings = summary.standings.iter();
    let speeds = standings.map(|it| (&it.map, it.ops_per_sec, None));
    let caption = format!(
        "The geometric mean over {}: {}.",
        count(summary.cells.len(), "workload"),
        conditions(summary.hasher, summary.batch)
    );
    throughput(report, speeds, caption)
}

fn scaling(report: &Report, main: &[Run<'_>], survey: &[Run<'_>]) -> Option<Figure> {
    let first = main[0].0;
    let alike = |(cell, _): &&Run<'_>| {
        (&cell.name, cell.batch, cell.hasher) == (&first.name, first.batch, first.hasher)
    };
    // The sort is stable, so a full run is kept over the survey's brief one.
    let mut runs: Vec<_> = main.iter().chain(survey).filter(alike).collect();
    runs.sort_by_key(|(cell, _)| cell.threads);
    runs.dedup_by_key(|(cell, _)| cell.threads);
    let lines = lines(report, |map| {
        runs.iter()
            .map(|run| Some(find(run, map)?.ops_per_sec / 1e6))
            .collect()
    });
    let stops: Vec<_> = runs
        .iter()
        .map(|(cell, _)| cell.threads.to_string())
        .collect();
    (runs.len() > 1 && !lines.is_empty()).then(|| Figure {
        title: "Throughput against threads",
        caption: format!(
            "{}, on {}. Higher is better.",
            first.name,
            count(report.environment.cores, "core")
        ),
        svg: charts::lines(
            &lines,
            &stops,
            ["threads", THROUGHPUT],
            false,
            charts::short,
        ),
    })
}

fn latency(report: &Report, run: &Run<'_>) -> Option<Figure> {
    let lines = lines(report, |map| {
        find(run, map)
            .and_then(|it| it.latency_ns)
            .map_or_else(Vec::new, |it| it.percentiles().map(Some).into())
    });
    let stops = Latency::NAMES.map(str::to_owned);
    (!lines.is_empty()).then(|| Figure {
        title: "Latency percentiles",
        caption: format!(
            "{}. Lower is better. The worst call is often the scheduler's doing.",
            run.0.title()
        ),
        svg: charts::lines(&lines, &stops, ["", "time of a call"], true, duration),
    })
}

fn memory(report: &Report, (cell, results): &Run<'_>) -> Option<Figure> {
    let weighed = results.iter().filter_map(|it| {
        it.bytes_per_entry
            .map(|bytes| bar(report, &it.map, bytes, figure(bytes)))
    });
    let mut bars: Vec<_> = weighed.collect();
    bars.sort_by(|a, b| a.value.total_cmp(&b.value));
    (!bars.is_empty()).then(|| Figure {
        title: "Memory",
        caption: format!(
            "{}: {} to {}, keys and values included. Lower is better.",
            cell.name, cell.key_type, cell.value_type
        ),
        svg: charts::bars(&bars, "bytes an entry"),
    })
}

/// One chart for each set of workloads that differ only in their share of writes and their skew.
fn winners(report: &Report, runs: &[Run<'_>]) -> Vec<Figure> {
    let mut sets: Vec<(String, Vec<_>)> = Vec::new();
    for (cell, results) in runs {
        let Some(pattern) = &cell.pattern else {
            continue;
        };
        let setting = format!(
            "{} keys, {} to {}, {}, {}",
            grouped(pattern.keys as u64),
            cell.key_type,
            cell.value_type,
            count(cell.threads, "thread"),
            conditions(cell.hasher, cell.batch)
        );
        let point = (
            pattern.mix.insert + pattern.mix.remove + pattern.mix.update,
            pattern.skew,
            results,
        );
        match sets.iter_mut().find(|(known, _)| *known == setting) {
            Some((_, points)) => points.push(point),
            None => sets.push((setting, vec![point])),
        }
    }
    let axis = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    };
    let figures = sets.into_iter().filter_map(|(setting, points)| {
        let writes = axis(points.iter().map(|it| it.0).collect());
        let skews = axis(points.iter().map(|it| it.1).collect());
        let tiles = points.iter().filter_map(|(write, skew, results)| {
            tile(
                report,
                results,
                writes.iter().position(|it| it == write)?,
                skews.iter().position(|it| it == skew)?,
            )
        });
        let columns: Vec<_> = writes
            .iter()
            .map(|share| format!("{share}% writes"))
            .collect();
        let rows: Vec<_> = skews.iter().copied().map(distribution).collect();
        (columns.len() > 1 && rows.len() > 1).then(|| Figure {
            title: "Who wins, by write share and skew",
            caption: format!(
                "{setting}. Each tile has the fastest map, and its lead over the next."
            ),
            svg: charts::tiles(&tiles.collect::<Vec<_>>(), &columns, &rows),
        })
    });
    figures.collect()
}

fn tile(report: &Report, results: &[&Measurement], column: usize, row: usize) -> Option<Tile> {
    let mut usable = results
        .iter()
        .filter(|it| report.map(&it.map).role.can_be_recommended());
    let first = usable.next()?;
    let detail = usable.next().map_or_else(String::new, |second| {
        let lead = first.ops_per_sec / second.ops_per_sec;
        match lead < SMALLEST_LEAD || second.ops_per_sec_high >= first.ops_per_sec_low {
            true => format!("tie with {}", second.map),
            false => format!("{} × {}", figure(lead), second.map),
        }
    });
    Some(Tile {
        column,
        row,
        colour: colour(report, &first.map),
        name: first.map.clone(),
        detail,
    })
}
