//! Draws headers and buckets in ASCII. Colour repeats what the text already says.

use std::io::{Result, Write};

use console::{Alignment, Style, measure_text_width, pad_str, style};
use gomap_core::map::Header;
use gomap_core::map::tophash::{EMPTY_REST, MIN_TOPHASH};

use super::snapshot::{CELLS, Cell, Chain, Snapshot};

/// Eight cells of this width fit 80 columns.
const NARROWEST: usize = 6;
const WIDEST: usize = 16;

/// What stands in a cell for each mark, and what it means.
const MARKS: [(&str, &str); MIN_TOPHASH as usize] = [
    (".", "0, emptyRest: empty, and so is the rest of the chain"),
    ("hole", "1, emptyOne: empty, but a search must go on"),
    (
        "->X",
        "2, evacuatedX: moved to the bucket with the same index",
    ),
    (
        "->Y",
        "3, evacuatedY: moved to the upper half of the new array",
    ),
    (
        "none",
        "4, evacuatedEmpty: was empty when its bucket was evacuated",
    ),
];

pub fn title(out: &mut impl Write, text: &str) -> Result<()> {
    writeln!(out, "\n{}", style(text).bold())
}

/// The header, both arrays, and the meaning of each mark in them.
pub fn whole(out: &mut impl Write, snapshot: &Snapshot) -> Result<()> {
    arrays(out, snapshot)?;
    legend(out, snapshot.chains())
}

pub fn arrays(out: &mut impl Write, snapshot: &Snapshot) -> Result<()> {
    header(out, &snapshot.header)?;
    let width = cell_width(snapshot.chains());
    for chain in snapshot.chains() {
        let at_mark = chain.is_old && chain.index == snapshot.header.nevacuate;
        let note = if at_mark { "  <- nevacuate" } else { "" };
        writeln!(out, "{}{note}", style(chain.name()).bold())?;
        buckets(out, chain, width, None)?;
    }
    Ok(())
}

pub fn header(out: &mut impl Write, header: &Header) -> Result<()> {
    let Header {
        count,
        b,
        noverflow,
        flags,
        nevacuate,
        ..
    } = header;
    let size = 1usize << b;
    let plural = if size == 1 { "" } else { "s" };
    let mut line = format!(
        "count {count}  B {b} ({size} bucket{plural})  noverflow {noverflow}  flags {flags}"
    );
    if header.growing {
        let kind = if header.same_size_grow {
            "same size"
        } else {
            "doubling"
        };
        line += &format!("  nevacuate {nevacuate} ({kind})");
    }
    writeln!(out, "{}", style(line).cyan())
}

/// One chain, with the tophash of the `focus` cell in brackets.
pub fn chain(out: &mut impl Write, chain: &Chain, focus: Option<usize>) -> Result<()> {
    writeln!(out, "{}", style(chain.name()).bold())?;
    buckets(out, chain, cell_width([chain]), focus)
}

pub fn legend<'a>(out: &mut impl Write, chains: impl IntoIterator<Item = &'a Chain>) -> Result<()> {
    let cells = chains.into_iter().flat_map(|chain| &chain.cells);
    let tophashes: Vec<u8> = cells.map(|cell| cell.tophash).collect();
    writeln!(out)?;
    for (mark, (symbol, meaning)) in (EMPTY_REST..).zip(MARKS) {
        if tophashes.contains(&mark) {
            writeln!(out, "{}", style(format!("{symbol:>6}  {meaning}")).dim())?;
        }
    }
    Ok(())
}

fn buckets(out: &mut impl Write, chain: &Chain, width: usize, focus: Option<usize>) -> Result<()> {
    for (depth, bucket) in chain.cells.chunks(CELLS).enumerate() {
        if depth > 0 {
            writeln!(out, "  +-> overflow {depth}")?;
        }
        let tophashes = bucket.iter().zip(depth * CELLS..);
        let tophashes = tophashes.map(|(cell, at)| tophash(cell, focus == Some(at)));
        row(out, "tophash", width, tophashes)?;
        if bucket.iter().any(|cell| cell.entry.is_some()) {
            let entries = || bucket.iter().map(printable);
            row(out, "key", width, entries().map(|[key, _]| key))?;
            row(out, "value", width, entries().map(|[_, value]| value))?;
        }
    }
    Ok(())
}

fn row(
    out: &mut impl Write,
    label: &str,
    width: usize,
    cells: impl Iterator<Item = String>,
) -> Result<()> {
    write!(out, "  {label:<7} |")?;
    for text in cells {
        let ellipsis = (measure_text_width(&text) > width).then_some("~");
        write!(
            out,
            " {}|",
            pad_str(&text, width, Alignment::Left, ellipsis)
        )?;
    }
    writeln!(out)
}

fn tophash(cell: &Cell, in_focus: bool) -> String {
    let (text, colour) = match MARKS.get(usize::from(cell.tophash)) {
        None => (format!("{:02x}", cell.tophash), Style::new().green()),
        Some((symbol, _)) if cell.tophash == EMPTY_REST => (symbol.to_string(), Style::new().dim()),
        Some((symbol, _)) => (symbol.to_string(), Style::new().yellow()),
    };
    if in_focus {
        colour.reverse().apply_to(format!("[{text}]")).to_string()
    } else {
        colour.apply_to(text).to_string()
    }
}

/// The key and the value, with no character left that a terminal would act on.
fn printable(cell: &Cell) -> [String; 2] {
    let Some((key, value)) = &cell.entry else {
        return Default::default();
    };
    [key, value].map(|text| text.escape_debug().to_string())
}

fn cell_width<'a>(chains: impl IntoIterator<Item = &'a Chain>) -> usize {
    let cells = chains.into_iter().flat_map(|chain| &chain.cells);
    let widths = cells
        .flat_map(printable)
        .map(|text| measure_text_width(&text));
    widths.fold(NARROWEST, usize::max).min(WIDEST)
}
