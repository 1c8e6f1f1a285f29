//! A cache line for each reading thread, where it shows which shard it is in.
//!
//! The slots serve all maps. A thread keeps its slot until it exits. One that finds none left reads
//! through each lock's seat and crowd instead.

use std::cell::Cell;

use crossbeam_utils::CachePadded;
use gomap_core::shared::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use gomap_core::shared::sync::thread_local;

use super::caller;
use super::park::Parking;

const COUNT: usize = if cfg!(loom) { 4 } else { 256 };
/// This many slots have a bit of a shard's marks each. The rest share as many bits again.
const SOLE: usize = if cfg!(loom) { 1 } else { 16 };
const SOLE_BITS: u32 = (1 << SOLE) - 1;

pub(super) struct Slot {
    /// The address of a shard's marks, or 0.
    pub(super) reading: AtomicUsize,
    /// Where writers wait for `reading` to change.
    pub(super) parking: Parking,
    owned: AtomicBool,
}

macro_rules! free_slot {
    () => {
        CachePadded::new(Slot {
            reading: AtomicUsize::new(0),
            parking: Parking::new(),
            owned: AtomicBool::new(false),
        })
    };
}

#[cfg(not(loom))]
static SLOTS: [CachePadded<Slot>; COUNT] = [const { free_slot!() }; COUNT];

#[cfg(loom)]
loom::lazy_static! {
    static ref SLOTS: [CachePadded<Slot>; COUNT] = std::array::from_fn(|_| free_slot!());
}

thread_local! {
    /// Kept apart from the [`caller`], as a local with a destructor is slower to reach.
static LEASE: Lease = const { Lease { slot: Cell::new(None), wait: Cell::new(0) } };
}

struct Lease {
    slot: Cell<Option<&'static Slot>>,
    /// Calls to let pass before searching a full table again.
    wait: Cell<u32>,
}

// loom drops its statics before the main thread's locals.
#[cfg(not(loom))]
impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(slot) = self.slot.get() {
            own(None, 0);
            slot.owned.store(false, Release);
        }
    }
}

impl Lease {
    #[cold]
    fn find_slot(&self) {
        if let Some(wait) = self.wait.get().checked_sub(1) {
            return self.wait.set(wait);
        }
        let take = |slot: &Slot| !slot.owned.load(Relaxed) && !slot.owned.swap(true, Acquire);
        match SLOTS.iter().enumerate().find(|(_, slot)| take(slot)) {
            Some((index, slot)) => {
                let bit = 1 << index.min(SOLE + index % SOLE);
                self.slot.set(Some(slot));
                own(Some(slot), bit);
            }
            None => self.wait.set(1 << 16),
        }
    }
}

/// This thread's slot and its bit.
#[inline(always)]
pub(super) fn mine() -> (Option<&'static Slot>, u32) {
    caller::with(|caller| (caller.slot.get(), caller.bit.get()))
}

fn own(slot: Option<&'static Slot>, bit: u32) {
    caller::with(|caller| {
        caller.slot.set(slot);
        caller.bit.set(bit);
    });
}

/// This thread's bit, after taking a slot if it has none and one is free.
pub(super) fn claim() -> u32 {
    if mine().0.is_none() {
        // A thread that is exiting goes without.
        let _ = LEASE.try_with(Lease::find_slot);
    }
    mine().1
}

/// Whether `marks` could admit any thread but this one.
#[inline]
pub(super) fn admit_others(marks: u32) -> bool {
    marks & !(mine().1 & SOLE_BITS) != 0
}

/// About how many cache misses it costs to check `marks`. Most slots under a shared bit are idle.
#[inline]
pub(super) fn cost_of(marks: u32) -> u8 {
    (marks.count_ones() + 3 * (marks & !SOLE_BITS).count_ones()) as u8
}

/// A slot under `marks` that shows `address`.
#[inline]
pub(super) fn showing(mut marks: u32, address: usize) -> Option<&'static Slot> {
    while marks != 0 {
        let mut index = marks.trailing_zeros() as usize;
        let step = if index < SOLE { COUNT } else { SOLE };
        while let Some(slot) = SLOTS.get(index) {
            if slot.reading.load(SeqCst) == address {
                return Some(slot);
            }
            index += step;
        }
        marks &= marks - 1;
    }
    None
}
