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
//! A *counted* reader shows itself in the `seat`, which it takes with one swap and leaves with a
//! plain store, or in the `crowd` if the seat is taken.
//!
//! Once the shard has seen a streak of lookups and no change to an entry, each of them earns its
//! thread a [mark](marks), with which it passes the lock by. A writer that only adds a key can
//! leave marked readers alone. Any other *evicts* them: it withdraws the marks, waits for their
//! readers, and restores the marks as it unlocks. Once their [lease] is up, a writer keeps them,
//! so a shard that is often written has no marks at all.
//!
//! A mark is added only by a counted reader that has seen `FREE`. Every later writer waits for that
//! reader, so the marks hold still for a writer that has seen no counted reader.
//!
//! # Fairness
//!
//! A new reader waits out one whole turn, the writer's further tries included, so readers cannot
//! starve a writer. It then shows itself and stays while any `ACTIVE` writer finishes, so writers
//! cannot starve it. A nested read cannot wait, so the call that it is in waits as it ends.
//!
//! Writers take the lock in no order, which keeps a busy thread fast. But one that has slept a few
//! times turns `URGENT`, and the others then stand back for it.

mod caller;
mod lease;
mod marks;
mod park;
mod quiet;
mod slots;

#[cfg(feature = "rayon")]
pub(crate) use caller::is_inside;
pub(crate) use caller::{Access, Creditor, Entered, Outermost, is_nested};
use gomap_core::shared::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32, Ordering::*};
use gomap_core::shared::sync::random;
pub(crate) use marks::{Admitted, Marks, Run};
use park::Parking;
pub(crate) use quiet::Quiet;

const FREE: u8 = 0;
/// A bit, which a writer that has a turn sets beside it.
const ACTIVE: u8 = 1;

/// A bit of `crowd`, which every writer reads anyway.
const URGENT: u32 = 1 << 31;
/// How often a writer finds the lock taken before it turns urgent. It spins for the first dozen.
const PATIENCE: u32 = if cfg!(loom) { 2 } else { 16 };

/// The lookups in a row that make a shard hand out marks. They pay off from about 25 lookups a
/// write, and this many in a row are rare well below that.
const STREAK: u8 = if cfg!(loom) { 1 } else { 80 };

#[derive(Default)]
pub(crate) struct Lock {
    writer: AtomicU8,
    parking: Parking,
    seat: AtomicBool,
    /// The counted lookups since an entry last changed.
    streak: AtomicU8,
    /// How much of the lease has been used.
    leased: AtomicU16,
    /// Whether the present writer has more to do as it leaves than to unlock.
    unsettled: AtomicBool,
    /// The marks that the present writer has withdrawn.
    withdrawn: AtomicU32,
    crowd: AtomicU32,
}

/// Where a counted reader shows itself.
#[derive(Clone, Copy)]
#[must_use]
pub(crate) enum Shown {
    Seat,
    Crowd,
}

impl Lock {
    /// Locks for reading. With `barge` it does not queue behind a pending writer, which a thread
    /// that holds another read lock of the map must not.
    #[inline(always)]
    pub(crate) fn read(&self, barge: impl FnOnce() -> bool) -> Shown {
        let shown = self.show_reader();
        if self.writer.load(SeqCst) == FREE {
            shown
        } else {
            self.wait_to_read(shown, barge())
        }
    }

    /// Takes the seat and counts a lookup, unless another thread is in the way or a mark is due.
    #[inline(always)]
    pub(crate) fn try_read_plainly(&self) -> bool {
        if self.seat.swap(true, SeqCst) {
            std::hint::cold_path();
            return false;
        }
        let free = self.writer.load(SeqCst) == FREE;
        let plain = free && !self.extend_streak();
        if !plain {
            std::hint::cold_path();
            self.unlock_read(Shown::Seat);
            if !free {
                self.parking.give_way();
            }
        }
        plain
    }

    #[inline(always)]
    pub(crate) fn unlock_read(&self, shown: Shown) {
        match shown {
            Shown::Seat => self.seat.store(false, Release),
            Shown::Crowd => {
                std::hint::cold_path();
                self.crowd.fetch_sub(1, Release);
            }
        }
        self.parking.wake();
    }

