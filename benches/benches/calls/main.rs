//! Every call of every map, beside its nearest peer. `docs/benchmarks/calls.md` has the method.
//!
//! ```sh
//! cargo bench -p gomap-bench --bench calls -- rank [REGEX]    # ratios, worst first
//! cargo bench -p gomap-bench --bench calls -- scale [REGEX]   # is anything worse than linear?
//! cargo bench -p gomap-bench --bench calls -- [REGEX]         # criterion, with its baselines
//! ```
//!
//! A case is named `map/call/data/entries`.

mod calls;
mod command;
mod data;
mod maps;
mod matrix;
mod rank;
mod scale;

use std::time::Duration;

use anyhow::Result;
use criterion::Criterion;
use regex::Regex;

use matrix::Plan;

fn main() -> Result<()> {
    let mut args = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let (mode, filter) = (args.next(), args.next().unwrap_or_default());
    match mode.as_deref() {
        Some("rank") => rank::run(&Regex::new(&filter)?),
        Some("scale") => scale::run(&Regex::new(&filter)?),
        _ => {
            run_criterion();
            Ok(())
        }
    }
}

fn run_criterion() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(200))
        .configure_from_args();
    matrix::visit(Plan::Everything, &mut |case, sides| {
        let mut group = criterion.benchmark_group(case.to_string());
        for side in sides {
            group.bench_function(side.name, |bencher| {
                bencher.iter_custom(|samples| (0..samples).map(|_| (side.sample)().time).sum());
            });
        }
    });
    criterion.final_summary();
}
