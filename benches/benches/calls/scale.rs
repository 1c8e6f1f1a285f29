//! Checks that no call costs more than it should on ten times the entries.

use anyhow::{Result, ensure};
use regex::Regex;

use crate::matrix::{self, Plan};
use crate::rank::measure;

const SIZES: [usize; 2] = [10_000, 100_000];

/// How much dearer one key or entry may get. Quadratic work makes that 10. Leaving a cache, or
/// taking fresh pages from the OS, accounts for the rest.
const LIMIT: f64 = 6.0;

pub fn run(filter: &Regex) -> Result<()> {
    let [small, large] = SIZES.map(|entries| {
        let mut times = Vec::new();
        matrix::visit(Plan::Size(entries), &mut |case, sides| {
            let name = format!("{}/{}/{}", case.map, case.call, case.data);
            if filter.is_match(&name) {
                times.push((name, measure(case, &mut sides[..1])[0].low));
            }
        });
        times
    });
    ensure!(!small.is_empty(), "no case matches {filter}");

    let pairs = small.into_iter().zip(large);
    let mut rows = Vec::from_iter(pairs.map(|((name, a), (_, b))| (b / a, name, a, b)));
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!("growth  {:44} ns each, at {SIZES:?} entries", "case");
    for (growth, name, small, large) in &rows {
        println!("{growth:6.2}  {name:44} {small:8.2} {large:8.2}");
    }
    let (growth, name, ..) = &rows[0];
    ensure!(
        *growth < LIMIT,
        "{name} is worse than linear: each entry costs {growth:.1} times as much"
    );
    println!("\nall {} cases are under {LIMIT}", rows.len());
    Ok(())
}
