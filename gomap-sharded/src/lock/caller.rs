//! What a thread knows of its own calls on sharded maps.
//!
//! These calls nest strictly, since none hands out a guard. So the outermost needs only one word
//! to be noted in, and just those inside it use the core's list of notes.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::NonNull;

use gomap_core::shared::reentry::{Inside, refuse};
use gomap_core::shared::sync::thread_local;

use super::Lock;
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
            nested: Cell::new(0),
debt: Cell::new(None),
        }
    };
}

pub(super) struct Caller {
    /// The outermost call's note, or 0.
    outermost: Cell<usize>,
    pub(super) slot: Cell<Option<&'static Slot>>,
    /// The slot's bit in a shard's marks, or 0.
    pub(super) bit: Cell<u32>,
    /// Counts the lookups that needed a fence.
    pub(super) fenced: Cell<u32>,
    /// The map, if the innermost call is a read of one that the thread was already reading. Else 0.
    nested: Cell<usize>,
    /// A map, and a lock of it at which a nested read has overtaken a waiting writer.
    debt: Cell<Option<(usize, NonNull<Lock>)>>,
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

/// If this is a nested read, has the call that it is nested in wait for `lock`'s pending writer as
/// it ends. Otherwise a stream of nested reads could starve that writer.
///
/// # Safety
/// `lock` is part of the map of the innermost call.
pub(super) unsafe fn owe_turn(lock: &Lock) {
    with(|caller| {
        let (map, outermost) = (caller.nested.get(), caller.outermost.get());
        if map != 0 {
            caller.debt.set(Some((map, lock.into())));
            if outermost & !FLAGS == map {
                caller.outermost.set(outermost | IN_DEBT);
            }
        }
    });
}

/// Pays the debt to `map`, if there is one. The thread's last call on that map is ending.
#[cold]
fn pay_debt(map: usize) {
    if let Some((_, lock)) = with(|caller| caller.debt.get()).filter(|debt| debt.0 == map) {
        with(|caller| caller.debt.set(None));
        // SAFETY: the debt was run up inside the call that is ending, which still borrows the map.
        unsafe { lock.as_ref() }.wait_out_pending_writer();
    }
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
pub(crate) struct Outermost(PhantomData<*const ()>);

impl Outermost {
    #[inline(always)]
    pub(crate) fn enter<T>(map: &T, access: Access) -> Option<Self> {
        with(|caller| {
            (caller.outermost.get() == 0).then(|| {
                caller.outermost.set(note(map, access));
                Self(PhantomData)
            })
        })
    }
}

impl Drop for Outermost {
    #[inline(always)]
    fn drop(&mut self) {
        let in_debt = with(|caller| {
            caller.outermost.set(caller.outermost.get() & IN_DEBT);
            caller.outermost.get() != 0
        });
        if in_debt {
            end_in_debt();
        }
    }
}

/// Any other map's debt was paid as an inner call ended, so what is left is the outermost call's.
#[cold]
fn end_in_debt() {
    with(|caller| caller.outermost.set(0));
    if let Some((map, _)) = with(|caller| caller.debt.get()) {
        pay_debt(map);
    }
}

/// Proof that this thread is in a call on a map. They must end in the reverse of their order.
pub(crate) enum Entered {
    Outermost(Outermost),
    Inner(#[expect(dead_code, reason = "it is kept to be dropped")] Inner),
}

pub(crate) struct Inner {
    _inside: Inside,
    map: usize,
    was_nested: usize,
}

impl Entered {
    /// # Panics
    /// If the call could only deadlock, as the thread is inside `map` and either call writes.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn new<T>(map: &T, access: Access) -> Self {
        match Outermost::enter(map, access) {
            Some(outermost) => Self::Outermost(outermost),
            None => Self::Inner(Inner::enter(map, access)),
        }
    }

    #[inline(always)]
    pub(crate) fn outermost(&mut self) -> Option<&mut Outermost> {
        match self {
            Self::Outermost(outermost) => Some(outermost),
            Self::Inner(_) => None,
        }
    }
}

impl Inner {
    #[cold]
    #[track_caller]
    fn enter<T>(map: &T, access: Access) -> Self {
        let (outermost, note) = (with(|caller| caller.outermost.get()), note(map, access));
        let same_map = (outermost ^ note) & !FLAGS == 0;
        if same_map && (outermost | note) & WRITING != 0 {
            refuse(access == Access::Write, outermost & WRITING != 0);
        }
        let inside = match access {
            Access::Read => Inside::reading(map),
            Access::Write => Inside::writing(map),
        };
        let map = note & !FLAGS;
        let nested = if same_map || inside.is_nested() {
            map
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

impl Drop for Inner {
    #[cold]
    fn drop(&mut self) {
        if with(|caller| caller.nested.replace(self.was_nested)) == 0 {
            pay_debt(self.map);
        }
    }
}

#[inline(always)]
fn note<T>(map: &T, access: Access) -> usize {
    const { assert!(align_of::<T>() > FLAGS) };
    std::ptr::from_ref(map).addr() + usize::from(access == Access::Write) * WRITING
}
