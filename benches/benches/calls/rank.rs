//! The quick mode: the sides of each case take turns, and the ratios are ranked.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gomap_bench::report::{Spread, geometric_mean};
use regex::Regex;

use crate::matrix::{self, Case, Plan, Side};

/// A case gets rounds until it has had this long, setting up included.
const PATIENCE: Duration = Duration::from_millis(150);
const ROUNDS: std::ops::RangeInclusive<usize> = 2..=15;

/// The ratio under which a case needs an explanation.
const FLOOR: f64 = 0.5;

struct Row {
    map: &'static str,
    name: String,
    /// For each side, its name and the time of one key or entry.
    nanos: Vec<(&'static str, f64)>,
}

impl Row {
    /// Each peer, the nearest first, with gomap's speed as a multiple of its own.
    fn ratios(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let peers = self.nanos[1..].iter();
        peers.map(|(peer, nanos)| (*peer, nanos / self.nanos[0].1))
    }

    fn ratio(&self) -> Option<f64> {
        self.ratios().next().map(|(_, ratio)| ratio)
    }
}

/// The spread of each side's time for one key or entry, in nanoseconds.
///
/// # Panics
/// If the sides' results differ.
pub fn measure(case: &Case, sides: &mut [Side<'_>]) -> Vec<Spread> {
    let (start, count) = (Instant::now(), sides.len());
    let mut nanos = vec![Vec::new(); count];
    for round in 0..*ROUNDS.end() {
        if round >= *ROUNDS.start() && start.elapsed() > PATIENCE {
            break;
        }
        let mut agreed = None;
        for at in (round..round + count).map(|turn| turn % count) {
            let sample = (sides[at].sample)();
            let check = *agreed.get_or_insert(sample.check);
            assert_eq!(check, sample.check, "{case}: {} disagrees", sides[at].name);
            nanos[at].push(sample.nanos_each());
        }
    }
    nanos.into_iter().map(Spread::of).collect()
}

pub fn run(filter: &Regex) -> Result<()> {
    let mut rows = Vec::new();
    matrix::visit(Plan::Everything, &mut |case, sides| {
        let (map, name) = (case.map, case.to_string());
        if filter.is_match(&name) {
            let medians = measure(case, sides).into_iter().map(|it| it.median);
            let nanos = sides.iter().map(|side| side.name).zip(medians).collect();
            rows.push(Row { map, name, nanos });
        }
    });
    ensure!(!rows.is_empty(), "no case matches {filter}");

    let mut pairings = Vec::new();
    for row in &rows {
        for (peer, _) in row.ratios() {
            if !pairings.contains(&(row.map, peer)) {
                pairings.push((row.map, peer));
            }
        }
    }
    let rank = |row: &Row| row.ratio().unwrap_or(f64::INFINITY);
    rows.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    println!("ratio  {:48} ns for each key or entry", "case");
    for row in &rows {
        let ratio = row.ratio().map(|ratio| format!("{ratio:.2}"));
        print!("{:>5}  {:48}", ratio.as_deref().unwrap_or("-"), row.name);
        for (side, nanos) in &row.nanos {
            print!(" {side} {nanos:<8.2}");
        }
        println!();
    }
    println!();
    for (map, peer) in pairings {
        summarize(&rows, map, peer);
    }
    Ok(())
}

/// Prints a line on the cases in which the map met the peer.
fn summarize(rows: &[Row], map: &str, peer: &str) {
    let mut ratios = Vec::new();
    for row in rows.iter().filter(|row| row.map == map) {
        let met = row.ratios().find(|(name, _)| *name == peer);
        ratios.extend(met.map(|(_, ratio)| (ratio, &row.name)));
    }
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mean = geometric_mean(ratios.iter().map(|(ratio, _)| Some(*ratio)));
    let (mean, (worst, case)) = (mean.expect("they met"), ratios[0]);
    println!(
        "{map} against {peer}: geometric mean {mean:.2} over {} cases, {} under {FLOOR}, worst {worst:.2} ({case})",
        ratios.len(),
        ratios.partition_point(|(ratio, _)| *ratio < FLOOR),
    );
}
