//! The slowest insert while a map grows, and the memory that it then holds.

use anyhow::Result;
use gomap_bench::report::Spread;

use crate::contender::{Contender, ask};
use crate::speed::row;

const KEYS: u64 = 10_000_000;

/// Every run is a fresh process, so that each page it touches is new to it.
pub fn race(contenders: &[Contender], rounds: usize) -> Result<()> {
    let mut runs = vec![Vec::new(); contenders.len()];
    let mut floors = Vec::new();
    for at in crate::common::turns(contenders.len(), rounds) {
        let [slowest, bytes] = ask(&mut contenders[at].start()?, &format!("growth {KEYS}"))?;
        runs[at].push([slowest, bytes]);
        if at == 0 {
            // All of Map's earlier arrays add up to the size of its last.
            let [floor] = ask(
                &mut contenders[at].start()?,
                &format!("floor {}", 2 * bytes),
            )?;
            floors.push(floor);
        }
    }

    println!(
        "Growing to {KEYS} u64 pairs, {rounds} times: the slowest insert, and resident memory\n"
    );
    row("", ["best, µs", "median, µs", "worst, µs", "bytes a pair"]);
    for (contender, runs) in contenders.iter().zip(&runs) {
        let bytes = Spread::of(runs.iter().map(|[_, bytes]| *bytes as f64 / KEYS as f64));
        let pauses = pauses(runs.iter().map(|[slowest, _]| *slowest).collect());
        row(
            contender.name(),
            pauses.into_iter().chain([format!("{:.2}", bytes.median)]),
        );
    }
    row("floor (no map)", pauses(floors));
    Ok(())
}

fn pauses(mut nanoseconds: Vec<u64>) -> [String; 3] {
    nanoseconds.sort_unstable();
    let last = nanoseconds.len() - 1;
    [0, last / 2, last].map(|at| (nanoseconds[at] / 1000).to_string())
}
