//! Counts how often a program faults, in child processes, here and in real Go.

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use gomap_bench::go::Executable;
use indicatif::ProgressBar;

use super::{MapKind, Program, rounds_in_words};

/// One of the things being run, and how its runs have ended so far.
struct Tally {
    name: String,
    command: Command,
    faulted: u32,
    finished: u32,
    /// The first line that each of the remaining runs printed.
    others: Vec<String>,
}

impl Tally {
    fn new(name: impl Into<String>, command: Command) -> Self {
        Self {
            name: name.into(),
            command,
            faulted: 0,
            finished: 0,
            others: Vec::new(),
        }
    }

    fn record(&mut self, program: Program, run: &Output) {
        let stderr = String::from_utf8_lossy(&run.stderr);
        let first_line = stderr.lines().next().unwrap_or_default();
        let is_own_fault = first_line
            .strip_prefix("fatal error: ")
            .is_some_and(|message| Some(message) == program.fault());
        match run.status.code() {
            Some(0) => self.finished += 1,
            Some(2) if is_own_fault => self.faulted += 1,
            _ => self.others.push(format!("{first_line} ({})", run.status)),
        }
    }
}

pub fn run(program: Program, map: MapKind, rounds: u32, trials: u32) -> Result<()> {
    let (name, bound) = (spelling(program), rounds.to_string());
    let mut ours = Command::new(env::current_exe()?);
    ours.args(["race", &name, "--map", &spelling(map), "--rounds", &bound]);
    let mut tallies = vec![Tally::new(map.type_name(), ours)];

    let twin = Executable::build(Path::new("go"), &[("main.go", include_str!("programs.go"))]);
    if let Ok(twin) = &twin {
        let mut command = twin.command();
        command.args([&name, &bound]);
        tallies.push(Tally::new(format!("{} map", twin.version()), command));
    }

    let progress = ProgressBar::new(trials.into());
    for _ in progress.wrap_iter(0..trials) {
        for tally in &mut tallies {
            let run = tally.command.output();
            let run = run.with_context(|| format!("cannot start a trial of {}", tally.name))?;
            tally.record(program, &run);
        }
    }
    progress.finish_and_clear();

    let mut out = io::stdout().lock();
    writeln!(out, "{name}, at most {} a run", rounds_in_words(rounds))?;
    if let Some(message) = program.fault() {
        writeln!(out, "A fault is \"fatal error: {message}\" and status 2.")?;
    }
    writeln!(out)?;
    for tally in &tallies {
        let Tally {
            name,
            faulted,
            finished,
            others,
            ..
        } = tally;
        let percent = 100.0 * f64::from(*faulted) / f64::from(trials);
        writeln!(
            out,
            "{name:<16} faulted in {faulted} of {trials} runs ({percent:.0}%), finished {finished}"
        )?;
        if let Some(first) = others.first() {
            writeln!(
                out,
                "{:<16} {} ended otherwise, first with: {first}",
                "",
                others.len()
            )?;
        }
    }
    if let Err(reason) = &twin {
        writeln!(
            out,
            "Go was left out, as no working `go` is on the PATH: {reason:#}"
        )?;
    }
    ensure!(
        tallies[0].others.is_empty(),
        "some runs neither faulted nor finished"
    );
    Ok(())
}

fn spelling(value: impl ValueEnum) -> String {
    let value = value.to_possible_value().expect("no variant is hidden");
    value.get_name().into()
}
