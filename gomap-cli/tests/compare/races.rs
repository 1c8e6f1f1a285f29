//! Every map on every kind of workload. A wrong result would fail the command.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::{QUICK, assert_refused, compare, json_of, results, stdout_of};

const TYPES: [&str; 5] = [
    "",
    "--value-size 256",
    "--value-size 100",
    "--key-type string",
    "--key-type string --value-size 256",
];
const EVERY_CALL: &str =
    "--keys 300 --threads 2 --mix read=40,insert=20,remove=20,update=10,fetch=10";

fn race(arguments: &str) -> Value {
    json_of(&mut compare(Path::new("."), arguments))
}

fn count(report: &Value, list: &str) -> usize {
    report[list].as_array().unwrap().len()
}

#[test]
fn every_map_runs_every_type_hasher_and_batch() {
    for types in TYPES {
        let report = race(&format!(
            "{QUICK} {EVERY_CALL} {types} --hasher same,own --batch 1,64"
        ));
        assert!(count(&report, "maps") >= 10);
        assert_eq!(
            count(&report, "results"),
            4 * count(&report, "maps"),
            "{types}"
        );
    }
}

#[test]
fn no_map_loses_an_update() {
    let report = race(&format!(
        "{QUICK} --preset counters --keys 4 --threads 3 --maps gomap,std,peers"
    ));
    assert!(results(&report).iter().all(|it| it["final_len"] == 4));
}

#[test]
fn every_map_runs_the_shapes_that_between_them_make_every_call() {
    let shapes = "LoadOrStoreCollision,LoadAndDeleteCollision,Range,SwapMostlyMisses,CompareAndSwapCollision,\
        CompareAndSwapValueNotEqual,CompareAndSwapMostlyHits,CompareAndDeleteMostlyHits,Clear";
    let report = race(&format!(
        "{QUICK} --preset sync-map --threads 2 --cells {shapes}"
    ));
    assert_eq!(count(&report, "results"), 9 * count(&report, "maps"));
}

#[test]
fn every_map_ends_a_trace_from_standard_input_with_all_its_keys() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("keys");
    fs::write(
        &path,
        (0..5000)
            .map(|i| format!("{}\n", i * i % 1009))
            .collect::<String>(),
    )
    .unwrap();
    let report = json_of(
        compare(folder.path(), &format!("{QUICK} --trace -")).stdin(File::open(path).unwrap()),
    );
    // The squares modulo a prime are zero and half of the rest.
    assert_eq!(
        (
            &report["workload"]["operations"],
            &report["workload"]["distinct_keys"]
        ),
        (&5000.into(), &505.into())
    );
    assert!(
        results(&report)
            .iter()
            .all(|it| it["final_len"] == 505 && it["ops_per_sec"].as_f64() > Some(0.0))
    );
    assert!(
        results(&report)
            .iter()
            .any(|it| it["map"] == report["recommendation"]["map"])
    );
}

#[test]
fn latency_is_measured_when_the_recommendation_needs_it() {
    let report = race(&format!(
        "{QUICK} --keys 100 --maps sharded,sharded --by latency"
    ));
    assert_eq!(report["maps"][1]["name"], "sharded#2");
    for result in results(&report) {
        let at = ["p50", "p99", "p999", "worst"]
            .map(|name| result["latency_ns"][name].as_f64().unwrap());
        assert!(at.is_sorted(), "{at:?}");
    }
}

#[test]
fn memory_is_weighed_when_the_recommendation_needs_it() {
    let report = race(&format!(
        "{QUICK} --keys 20000 --value-size 1000 --maps mutex --by memory"
    ));
    let bytes = results(&report)[0]["bytes_per_entry"].as_f64().unwrap();
    assert!((900.0..1500.0).contains(&bytes), "{bytes}");
}

