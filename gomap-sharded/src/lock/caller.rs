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

thread_local! {
    /// All in one, as each local costs a register to reach.
    static CALLER: Caller = const {
        Caller {
            outermost: Cell::new(0),
            slot: Cell::new(None),
            bit: Cell::new(0),
            fenced: Cell::new(0),
            nested: Cell::new(false),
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
    /// Whether the innermost call is a read of a map that the thread was already reading.
    nested: Cell<bool>,
}

#[inline(always)]
pub(super) fn with<R>(read: impl FnOnce(&Caller) -> R) -> R {
    CALLER.with(read)
}

/// Whether this thread may already hold a lock of the map that it is reading.
#[inline]
pub(crate) fn is_nested() -> bool {
    with(|caller| caller.nested.get())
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
        with(|caller| caller.outermost.set(0));
    }
}

/// Proof that this thread is in a call on a map. They must end in the reverse of their order.
pub(crate) enum Entered {
    Outermost(Outermost),
    Inner(#[expect(dead_code, reason = "it is kept to be dropped")] Inner),
}

pub(crate) struct Inner {
    _inside: Inside,
    was_nested: bool,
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
        let same_map = (outermost ^ note) & !WRITING == 0;
        if same_map && (outermost | note) & WRITING != 0 {
            refuse(access == Access::Write, outermost & WRITING != 0);
        }
        let inside = match access {
            Access::Read => Inside::reading(map),
            Access::Write => Inside::writing(map),
        };
        Self {
            was_nested: with(|caller| caller.nested.replace(same_map || inside.is_nested())),
            _inside: inside,
        }
    }
}

impl Drop for Inner {
    #[cold]
    fn drop(&mut self) {
        with(|caller| caller.nested.set(self.was_nested));
    }
}

#[inline(always)]
fn note<T>(map: &T, access: Access) -> usize {
    const { assert!(align_of::<T>() > WRITING) };
    std::ptr::from_ref(map).addr() + usize::from(access == Access::Write) * WRITING
}
