//! `gomap compare` and `gomap demo`, as a user runs them.

mod files;
mod races;

use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

/// The shortest race there is.
const QUICK: &str = "--rounds 1 --time 1 --measure throughput --no-go";

fn compare(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gomap"));
    command
        .arg("compare")
        .args(arguments.split_whitespace())
        .current_dir(folder)
        .stdin(Stdio::null());
    command
}

#[track_caller]
fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn json_of(command: &mut Command) -> Value {
    serde_json::from_str(&stdout_of(command.args(["--format", "json"]))).unwrap()
}

fn results(report: &Value) -> &[Value] {
    report["results"].as_array().unwrap()
}

#[track_caller]
fn assert_refused(command: &mut Command, parts: &[&str]) {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    let message = String::from_utf8(stderr).unwrap();
    assert_eq!(
        (status.code(), stdout.len(), message.lines().count()),
        (Some(1), 0, 1),
        "{message}"
    );
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "{message:?} lacks one of {parts:?}"
    );
}
