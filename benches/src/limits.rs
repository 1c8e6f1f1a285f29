//! The largest inputs that are accepted.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Result, ensure};

/// Threads in a workload.
pub const THREADS: usize = 1024;
/// Distinct keys in a workload or a trace.
pub const KEYS: usize = 100_000_000;
/// Bytes in a value.
pub const VALUE_BYTES: usize = 1 << 20;
/// Operations in a batch.
pub const BATCH: usize = 4096;
/// The exponent of a Zipf distribution.
pub const SKEW: f64 = 10.0;
/// Lines in a trace, and operations in one pass of a growing workload.
pub const LINES: usize = 500_000_000;
/// Bytes in a line of a trace.
pub const LINE_BYTES: usize = 1 << 16;
/// Workloads in a race.
pub const WORKLOADS: usize = 1000;
/// Rounds in a race.
pub const ROUNDS: usize = 1000;
/// The time of one run.
pub const RUN_TIME: Duration = Duration::from_secs(600);
/// Bytes in a workload file.
pub const WORKLOAD_FILE_BYTES: usize = 1 << 20;
/// Bytes in a saved report.
pub const REPORT_BYTES: usize = 1 << 30;

pub(crate) fn check<T: PartialOrd + Display>(
    name: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    ensure!(
        range.contains(&value),
        "{name} must be from {} to {}, not {value}",
        range.start(),
        range.end()
    );
    Ok(())
}

pub(crate) fn check_format_version(found: i64, newest: u32) -> Result<()> {
    ensure!(found >= 1, "format_version must be 1 or more, not {found}");
    ensure!(
        found <= newest.into(),
        "its format_version is {found}, and this release reads up to {newest}: upgrade gomap"
    );
    Ok(())
}