    #[inline(always)]
    fn show_reader(&self) -> Shown {
        if !self.seat.swap(true, SeqCst) {
            return Shown::Seat;
        }
        std::hint::cold_path();
        // It cannot reach `URGENT`: each reader counted here has a stack frame of its own.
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
        } else if self.writer.load(Relaxed) > ACTIVE {
            caller::owe_turn();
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

    /// Counts a lookup by a counted reader, and tells whether it has earned a mark.
    #[inline(always)]
    pub(crate) fn extend_streak(&self) -> bool {
        // Readers may lose each other's counts, which only lengthens the streak.
        let streak = self.streak.load(Relaxed);
        if streak < STREAK {
            self.streak.store(streak + 1, Relaxed);
        }
        streak >= STREAK
    }

    /// Notes a write that marked readers could not have overlapped.
    #[inline(always)]
    pub(crate) fn end_streak(&self) {
        self.streak.store(0, Relaxed);
    }

    /// Gives a mark to this thread, which is a counted reader, unless a writer is waiting.
    pub(crate) fn grant(&self, marks: &Marks) {
        if self.writer.load(SeqCst) == FREE {
            marks.add_mine();
        }
    }

    /// Locks everyone out, unless there are marks or it meets another thread, which it tells `met`.
    #[inline(always)]
    pub(crate) fn try_write_plainly(&self, marks: &Marks, met: impl FnOnce()) -> bool {
        if marks.any() {
            std::hint::cold_path();
            return false;
        }
        let took = self.try_take(ACTIVE);
        let plain = took && !self.seat.load(SeqCst) && self.crowd.load(SeqCst) == 0 && !marks.any();
        if !plain {
            std::hint::cold_path();
            if took {
                self.unlock_write();
            }
            met();
            self.parking.give_way();
        }
        plain
    }

    /// Takes the lock from other writers, if that takes no waiting. Readers may still be in.
    #[inline(always)]
    pub(crate) fn try_claim(&self) -> bool {
        !self.has_urgent_writer() && self.try_take(ACTIVE)
    }

    /// Locks for reading, if that takes no waiting.
    #[inline(always)]
    pub(crate) fn try_read(&self) -> Option<Shown> {
        let shown = self.show_reader();
        if self.writer.load(SeqCst) == FREE {
            return Some(shown);
        }
        self.unlock_read(shown);
        None
    }

    /// Locks out writers and counted readers, and tells whether it met any.
    #[inline(always)]
    pub(crate) fn claim(&self) -> bool {
        let took = self.try_claim();
        let met = !took || self.has_counted_readers();
        if met {
            self.claim_slowly(took);
        }
        met
    }

    #[cold]
    fn claim_slowly(&self, took: bool) {
        if !took {
            self.parking.give_way();
            self.take(ACTIVE);
        }
        activate(
            &[self],
            None,
            |_| self.has_counted_readers(),
            |_| self.wait_for_counted_readers(),
        );
    }

    /// Locks out marked readers too, and tells whether it met any.
    #[inline(never)]
    pub(crate) fn evict(&self, marks: &Marks, quiet: &Quiet) -> bool {
        activate(
            &[self],
            None,
            |_| self.has_readers(marks, quiet),
            |_| self.wait_for_readers(marks, quiet),
        )
    }

    /// Like [`evict`](Self::evict), if no reader is in. Otherwise the marks go back whatever their
    /// lease, as only they lead the next writer to a marked reader.
    #[cfg(feature = "rayon")]
    pub(crate) fn try_evict(&self, marks: &Marks, quiet: &Quiet) -> bool {
        if self.has_counted_readers() {
            return false;
        }
        let met = marks.has_readers(self.withdraw(marks, quiet));
        if met {
            marks.restore(self.withdrawn.swap(0, Relaxed));
        }
        !met
    }

    /// Locks everyone out of all of `locks` at one moment. Every caller lists them in one order.
    pub(crate) fn write_all<'a>(
        locks: &[&Self],
        marks: impl Fn(usize) -> &'a Marks,
        quiet: &Quiet,
    ) {
        let turn = pending_turn();
        for lock in locks {
            lock.take(turn);
        }
        set_writers(locks, turn | ACTIVE);
        activate(
            locks,
            Some(turn),
            |at| locks[at].has_readers(marks(at), quiet),
            |at| locks[at].wait_for_readers(marks(at), quiet),
        );
    }

