//! Lookups that write no shared cache line.
//!
//! A shard's marks say which threads may look keys up without its lock. Such a reader shows itself
//! in its own [slot](slots), and then checks its mark. A writer withdraws the marks, and then checks
//! the slots under them. All four steps are sequentially consistent, or [as good](super::quiet), so
//! at least one side sees the other.
//!
//! A batch shows itself once for a whole [`Run`] of lookups, with a list of their shards.

use std::marker::PhantomData;

use gomap_core::shared::sync::atomic::{AtomicU32, Ordering::*};

use super::slots::{self, Slot};
use super::{Creditor, Outermost, Quiet};

/// A bit for each slot, or group of slots. The shard's [`Lock`](super::Lock) sets and clears them.
#[derive(Default)]
pub(crate) struct Marks(AtomicU32);

/// While it lasts, the shard's entries stay as they are, though more may be added.
pub(crate) struct Admitted<'a> {
    slot: &'static Slot,
    call: PhantomData<(&'a mut (), *const ())>,
}

impl Marks {
    /// Lets this thread in, if it has a mark. Without `outermost`, its slot may be in use.
    #[inline(always)]
    pub(crate) fn admit<'a>(
        &self,
        outermost: Option<&'a mut Outermost<'_, impl Creditor>>,
        quiet: &Quiet,
    ) -> Option<Admitted<'a>> {
        let bit = slots::mine().1;
        if self.0.load(Relaxed) & bit == 0 {
            return None;
        }
        let slot = slots::mine()
            .0
            .filter(|slot| outermost.is_some() || slot.reading.load(Relaxed) == 0)?;
        quiet.announce(&slot.reading, self.address());
        let admitted = Admitted {
            slot,
            call: PhantomData,
        };
        (self.0.load(SeqCst) & bit != 0).then_some(admitted)
    }

    /// Whether this thread has a mark.
    #[inline]
    pub(crate) fn admit_me(&self) -> bool {
        self.0.load(Relaxed) & slots::mine().1 != 0
    }

    /// Whether any thread has a mark.
    #[inline(always)]
    pub(crate) fn any(&self) -> bool {
        self.0.load(Relaxed) != 0
    }

    /// Gives this thread a mark, if it can have a slot.
    pub(super) fn add_mine(&self) {
        let bit = slots::claim();
        if self.0.load(Relaxed) & bit != bit {
            self.0.fetch_or(bit, Release);
        }
    }

    /// Takes all marks away and returns them. From then on, the slots show each reader that is in.
    #[inline]
    pub(super) fn withdraw(&self, quiet: &Quiet) -> u32 {
        let marks = self.0.load(Relaxed);
        if slots::admit_others(marks) {
            self.0.store(0, SeqCst);
            quiet.end();
        } else if marks != 0 {
            // The only reader that they admit is this thread, whose slot is handed on only at its exit.
            self.0.store(0, Relaxed);
        }
        marks
    }

    /// Gives back the marks that were withdrawn.
    #[inline]
    pub(super) fn restore(&self, marks: u32) {
        self.0.store(marks, Release);
    }

    /// Whether a reader that one of `marks` let in is still inside.
    #[inline]
    pub(super) fn has_readers(&self, marks: u32) -> bool {
        slots::any_under(marks, |slot| slot.shows(self.address()))
    }

    /// Returns once every reader that `marks` let in has left.
    pub(super) fn wait_for_readers(&self, marks: u32) {
        slots::any_under(marks, |slot| {
            slot.wait_out(self.address());
            false
        });
    }

    #[inline(always)]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Drop for Admitted<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.slot.reading.store(0, Release);
        self.slot.parking.wake();
    }
}

/// A reader's stay in several shards at once, for a run of lookups.
pub(crate) struct Run<'a> {
    admitted: Admitted<'a>,
    bit: u32,
}

impl<'a> Run<'a> {
    /// Shows this thread in the shard of each of `listed`, if it has a slot. They are at most
    /// `RUN`, and lie less than 4 GiB past `first`.
    #[inline(always)]
    pub(crate) fn begin<'m>(
        _: &'a mut Outermost<'_, impl Creditor>,
        first: &Marks,
        listed: impl ExactSizeIterator<Item = &'m Marks>,
    ) -> Option<Self> {
        let (slot, bit) = slots::mine();
        let slot = slot?;
        super::lease::earn(listed.len() as u32);
        slot.show_several(first.address(), listed.map(Marks::address));
        let call = PhantomData;
        Some(Self {
            admitted: Admitted { slot, call },
            bit,
        })
    }

    /// Whether this thread is let into a shard that it listed, until the run ends.
    #[inline(always)]
    pub(crate) fn is_admitted(&self, marks: &Marks) -> bool {
        marks.0.load(SeqCst) & self.bit != 0
    }
}

impl Drop for Run<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.admitted.slot.count_run();
    }
}
