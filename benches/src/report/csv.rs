//! The report for a spreadsheet.

use super::{Latency, Report};
use crate::workload::Hasher;

const HEADER: [&str; 17] = [
    "workload",
    "threads",
    "batch",
    "hasher",
    "map",
    "ops_per_sec",
    "ops_per_sec_low",
    "ops_per_sec_high",
    "p50_ns",
    "p99_ns",
    "p999_ns",
    "worst_ns",
    "bytes_per_entry",
    "hit_rate",
    "final_len",
    "recommended",
    "description",
];

impl Report {
    /// One row for each map in each workload.
    pub fn to_csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let in_memory = "writing to memory cannot fail";
        writer.write_record(HEADER).expect(in_memory);
        for result in &self.results {
            let cell = &self.cells[result.cell];
            let number = |value: Option<f64>, decimals: usize| {
                value.map_or_else(String::new, |it| format!("{it:.decimals$}"))
            };
            let hasher = if cell.hasher == Hasher::Same {
                "same"
            } else {
                "own"
            };
            let mut row = vec![
                text(&cell.name),
                cell.threads.to_string(),
                cell.batch.to_string(),
                hasher.to_owned(),
                text(&result.map),
            ];
            row.extend(
                [
                    result.ops_per_sec,
                    result.ops_per_sec_low,
                    result.ops_per_sec_high,
                ]
                .map(|it| number(Some(it), 0)),
            );
            row.extend((0..4).map(|place| {
                number(
                    result.latency_ns.map(|it| Latency::percentiles(it)[place]),
                    0,
                )
            }));
            row.extend([
                number(result.bytes_per_entry, 1),
                number(result.hit_rate, 4),
                result.final_len.to_string(),
            ]);
            row.extend([
                (result.map == self.recommendation.map).to_string(),
                text(&cell.description),
            ]);
            writer.write_record(row).expect(in_memory);
        }
        String::from_utf8(writer.into_inner().expect(in_memory)).expect("every field is a string")
    }
}

/// A spreadsheet runs a cell that starts like a formula, quoted or not. An apostrophe stops that.
fn text(text: &str) -> String {
    let text = crate::text::printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text
    }
}
