//! `gomap demo`: the fault, its three cures, and which of them is fastest here.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gomap_bench::maps::{self, AllTypes};
use gomap_bench::{Race, presets};

use crate::compare::Display;

/// The status with which Go's runtime ends a program that races.
const FAULT: i32 = 2;

const SAFE_MAPS: [(&str, &str); 3] = [
    (
        "checked",
        "CheckedMap, the table behind one read-write lock",
    ),
    ("sharded", "ShardedMap, many tables with a lock for each"),
    ("sync", "SyncMap, Go's sync.Map, whose reads take no lock"),
];

pub fn run() -> Result<()> {
    let display = Display::new()?;
    let mut out = io::stdout();
    writeln!(out, "1. The fault\n")?;
    writeln!(
        out,
        "Eleven threads insert the same 101 keys into one map, with no lock around it.\n"
    )?;
    let racy = race_writes(&mut out, "racy", "RacyMap, which is Go's map")?;
    if racy.status.code() != Some(FAULT) {
        writeln!(
            out,
            "No two writers met this time, as happens on one core. The program is still wrong.\n"
        )?;
    }

    writeln!(
        out,
        "2. Three cures\n\nThe same program, with one type changed.\n"
    )?;
    for (map, about) in SAFE_MAPS {
        let output = race_writes(&mut out, map, about)?;
        ensure!(
            output.status.success(),
            "the program failed on the {map} map ({})",
            output.status
        );
    }

    writeln!(out, "3. Which is fastest here\n")?;
    let mut race = Race::new(
        "demo",
        maps::standard::<AllTypes>(),
        presets::named("default")?,
    );
    (race.rounds, race.time) = (7, Duration::from_millis(40));
    writeln!(out, "{}", display.run(&race)?.to_table())?;
    writeln!(
        out,
        "That is one workload. For yours, see `gomap compare --help`."
    )?;
    Ok(())
}

/// Runs the program in a child process, since the fault ends the process that it happens in.
fn race_writes(out: &mut impl Write, map: &str, about: &str) -> Result<Output> {
    writeln!(out, "{about}:\n\n  $ gomap race writes --map {map}")?;
    let mut child = Command::new(std::env::current_exe()?);
    child
        .args(["race", "writes", "--map", map])
        .stdin(Stdio::null());
    let output = child.output().context("cannot run the racing program")?;
    for stream in [&output.stdout, &output.stderr] {
        for line in String::from_utf8_lossy(stream).lines() {
            writeln!(out, "{}", format!("  {line}").trim_end())?;
        }
    }
    writeln!(out, "  ({})\n", output.status)?;
    Ok(output)
}
