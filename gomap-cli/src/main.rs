//! The `gomap` command.

#![forbid(unsafe_code)]

mod inspect;
mod race;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// See Go's concurrent map fault in Rust, and choose a concurrent map for your workload.
#[derive(Parser)]
#[command(name = "gomap", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program whose threads share one map, and see whether it faults
    Race(race::Args),
    /// Draw a map's buckets, and follow its lookups, deletes and growth
    Inspect(inspect::Args),
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // `gomap ... | head` has all that it wanted.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    match cli.command {
        Command::Race(args) => race::run(args),
        Command::Inspect(args) => inspect::run(args),
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
