//! How long a shard's marks outlast the writes that they slow down.
//!
//! Each write that withdraws marks uses up some of their lease, and the one that finds it gone keeps
//! them. So a writer pays only for threads that have read lately. A writer that has a mark itself
//! also knows whether marks are paying off, from how many lookups it has made for each write.

use super::{caller, slots};

pub(super) const LEASE: u16 = if cfg!(loom) { 2 } else { 1000 };

/// The lookups for each write from which marks pay off.
const BREAK_EVEN: u32 = 24;
/// Enough for a batch to write each shard, and soon spent if the lookups stop.
const MOST_CREDIT: u32 = 16_384;

/// Notes lookups that this thread has made by its marks.
#[inline]
pub(super) fn earn(lookups: u32) {
    caller::with(|caller| {
        caller
            .credit
            .set(MOST_CREDIT.min(caller.credit.get() + lookups))
    });
}

/// What this thread's write takes from the lease of `marks`.
#[inline]
pub(super) fn charge(marks: u32) -> u16 {
    let rate = if cfg!(loom) {
        1
    } else if marks & slots::mine().1 == 0 || !slots::admit_others(marks) {
        4
    } else if spend() {
        1
    } else {
        64
    };
    rate * slots::cost_of(marks)
}

#[inline]
fn spend() -> bool {
    caller::with(|caller| {
        let left = caller.credit.get().checked_sub(BREAK_EVEN);
        left.inspect(|left| caller.credit.set(*left)).is_some()
    })
}
