//! Checks that no call costs more than it should on ten times the entries.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use regex::Regex;

use crate::matrix::{self, Plan};
use crate::rank::measure;

/// How much dearer one key or entry may get on ten times the entries. Quadratic work makes that 10
/// at every step. Leaving a cache, or taking fresh pages from the OS, can pass it too, but only once.
const LIMIT: f64 = 4.0;

/// The time of one key or entry in each case that is `wanted`.
fn times(entries: usize, wanted: impl Fn(&str) -> bool) -> BTreeMap<String, f64> {
    let mut times = BTreeMap::new();
    matrix::visit(Plan::Size(entries), &mut |case, sides| {
        let name = format!("{}/{}/{}", case.map, case.call, case.data);
        if wanted(&name) {
            times.insert(name, measure(case, &mut sides[..1])[0].low);
        }
    });
    times
}

pub fn run(filter: &Regex) -> Result<()> {
    let [small, medium] = [10_000, 100_000].map(|size| times(size, |name| filter.is_match(name)));
    ensure!(!small.is_empty(), "no case matches {filter}");
    let growth = |name: &str| medium[name] / small[name];
    let is_suspect = |name: &str| small.contains_key(name) && growth(name) >= LIMIT;
    let large = times(1_000_000, is_suspect);

    let mut names = Vec::from_iter(small.keys());
    names.sort_by(|a, b| growth(b).total_cmp(&growth(a)));
    println!("growth  {:44} ns each: 10k     100k       1M", "case");
    for name in names {
        let last = large.get(name).map(|nanos| format!("{nanos:8.2}"));
        let (growth, last) = (growth(name), last.unwrap_or_default());
        println!(
            "{growth:6.2}  {name:48} {:8.2} {:8.2} {last}",
            small[name], medium[name]
        );
    }
    for (name, nanos) in &large {
        ensure!(nanos / medium[name] < LIMIT, "{name} is worse than linear");
    }
    println!("\nnone of the {} cases is worse than linear", small.len());
    Ok(())
}
