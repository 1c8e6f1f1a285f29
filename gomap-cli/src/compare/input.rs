//! Reading workloads, traces and saved reports.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use gomap_bench::{Goal, Report, Settings, Source, Trace, TraceOptions, Workload, limits, presets};

use super::{Args, Display};

/// The name of the whole, and its workloads.
pub fn workloads(args: &Args, display: &Display) -> Result<(String, Vec<Workload>)> {
    let settings = args.settings();
    let (name, workloads) = if let Some(path) = &args.trace {
        let name = file_name(path);
        let replay = |trace| vec![Workload::new(&name, Source::Trace(Arc::new(trace)))];
        // Reading may take minutes, so try the other flags on a trace of one line first.
        let options = args.trace_options();
        let plain = TraceOptions {
            key_type: options.key_type,
            ..TraceOptions::default()
        };
        settings.apply(replay(Trace::read(&b"0"[..], &plain)?))?;
        let read = || Trace::read(display.reading(open(path)?), &options);
        let workloads = replay(read().with_context(|| format!("trace {}", shown(path)))?);
        (name, workloads)
    } else if let Some(path) = &args.workload {
        workload_file(path).with_context(|| format!("workload file {}", shown(path)))?
    } else {
        let name = args.preset.as_deref().unwrap_or("default");
        (name.to_lowercase(), presets::named(name)?)
    };
    let workloads = settings.apply(presets::select(workloads, &args.changes.cells)?)?;
    Ok((settings.name.unwrap_or(name), workloads))
}

fn workload_file(path: &Path) -> Result<(String, Vec<Workload>)> {
    let mut settings = Settings::from_toml(&read_text(path, limits::WORKLOAD_FILE_BYTES)?)?;
    let name = settings.name.get_or_insert_with(|| file_name(path)).clone();
    Ok((name, settings.workloads()?))
}

pub fn saved_report(path: &Path, goal: Option<Goal>) -> Result<Report> {
    let read = || {
        let mut report = Report::from_json(&read_text(path, limits::REPORT_BYTES)?)?;
        if let Some(goal) = goal {
            report.conclude(goal)?;
        }
        anyhow::Ok(report)
    };
    read().with_context(|| format!("report {}", shown(path)))
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn open(path: &Path) -> Result<Box<dyn Read>> {
    Ok(if is_stdin(path) {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    })
}

fn read_text(path: &Path, limit: usize) -> Result<String> {
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(open(path)?);
    let mut text = String::new();
    decoded.take(limit as u64 + 1).read_to_string(&mut text)?;
    ensure!(
        text.len() <= limit,
        "it is larger than {} MiB, which is the limit",
        limit >> 20
    );
    ensure!(!text.trim().is_empty(), "it is empty");
    Ok(text)
}

fn shown(path: &Path) -> String {
    if is_stdin(path) {
        "on standard input".to_owned()
    } else {
        path.display().to_string()
    }
}

fn file_name(path: &Path) -> String {
    match path.file_name() {
        Some(name) if !is_stdin(path) => name.to_string_lossy().into_owned(),
        _ => "standard input".to_owned(),
    }
}
