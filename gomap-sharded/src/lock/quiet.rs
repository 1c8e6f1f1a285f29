//! Reads with no atomic operation at all, in a map that nobody is writing.
//!
//! A reader's store to its slot must be visible before it looks at its mark, which takes a fence
//! that costs more than the lookup. In a *quiet* map readers leave the fence out, and the first
//! writer that has slots to check makes every thread of the process run one, with Linux's
//! `membarrier`. That is slow, and slower with more cores, so the process as a whole lets a map
//! turn quiet only once in a hundred times what the last barrier took.
//!
//! A reader stores to its slot, loads `state`, and then loads the marks. A writer stores to the
//! marks, loads `state`, and then loads the slots. If the reader saw `QUIET`:
//!
//! - and the writer saw an earlier `FENCED`, the writer's store comes before both loads of `state`
//!   in the sequentially consistent order, so the reader sees it;
//! - otherwise the writer goes on only after a barrier that began once `state` had left `QUIET`.
//!   The reader's load came before that barrier reached it, so its store did too, and the writer
//!   sees it.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, compiler_fence};
use std::time::Instant;

use gomap_core::shared::sync::atomic::{AtomicU8, AtomicUsize, Ordering::*};
use gomap_core::shared::sync::{Mutex, barrier};

const FENCED: u8 = 0;
const QUIET: u8 = 1;
const ENDING: u8 = 2;

/// A thread tries to turn a map quiet each time that its count wraps: once in 4,096 fenced reads.
const FENCED_STEP: u32 = if cfg!(loom) { 1 << 31 } else { 1 << 20 };

pub(crate) struct Quiet {
    state: AtomicU8,
    /// Only its holder leaves `QUIET` or `ENDING`, so no barrier is credited to a later spell.
    ending: Mutex<()>,
}

impl Quiet {
    #[inline]
    pub(crate) fn new() -> Self {
        // Registering can take milliseconds, so it is done with the first map and not in a read.
        barrier::is_available();
        Self {
            state: AtomicU8::new(FENCED),
            ending: Mutex::new(()),
        }
    }

    /// Shows a reader of the shard at `address` in `slot`, ahead of the caller's next loads.
    #[inline(always)]
    pub(super) fn announce(&self, slot: &AtomicUsize, address: usize) {
        slot.store(address, Release);
        barrier::light();
        if self.state.load(SeqCst) != QUIET {
            slot.swap(address, SeqCst);
            let is_due = super::caller::with(|caller| {
                caller
                    .fenced
                    .set(caller.fenced.get().wrapping_add(FENCED_STEP));
                caller.fenced.get() == 0
            });
            if is_due {
                self.try_to_begin();
            }
        }
        compiler_fence(SeqCst);
    }

    #[cold]
    fn try_to_begin(&self) {
        super::lease::earn(u32::MAX / FENCED_STEP + 1);
        if book_barrier() {
            let _ = self.state.compare_exchange(FENCED, QUIET, SeqCst, Relaxed);
        }
    }

    /// Makes sure that the slots show every reader that could have missed the withdrawal of its mark.
    #[inline]
    pub(super) fn end(&self) {
        // loom lacks the single order that puts this load before a later turn to `QUIET`.
        #[cfg(loom)]
        self.state.fetch_add(0, Release);
        if self.state.load(SeqCst) != FENCED {
            self.end_slowly();
        }
    }

    #[cold]
    fn end_slowly(&self) {
        let _ending = self.ending.lock();
        if self.state.load(SeqCst) == QUIET {
            self.state.store(ENDING, SeqCst);
            run_barrier();
            self.state.store(FENCED, SeqCst);
        }
    }
}

/// What the last barrier took, in microseconds.
static LAST_COST: AtomicU64 = AtomicU64::new(0);

/// Whether the process can afford one more barrier. A model must replay exactly, so it always can.
fn book_barrier() -> bool {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    /// In microseconds since `START`.
    static NEXT_BOOKING: AtomicU64 = AtomicU64::new(0);

    let now = START.elapsed().as_micros() as u64;
    // The cap is for a barrier that was slow only because a thread was descheduled.
    let pause = (100 * LAST_COST.load(Relaxed)).clamp(200, 20_000);
    let book = |next| (now >= next).then_some(now + pause);
    cfg!(loom)
        || barrier::is_available() && NEXT_BOOKING.fetch_update(Relaxed, Relaxed, book).is_ok()
}

fn run_barrier() {
    let start = Instant::now();
    if !barrier::heavy() {
        // Readers may be inside unseen, so the write can neither go on nor be undone.
        eprintln!("fatal error: membarrier was allowed when the map was made, and now fails");
        std::process::abort();
    }
    LAST_COST.store(start.elapsed().as_micros() as u64, Relaxed);
}
