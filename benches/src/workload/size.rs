//! How large a workload is, guessed before its operations are drawn.

use super::{Source, Workload};
use crate::data::{KeyType, ValueType};
use crate::engine::Script;
use crate::entrant::Entrant;

impl Workload {
    /// About how many keys a map holds.
    pub(super) fn keys(&self) -> usize {
        match &self.source {
            Source::Pattern(pattern) => pattern.keys,
            Source::Shape(_) => 1024,
            Source::Trace(trace) => trace.distinct_keys(),
        }
    }

    /// The length of a pass that starts from an empty map, and cannot be cut short.
    fn operations_in_pass(&self) -> Option<usize> {
        match &self.source {
            Source::Pattern(pattern) if pattern.growing => Some(pattern.operations_to_grow()),
            Source::Trace(trace) => Some(trace.operations()),
            _ => None,
        }
    }

    pub(crate) fn has_long_passes(&self) -> bool {
        self.operations_in_pass() > Some(1_000_000)
    }

    /// A generous guess at one entry's bytes in any of the maps.
    fn entry_bytes(&self) -> usize {
        let key = match self.key_type() {
            KeyType::Integer => 16,
            KeyType::String => 96,
        };
        let value = match self.value_type() {
            ValueType::Boxed => self.value_bytes,
            // A table's empty cells have room for one too.
            ValueType::Word | ValueType::Inline256 => 2 * self.value_bytes,
        };
        16 + key + value
    }

    /// About how much memory a race needs. Steady maps are all alive at once, to be interleaved.
    pub(crate) fn bytes_needed(&self, entrants: &[Entrant]) -> u64 {
        let unshared = self.threads.min(crate::cores());
        let tables = entrants
            .iter()
            .map(|it| if it.unshared { unshared } else { 1 });
        let (operations, tables) = match self.operations_in_pass() {
            Some(operations) => (operations, tables.max().unwrap_or(0)),
            None => (self.keys(), tables.sum()),
        };
        let drawn_strings =
            matches!(&self.source, Source::Pattern(it) if it.key_type == KeyType::String);
        let tape = operations as u64 * if drawn_strings { 74 } else { 18 };
        tape + tables as u64 * self.keys() as u64 * self.entry_bytes() as u64
    }

    /// Resident size moves in pages, some of them huge, so a small map is weighed many times over.
    pub(crate) fn copies_to_weigh(&self, script: &Script) -> usize {
        let by_size = (24 << 20) / (script.distinct_keys * self.entry_bytes()).max(1);
        let by_time = if script.loops {
            usize::MAX
        } else {
            5_000_000 / script.operations()
        };
        by_size.min(by_time).clamp(1, 2000)
    }
}
