use std::env;
use std::path::Path;

use crate::{assert_in_order, gomap, run, stdout};

const FAULTS: [(&str, &str); 4] = [
    ("writes", "concurrent map writes"),
    ("read", "concurrent map read and map write"),
    ("iterate", "concurrent map iteration and map write"),
    ("clone", "concurrent map clone and map write"),
];

#[test]
fn each_program_dies_with_its_own_message_and_names_both_sides() {
    for (program, message) in FAULTS {
        let run = run(&mut gomap(&format!("race {program}")));
        assert_eq!((run.status, &*run.stdout), (Some(2), ""), "{program}");
        assert_eq!(
            run.stderr.lines().next().unwrap(),
            format!("fatal error: {message}")
        );
        assert_in_order(
            &run.stderr,
            &[
                "thread '",
                "programs.rs:",
                "thread '",
                "programs.rs:",
                "ShardedMap",
            ],
        );
    }
}

#[test]
fn trials_count_a_fault_in_every_run() {
    for (program, _) in FAULTS {
        let report = stdout(&format!("race {program} --trials 20"));
        assert_in_order(
            &report,
            &["RacyMap", "faulted in 20 of 20 runs", "Go was left out"],
        );
    }
}

#[test]
fn trials_count_no_fault_where_there_is_none() {
    for arguments in ["readers", "writes --map checked"] {
        let report = stdout(&format!("race {arguments} --trials 3 --rounds 5"));
        assert_in_order(
            &report,
            &[
                "at most 5 rounds",
                "faulted in 0 of 3 runs (0%), finished 3",
            ],
        );
    }
}

/// Go is there only under `.ci/oracle`.
#[test]
fn trials_run_beside_go_exactly_when_it_is_on_the_path() {
    let go = env::var_os("GOMAP_GO123");
    let folder = go.as_ref().and_then(|go| Path::new(go).parent());
    for program in ["writes", "read", "iterate", "clone", "readers"] {
        let mut command = gomap(&format!("race {program} --trials 2 --rounds 3"));
        let report = run(command.env("PATH", folder.unwrap_or(Path::new("")))).stdout;
        let has_go_row = report
            .lines()
            .any(|row| row.starts_with("go1.23") && row.contains("of 2 runs"));
        assert_eq!(has_go_row, go.is_some(), "{report}");
        assert_eq!(report.contains("Go was left out"), go.is_none(), "{report}");
    }
}

#[test]
fn readers_alone_never_fault() {
    assert_eq!(
        stdout("race readers"),
        "RacyMap: no fault in 200 rounds, and all 3 keys are right\n"
    );
}

#[test]
fn the_safe_maps_survive_every_program() {
    for map in ["checked", "sharded", "sync"] {
        for (program, rounds, keys) in [
            ("writes", 300, 101),
            ("read", 3000, 101),
            ("clone", 3000, 101),
            ("iterate", 30, 3),
            ("readers", 10, 3),
        ] {
            let report = stdout(&format!("race {program} --map {map} --rounds {rounds}"));
            assert_in_order(
                &report.to_lowercase(),
                &[map, "no fault", &format!("all {keys} keys are right")],
            );
        }
    }
}

#[test]
fn bad_arguments_are_refused_by_name() {
    for (arguments, culprit) in [
        ("race --trials 0", "--trials"),
        ("race --rounds 0", "--rounds"),
        ("race --map dash", "dash"),
        ("race write", "write"),
    ] {
        let run = run(&mut gomap(arguments));
        assert_ne!(run.status, Some(0));
        assert_in_order(run.stderr.lines().next().unwrap(), &["error: ", culprit]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn each_fault_fires_on_one_core() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status
        .split_once("Cpus_allowed_list:")
        .unwrap()
        .1
        .trim_start();
    let core = allowed.split(['-', ',', '\n']).next().unwrap();
    for (program, message) in FAULTS {
        let mut pinned = std::process::Command::new("taskset");
        let run = run(pinned.args(["-c", core, env!("CARGO_BIN_EXE_gomap"), "race", program]));
        assert!(
            run.stderr.starts_with(&format!("fatal error: {message}\n")),
            "{}",
            run.stderr
        );
    }
}
