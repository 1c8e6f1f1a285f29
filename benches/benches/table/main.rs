//! `Map` on one thread, against hashbrown with the same hasher and against real Go.
//!
//! Run `cargo bench --bench table -- --help` for the options.

#[path = "../common/mod.rs"]
mod common;
mod contender;
mod growth;
mod keys;
mod speed;
mod worker;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};

use contender::Contender;

#[derive(Parser)]
struct Args {
    /// Run only the parts whose name contains one of these: u64/1k, u64/100k, u64/5M,
    /// string/1k, string/100k, string/5M, growth
    filters: Vec<String>,

    /// A `go` command whose map joins the race. Give it once for each version
    #[arg(long, value_name = "PATH")]
    go: Vec<PathBuf>,

    /// How many turns each contender gets
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u16).range(1..))]
    rounds: u16,

    /// For tuning: no Go, no 5M keys and no growth, unless a filter names them
    #[arg(long, conflicts_with = "go")]
    quick: bool,

    /// Cargo passes this to a benchmark, and leaves it out under `cargo test`.
    #[arg(long, hide = true)]
    bench: bool,

    #[arg(long, hide = true)]
    serve: Option<String>,
}

impl Args {
    fn wants(&self, part: &str) -> bool {
        if self.filters.is_empty() {
            return !self.quick || part.ends_with('k');
        }
        self.filters.iter().any(|filter| part.contains(filter))
    }
}

fn main() -> Result<()> {
    let mut args = Args::parse();
    if let Some(contender) = &args.serve {
        return worker::serve(contender);
    }
    if !args.bench {
        (args.filters, args.rounds) = (vec!["1k".into()], 1);
    }

    let mut contenders = vec![Contender::Rust("Map"), Contender::Rust("hashbrown")];
    for go in &args.go {
        contenders.push(Contender::go(go)?);
    }
    let cases: Vec<_> = speed::cases()
        .filter(|case| args.wants(&case.name))
        .collect();
    ensure!(
        !cases.is_empty() || args.wants("growth"),
        "no part's name contains any of {:?}",
        args.filters
    );
    if !cases.is_empty() {
        speed::race(&contenders, &cases, args.rounds.into())?;
    }
    if args.wants("growth") {
        growth::race(&contenders, args.rounds.into())?;
    }
    Ok(())
}
