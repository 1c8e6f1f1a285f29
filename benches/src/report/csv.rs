//! The report for a spreadsheet.

use super::Report;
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
            let hasher = match cell.hasher {
                Hasher::Same => "same",
                Hasher::Own => "own",
            };
            let latency =
                |place: usize| number(result.latency_ns.map(|it| it.percentiles()[place]), 0);
            let row: [String; HEADER.len()] = [
                text(&cell.name),
                cell.threads.to_string(),
                cell.batch.to_string(),
                hasher.to_owned(),
                text(&result.map),
                format!("{:.0}", result.ops_per_sec),
                format!("{:.0}", result.ops_per_sec_low),
                format!("{:.0}", result.ops_per_sec_high),
                latency(0),
                latency(1),
                latency(2),
                latency(3),
                number(result.bytes_per_entry, 1),
                number(result.hit_rate, 4),
                result.final_len.to_string(),
                (result.map == self.recommendation.map).to_string(),
                text(&cell.description),
            ];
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