#[test]
fn each_flag_reaches_the_workload() {
    let report = race(
        "--rounds 2 --time 1 --measure throughput --no-go --maps mutex --seed 7 --name mine \
         --mix read=60,insert=40 --keys 50 --skew 0.5 \
         --hit-rate 0.25 --key-type string --value-size 40 --growing --latest --threads 3 --batch 2 --hasher own",
    );
    let cell = &report["cells"][0];
    assert_eq!(
        cell["description"],
        "60% read, 40% insert; 50 keys, zipf 0.5, newest first, hit rate 0.25, growing from empty; \
         String to Box<[u8]> of 40 bytes"
    );
    assert_eq!(
        json!([cell["name"], cell["threads"], cell["batch"], cell["hasher"]]),
        json!(["mine", 3, 2, "own"])
    );
    assert_eq!(
        json!([report["seed"], report["rounds"], report["run_ms"]]),
        json!([7, 2, 1.0])
    );
}

#[test]
fn each_flag_reaches_the_trace_and_warnings_stay_out_of_the_json() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("log"),
        "a:get:1:set\nb:get:2:set\nc:get:2:set\n",
    )
    .unwrap();
    let flags = "--separator : --op-column 2 --key-column 3 --header --preload --format json";
    let mut command = compare(
        folder.path(),
        &format!("{QUICK} --maps mutex --trace log {flags}"),
    );
    let output = command.output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        report["cells"][0]["description"],
        "2 accesses to 1 key; u64 to u64"
    );
    assert_eq!(results(&report)[0]["hit_rate"], 1.0);
    assert!(String::from_utf8_lossy(&output.stderr).contains("warning: 1 round"));
}

#[test]
fn spaces_and_capitals_in_a_list_of_maps_change_nothing() {
    let mut command = compare(
        Path::new("."),
        "--rounds 1 --time 1 --measure throughput --keys 100",
    );
    let report = json_of(command.env("PATH", "").args(["--maps", "GoMap , mutex"]));
    assert_eq!(count(&report, "maps"), 4);
    let mut command = compare(Path::new("."), "");
    assert_refused(
        command.env("PATH", "").args(["--maps", "mutex, go"]),
        &["--go"],
    );
}

/// Compares with the Go on the PATH, if there is one.
#[test]
fn go_runs_the_same_workloads() {
    let folder = Path::new(".");
    if Command::new("go").arg("version").output().is_err() {
        return assert_refused(&mut compare(folder, "--maps go"), &["--go"]);
    }
    assert_refused(
        &mut compare(folder, "--go go --go go --maps mutex --keys 9 --time 1"),
        &["each release of Go once"],
    );
    for workload in TYPES
        .map(|types| format!("{EVERY_CALL} {types}"))
        .iter()
        .chain(["--preset sync-map --threads 2".to_owned()].iter())
    {
        let report = race(&format!("--maps go --rounds 1 --time 1 {workload}"));
        assert_eq!(
            count(&report, "results"),
            2 * count(&report, "cells"),
            "{workload}"
        );
    }
}

#[test]
fn bad_flags_are_refused_by_name() {
    let cases: [(&str, &[&str]); 9] = [
        ("--threads 0", &["threads must be"]),
        ("--threads 1025", &["threads", "1024"]),
        ("--rounds 0", &["rounds must be"]),
        ("--time 0", &["time"]),
        ("--mix read=50,insert=40", &["mix adds up to 90"]),
        ("--maps hashbag", &["hashbag", "dashmap"]),
        // Before a trace is read, which may take minutes.
        ("--trace absent --batch 8", &["batch size does not apply"]),
        ("--trace absent --keys 5", &["keys does not apply"]),
        ("--preset cash", &["cash", "cache"]),
    ];
    for (flags, parts) in cases {
        assert_refused(
            &mut compare(Path::new("."), &format!("--no-go {flags}")),
            parts,
        );
    }
    assert_refused(
        &mut compare(Path::new("."), "--go ./no-such-go"),
        &["no-such-go"],
    );
}

#[test]
fn the_demo_shows_four_maps_and_a_recommendation() {
    let shown = stdout_of(Command::new(env!("CARGO_BIN_EXE_gomap")).arg("demo"));
    assert!(
        shown.contains("fatal error: concurrent map writes")
            || shown.contains("No two writers met"),
        "{shown}"
    );
    for part in [
        "--map racy",
        "--map checked",
        "--map sharded",
        "--map sync",
        "dashmap",
        "Recommendation: ",
    ] {
        assert!(shown.contains(part), "{part} is not in {shown}");
    }
}
