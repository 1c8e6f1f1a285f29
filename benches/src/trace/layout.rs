//! Works out a trace's separator, header and columns from its first lines.

use anyhow::{Context, Result, bail, ensure};

use super::keys::plain_integer;
use super::lines::{Line, Splitter};
use super::ops::op_named;
use super::{Column, Separator, TraceOptions};
use crate::text::{count, excerpt};

/// Names of the key column, the surest first.
const KEY_NAMES: [&str; 12] = [
    "key", "keys", "cachekey", "keyid", "objectid", "objid", "url", "uri", "path", "object",
    "item", "id",
];
const OP_NAMES: [&str; 9] = [
    "op",
    "ops",
    "operation",
    "optype",
    "method",
    "command",
    "cmd",
    "action",
    "verb",
];

/// The most lines of title and header that are looked for.
const PREAMBLE_LINES: usize = 10;

pub(super) struct Layout {
    pub separator: Separator,
    pub key_column: usize,
    pub op_column: Option<usize>,
    /// How many columns a row may fill. It is known only from a header.
    pub width: usize,
    /// The line that the accesses start at.
    pub first_line: usize,
    /// Whether nothing tells the first row from a header.
    pub may_hide_header: bool,
    pub notes: Vec<String>,
    header: Option<Vec<String>>,
}

struct Row {
    line: usize,
    fields: Vec<String>,
}

impl Row {
    fn field(&self, column: usize) -> &str {
        self.fields.get(column).map_or("", String::as_str)
    }

    /// The first column with the earliest of `names`, whatever its case and punctuation.
    fn column_named(&self, names: &[&str]) -> Option<usize> {
        let bare = |name: &str| {
            name.to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
        names.iter().find_map(|name| {
            self.fields
                .iter()
                .position(|field| bare(field) == bare(name))
        })
    }

    fn excerpt(&self) -> String {
        excerpt(&self.fields.join(", "))
    }

    fn looks_like_title(&self) -> bool {
        let first = self.field(0);
        first.starts_with('#') || first.starts_with("sep=") || first.contains(' ')
    }
}

/// The first lines, cut at one separator.
struct Head<'a> {
    separator: Separator,
    rows: Vec<Row>,
    options: &'a TraceOptions,
}

impl<'a> Head<'a> {
    fn new(lines: &[Line], separator: Separator, options: &'a TraceOptions) -> Self {
        let mut splitter = Splitter::new(separator);
        let rows = lines.iter().map(|(line, text)| {
            splitter.split(text);
            Row {
                line: *line,
                fields: splitter.fields().map(str::to_owned).collect(),
            }
        });
        let rows = rows
            .filter(|row| row.fields.iter().any(|field| !field.is_empty()))
            .collect();
        Self {
            separator,
            rows,
            options,
        }
    }

    /// The rows that are surely past any title.
    fn body(&self) -> &[Row] {
        &self.rows[(self.rows.len() / 2).min(PREAMBLE_LINES)..]
    }

    fn mostly(&self, test: impl Fn(&Row) -> bool) -> bool {
        2 * self.body().iter().filter(|row| test(row)).count() > self.body().len()
    }

    fn filled_columns(&self) -> impl Iterator<Item = usize> {
        let widest = self
            .body()
            .iter()
            .map(|row| row.fields.len())
            .max()
            .unwrap_or(0);
        (0..widest).filter(|&column| self.mostly(|row| !row.field(column).is_empty()))
    }

    /// The column that is full of operations.
    fn column_of_ops(&self) -> Option<usize> {
        self.filled_columns().nth(1)?;
        self.filled_columns()
            .find(|&column| self.mostly(|row| op_named(row.field(column)).is_some()))
    }

    /// The header's row, if one has a name that was asked for or is well known.
    fn named_header(&self) -> Option<usize> {
        let asked =
            [&self.options.key_column, &self.options.op_column].map(|column| match column {
                Some(Column::Name(name)) => Some(name.as_str()),
                _ => None,
            });
        let mut names: Vec<_> = asked.into_iter().flatten().collect();
        let guessing = names.is_empty();
        if guessing {
            names.extend(KEY_NAMES.iter().chain(&OP_NAMES));
        }
        let ops = self.column_of_ops();
        let columns = self.filled_columns().count();
        for (index, row) in self.rows.iter().enumerate().take(PREAMBLE_LINES) {
            if ops.is_some_and(|column| op_named(row.field(column)).is_some()) {
                break;
            }
            if row.column_named(&names).is_some() && row.fields.len() >= columns {
                return Some(index);
            }
            let full = row.fields.iter().filter(|field| !field.is_empty()).count() >= columns;
            if guessing && ops.is_none() && full && !row.looks_like_title() {
                break;
            }
        }
        None
    }

    fn is_table(&self) -> bool {
        self.mostly(|row| row.fields.len() > 1)
    }

    /// Whether the columns make sense, and are not just keys that have the separator in them.
    fn is_labelled_table(&self) -> bool {
        let names_columns = |index: usize| {
            let width = self.rows[index].fields.len();
            width > 1 && self.mostly(|row| row.fields.len() == width)
        };
        let numbered = matches!(self.options.key_column, Some(Column::Index(1..)));
        self.is_table()
            && (numbered
                || self.column_of_ops().is_some()
                || self.named_header().is_some_and(names_columns))
    }

