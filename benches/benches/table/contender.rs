//! A contender is a program that answers each line of its input with a line of numbers.

use std::env;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use gomap_bench::go::{Dialogue, Executable};

pub enum Contender {
    /// This same program, as `worker.rs`.
    Rust(&'static str),
    Go(Executable),
}

impl Contender {
    pub fn go(go: &Path) -> Result<Self> {
        let built = Executable::build(go, &[("main.go", include_str!("main.go"))]);
        built
            .map(Self::Go)
            .with_context(|| format!("cannot build with {}", go.display()))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Rust(name) => name,
            Self::Go(program) => program.version(),
        }
    }

    pub fn start(&self) -> Result<Dialogue> {
        match self {
            Self::Rust(name) => {
                Dialogue::start(Command::new(env::current_exe()?).args(["--serve", name]))
            }
            Self::Go(program) => Dialogue::start(&mut program.command()),
        }
    }
}

pub fn ask<const N: usize>(process: &mut Dialogue, request: &str) -> Result<[u64; N]> {
    let answer = process.ask(|input| writeln!(input, "{request}"))?;
    let numbers: Vec<u64> = answer
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    numbers
        .try_into()
        .ok()
        .with_context(|| format!("{request:?} was answered with {answer:?}"))
}
