//! What `gomap compare` does around a race. It has no peer.

use std::cell::LazyCell;
use std::env::consts::EXE_SUFFIX;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;

use gomap_bench::{Report, Trace, TraceOptions};

use crate::calls::Sample;
use crate::data;
use crate::matrix::{Case, Plan, Runner, Side};

type Line = fn(u64) -> String;
type Format = fn(&Report) -> String;

pub fn visit(plan: Plan, run: &mut Runner<'_>) {
    let mut time = |call, data, entries: usize, sample: &dyn Fn() -> Sample| {
        let map = "command";
        let case = Case {
            map,
            call,
            data,
            entries,
        };
        let sample = Box::new(sample);
        run(&case, &mut [Side { name: map, sample }]);
    };

    let lines = match plan {
        Plan::Everything => 1_000_000,
        Plan::Size(lines) => lines,
    };
    let line_makers: [(_, Line); _] = [
        ("integers", |key| data::random(key).to_string()),
        ("csv", |key| format!("get,{}", data::short_string(key))),
    ];
    for (kind, line) in line_makers {
        let text = LazyCell::new(|| trace(lines as u64, line));
        time("read_trace", kind, lines, &|| {
            let input = text.as_bytes();
            Sample::take(lines, || {
                Trace::read(input, &TraceOptions::default()).expect("it is a trace");
                0
            })
        });
    }
    if let Plan::Size(_) = plan {
        return;
    }

    let report = Report::from_json(include_str!("../../tests/fixtures/report-v1.json"));
    let report = report.expect("the fixture is a report");
    let formats: [(_, Format); _] = [
        ("table", Report::to_table),
        ("json", Report::to_json),
        ("csv", Report::to_csv),
        ("html", Report::to_html),
    ];
    for (format, write) in formats {
        time("write_report", format, 1, &|| {
            Sample::take(1, || write(&report).len() as u64)
        });
    }

    let Some(gomap) = built_command() else {
        return eprintln!("start-up is not timed: run `cargo build --release -p gomap-cli` first");
    };
    time("start", "version", 1, &|| {
        Sample::take(1, || {
            let output = Command::new(&gomap).arg("--version").output();
            output.expect("gomap runs").stdout.len() as u64
        })
    });
}

/// Accesses to a quarter as many keys as there are lines.
fn trace(lines: u64, line: Line) -> String {
    (0..lines).fold(String::new(), |mut text, at| {
        let _ = writeln!(text, "{}", line(data::random(at) % (lines / 4)));
        text
    })
}

/// The command, if it was built in the same profile as this program.
fn built_command() -> Option<PathBuf> {
    let this = std::env::current_exe().ok()?;
    let folders = this.ancestors().skip(1).take(2);
    let mut paths = folders.map(|folder| folder.join(format!("gomap{EXE_SUFFIX}")));
    paths.find(|path| path.is_file())
}