    /// Has the writer [`settle`](Self::settle) before it unlocks.
    #[inline(always)]
    pub(crate) fn unsettle(&self) {
        self.unsettled.store(true, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn is_unsettled(&self) -> bool {
        self.unsettled.load(Relaxed)
    }

    /// Gives back any marks that the writer withdrew, unless their lease is up.
    #[inline]
    pub(crate) fn settle(&self, marks: &Marks) {
        self.unsettled.store(false, Relaxed);
        let withdrawn = self.withdrawn.load(Relaxed);
        if withdrawn == 0 {
            return;
        }
        let leased = self.leased.load(Relaxed) + lease::charge(withdrawn);
        if leased < lease::LEASE {
            self.withdrawn.store(0, Relaxed);
            self.leased.store(leased, Relaxed);
            self.streak.store(STREAK, Relaxed);
            marks.restore(withdrawn);
        } else {
            self.keep_marks();
        }
    }

    /// Makes the writer keep the marks that it withdrew.
    pub(crate) fn keep_marks(&self) {
        self.leased.store(0, Relaxed);
        self.end_streak();
        self.withdrawn.store(0, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn unlock_write(&self) {
        self.writer.store(FREE, Release);
        self.parking.wake();
    }

    #[inline(always)]
    fn try_take(&self, state: u8) -> bool {
        (self.writer.compare_exchange(FREE, state, SeqCst, Relaxed)).is_ok()
    }

    /// Takes `writer` from other writers.
    fn take(&self, state: u8) {
        let mut tries = 0;
        self.parking.wait_until(|| {
            tries = PATIENCE.min(tries + 1);
            let stands_back = self.has_urgent_writer() && tries < PATIENCE;
            if tries == PATIENCE && !self.has_urgent_writer() {
                self.crowd.fetch_or(URGENT, Relaxed);
            }
            !stands_back && self.writer.load(Relaxed) == FREE && self.try_take(state)
        });
        // Any other urgent writer sets it again when it is woken.
        if tries == PATIENCE {
            self.crowd.fetch_and(!URGENT, Relaxed);
        }
    }

    #[inline(always)]
    fn has_urgent_writer(&self) -> bool {
        self.crowd.load(Relaxed) & URGENT != 0
    }

    #[inline(always)]
    fn has_counted_readers(&self) -> bool {
        self.seat.load(SeqCst) || self.crowd.load(SeqCst) & !URGENT != 0
    }

    fn wait_for_counted_readers(&self) {
        self.parking.wait_until(|| !self.has_counted_readers());
    }

    /// For the writer: withdraws any marks, and tells whether a reader is in.
    #[inline]
    fn has_readers(&self, marks: &Marks, quiet: &Quiet) -> bool {
        self.has_counted_readers() || marks.has_readers(self.withdraw(marks, quiet))
    }

    fn wait_for_readers(&self, marks: &Marks, quiet: &Quiet) {
        self.wait_for_counted_readers();
        marks.wait_for_readers(self.withdraw(marks, quiet));
    }

    /// The marks that this writer has withdrawn, now or before. It has seen no counted reader.
    #[inline]
    fn withdraw(&self, marks: &Marks, quiet: &Quiet) -> u32 {
        let withdrawn = self.withdrawn.load(Relaxed) | marks.withdraw(quiet);
        self.withdrawn.store(withdrawn, Relaxed);
        self.unsettle();
        withdrawn
    }
}

/// Given locks that are `ACTIVE`, returns once they are so with no reader in any. Tells whether it
/// took a turn. The closures take an index into `locks`.
#[inline]
fn activate(
    locks: &[&Lock],
    mut turn: Option<u8>,
    has_readers: impl Fn(usize) -> bool,
    wait_for_readers: impl Fn(usize),
) -> bool {
    let mut met = (0..locks.len()).any(has_readers);
    while met {
        std::hint::cold_path();
        let turn = *turn.get_or_insert_with(pending_turn);
        set_writers(locks, turn);
        locks.iter().for_each(|lock| lock.parking.wake());
        (0..locks.len()).for_each(&wait_for_readers);
        set_writers(locks, turn | ACTIVE);
        // Marked readers are gone for good, as no mark is given during a turn.
        met = locks.iter().any(|lock| lock.has_counted_readers());
    }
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

/// The places of the bits that are set, from the lowest.
#[inline(always)]
pub(crate) fn places(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = std::num::NonZero::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(at as usize)
    })
}
