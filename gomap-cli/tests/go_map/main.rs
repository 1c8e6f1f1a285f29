//! `gomap race` and `gomap inspect`, run as a user runs them.

mod inspect;
mod race;

use std::process::Command;

struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

/// The command with these space-separated arguments, and no `go` within its reach.
fn gomap(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gomap"));
    command
        .args(arguments.split(' '))
        .env("PATH", "")
        .env_remove("CLICOLOR_FORCE");
    command
}

fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    Run {
        status: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// What a command that must succeed prints.
fn stdout(arguments: &str) -> String {
    let run = run(&mut gomap(arguments));
    assert_eq!(
        (run.status, &*run.stderr),
        (Some(0), ""),
        "gomap {arguments}"
    );
    run.stdout
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else {
            panic!("{part:?} is missing, or out of order, in:\n{text}");
        };
        rest = after;
    }
}
