//! The report for a terminal.

use comfy_table::{CellAlignment, Table, presets};

use super::Report;
use super::view::Section;
use crate::text::printable;

impl Report {
    /// Ranked tables, the recommendation, and any notes and warnings.
    pub fn to_table(&self) -> String {
        let mut lines = vec![self.byline(), String::new()];
        for section in self.sections() {
            lines.extend([
                section.title.clone(),
                section.caption.clone(),
                String::new(),
            ]);
            lines.extend([table(&section), String::new()]);
        }
        lines.extend(
            self.legend()
                .into_iter()
                .flat_map(|legend| [legend.to_owned(), String::new()]),
        );
        let pick = &self.recommendation;
        lines.push(self.verdict());
        lines.extend(
            pick.reason
                .split_inclusive(". ")
                .map(|sentence| format!("  {}", sentence.trim_end())),
        );
        if !pick.usage.is_empty() {
            lines.push(String::new());
            lines.extend(pick.usage.lines().map(|line| format!("    {line}")));
        }
        let remarks = self.remarks();
        if !remarks.is_empty() {
            lines.push(String::new());
        }
        lines.extend(remarks);
        printable(&lines.join("\n")) + "\n"
    }

    /// The notes and the warnings, one to a line.
    pub fn remarks(&self) -> Vec<String> {
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let warnings = self
            .warnings
            .iter()
            .map(|warning| format!("warning: {warning}"));
        notes.chain(warnings).map(|line| printable(&line)).collect()
    }
}

fn table(section: &Section) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(section.columns.iter().map(|column| &column.heading));
    table.add_rows(section.rows());
    for (column, content) in table.column_iter_mut().zip(&section.columns) {
        column.set_padding((2, 0));
        if content.numeric {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
