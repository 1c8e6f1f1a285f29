//! The `gomap` command.

#![forbid(unsafe_code)]

mod compare;
mod demo;
mod inspect;
mod race;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  gomap demo                        the whole story, in a few seconds
  gomap race writes                 fatal error: concurrent map writes
  gomap compare --trace access.log  the best map for your own keys";

/// See Go's concurrent map fault in Rust, and choose a concurrent map for your workload.
#[derive(Parser)]
#[command(name = "gomap", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch the fault happen, see three maps survive it, and learn which is fastest
    Demo,
    /// Run a program whose threads share one map, and see whether it faults
    Race(race::Args),
    /// Race concurrent maps on a workload or a trace, and recommend one
    Compare(Box<compare::Args>),
    /// Draw a map's buckets, and follow its lookups, deletes and growth
    Inspect(inspect::Args),
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // `gomap ... | head` has all that it wanted.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            complain(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    match cli.command {
        Command::Demo => demo::run(),
        Command::Compare(args) => compare::run(*args),
        Command::Race(args) => race::run(args),
        Command::Inspect(args) => inspect::run(args),
    }
}

/// A line on standard error. If that is closed too, there is nobody left to tell.
fn complain(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
