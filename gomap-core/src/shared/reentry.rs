//! Turns a call that would deadlock on its own thread into a panic.
//!
//! Each thread notes the maps that it is inside. The note is about the whole map, so the outcome
//! never depends on which shard a key falls in. Nothing's soundness rests on it.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use smallvec::SmallVec;

use crate::sync::thread_local;

/// A note is a map's address, with these in its spare low bits.
const WRITING: u64 = 1;
const HAS_EARLIER: u64 = 2;

thread_local! {
    /// The latest note, or 0. Outside nested calls this is all that is touched.
    static LATEST: Cell<u64> = const { Cell::new(0) };
    /// The only earlier note, or 0 if they are in the list. A call on a second map needs no list.
    static OUTER: Cell<u64> = const { Cell::new(0) };
    /// It has no destructor, so that maps work while a thread's locals are being destroyed.
    static EARLIER: RefCell<ManuallyDrop<SmallVec<[u64; 8]>>> = const { RefCell::new(ManuallyDrop::new(SmallVec::new_const())) };
}

/// Proof that this thread is inside a map. Notes may end in any order.
#[derive(Debug)]
pub struct Inside {
    note: u64,
    nested: bool,
    on_this_thread: PhantomData<*const ()>,
}

impl Inside {
    /// Notes a read of the map that `identity` is part of.
    ///
    /// # Panics
    /// If this thread is writing that map.
    #[inline]
    #[track_caller]
    pub fn reading<T>(identity: &T) -> Self {
        Self::enter(address(identity))
    }

    /// Notes a write of the map that `identity` is part of.
    ///
    /// # Panics
    /// If this thread is already inside that map.
    #[inline]
    #[track_caller]
    pub fn writing<T>(identity: &T) -> Self {
        Self::enter(address(identity) | WRITING)
    }

    /// Whether this thread was already reading the map, and so must not wait behind a writer.
    #[inline]
    #[must_use]
    pub fn is_nested(&self) -> bool {
        self.nested
    }

    #[inline]
    #[track_caller]
    fn enter(note: u64) -> Self {
        let nested = if LATEST.with(Cell::get) == 0 {
            LATEST.with(|latest| latest.set(note));
            false
        } else {
            enter_another(note)
        };
        Self {
            note,
            nested,
            on_this_thread: PhantomData,
        }
    }
}

/// Whether this thread has a note about the map that `identity` is part of.
pub fn is_inside<T>(identity: &T) -> bool {
    LATEST.with(Cell::get) != 0
        && with_notes(|notes| {
            notes
                .iter()
                .any(|note| note & !WRITING == address(identity))
        })
}

/// What stands for the address of a map that hands out guards. A leaked guard's note never ends,
/// and must not be taken for one about the next map to lie there.
#[derive(Debug)]
pub struct Name(u64);

impl Name {
    /// A name of its own. Names count down from 2^64, far above any address.
    #[inline]
    #[must_use]
    pub fn fresh() -> Self {
        use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

        const STEP: u64 = (WRITING | HAS_EARLIER) + 1;
        /// A thread takes many names at once, so that making a map rarely writes a shared line.
        const BLOCK: u64 = 256 * STEP;
        static UNTAKEN: AtomicU64 = AtomicU64::new(0);
        std::thread_local! {
            static LAST: Cell<u64> = const { Cell::new(0) };
        }
        if LAST.get().is_multiple_of(BLOCK) {
            LAST.set(UNTAKEN.fetch_sub(BLOCK, Relaxed));
        }
        LAST.set(LAST.get().wrapping_sub(STEP));
        Self(LAST.get())
    }

    /// Like [`Inside::reading`].
    #[inline]
    #[track_caller]
    pub fn reading(&self) -> Inside {
        Inside::enter(self.0)
    }

    /// Like [`Inside::writing`].
    #[inline]
    #[track_caller]
    pub fn writing(&self) -> Inside {
        Inside::enter(self.0 | WRITING)
    }
}

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        if LATEST.with(Cell::get) == self.note {
            LATEST.with(|latest| latest.set(0));
        } else {
            leave_one_of_several(self.note);
        }
    }
}

#[inline]
fn address<T>(identity: &T) -> u64 {
    const { assert!(align_of::<T>() as u64 > WRITING | HAS_EARLIER && size_of::<T>() > 0) };
    std::ptr::from_ref(identity).addr() as u64
}

/// Runs `edit` on all of this thread's notes as one list.
#[inline]
fn with_notes<R>(edit: impl FnOnce(&mut SmallVec<[u64; 8]>) -> R) -> R {
    EARLIER.with(|earlier| {
        let notes = &mut **earlier.borrow_mut();
        notes.extend(Some(OUTER.with(Cell::take)).filter(|note| *note != 0));
        notes.push(LATEST.with(Cell::get) & !HAS_EARLIER);
        let result = edit(notes);
        let last = notes.pop().unwrap_or(0);
        LATEST.with(|latest| {
            latest.set(if notes.is_empty() {
                last
            } else {
                last | HAS_EARLIER
            })
        });
        if notes.is_empty() && notes.spilled() {
            notes.shrink_to_fit();
        }
        result
    })
}

#[cold]
#[track_caller]
fn enter_another(note: u64) -> bool {
    let latest = LATEST.with(Cell::get);
    if latest & HAS_EARLIER != 0 || (latest ^ note) & !WRITING == 0 {
        return enter_listed(note);
    }
    OUTER.with(|outer| outer.set(latest));
    LATEST.with(|latest| latest.set(note | HAS_EARLIER));
    false
}

#[inline(never)]
#[track_caller]
fn enter_listed(note: u64) -> bool {
    let outcome = with_notes(|notes| {
        let held = notes
            .iter()
            .copied()
            .find(|held| (held ^ note) & !WRITING == 0);
        match held {
            Some(held) if (held | note) & WRITING != 0 => return Err(held),
            _ => notes.push(note),
        }
        Ok(held.is_some())
    });
    match outcome {
        Ok(nested) => nested,
        Err(held) => refuse(note & WRITING != 0, held & WRITING != 0),
    }
}

#[cold]
fn leave_one_of_several(note: u64) {
    if LATEST.with(Cell::get) == note | HAS_EARLIER && OUTER.with(Cell::get) != 0 {
        LATEST.with(|latest| latest.set(OUTER.with(Cell::take)));
    } else {
        leave_listed(note);
    }
}

#[inline(never)]
fn leave_listed(note: u64) {
    with_notes(|notes| {
        if let Some(at) = notes.iter().rposition(|held| *held == note) {
            notes.remove(at);
        }
    });
}

/// Panics with the cause of a call that could only deadlock.
#[cold]
#[track_caller]
pub fn refuse(wants_write: bool, holds_write: bool) -> ! {
    let wants = if wants_write { "write to" } else { "read" };
    let holds = if holds_write { "writing" } else { "reading" };
    panic!(
        "re-entrant map call: this thread tried to {wants} a map that it is already {holds}, \
         from a closure, a guard, `Hash`, `Eq`, `Clone` or `Drop`. That would deadlock. \
         Make the inner call after the outer one returns, or loop with `iter()`, which holds no lock"
    )
}
