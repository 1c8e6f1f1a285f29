//! Shows that the models can fail: `cargo plant [WORD]`.
//!
//! It copies the workspace to a temporary folder, plants each bug there in turn, and expects a model that
//! passed without the bug to fail with it. A word picks the bugs whose name or model contains it.

mod bugs;

use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode, Output};
use std::{env, fs, io};

use bugs::{BUGS, Bug};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

impl Bug {
    /// The file's text with the bug in it.
    fn planted_in(&self, source: &str) -> Result<String> {
        let Self {
            name, file, right, ..
        } = self;
        match source.matches(right).count() {
            1 => Ok(source.replace(right, self.wrong)),
            count => Err(format!(
                "{file} has `{right}` {count} times, not once: update \"{name}\" in \
                 loom-tests/src/bin/plant/bugs.rs"
            )
            .into()),
        }
    }
}

/// Leaves out hidden folders, but for Cargo's settings, and what has been built.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let name = entry.file_name();
        if name == "target" || name.to_string_lossy().starts_with('.') && name != ".cargo" {
            continue;
        }
        if entry.file_type()?.is_dir() {
            copy_tree(&entry.path(), &to.join(name))?;
        } else {
            // Written afresh, so that cargo rebuilds whatever an earlier run left a bug in.
            fs::write(to.join(name), fs::read(entry.path())?)?;
        }
    }
    Ok(())
}

/// Runs these models in the copy. A bug that does not compile is an error, not a catch.
fn run_models(copy: &Path, models: &[&str]) -> Result<Output> {
    let cargo = |arguments: &[&str]| {
        Command::new(env!("CARGO"))
            .current_dir(copy)
            .env("RUST_BACKTRACE", "0")
            .args(["loom", "--quiet", "--target-dir"])
            .arg(workspace().join("target/planted"))
            // Each bug is a rebuild and a short search, so only the dependencies are optimised.
            .args(["--config", "profile.dev.opt-level=0"])
            .args(["--config", "profile.dev.package.'*'.opt-level=1"])
            .args(arguments)
            .output()
    };
    let build = cargo(&["--no-run"])?;
    if !build.status.success() {
        return Err(String::from_utf8_lossy(&build.stderr).into());
    }
    Ok(cargo(
        &[&["--", "--exact", "--nocapture"], models].concat(),
    )?)
}

/// The first line of the first panic.
fn symptom(run: &Output) -> Option<String> {
    let report = String::from_utf8_lossy(&run.stderr);
    let mut lines = report
        .lines()
        .skip_while(|line| !line.contains("panicked at"));
    let message = lines.nth(1)?.split(';').next()?;
    (!run.status.success()).then(|| message.to_owned())
}

fn plant_all(word: &str) -> Result<bool> {
    let chosen = |bug: &&Bug| bug.name.contains(word) || bug.model.contains(word);
    let bugs = Vec::from_iter(BUGS.iter().filter(chosen));
    if bugs.is_empty() {
        return Err(format!("no bug or model is named like \"{word}\"").into());
    }
    // Outside this workspace's folder, or cargo would read its aliases twice.
    let copy = tempfile::tempdir()?;
    let copy = copy.path();
    copy_tree(workspace(), copy)?;

    let clean = run_models(copy, &Vec::from_iter(bugs.iter().map(|bug| bug.model)))?;
    if !clean.status.success() {
        let report = String::from_utf8_lossy(&clean.stderr);
        return Err(format!("the models fail with no bug planted:\n{report}").into());
    }

    let mut caught = 0;
    for bug in &bugs {
        let file = copy.join(bug.file);
        let source = fs::read_to_string(&file)?;
        fs::write(&file, bug.planted_in(&source)?)?;
        let symptom = symptom(&run_models(copy, &[bug.model])?);
        fs::write(&file, source)?;
        match symptom {
            Some(symptom) => {
                caught += 1;
                println!("caught  {}\n        {}: {symptom}", bug.name, bug.model);
            }
            None => println!("MISSED  {}\n        {} passes", bug.name, bug.model),
        }
    }
    println!("{caught} of {} planted bugs were caught", bugs.len());
    Ok(caught == bugs.len())
}

fn main() -> ExitCode {
    match plant_all(&env::args().nth(1).unwrap_or_default()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

#[test]
fn every_bug_still_applies() {
    let read = |file: &str| fs::read_to_string(workspace().join(file)).unwrap();
    let mut stale = Vec::new();
    for bug in BUGS {
        stale.extend(
            bug.planted_in(&read(bug.file))
                .err()
                .map(|error| error.to_string()),
        );
        let (module, test) = bug.model.split_once("::").unwrap();
        if !read(&format!("loom-tests/tests/models/{module}.rs")).contains(&format!("fn {test}(")) {
            stale.push(format!("there is no model {}", bug.model));
        }
    }
    assert!(stale.is_empty(), "{}", stale.join("\n"));
}
