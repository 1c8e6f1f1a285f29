//! A cache line for each reading thread, where it shows which lock it is reading under.
//!
//! The slots serve all maps. A thread keeps its slot until it exits. One that finds none left reads
//! through each lock's seat and crowd instead.

use std::cell::Cell;

use crossbeam_utils::CachePadded;
use gomap_core::shared::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use gomap_core::shared::sync::thread_local;

/// Slots whose indexes agree modulo this share a bit of a lock's marks.
const MARK_BITS: usize = if cfg!(loom) { 2 } else { u64::BITS as usize };
const COUNT: usize = if cfg!(loom) { 4 } else { 256 };

/// The reads in a row that make a thread expect more of the same.
const SETTLED: u32 = if cfg!(loom) { 0 } else { 3 };

struct Slot {
    /// The address of a lock, or 0.
    reading: AtomicUsize,
    owned: AtomicBool,
}

#[cfg(not(loom))]
static SLOTS: [CachePadded<Slot>; COUNT] = [const {
    CachePadded::new(Slot {
        reading: AtomicUsize::new(0),
        owned: AtomicBool::new(false),
    })
}; COUNT];

#[cfg(loom)]
loom::lazy_static! {
    static ref SLOTS: [CachePadded<Slot>; COUNT] = std::array::from_fn(|_| {
        CachePadded::new(Slot { reading: AtomicUsize::new(0), owned: AtomicBool::new(false) })
    });
}

thread_local! {
    static MINE: Reader = const { Reader { expected: Cell::new(None), slot: Cell::new(None), bit: Cell::new(0), run: Cell::new(0) } };
    /// Kept apart from `MINE`, as a local with a destructor is slower to reach.
    static LEASE: Lease = const { Lease { slot: Cell::new(None), wait: Cell::new(0) } };
}

/// What a thread knows of its own reads.
struct Reader {
    /// Its slot, while it expects to find its mark. Looking for a mark that is not there fetches the
    /// lock's cache line twice, once to read and once to write.
    expected: Cell<Option<&'static AtomicUsize>>,
    slot: Cell<Option<&'static AtomicUsize>>,
    /// Its bit in a lock's marks, or 0 without a slot.
    bit: Cell<u64>,
    /// Its reads since it last met a shard with no marks.
    run: Cell<u32>,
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
            MINE.with(|mine| mine.own(None, 0));
            slot.owned.store(false, Release);
        }
    }
}

impl Reader {
    fn own(&self, slot: Option<&'static AtomicUsize>, bit: u64) {
        self.expected.set(None);
        self.slot.set(slot);
        self.bit.set(bit);
    }
}

/// This thread's slot, if it is worth looking for its mark, and its bit.
#[inline(always)]
pub(super) fn expected() -> (Option<&'static AtomicUsize>, u64) {
    MINE.with(|mine| (mine.expected.get(), mine.bit.get()))
}

/// Ends the read that this thread's slot shows.
#[inline(always)]
pub(super) fn leave() {
    if let Some(slot) = MINE.with(|mine| mine.slot.get()) {
        slot.store(0, Release);
    }
}

/// Counts a fenced read through the slot, and returns how many there have been in a row.
#[inline]
pub(super) fn note_fenced() -> u32 {
    MINE.with(|mine| {
        mine.run.set(mine.run.get().wrapping_add(1));
        mine.run.get()
    })
}

/// Tells that this thread has read a shard with no marks. After two close together, it expects more.
#[inline]
pub(super) fn note_unmarked() {
    MINE.with(|mine| {
        if mine.run.replace(0) <= SETTLED {
            mine.expected.set(None);
        }
    });
}

/// This thread's bit, after taking a slot if it has none and one is free. After a few such
/// calls in a row, it expects marks again.
#[inline]
pub(super) fn claim() -> u64 {
    MINE.with(|mine| {
        if mine.slot.get().is_none() {
            // A thread that is exiting goes without.
            let _ = LEASE.try_with(Lease::find_slot);
        }
        if mine.run.replace(mine.run.get().wrapping_add(1)) >= SETTLED {
            mine.expected.set(mine.slot.get());
        }
        mine.bit.get()
    })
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
                self.slot.set(Some(slot));
                MINE.with(|mine| mine.own(Some(&slot.reading), 1 << (index % MARK_BITS)));
            }
            None => self.wait.set(1 << 16),
        }
    }
}

/// Whether any slot under `marks` shows a reader of the lock at `address`.
pub(super) fn any_holds(mut marks: u64, address: usize) -> bool {
    while marks != 0 {
        let mut slots = SLOTS[marks.trailing_zeros() as usize..]
            .iter()
            .step_by(MARK_BITS);
        if slots.any(|slot| slot.reading.load(SeqCst) == address) {
            return true;
        }
        marks &= marks - 1;
    }
    false
}
