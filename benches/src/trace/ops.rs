//! The words for operations.

use anyhow::{Context, Result};

use crate::engine::Op;
use crate::text::excerpt;

/// The words that logs of caches, databases and HTTP servers use.
#[rustfmt::skip]
const WORDS: [(Op, &[&str]); 5] = [
    (Op::Get, &["get", "read", "r", "load", "lookup", "gets", "find", "select", "contains", "exists", "head"]),
    (Op::Insert, &["set", "put", "insert", "write", "w", "store", "add", "replace", "setex", "post"]),
    (Op::Remove, &["delete", "del", "remove", "d", "evict", "erase", "unlink"]),
    (Op::Upsert, &["update", "incr", "decr", "increment", "rmw", "cas", "append", "prepend", "upsert", "patch"]),
    (Op::Fetch, &["fetch", "get_or_insert"]),
];

pub(super) fn op_named(word: &str) -> Option<Op> {
    let known = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    let found = WORDS.iter().find(|(_, words)| known(words));
    found.map(|(op, _)| *op)
}

pub(super) fn parse_op(word: &str) -> Result<Op> {
    op_named(word).with_context(|| {
        let word = excerpt(word);
        format!("{word} is not an operation: use get, set, delete, update or fetch")
    })
}
