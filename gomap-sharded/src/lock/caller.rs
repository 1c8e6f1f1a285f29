//! What a thread knows of its own calls on sharded maps.
//!
//! These calls nest strictly, since none hands out a guard. So the outermost needs only one word
//! to be noted in, and just those inside it use the core's list of notes.

use std::cell::Cell;
use std::marker::PhantomData;

use gomap_core::shared::reentry::{Inside, refuse};
use gomap_core::shared::sync::thread_local;

use super::slots::Slot;

/// A note is a map's address, with this bit set for a write.
const WRITING: usize = 1;
/// Set in the outermost note if that call has a debt to pay as it ends.
const IN_DEBT: usize = 2;
const FLAGS: usize = WRITING | IN_DEBT;

thread_local! {
    /// All in one, as each local costs a register to reach.
    static CALLER: Caller = const {
        Caller {
            outermost: Cell::new(0),
            slot: Cell::new(None),
            bit: Cell::new(0),
            fenced: Cell::new(0),
            credit: Cell::new(0),
            nested: Cell::new(0),
            debt: Cell::new(0),
        }
    };
}

// It starts a cache line, so that it lies in one.
#[repr(C, align(64))]
pub(super) struct Caller {
    /// The outermost call's note, or 0.
    outermost: Cell<usize>,
    pub(super) slot: Cell<Option<&'static Slot>>,
    /// The slot's bit in a shard's marks, or 0.
    pub(super) bit: Cell<u32>,
    /// Counts the lookups that needed a fence.
    pub(super) fenced: Cell<u32>,
    /// The lookups by a mark that no write has yet been set against.
    pub(super) credit: Cell<u32>,
    /// The map, if the innermost call is a read of one that the thread was already reading. Else 0.
    nested: Cell<usize>,
    /// An inner call's map that is in debt, or 0.
    debt: Cell<usize>,
}

#[inline(always)]
pub(super) fn with<R>(read: impl FnOnce(&Caller) -> R) -> R {
    CALLER.with(read)
}

/// Whether this thread may already hold a lock of the map that it is reading.
#[inline]
pub(crate) fn is_nested() -> bool {
    with(|caller| caller.nested.get() != 0)
}

/// Notes that a read has overtaken a waiting writer. If it is a nested one, the call that it is in
/// owes the map's writers their turn as it ends. Otherwise nested reads could starve them.
pub(super) fn owe_turn() {
    with(
        |caller| match (caller.nested.get(), caller.outermost.get()) {
            (0, _) => {}
            (map, outermost) if outermost & !FLAGS == map => {
                caller.outermost.set(outermost | IN_DEBT)
            }
            (map, _) => caller.debt.set(map),
        },
    );
}

/// A map that a call can be in debt to.
pub(crate) trait Creditor {
    /// Lets each writer that is waiting for readers have its turn.
    fn wait_out_pending_writers(&self);
}

/// Whether this thread is in a call on `map`.
#[cfg(feature = "rayon")]
pub(crate) fn is_inside<T>(map: &T) -> bool {
    with(|caller| caller.outermost.get()) & !FLAGS == note(map, Access::Read)
        || gomap_core::shared::reentry::is_inside(map)
}

/// What a call does to its map.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// A call that is inside no other, so its thread's slot is free.
pub(crate) struct Outermost<'a, M: Creditor>(&'a M, PhantomData<*const ()>);

impl<'a, M: Creditor> Outermost<'a, M> {
    #[inline(always)]
    pub(crate) fn enter(map: &'a M, access: Access) -> Option<Self> {
        with(|caller| {
            (caller.outermost.get() == 0).then(|| {
                caller.outermost.set(note(map, access));
                Self(map, PhantomData)
            })
        })
    }
}

impl<M: Creditor> Drop for Outermost<'_, M> {
    #[inline(always)]
    fn drop(&mut self) {
        let in_debt = with(|caller| {
            caller.outermost.set(caller.outermost.get() & IN_DEBT);
            caller.outermost.get() != 0
        });
        if in_debt {
            end_in_debt(self.0);
        }
    }
}

#[cold]
fn end_in_debt(map: &impl Creditor) {
    with(|caller| caller.outermost.set(0));
    map.wait_out_pending_writers();
}

/// Proof that this thread is in a call on a map. They must end in the reverse of their order.
pub(crate) enum Entered<'a, M: Creditor> {
    Outermost(Outermost<'a, M>),
    Inner(#[expect(dead_code, reason = "it is kept to be dropped")] Inner<'a, M>),
}

pub(crate) struct Inner<'a, M: Creditor> {
    _inside: Inside,
    map: &'a M,
    was_nested: usize,
}

impl<'a, M: Creditor> Entered<'a, M> {
    /// # Panics
    /// If the call could only deadlock, as the thread is inside `map` and either call writes.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn new(map: &'a M, access: Access) -> Self {
        match Outermost::enter(map, access) {
            Some(outermost) => Self::Outermost(outermost),
            None => Self::Inner(Inner::enter(map, access)),
        }
    }

    #[inline(always)]
    pub(crate) fn outermost(&mut self) -> Option<&mut Outermost<'a, M>> {
        match self {
            Self::Outermost(outermost) => Some(outermost),
            Self::Inner(_) => None,
        }
    }
}

impl<'a, M: Creditor> Inner<'a, M> {
    #[cold]
    #[track_caller]
    fn enter(map: &'a M, access: Access) -> Self {
        let (outermost, note) = (with(|caller| caller.outermost.get()), note(map, access));
        let same_map = (outermost ^ note) & !FLAGS == 0;
        if same_map && (outermost | note) & WRITING != 0 {
            refuse(access == Access::Write, outermost & WRITING != 0);
        }
        let inside = match access {
            Access::Read => Inside::reading(map),
            Access::Write => Inside::writing(map),
        };
        let nested = if same_map || inside.is_nested() {
            note
        } else {
            0
        };
        Self {
            map,
            was_nested: with(|caller| caller.nested.replace(nested)),
            _inside: inside,
        }
    }
}

impl<M: Creditor> Drop for Inner<'_, M> {
    #[cold]
    fn drop(&mut self) {
        let nested = with(|caller| caller.nested.replace(self.was_nested));
        if nested == 0 && with(|caller| caller.debt.get()) == note(self.map, Access::Read) {
            with(|caller| caller.debt.set(0));
            self.map.wait_out_pending_writers();
        }
    }
}

#[inline(always)]
fn note<T>(map: &T, access: Access) -> usize {
    const { assert!(align_of::<T>() > FLAGS) };
    std::ptr::from_ref(map).addr() + usize::from(access == Access::Write) * WRITING
}
