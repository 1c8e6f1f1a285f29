//! A shard's reader-writer lock: one atomic operation when free, and none for a steady reader.
//!
//! # Writers
//!
//! `writer` is `FREE`, `ACTIVE`, or a pending turn. A writer sets `ACTIVE` and then looks for
//! readers; a reader shows itself and then looks at `writer`. All four steps are sequentially
//! consistent, so at least one side sees the other. A writer that sees readers steps back to a
//! pending turn, waits for them to leave, and tries again. So `ACTIVE` is never held while waiting,
//! and a reader that is already inside the map can ignore pending writers without deadlock.
//!
//! # Readers
//!
//! A reader shows itself in one of three places:
//!
//! - the `seat`, which it takes with one swap and leaves with a plain store;
//! - the `crowd`, a count for when the seat is taken;
//! - a [slot](slots) of its own, if its bit is in `marks`. That writes no shared cache line.
//!
//! A reader gets its bit once the shard has seen a streak of reads with no write. Writers take all
//! bits away again when they have checked a few hundred marks. So a writer pays only for threads that
//! have read lately, and a shard that is often written has no marks at all.
//!
//! # Fairness
//!
//! A new reader waits out one whole turn, the writer's further tries included, so readers cannot
//! starve a writer. It then shows itself and stays while any `ACTIVE` writer finishes, so writers
//! cannot starve it.

mod park;
mod quiet;
mod slots;

use gomap_core::shared::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, Ordering::*};
use gomap_core::shared::sync::random;
use park::Parking;
pub(crate) use quiet::Quiet;

const FREE: u8 = 0;
/// A bit, which a writer that has a turn sets beside it.
const ACTIVE: u8 = 1;

/// The reads in a row that make a shard hand out marks. They pay off from about 25 reads a write,
/// and this many in a row are rare well below that.
const STREAK: u8 = if cfg!(loom) { 1 } else { 80 };
/// How many marks writers check before they clear them.
const LEASE: u8 = if cfg!(loom) { 2 } else { 250 };

#[derive(Default)]
pub(crate) struct Lock {
    writer: AtomicU8,
    parking: Parking,
    /// Without marks, the reads since the last write. With them, the marks that writers have checked.
    tally: AtomicU8,
    crowd: AtomicU32,
    seat: AtomicBool,
    marks: AtomicU64,
}

/// Where a reader shows itself. It unlocks with this, on the same thread.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) enum Shown {
    Slot,
    Seat,
    Crowd,
}

/// Whether this thread's recent reads have found their marks.
#[inline]
pub(crate) fn expects_marks() -> bool {
    slots::expected().0.is_some()
}

impl Lock {
    /// Locks for reading through this thread's slot, if it has a mark here and no writer is in.
    #[inline(always)]
    pub(crate) fn read_marked(&self, quiet: &Quiet) -> Option<Shown> {
        let (slot, bit) = slots::expected();
        // The slot is in use if this read is nested in another.
        let slot = slot.filter(|slot| slot.load(Relaxed) == 0)?;
        quiet.announce(slot, self.address());

        // The mark is checked after `writer`. A writer that comes later finds the mark, and so the
        // slot. One that came and went without finding it leaves none, and if another thread has
        // set it since, this load acquires from that thread, which acquired from the writer.
        if self.writer.load(SeqCst) == FREE && self.marks.load(SeqCst) & bit != 0 {
            return Some(Shown::Slot);
        }
        self.unlock_read(Shown::Slot);
        None
    }

    /// Locks for reading. With `barge` it does not queue behind a pending writer, which a thread
    /// that holds another read lock of the map must not.
    #[inline(always)]
    pub(crate) fn read_counted(&self, barge: bool) -> Shown {
        let mut shown = self.show_reader();
        if self.writer.load(SeqCst) != FREE {
            shown = self.wait_to_read(shown, barge);
        }
        // Readers may lose each other's counts, which only lengthens the streak.
        let streak = self.tally.load(Relaxed);
        if self.marks.load(Relaxed) != 0 || streak >= STREAK {
            self.mark();
        } else {
            self.tally.store(streak + 1, Relaxed);
            slots::note_unmarked();
        }
        shown
    }

    #[inline(always)]
    pub(crate) fn unlock_read(&self, shown: Shown) {
        match shown {
            Shown::Slot => slots::leave(),
            Shown::Seat => self.seat.store(false, Release),
            Shown::Crowd => drop(self.crowd.fetch_sub(1, Release)),
        }
        self.parking.wake();
    }

    #[inline]
    fn show_reader(&self) -> Shown {
        if !self.seat.swap(true, SeqCst) {
            return Shown::Seat;
        }
        // It cannot wrap: each reader counted here has a stack frame of its own.
        self.crowd.fetch_add(1, SeqCst);
        Shown::Crowd
    }

