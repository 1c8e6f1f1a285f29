//! `gomap race`: runs a program whose threads share one map.

mod programs;
mod trials;

use std::io::{self, Write};

use anyhow::Result;
use clap::{ValueEnum, value_parser};
use gomap_checked::CheckedMap;
use gomap_core::RacyMap;
use gomap_sharded::ShardedMap;
use gomap_sync::SyncMap;

use programs::Program;

/// The arguments of `gomap race`.
#[derive(clap::Args)]
pub struct Args {
    /// The program to run
    #[arg(value_enum, default_value = "writes", ignore_case = true)]
    program: Program,

    /// The map that its threads share
    #[arg(long, value_enum, default_value = "racy", ignore_case = true)]
    map: MapKind,

    /// Run it in N child processes and count the faults, beside real Go if `go` is on the PATH
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    trials: Option<u32>,

    /// Each thread repeats its round until a fault, at most N times [default: 30000 for writes,
    /// 100000 for read and clone, 10000 for iterate, 200 for readers]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    rounds: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum MapKind {
    /// RacyMap: Go's map, which faults when threads meet
    Racy,
    /// CheckedMap: one reader-writer lock
    Checked,
    /// ShardedMap: a lock for each shard
    Sharded,
    /// SyncMap: Go's sync.Map
    Sync,
}

impl MapKind {
    fn type_name(self) -> &'static str {
        match self {
            Self::Racy => "RacyMap",
            Self::Checked => "CheckedMap",
            Self::Sharded => "ShardedMap",
            Self::Sync => "SyncMap",
        }
    }
}

/// Runs the command. A fault ends the process with status 2 instead of returning.
pub fn run(args: Args) -> Result<()> {
    let Args { program, map, .. } = args;
    let rounds = args.rounds.unwrap_or(program.default_rounds());
    if let Some(trials) = args.trials {
        return trials::run(program, map, rounds, trials);
    }

    let outcome = match map {
        MapKind::Racy => program.run::<RacyMap<_, _>, RacyMap<_, _>>(rounds),
        MapKind::Checked => program.run::<CheckedMap<_, _>, CheckedMap<_, _>>(rounds),
        MapKind::Sharded => program.run::<ShardedMap<_, _>, ShardedMap<_, _>>(rounds),
        MapKind::Sync => program.run::<SyncMap<_, _>, SyncMap<_, _>>(rounds),
    }?;
    let mut out = io::stdout();
    let (name, rounds) = (map.type_name(), rounds_in_words(rounds));
    writeln!(out, "{name}: no fault in {rounds}, and {outcome}")?;
    if map == MapKind::Racy && program.fault().is_some() {
        writeln!(out, "The threads never met. Try again, or raise --rounds.")?;
    }
    Ok(())
}

fn rounds_in_words(rounds: u32) -> String {
    match rounds {
        1 => "1 round".into(),
        _ => format!("{} rounds", indicatif::HumanCount(rounds.into())),
    }
}
