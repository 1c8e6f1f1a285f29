//! Recorded calls, and the verdict on them.

use std::fmt;

use todc_utils::linearizability::WGLChecker;
use todc_utils::linearizability::history::{self, Action};
use todc_utils::specifications::Specification;

use crate::data::INCREMENT;

#[derive(Clone, Copy, Debug)]
pub(super) enum Operation {
    Get,
    Insert(u64),
    Remove,
    Update,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    pub(super) thread: usize,
    pub(super) key: u64,
    pub(super) operation: Operation,
    pub(super) answer: Option<u64>,
    /// Ticks of a counter that all of a history's threads share.
    pub(super) start: u64,
    pub(super) end: u64,
}

/// One key of a plain map.
struct Cell;

impl Specification for Cell {
    type State = Option<u64>;
    type Operation = Call;

    fn init() -> Option<u64> {
        None
    }

    fn apply(call: &Call, &value: &Option<u64>) -> (bool, Option<u64>) {
        let updated = value.map(|value| value + INCREMENT);
        let (answer, next) = match call.operation {
            Operation::Get => (value, value),
            Operation::Insert(new) => (value, Some(new)),
            Operation::Remove => (value, None),
            Operation::Update => (updated, updated),
        };
        (call.answer == answer, next)
    }
}

pub(super) struct History(pub(super) Vec<Call>);

impl History {
    /// Tells whether any calls on one key overlapped.
    pub(super) fn judge(mut self, number: u64) -> Result<bool, Violation> {
        self.0.sort_unstable_by_key(|call| (call.key, call.start));
        let mut contended = false;
        for calls in self.0.chunk_by(|a, b| a.key == b.key) {
            contended |= calls.windows(2).any(|pair| pair[1].start < pair[0].end);
            if !is_linearizable(calls) {
                let calls = calls.to_vec();
                return Err(Violation { number, calls });
            }
        }
        Ok(contended)
    }
}

fn is_linearizable(calls: &[Call]) -> bool {
    let mut events = Vec::from_iter(calls.iter().flat_map(|&call| {
        [
            (call.start, (call.thread, Action::Call(call))),
            (call.end, (call.thread, Action::Response(call))),
        ]
    }));
    events.sort_unstable_by_key(|(tick, _)| *tick);
    let actions = events.into_iter().map(|(_, action)| action).collect();
    WGLChecker::<Cell>::is_linearizable(history::History::from_actions(actions))
}

/// The calls on one key of one history, which no order explains. It prints them, each with the
/// ticks at which it started and ended.
pub struct Violation {
    number: u64,
    calls: Vec<Call>,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "history {} is not linearizable: no order explains these calls on key {} \
             (an update adds {INCREMENT})",
            self.number, self.calls[0].key
        )?;
        self.calls.iter().try_for_each(|call| {
            write!(
                f,
                "\n  {:>3}..{:<3}  thread {}  {:?} -> {:?}",
                call.start, call.end, call.thread, call.operation, call.answer
            )
        })
    }
}

/// As `Display`, since this is what `unwrap` and `main` print.
impl fmt::Debug for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Violation {}
