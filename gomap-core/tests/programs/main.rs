//! Runs each example in a child process, and holds it to what the same program does in Go.

use std::collections::HashSet;
use std::env;
use std::process::Command;

#[path = "../../examples"]
mod examples {
    pub mod basics;
    pub mod grow_in_range;
    pub mod hashing;
    pub mod iterate;
    pub mod layout;
    pub mod order;
    pub mod padding;
    pub mod readers;
    pub mod writes;
}

struct Run {
    status: Option<i32>,
    lines: Vec<String>,
    stderr: String,
}

/// Starts the test of this `name` again in a child, where it runs `example` and nothing else.
fn run(name: &str, example: fn()) -> Run {
    const BEGIN: &str = "the example begins\n";
    if env::var_os("GOMAP_RUN_EXAMPLE").is_some() {
        print!("{BEGIN}");
        example();
        std::process::exit(0);
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child
        .args([name, "--exact", "--nocapture"])
        .env("GOMAP_RUN_EXAMPLE", "1");
    let output = child.output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    Run {
        status: output.status.code(),
        lines: stdout
            .split_once(BEGIN)
            .unwrap()
            .1
            .lines()
            .map(String::from)
            .collect(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Run {
    fn succeeds(self) -> Vec<String> {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.lines
    }

    fn dies_with(self, first_line: &str) {
        assert_eq!(
            (self.status, self.stderr.lines().next()),
            (Some(2), Some(first_line))
        );
    }
}

fn numbers(text: &str) -> Vec<u64> {
    text.split(|c: char| !c.is_ascii_digit())
        .flat_map(str::parse)
        .collect()
}

#[test]
fn writes() {
    run("writes", examples::writes::main).dies_with("fatal error: concurrent map writes");
}

#[test]
fn iterate() {
    run("iterate", examples::iterate::main)
        .dies_with("fatal error: concurrent map iteration and map write");
}

#[test]
fn readers() {
    assert_eq!(
        run("readers", examples::readers::main).succeeds(),
        ["1024 ranges add up to 14336"; 2]
    );
}

#[test]
fn grow_in_range() {
    let lines = run("grow_in_range", examples::grow_in_range::main).succeeds();
    let counts = numbers(lines[0].split_once('{').unwrap().1);
    assert!(counts.iter().all(|&count| count >= 6), "{lines:?}");
    assert!(counts.len() > 1, "{lines:?}");
}

#[test]
fn basics() {
    let run = run("basics", examples::basics::main);
    assert!(run.stderr.contains("assignment to entry in nil map"));
    let expected = [
        "literal: map[apples:3 plums:0]",
        "hint 100: len 0, B 4",
        "plums: 0, comma-ok Some(0)",
        "figs: 0, comma-ok None",
        "after delete: map[apples:3]",
        "after the call: map[apples:3 figs:12], and the clone is still map[apples:3]",
        "nil map: len 0, figs 0",
        "a write to it panics, and is recovered: true",
        "zeros: map[-0:2]",
        "with two NaNs: len 3, lookup None",
    ];
    assert_eq!(run.succeeds(), expected);
}

#[test]
fn order() {
    let lines = run("order", examples::order::main).succeeds();
    let (orders, changes) = lines.split_at(12);
    assert!(HashSet::<_>::from_iter(orders).len() > 1, "{orders:?}");
    assert!(changes[0].ends_with("150, and leave map[a:1 b:2 c:3 d:4 e:5]"));
    assert!(changes[1].ends_with("map[a:10 b:20 c:30 d:40 e:50]"));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn padding() {
    let lines = run("padding", examples::padding::main).succeeds();
    let sizes: Vec<_> = lines
        .iter()
        .map(|line| numbers(line).pop().unwrap())
        .collect();
    assert_eq!(sizes, [88, 144, 1104, 144]);
}

#[test]
fn hashing() {
    let lines = run("hashing", examples::hashing::main).succeeds();
    let bytes: Vec<_> = lines
        .iter()
        .map(|line| numbers(line.split_once(' ').unwrap().1)[0])
        .collect();
    assert_eq!((bytes.len(), &bytes[..2]), (5, &[4, 8][..]));
    assert!(bytes.is_sorted() && bytes[4] > 512, "{lines:?}");
}

#[test]
fn layout() {
    let lines = run("layout", examples::layout::main).succeeds();
    assert_eq!(lines[0], "count 5, B 0");
    let tophashes = &numbers(&lines[1])[1..];
    assert!(tophashes[..5].iter().all(|&top| top >= 5) && tophashes[5..] == [0; 3]);
    let offsets: Vec<_> = lines[2..].iter().map(|line| numbers(line)[0]).collect();
    assert_eq!(offsets, [8, 16, 24, 32, 40, 72, 73, 74, 75, 76, 80]);
}
