//! Throughput: five kinds of operation, three sizes and two types of key.

use anyhow::{Result, ensure};
use gomap_bench::report::{Spread, geometric_mean};

use crate::contender::{Contender, ask};

const PHASES: [&str; 5] = ["insert", "hit", "miss", "iterate", "remove"];

/// Small maps are built again and again, until each phase has had this many operations.
const OPERATIONS: u64 = 1_000_000;

pub struct Case {
    pub name: String,
    key_type: &'static str,
    keys: u64,
}

pub fn cases() -> impl Iterator<Item = Case> {
    ["u64", "string"].into_iter().flat_map(|key_type| {
        [("1k", 1_000), ("100k", 100_000), ("5M", 5_000_000)].map(|(size, keys)| Case {
            name: format!("{key_type}/{size}"),
            key_type,
            keys,
        })
    })
}

/// Nanoseconds an operation, for each contender and then each phase.
fn measure(contenders: &[Contender], case: &Case, rounds: usize) -> Result<Vec<[Spread; 5]>> {
    let Case { key_type, keys, .. } = case;
    let lives = OPERATIONS.div_ceil(*keys);
    let mut processes: Vec<_> = contenders.iter().map(|_| None).collect();
    let mut times = vec![Vec::new(); contenders.len()];
    let mut expected = None;
    for at in crate::common::turns(contenders.len(), rounds) {
        let process = match &mut processes[at] {
            // Where a process happens to lie in memory sways a small map's speed, so each round
            // gets a new one. A large map's keys take too long to make again.
            Some(process) if lives == 1 => process,
            slot => {
                let process = slot.insert(contenders[at].start()?);
                // One life that does not count makes the keys and warms the heap.
                ask::<6>(process, &format!("lives {key_type} {keys} 1"))?;
                process
            }
        };
        let [phases @ .., checksum] =
            ask::<6>(process, &format!("lives {key_type} {keys} {lives}"))?;
        let name = contenders[at].name();
        ensure!(
            checksum == *expected.get_or_insert(checksum),
            "{name} disagrees on {}",
            case.name
        );
        times[at].push(phases.map(|total| total as f64 / (keys * lives) as f64));
    }
    let spreads = |rounds: &Vec<[f64; 5]>| {
        std::array::from_fn(|phase| Spread::of(rounds.iter().map(|round| round[phase])))
    };
    Ok(times.iter().map(spreads).collect())
}

pub fn race(contenders: &[Contender], cases: &[Case], rounds: usize) -> Result<()> {
    let names = || contenders.iter().map(Contender::name);
    println!("Nanoseconds an operation: the median of {rounds} rounds, ± half their range\n");
    row("", names());
    // For each phase, each case's medians.
    let mut medians: [Vec<Vec<f64>>; 5] = Default::default();
    for case in cases {
        let spreads = measure(contenders, case, rounds)?;
        for (phase, name) in PHASES.iter().enumerate() {
            let spreads = || spreads.iter().map(|phases| phases[phase]);
            let text = |it: Spread| {
                format!(
                    "{:.2} ±{:>2.0}%",
                    it.median,
                    50.0 * (it.high - it.low) / it.median
                )
            };
            row(&format!("{} {name}", case.name), spreads().map(text));
            medians[phase].push(spreads().map(|it| it.median).collect());
        }
    }

    println!("\nMap's speed as a multiple of the other's, by geometric mean\n");
    row("", names().skip(1));
    let all = medians.concat();
    for (name, cells) in PHASES.iter().zip(&medians).chain([(&"all", &all)]) {
        let ratio =
            |other: usize| geometric_mean(cells.iter().map(|cell| Some(cell[other] / cell[0])));
        row(
            name,
            (1..contenders.len())
                .filter_map(ratio)
                .map(|ratio| format!("{ratio:.2}")),
        );
    }
    println!();
    Ok(())
}

pub fn row(name: &str, cells: impl IntoIterator<Item = impl std::fmt::Display>) {
    let cells: String = cells
        .into_iter()
        .map(|cell| format!("{cell:>14}"))
        .collect();
    println!("{name:<22}{cells}");
}