    fn choose_separator(lines: &[Line], options: &'a TraceOptions) -> Self {
        let cut = |separator| Self::new(lines, separator, options);
        if let Some(separator) = options.separator {
            return cut(separator);
        }
        let each = |bytes: &'static [u8]| bytes.iter().map(|&byte| cut(Separator::Byte(byte)));
        let labelled = each(b"\t;,| ").find(Self::is_labelled_table);
        let table = labelled.or_else(|| each(b"\t;,").find(Self::is_table));
        table.unwrap_or_else(|| cut(Separator::None))
    }

    fn resolve(&self, column: &Column, header: Option<&Row>) -> Result<usize> {
        match column {
            Column::Index(index) => Ok(*index),
            Column::Name(name) => header
                .and_then(|row| row.column_named(&[name]))
                .with_context(|| {
                    let row = header.unwrap_or(&self.rows[0]);
                    format!(
                        "there is no column named {name:?}: line {} has {}",
                        row.line,
                        row.excerpt()
                    )
                }),
        }
    }

    fn op_column(&self, header: Option<&Row>) -> Result<Option<usize>> {
        match &self.options.op_column {
            Some(column) => self.resolve(column, header).map(Some),
            None => Ok(header
                .and_then(|row| row.column_named(&OP_NAMES))
                .or_else(|| self.column_of_ops())),
        }
    }

    fn key_column(&self, header: Option<&Row>, op_column: Option<usize>) -> Result<usize> {
        if let Some(column) = &self.options.key_column {
            return self.resolve(column, header);
        }
        if let Some(column) = header.and_then(|row| row.column_named(&KEY_NAMES)) {
            return Ok(column);
        }
        let others: Vec<_> = self
            .filled_columns()
            .filter(|&column| Some(column) != op_column)
            .collect();
        match others[..] {
            [only] => Ok(only),
            _ => bail!(
                "line {}: it is unclear which of {} holds the key: pass --key-column, or --separator none if the whole line is the key",
                header.unwrap_or(&self.body()[0]).line,
                count(self.filled_columns().count(), "column")
            ),
        }
    }

    /// How many of the first rows are unlike the accesses below them.
    fn unnamed_preamble(&self, key_column: usize, op_column: Option<usize>) -> usize {
        let has_integer = |row: &Row| plain_integer(row.field(key_column)).is_some();
        let integers = self.rows.len() > 1 && self.body().iter().all(has_integer);
        let titles_stand_out = !self.body().iter().any(Row::looks_like_title);
        let is_preamble = |row: &&Row| match op_column {
            // With a number for its key it is an access, and its operation is an error.
            Some(column) => op_named(row.field(column)).is_none() && !has_integer(row),
            None if integers => !has_integer(row) && row.field(key_column).parse::<f64>().is_err(),
            None => row.field(key_column).is_empty() || titles_stand_out && row.looks_like_title(),
        };
        self.rows
            .iter()
            .take(PREAMBLE_LINES)
            .take_while(is_preamble)
            .count()
    }
}

impl Layout {
    pub fn detect(lines: &[Line], options: &TraceOptions) -> Result<Self> {
        let head = Head::choose_separator(lines, options);
        ensure!(!head.rows.is_empty(), "it is empty");
        let named = head
            .named_header()
            .filter(|_| options.header != Some(false));
        let header = named.map(|index| &head.rows[index]);
        let op_column = head.op_column(header)?;
        let key_column = head.key_column(header, op_column)?;
        ensure!(
            op_column != Some(key_column),
            "column {} cannot hold both the operation and the key",
            key_column + 1
        );

        for column in op_column.into_iter().chain([key_column]) {
            ensure!(
                head.rows.iter().any(|row| column < row.fields.len()),
                "there is no column {}",
                column + 1
            );
        }

        let skipped = match (named, options.header) {
            (Some(index), _) => index + 1,
            (None, Some(false)) => 0,
            (None, Some(true)) => head.unnamed_preamble(key_column, op_column).max(1),
            (None, None) => head.unnamed_preamble(key_column, op_column),
        };
        let describe = |row: &Row| {
            format!(
                "skipped line {} ({}) as a title or header",
                row.line,
                row.excerpt()
            )
        };
        // A header that names its columns needs no remark, unless it could be a key.
        let plain_header = header.is_some_and(|row| row.fields.len() > 1);
        let mut notes: Vec<_> = head.rows[..skipped - usize::from(plain_header)]
            .iter()
            .map(describe)
            .collect();
        if let Some(row) = header.filter(|row| {
            options.key_column.is_none()
                && row.column_named(&KEY_NAMES[..1]).is_none()
                && plain_header
        }) {
            notes.push(format!(
                "the keys were taken from the column {}: to change that, pass --key-column",
                excerpt(row.field(key_column))
            ));
        }
        Ok(Self {
            separator: head.separator,
            key_column,
            op_column,
            width: header.map_or(usize::MAX, |row| row.fields.len()),
            first_line: head.rows[..skipped].last().map_or(0, |row| row.line + 1),
            may_hide_header: header.is_none() && op_column.is_none() && options.header.is_none(),
            notes,
            header: header.map(|row| row.fields.clone()),
        })
    }

    /// Whether this row repeats the header, as in logs that were joined.
    pub fn is_header(&self, row: &Splitter) -> bool {
        self.header
            .as_ref()
            .is_some_and(|header| row.fields().eq(header.iter().map(String::as_str)))
    }
}
