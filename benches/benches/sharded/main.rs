//! What `gomap compare` does not show of `ShardedMap`: its slowest insert while it grows, its memory
//! over a range of sizes, and the cost of a write after many threads have read.
//!
//! `cargo bench --bench sharded` runs all three. Name `pauses`, `memory` or `idle` to run fewer.

#[path = "../common/mod.rs"]
mod common;
mod growth;
mod idle;

use anyhow::Result;
use clap::{Parser, ValueEnum};

const ROUNDS: usize = 5;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Pauses,
    Memory,
    Idle,
}

#[derive(Parser)]
struct Args {
    parts: Vec<Part>,

    /// Cargo passes this to a benchmark, and leaves it out under `cargo test`.
    #[arg(long, hide = true)]
    bench: bool,

    /// Does one measurement in this process, and prints its numbers.
    #[arg(long, hide = true, num_args = 3, value_names = ["WHAT", "MAP", "SIZE"])]
    alone: Vec<String>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let [what, map, size] = &args.alone[..] {
        return growth::alone(what, map, size.parse()?);
    }
    let wants = |part| args.parts.is_empty() || args.parts.contains(&part);
    let (keys, readers) = if args.bench {
        (10_000_000, 256)
    } else {
        (20_000, 4)
    };
    if wants(Part::Pauses) {
        growth::pauses(keys)?;
    }
    if wants(Part::Memory) {
        growth::memory(keys)?;
    }
    if wants(Part::Idle) {
        idle::writes_after_readers(readers);
    }
    Ok(())
}
