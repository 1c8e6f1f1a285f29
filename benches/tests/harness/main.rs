//! The harness, through its public API.

mod calls;
mod races;
mod recommendation;
mod referee;
mod reports;
mod traces;
mod workloads;

use std::time::Duration;

use gomap_bench::{Entrant, Measures, Pattern, Race, Source, Workload};

/// A race that is as short as it can be.
fn quick(entrants: Vec<Entrant>, workloads: Vec<Workload>) -> Race {
    let mut race = Race::new("test", entrants, workloads);
    (race.rounds, race.time, race.measures) = (1, Duration::from_millis(2), Measures::default());
    race
}

/// Two threads on 500 keys.
fn small(mix: &str) -> Workload {
    changed(mix, |_| {})
}

fn changed(mix: &str, change: impl FnOnce(&mut Pattern)) -> Workload {
    let mut pattern = Pattern {
        mix: mix.parse().unwrap(),
        keys: 500,
        skew: 0.0,
        ..Pattern::default()
    };
    change(&mut pattern);
    Workload {
        threads: 2,
        ..Workload::new(mix, Source::Pattern(pattern))
    }
}

#[track_caller]
fn assert_refused<T>(result: anyhow::Result<T>, parts: &[&str]) {
    let Err(error) = result else {
        panic!("expected an error with {parts:?}")
    };
    let message = format!("{error:#}");
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "{message:?} lacks one of {parts:?}"
    );
    assert!(!message.contains('\n'), "{message:?} is not one line");
}
