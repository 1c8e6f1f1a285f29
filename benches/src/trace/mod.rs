//! Recorded accesses: one key a line, or a table with an operation and a key.

mod keys;
mod layout;
mod lines;
mod ops;
mod options;

use std::collections::HashSet;
use std::fmt;
use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use self::keys::Keys;
use self::layout::Layout;
use self::lines::{Lines, Splitter};
use self::ops::parse_op;
pub use self::options::{Column, Separator, TraceOptions};
use crate::CommonHasher;
use crate::data::KeyType;
use crate::engine::{Calls, Op, Script, Tape};
use crate::text::{count, excerpt, grouped};

/// A log of accesses, ready to replay.
pub struct Trace {
    accesses: Tape,
    /// Each key once, if they are inserted before the replay.
    preload: Option<Vec<u64>>,
    distinct_keys: usize,
    final_len: Option<usize>,
    notes: Vec<String>,
}

impl Trace {
    /// Reads a trace.
    ///
    /// # Errors
    ///
    /// Gives the line and the cause, if the input is empty, is not text, is past a limit, or cannot
    /// be read in just one way.
    pub fn read(input: impl Read, options: &TraceOptions) -> Result<Self> {
        Self::from_lines(Lines::new(Box::new(input), options.max_lines), options)
    }

    fn from_lines(mut lines: Lines<'_>, options: &TraceOptions) -> Result<Self> {
        let layout = Layout::detect(lines.head()?, options)?;
        let mut notes = layout.notes.clone();
        let mut splitter = Splitter::new(layout.separator);
        let (mut ops, mut keys) = (Vec::new(), Keys::new(options));
        let (mut first_line, mut repeated_headers) = (None, 0);

        while let Some(number) = lines.next_row(layout.first_line, &mut splitter)? {
            if layout.is_header(&splitter) {
                repeated_headers += 1;
                continue;
            }
            let mut access = || {
                ensure!(
                    splitter.fields().skip(layout.width).all(str::is_empty),
                    "it has more than the {} of the lines before it: put quotes around a key that holds the separator",
                    count(layout.width, "column")
                );
                let field = |column: usize, what| {
                    let text = splitter.fields().nth(column).unwrap_or_default();
                    ensure!(
                        !text.is_empty(),
                        "there is no {what} in column {}",
                        column + 1
                    );
                    ensure!(
                        !text.contains('\n'),
                        "the {what} has a quote that is not closed"
                    );
                    Ok(text)
                };
                ops.push(match layout.op_column {
                    Some(column) => parse_op(field(column, "operation")?)?,
                    None => Op::Fetch,
                });
                keys.push(field(layout.key_column, "key")?, number)
            };
            access().with_context(|| format!("line {number}"))?;
            first_line.get_or_insert(number);
        }
        let first_line = first_line.context("it has a header, but no accesses")?;

        if repeated_headers > 0 {
            notes.push(format!(
                "skipped {} of the header",
                count(repeated_headers, "repeat")
            ));
        }
        notes.extend(keys.note.take());
        let distinct_keys = keys.distinct();
        let (keys, strings) = keys.finish();
        if layout.may_hide_header && !keys[1..].contains(&keys[0]) {
            notes.extend(strings.first().map(|key| {
                format!(
                    "line {first_line} ({}) was counted as a key: if it is a header, pass --header",
                    excerpt(key)
                )
            }));
        }
        let stored = if options.preload || layout.op_column.is_none() {
            distinct_keys
        } else {
            stored_keys(&ops, &keys)
        };
        if 2 * stored < distinct_keys {
            notes.push("most keys are never stored, so their lookups miss: pass --preload if the log starts on a warm map".to_owned());
        }
        Ok(Self {
            preload: options.preload.then(|| distinct(keys.iter().copied())),
            // With a remove, it depends on how the threads interleave.
            final_len: (!ops.contains(&Op::Remove)).then_some(stored),
            accesses: Tape {
                strings: strings.into(),
                ..Tape::new(ops, keys)
            },
            distinct_keys,
            notes,
        })
    }

    /// The number of accesses.
    pub fn operations(&self) -> usize {
        self.accesses.keys.len()
    }

    /// The number of different keys.
    pub fn distinct_keys(&self) -> usize {
        self.distinct_keys
    }

    /// The type that the keys are replayed as.
    pub fn key_type(&self) -> KeyType {
        if self.accesses.strings.is_empty() {
            KeyType::Integer
        } else {
            KeyType::String
        }
    }

    /// What was skipped or assumed in reading it.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Deals the accesses out to the threads in turn, as a load balancer would.
    pub(crate) fn script(&self, threads: usize, value_bytes: usize) -> Script {
        fn deal<T: Copy>(all: &[T], thread: usize, threads: usize) -> Arc<Vec<T>> {
            Arc::new(all.iter().skip(thread).step_by(threads).copied().collect())
        }
        let all = &self.accesses;
        let hand = |thread| Tape {
            ops: deal(&all.ops, thread, threads),
            keys: deal(&all.keys, thread, threads),
            ..all.clone()
        };
        let calls = Calls::plain(self.key_type(), value_bytes);
        let preload = self.preload.as_ref().map(|keys| Tape {
            keys: keys.clone().into(),
            ..all.clone()
        });
        Script {
            setup: preload
                .map(|tape| tape.fill_and_settle())
                .unwrap_or_default(),
            loops: false,
            final_len: self.final_len,
            ..Script::new(calls, (0..threads).map(hand).collect(), self.distinct_keys)
        }
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Trace({} accesses to {} keys)",
            grouped(self.operations() as u64),
            self.distinct_keys
        )
    }
}

/// Each key once, in the order of first access.
fn distinct(keys: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut seen = HashSet::<u64, CommonHasher>::default();
    keys.filter(|&key| seen.insert(key)).collect()
}

/// How many keys some access stores.
fn stored_keys(ops: &[Op], keys: &[u64]) -> usize {
    let stores = ops
        .iter()
        .zip(keys)
        .filter(|(op, _)| !matches!(op, Op::Get | Op::Remove));
    distinct(stores.map(|(_, &key)| key)).len()
}
