//! What is recommended, given some rounds.

use gomap_bench::report::{Latency, Round, Spread};
use gomap_bench::{Goal, Hasher, Report};

use crate::assert_refused;
use crate::reports::{assert_has_rows, saved};

/// A report of one workload, in which each map had these millions of operations a second.
pub fn with_rounds(maps: &[(&str, &[u64])]) -> Report {
    let mut report = saved();
    let template = report.results[0].clone();
    report.results.clear();
    for (map, rounds) in maps {
        let mut result = template.clone();
        result.map = (*map).to_owned();
        result.rounds = rounds
            .iter()
            .map(|it| Round {
                operations: it * 1_000_000,
                seconds: 1.0,
                latency_ns: None,
            })
            .collect();
        let speed = Spread::of(result.rounds.iter().map(Round::ops_per_sec));
        (
            result.ops_per_sec_low,
            result.ops_per_sec,
            result.ops_per_sec_high,
        ) = (speed.low, speed.median, speed.high);
        report.results.push(result);
    }
    report.conclude(Goal::Throughput).unwrap();
    report
}

#[test]
fn a_peer_that_wins_is_named_with_its_margin_and_its_lines() {
    let pick = with_rounds(&[
        ("papaya", &[59, 60, 61]),
        ("sharded", &[39, 40, 41]),
        ("mutex", &[9, 10, 11]),
    ])
    .recommendation;
    assert_eq!(
        (&*pick.map, pick.tie, pick.runner_up.as_deref()),
        ("papaya", false, Some("sharded"))
    );
    assert!((pick.margin.unwrap() - 1.5).abs() < 1e-9);
    assert!(
        pick.reason.contains("1.50 times as fast as sharded"),
        "{}",
        pick.reason
    );
    assert!(
        pick.usage.contains("papaya::HashMap<u64, u64"),
        "{}",
        pick.usage
    );
}

#[test]
fn overlapping_spreads_are_a_tie_that_the_simpler_map_wins() {
    let pick = with_rounds(&[
        ("sharded", &[40, 50, 60]),
        ("checked", &[38, 42, 44]),
        ("mutex", &[9, 10, 11]),
    ])
    .recommendation;
    assert_eq!((&*pick.map, pick.tie), ("checked", true));
    assert_eq!(pick.tied, ["sharded", "checked"]);
    assert!(pick.reason.contains("tie"));
    let level = with_rounds(&[("scc", &[50]), ("sharded", &[50]), ("papaya", &[50])]);
    assert_eq!(level.recommendation.map, "sharded");
}

#[test]
fn a_map_that_is_faster_than_the_chosen_one_is_no_runner_up() {
    let pick = with_rounds(&[
        ("sharded", &[40, 50, 60]),
        ("dashmap", &[38, 38, 38]),
        ("mutex", &[36, 30, 55]),
    ])
    .recommendation;
    assert_eq!((&*pick.map, pick.runner_up), ("mutex", None));
}

#[test]
fn the_lines_to_paste_have_the_hasher_that_was_measured() {
    let usage = |map, hasher| {
        let mut report = with_rounds(&[(map, &[50])]);
        report.cells[0].hasher = hasher;
        report.conclude(Goal::Throughput).unwrap();
        report.recommendation.usage
    };
    assert!(usage("dashmap", Hasher::Same).contains("foldhash"));
    assert!(usage("dashmap", Hasher::Own).ends_with("DashMap::new();"));
    assert!(usage("sharded", Hasher::Own).ends_with("ShardedMap::new();"));
}

#[test]
fn a_spread_leaves_out_a_round_at_each_end_from_seven_on() {
    for (rounds, expected) in [(1, [1.0; 3]), (6, [1.0, 3.5, 6.0]), (7, [2.0, 4.0, 6.0])] {
        let Spread { low, median, high } = Spread::of((1..=rounds).rev().map(f64::from));
        assert_eq!([low, median, high], expected);
    }
}

#[test]
fn a_tiny_lead_is_a_tie_however_tight_the_rounds() {
    assert!(
        with_rounds(&[("sharded", &[103; 5]), ("checked", &[100; 5])])
            .recommendation
            .tie
    );
    assert!(
        !with_rounds(&[("sharded", &[106; 5]), ("checked", &[100; 5])])
            .recommendation
            .tie
    );
}

#[test]
fn one_disturbed_round_does_not_hand_the_win_to_a_slow_map() {
    let pick = with_rounds(&[
        ("sharded", &[50, 51, 5, 49, 50, 52, 50]),
        ("mutex", &[10; 7]),
    ])
    .recommendation;
    assert_eq!((&*pick.map, pick.tie), ("sharded", false));
}

