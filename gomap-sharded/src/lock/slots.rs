//! A cache line for each reading thread, where it shows which shard it is in.
//!
//! The slots serve all maps. A thread keeps its slot until it exits. One that finds none left reads
//! through each lock's seat and crowd instead.

use std::cell::Cell;

use crossbeam_utils::CachePadded;
use gomap_core::shared::RUN;
use gomap_core::shared::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::*};
use gomap_core::shared::sync::thread_local;

use super::caller;
use super::park::Parking;
use super::places;

const COUNT: usize = if cfg!(loom) { 4 } else { 256 };
/// This many slots have a bit of a shard's marks each. The rest share as many bits again.
const SOLE: usize = if cfg!(loom) { 1 } else { 16 };
const SOLE_BITS: u32 = (1 << SOLE) - 1;

/// A bit of `reading`, which no address of marks has.
const SEVERAL: usize = 1;

// A single lookup, and a writer that checks on one, touch only the first line.
#[repr(C)]
pub(super) struct Slot {
    /// The address of a shard's marks, or 0. With [`SEVERAL`], the address that `list` counts from.
    pub(super) reading: AtomicUsize,
    /// Where writers wait for `reading` to change.
    pub(super) parking: Parking,
    owned: AtomicBool,
    /// How many runs have ended.
    runs: AtomicU32,
    /// How much of `list` is in use.
    listed: AtomicU32,
    /// Where the marks are of the shards that a run is in.
    list: [AtomicU32; RUN],
}

impl Slot {
    /// For its owner: begins a run in the shards whose marks are at `addresses`, ahead of the
    /// caller's next loads.
    #[inline(always)]
    pub(super) fn show_several(
        &self,
        first: usize,
        addresses: impl ExactSizeIterator<Item = usize>,
    ) {
        // A writer that is still checking the last run may see these, and must then see it ended.
        let list = &self.list[..addresses.len()];
        self.listed.store(list.len() as u32, Release);
        for (listed, address) in list.iter().zip(addresses) {
            listed.store((address - first) as u32, Release);
        }
        self.reading.swap(first | SEVERAL, SeqCst);
    }

    /// For its owner, as a run ends.
    #[inline(always)]
    pub(super) fn count_run(&self) {
        self.runs
            .store(self.runs.load(Relaxed).wrapping_add(1), Release);
    }

    /// Whether its owner may be in the shard whose marks are at `address`.
    #[inline]
    pub(super) fn shows(&self, address: usize) -> bool {
        let reading = self.reading.load(SeqCst);
        match reading {
            0 => false,
            _ if reading & SEVERAL == 0 => reading == address,
            _ => self.lists(address.wrapping_sub(reading - SEVERAL)),
        }
    }

    #[inline(never)]
    fn lists(&self, offset: usize) -> bool {
        let list = &self.list[..self.listed.load(Acquire) as usize];
        list.iter()
            .any(|listed| listed.load(Acquire) as usize == offset)
    }

    /// Waits for its owner to leave a shard whose marks, at `address`, have been withdrawn.
    pub(super) fn wait_out(&self, address: usize) {
        if self.shows(address) {
            // Each later run may list the shard too, but is not let in.
            let runs = self.runs.load(Acquire);
            (self.parking).wait_until(|| self.runs.load(Acquire) != runs || !self.shows(address));
        }
    }
}

macro_rules! free_slot {
    () => {
        CachePadded::new(Slot {
            reading: AtomicUsize::new(0),
            parking: Parking::new(),
            owned: AtomicBool::new(false),
            runs: AtomicU32::new(0),
            listed: AtomicU32::new(0),
            #[cfg(not(loom))]
            list: [const { AtomicU32::new(0) }; RUN],
            #[cfg(loom)]
            list: std::array::from_fn(|_| AtomicU32::new(0)),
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
pub(super) fn cost_of(marks: u32) -> u16 {
    (marks.count_ones() + 7 * (marks & !SOLE_BITS).count_ones()) as u16
}

/// Whether any slot that `marks` stand for passes `test`.
#[inline]
pub(super) fn any_under(marks: u32, test: impl Fn(&Slot) -> bool) -> bool {
    places(marks.into()).any(|bit| match bit {
        ..SOLE => test(&SLOTS[bit]),
        _ => (bit..COUNT).step_by(SOLE).any(|index| test(&SLOTS[index])),
    })
}

/// The gaps between a reader's runs are too short for a writer to count on seeing one.
#[cfg(not(loom))]
#[test]
fn a_writer_waits_for_one_run_and_not_for_the_next() {
    use std::time::Duration;

    let slot = free_slot!();
    slot.show_several(16, [32, 64].into_iter());
    assert_eq!([32, 48, 64].map(|at| slot.shows(at)), [true, false, true]);
    std::thread::scope(|threads| {
        let writer = threads.spawn(|| slot.wait_out(64));
        let has_gone_on = |pause| {
            std::thread::sleep(Duration::from_millis(pause));
            writer.is_finished()
        };
        assert!(!has_gone_on(20));
        let went_on = (0..10_000).any(|_| {
            slot.count_run();
            slot.parking.wake();
            has_gone_on(1)
        });
        slot.reading.store(0, Release);
        assert!(went_on);
    });
}
