//! A trace's lines, and their fields.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Separator;
use crate::limits::LINE_BYTES;
use crate::text::grouped;

/// How many lines the layout is worked out from.
const HEAD_LINES: usize = 200;

/// A line's number, from 1, and its text.
pub(super) type Line = (usize, String);

pub(super) struct Lines<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    /// Lines that were looked at, and are still to be read.
    head: VecDeque<Line>,
    text: String,
    count: usize,
    max: usize,
    after_return: bool,
}

impl<'a> Lines<'a> {
    pub fn new(input: Box<dyn Read + 'a>, max: usize) -> Self {
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input);
        Self {
            input: BufReader::with_capacity(LINE_BYTES, Box::new(decoded)),
            head: VecDeque::new(),
            text: String::new(),
            count: 0,
            max,
            after_return: false,
        }
    }

    /// The first lines that are not blank.
    pub fn head(&mut self) -> Result<&[Line]> {
        while self.head.len() < HEAD_LINES && self.read_line()? {
            if !self.text.trim().is_empty() {
                self.head.push_back((self.count, self.text.clone()));
            }
        }
        Ok(self.head.make_contiguous())
    }

    /// Splits the next row that is not blank, from line `first` on, and gives its line's number.
    pub fn next_row(&mut self, first: usize, splitter: &mut Splitter) -> Result<Option<usize>> {
        while let Some(number) = self.next_line()? {
            if number < first {
                continue;
            }
            let mut complete = splitter.split(&self.text);
            while !complete {
                let more = splitter.text.len() <= LINE_BYTES && self.next_line()?.is_some();
                ensure!(more, "line {number}: a quote is not closed");
                complete = splitter.feed(&self.text);
            }
            if !splitter.fields().all(str::is_empty) {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    fn next_line(&mut self) -> Result<Option<usize>> {
        if let Some((number, text)) = self.head.pop_front() {
            self.text = text;
            return Ok(Some(number));
        }
        Ok(self.read_line()?.then_some(self.count))
    }

    /// Reads up to LF, CRLF or CR, and never much past the limit.
    fn read_line(&mut self) -> Result<bool> {
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        bytes.clear();
        let mut ended = false;
        while !ended && bytes.len() <= LINE_BYTES {
            let buffer = self.input.fill_buf()?;
            let Some(&first) = buffer.first() else { break };
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                self.input.consume(1);
                continue;
            }
            let end = buffer
                .iter()
                .position(|&byte| byte == b'\n' || byte == b'\r');
            bytes.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            ended = end.is_some();
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.input.consume(used);
        }
        if !ended && bytes.is_empty() {
            return Ok(false);
        }
        self.count += 1;
        let line = self.count;
        ensure!(
            line <= self.max,
            "it has over {} lines, which is the limit",
            grouped(self.max as u64)
        );
        // Control bytes, apart from the tab and those that terminals and old editors leave in text.
        ensure!(
            !bytes.iter().any(|byte| matches!(byte, 0..=8 | 14..=25)),
            "line {line}: it is binary, not text: unpack a compressed file first"
        );
        ensure!(
            bytes.len() <= LINE_BYTES,
            "line {line}: it is longer than {} bytes, which is the limit",
            grouped(LINE_BYTES as u64)
        );
        match String::from_utf8(bytes) {
            Ok(text) => self.text = text,
            Err(_) => {
                bail!("line {line}: it is binary, or text that is not UTF-8: save it as UTF-8")
            }
        }
        Ok(true)
    }
}

/// Cuts one row at a time into trimmed fields, with quotes as in CSV.
pub(super) struct Splitter {
    separator: Separator,
    csv: csv_core::Reader,
    text: String,
    fields: Vec<Range<usize>>,
    scratch: Vec<u8>,
}

impl Splitter {
    pub fn new(separator: Separator) -> Self {
        let csv = ReaderBuilder::new()
            .delimiter(separator.byte())
            .terminator(Terminator::Any(b'\n'))
            .build();
        Self {
            separator,
            csv,
            text: String::new(),
            fields: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// Starts a row. False if the line ends inside quotes, and the row needs more.
    pub fn split(&mut self, line: &str) -> bool {
        self.text.clear();
        self.fields.clear();
        self.csv.reset();
        let line = line.trim_start_matches([' ', '\u{feff}']);
        line.is_empty() || self.feed(line)
    }

    fn feed(&mut self, line: &str) -> bool {
        self.scratch.resize(line.len() + 1, 0);
        for mut input in [line.as_bytes(), b"\n"] {
            while !input.is_empty() {
                let (result, read, written) = self.csv.read_field(input, &mut self.scratch);
                input = &input[read..];
                // Cut only at ASCII bytes, so nothing is lost.
                self.text
                    .push_str(&String::from_utf8_lossy(&self.scratch[..written]));
                if let ReadFieldResult::Field { record_end } = result {
                    let start = self.fields.last().map_or(0, |last| last.end);
                    if self.separator != Separator::Byte(b' ') || start < self.text.len() {
                        self.fields.push(start..self.text.len());
                    }
                    if record_end {
                        return true;
                    }
                    // A space after the separator would hide an opening quote.
                    while let [b' ', rest @ ..] = input {
                        input = rest;
                    }
                }
            }
        }
        false
    }

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.fields
            .iter()
            .map(|range| self.text[range.clone()].trim())
    }
}