#[test]
fn a_freak_round_does_not_make_a_tie_of_a_clear_loss() {
    let pick = with_rounds(&[("sharded", &[50, 51, 49]), ("mutex", &[10, 70, 11])]).recommendation;
    assert_eq!((&*pick.map, pick.tie), ("sharded", false));
}

#[test]
fn a_machine_that_speeds_up_halfway_does_not_split_equal_maps() {
    let pick = with_rounds(&[
        ("sharded", &[26, 26, 70, 71, 72]),
        ("checked", &[25, 25, 27, 70, 71]),
    ])
    .recommendation;
    assert!(pick.tie);
}

#[test]
fn the_ceiling_is_never_recommended() {
    assert_eq!(
        with_rounds(&[("unshared", &[500]), ("mutex", &[10])])
            .recommendation
            .map,
        "mutex"
    );
}

#[test]
fn latency_and_memory_go_to_the_lowest() {
    let mut report = with_rounds(&[("sharded", &[50]), ("scc", &[20]), ("dashmap", &[10])]);
    assert_refused(report.conclude(Goal::Latency), &["latency"]);
    for (result, (p999, bytes)) in
        report
            .results
            .iter_mut()
            .zip([(900.0, 30.0), (300.0, 40.0), (600.0, 20.0)])
    {
        result.rounds[0].latency_ns = Some(Latency {
            p50: 50.0,
            p99: 99.0,
            p999,
            worst: 1e6,
        });
        result.bytes_per_entry = Some(bytes);
    }
    for (goal, map) in [
        (Goal::Latency, "scc"),
        (Goal::Memory, "dashmap"),
        (Goal::Throughput, "sharded"),
    ] {
        report.conclude(goal).unwrap();
        assert_eq!(report.recommendation.map, map);
    }
}

#[test]
fn doubtful_runs_are_warned_of() {
    let warnings = |rounds: &[u64], change: fn(&mut Report)| {
        let mut report = with_rounds(&[("sharded", rounds)]);
        change(&mut report);
        report.conclude(Goal::Throughput).unwrap();
        report.warnings.join("\n")
    };
    assert_eq!(warnings(&[50; 5], |_| {}), "");
    assert!(warnings(&[50; 5], |it| it.rounds = 4).contains("4 rounds"));
    assert!(warnings(&[20, 40, 50, 60, 80], |_| {}).contains("noisy"));
    assert!(warnings(&[50; 5], |it| it.cells[0].operations = 40).contains("40 operations"));
    assert!(warnings(&[50; 5], |it| it.environment.debug_build = true).contains("debug build"));
    assert!(
        warnings(&[50; 5], |it| it.cells[0].threads = 3)
            .contains("more threads (3) than cores (2)")
    );
}

/// The workloads of these reports in one, named `cell 0` and so on.
pub fn joined(reports: impl IntoIterator<Item = Report>) -> Report {
    let mut all = Report {
        cells: Vec::new(),
        results: Vec::new(),
        ..saved()
    };
    for (cell, mut report) in reports.into_iter().enumerate() {
        report.cells[0].name = format!("cell {cell}");
        report.results.iter_mut().for_each(|it| it.cell = cell);
        all.cells.extend(report.cells);
        all.results.extend(report.results);
    }
    all.conclude(Goal::Throughput).unwrap();
    all
}

#[test]
fn the_best_peer_is_chosen_in_each_cell_and_ratios_are_geometric_means() {
    let mut report = joined(
        [[80, 10, 5], [20, 10, 40]].map(|[sharded, dashmap, papaya]| {
            with_rounds(&[
                ("sharded", &[sharded]),
                ("dashmap", &[dashmap]),
                ("papaya", &[papaya]),
                ("mutex", &[100]),
            ])
        }),
    );
    let sharded = report.summaries[0]
        .standings
        .iter()
        .find(|it| it.map == "sharded")
        .unwrap();
    let against = |name: &str| sharded.ratios.iter().find(|it| it.against == name).unwrap();
    assert!((against("best peer").mean - 2.0).abs() < 1e-9);
    assert_eq!(
        (
            against("best peer").worst,
            &*against("best peer").worst_cell
        ),
        (0.5, "cell 1")
    );
    assert!((against("dashmap").mean - 4.0).abs() < 1e-9);
    assert_has_rows(
        &report,
        &[
            "cell 1 20.0 100 10.0 40.0",
            "cell 1 0.50",
            "sharded 40.0 2.00 4.00 2.83 0.50 in cell 1",
        ],
    );

    report.cells[1].hasher = Hasher::Own;
    report.conclude(Goal::Throughput).unwrap();
    assert_eq!(report.summaries.len(), 2);
}
