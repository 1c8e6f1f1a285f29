//! The harness's workloads under criterion, which keeps baselines and flags regressions:
//! `cargo bench -p gomap-bench -- 1k/read`. To compare maps with each other, use `gomap compare`,
//! which interleaves them.

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use gomap_bench::{Trial, maps, presets};

/// An iteration is this many operations, so that the shortest sample is worth starting threads for.
const OPERATIONS: u64 = 50_000;

fn grid(criterion: &mut Criterion) {
    let entrants = maps::standard::<maps::Integers>();
    for workload in presets::named("grid").expect("the grid is a preset") {
        let mut group = criterion.benchmark_group(&workload.name);
        group.throughput(Throughput::Elements(OPERATIONS));
        for entrant in &entrants {
            // Filled on first use, so that a filter skips the cost.
            let mut trial = None;
            let mut each = Duration::from_millis(1);
            group.bench_function(&entrant.info.name, |bencher| {
                let trial = trial.get_or_insert_with(|| {
                    Trial::new(entrant, &workload, 1).expect("it takes part")
                });
                // A trial runs for a time and not a count: aim at the count, and scale to it.
                bencher.iter_custom(|iterations| {
                    let speed = trial
                        .run(each.mul_f64(iterations as f64))
                        .expect("its results are right");
                    each = Duration::from_secs_f64(OPERATIONS as f64 / speed);
                    each.mul_f64(iterations as f64)
                });
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500));
    targets = grid
}
criterion_main!(benches);