    #[cold]
    fn wait_to_read(&self, mut shown: Shown, barge: bool) -> Shown {
        if !barge {
            self.unlock_read(shown);
            self.parking.give_way();
            self.wait_out_pending_writer();
            shown = self.show_reader();
        }
        // Any writer that turns `ACTIVE` after this load sees the reader, and steps back.
        self.parking
            .wait_until(|| self.writer.load(SeqCst) & ACTIVE == 0);
        shown
    }

    /// Lets a writer that is waiting for readers have its turn. The caller holds no lock of the map.
    #[inline]
    pub(crate) fn wait_out_pending_writer(&self) {
        let turn = self.writer.load(Relaxed) | ACTIVE;
        if turn > ACTIVE {
            self.parking
                .wait_until(|| self.writer.load(Relaxed) | ACTIVE != turn);
        }
    }

    /// Called from the seat or the crowd. A writer checks those before `marks`, so it sees either
    /// this reader or its mark.
    #[inline(never)]
    fn mark(&self) {
        let bit = slots::claim();
        if self.marks.load(Relaxed) & bit != bit && self.marks.fetch_or(bit, SeqCst) == 0 {
            self.tally.store(0, Relaxed);
        }
    }

    #[inline]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Locks for writing, and tells whether it met another thread.
    #[inline(always)]
    pub(crate) fn write(&self, quiet: &Quiet) -> bool {
        let claimed = self
            .writer
            .compare_exchange(FREE, ACTIVE, SeqCst, Relaxed)
            .is_ok();
        if claimed && !self.has_counted_readers() && self.marks.load(SeqCst) == 0 {
            self.tally.store(0, Relaxed);
            false
        } else {
            self.write_slowly(quiet, claimed)
        }
    }

    #[inline(always)]
    pub(crate) fn unlock_write(&self) {
        self.writer.store(FREE, Release);
        self.parking.wake();
    }

    #[cold]
    fn write_slowly(&self, quiet: &Quiet, claimed: bool) -> bool {
        if !claimed {
            self.parking.give_way();
            self.claim(ACTIVE);
        }
        let met_readers = activate(&[self], None, quiet);
        met_readers || !claimed
    }

    /// Locks all of `locks` for writing at one moment. Every caller lists them in the same order.
    pub(crate) fn write_all(locks: &[&Self], quiet: &Quiet) {
        let turn = pending_turn();
        for lock in locks {
            lock.claim(turn);
        }
        set_writers(locks, turn | ACTIVE);
        activate(locks, Some(turn), quiet);
    }

    /// Takes `writer` from other writers.
    fn claim(&self, state: u8) {
        while self
            .writer
            .compare_exchange(FREE, state, SeqCst, Relaxed)
            .is_err()
        {
            self.parking
                .wait_until(|| self.writer.load(Relaxed) == FREE);
        }
    }

    #[inline]
    fn has_counted_readers(&self) -> bool {
        self.seat.load(SeqCst) || self.crowd.load(SeqCst) != 0
    }

    /// Counts a write against the marks' lease. The lock is `ACTIVE`, with no reader in it.
    fn charge_marks(&self) {
        let checked = self.marks.load(Relaxed).count_ones() as u8;
        let tally = self.tally.load(Relaxed).saturating_add(checked);
        if checked == 0 || tally >= LEASE {
            self.marks.store(0, Relaxed);
            self.tally.store(0, Relaxed);
        } else {
            self.tally.store(tally, Relaxed);
        }
    }

    fn has_readers(&self, quiet: &Quiet) -> bool {
        self.has_counted_readers()
            || match self.marks.load(SeqCst) {
                0 => false,
                marks => {
                    quiet.end();
                    slots::any_holds(marks, self.address())
                }
            }
    }
}

/// Given locks that are `ACTIVE`, returns once they are so with no reader in any. Tells whether it
/// took a turn.
fn activate(locks: &[&Lock], mut turn: Option<u8>, quiet: &Quiet) -> bool {
    while locks.iter().any(|lock| lock.has_readers(quiet)) {
        let turn = *turn.get_or_insert_with(pending_turn);
        set_writers(locks, turn);
        locks.iter().for_each(|lock| lock.parking.wake());
        for lock in locks {
            lock.parking.wait_until(|| !lock.has_readers(quiet));
        }
        set_writers(locks, turn | ACTIVE);
    }
    locks.iter().for_each(|lock| lock.charge_marks());
    turn.is_some()
}

fn set_writers(locks: &[&Lock], state: u8) {
    locks
        .iter()
        .for_each(|lock| lock.writer.store(state, SeqCst));
}

/// A state above `ACTIVE` that a waiting reader can tell from the turn before.
fn pending_turn() -> u8 {
    (random() as u8 | 2) & !ACTIVE
}
