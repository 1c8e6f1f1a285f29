//! What the user says about a trace's form.

use std::str::FromStr;

use anyhow::{Context, Result, bail};

use crate::data::KeyType;
use crate::limits;

/// How to read a trace. What is not set is worked out from its first lines.
#[derive(Clone, Debug)]
pub struct TraceOptions {
    /// The column of keys.
    pub key_column: Option<Column>,
    /// The column of operations.
    pub op_column: Option<Column>,
    /// What separates the columns.
    pub separator: Option<Separator>,
    /// Whether there is a header.
    pub header: Option<bool>,
    /// The type of the keys: integers if they all are, unless this is set.
    pub key_type: Option<KeyType>,
    /// Whether to insert every key before the replay, for a log that starts on a warm map.
    pub preload: bool,
    /// The most lines to accept.
    pub max_lines: usize,
    /// The most distinct keys to accept.
    pub max_keys: usize,
}

impl Default for TraceOptions {
    fn default() -> Self {
        Self {
            key_column: None,
            op_column: None,
            separator: None,
            header: None,
            key_type: None,
            preload: false,
            max_lines: limits::LINES,
            max_keys: limits::KEYS,
        }
    }
}

/// A column of a trace. Parses from a name, or from a number that counts from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// The column with this name in the header, in any letter case.
    Name(String),
    /// The column at this place, from 0.
    Index(usize),
}

impl FromStr for Column {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse::<usize>() {
            Ok(number) => number
                .checked_sub(1)
                .map(Self::Index)
                .context("columns count from 1"),
            Err(_) => Ok(Self::Name(text.to_owned())),
        }
    }
}

/// What separates a trace's columns. Parses from a character, `tab`, `space` or `none`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// Each line is one key.
    None,
    /// This ASCII character. A run of spaces counts as one.
    Byte(u8),
}

impl Separator {
    pub(super) fn byte(self) -> u8 {
        match self {
            // No line of text has one.
            Self::None => 0,
            Self::Byte(byte) => byte,
        }
    }
}

impl FromStr for Separator {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.to_lowercase().as_bytes() {
            b"none" => Self::None,
            b"tab" | b"\\t" | b"\t" => Self::Byte(b'\t'),
            b"space" | b" " => Self::Byte(b' '),
            &[byte] if byte.is_ascii_punctuation() && byte != b'"' => Self::Byte(byte),
            _ => bail!("give one punctuation mark, or tab, space or none"),
        })
    }
}
