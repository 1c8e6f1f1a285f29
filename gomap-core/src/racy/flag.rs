//! The `hashWriting` flag, and the cell that it guards.
//!
//! Go reads and writes its flag with plain instructions, so it can miss an overlap. Here the flag
//! decides who may touch the table, so it must miss none. To claim it, a thread swaps the flags
//! byte for `LATCH`, which gives it the byte and the ledger of accesses for a few instructions. If
//! the ledger holds a conflicting access, that is a fault, and the table is never touched.
//! Otherwise it adds its own, and stores the byte back. It signs out in the same way.
//!
//! Every swap acquires and every store releases, so an access that has signed out happens before
//! any that signs in later.

use std::cell::Cell;
use std::panic::Location;

use smallvec::SmallVec;

use super::fault::{Access, AccessKind, Fault};
use crate::shared::{Summary, Table, reentry};
use crate::sync::atomic::{AtomicU8, Ordering};
use crate::sync::{UnsafeCell, thread, thread_local};

/// Go's value for the flag.
pub(super) const HASH_WRITING: u8 = 4;
const LATCH: u8 = 0x80;

/// A table that refuses overlapping accesses.
pub(super) struct Flagged<K, V> {
    flags: AtomicU8,
    ledger: UnsafeCell<Ledger>,
    table: UnsafeCell<Table<K, V>>,
    pub(super) summary: Summary,
}

// SAFETY: the flag lends the table to many readers or to one writer, as an `RwLock` does.
unsafe impl<K: Send + Sync, V: Send + Sync> Sync for Flagged<K, V> {}

#[derive(Default)]
struct Ledger {
    /// A line outlives its access, so that a thread that comes back need not name itself again.
    lines: SmallVec<[Line; 1]>,
    catchers: usize,
    caught: Option<Box<Fault>>,
}

struct Line {
    open: bool,
    thread_number: u64,
    access: Access,
}

/// What a thread unwinds with when its fault is being caught.
pub(super) struct Caught;

/// Signs an access out when dropped.
struct Claim<'a, K, V> {
    cell: &'a Flagged<K, V>,
    line: usize,
}

impl<K, V> Flagged<K, V> {
    pub(super) fn new(table: Table<K, V>) -> Self {
        Self {
            flags: AtomicU8::new(0),
            ledger: UnsafeCell::new(Ledger::default()),
            summary: Summary::of(&table),
            table: UnsafeCell::new(table),
        }
    }

    #[inline]
    #[track_caller]
    pub(super) fn read<R>(
        &self,
        kind: AccessKind,
        site: &'static Location<'static>,
        read: impl FnOnce(&Table<K, V>) -> R,
    ) -> R {
        let _claim = self.claim(kind, site);
        // SAFETY: while this claim is open, no write can be.
        self.table.with(|table| read(unsafe { &*table }))
    }

    #[inline]
    #[track_caller]
    pub(super) fn write<R>(&self, write: impl FnOnce(&mut Table<K, V>) -> R) -> R {
        struct Publish<'a, K, V>(&'a mut Table<K, V>, &'a Summary);

        impl<K, V> Drop for Publish<'_, K, V> {
            #[inline]
            fn drop(&mut self) {
                self.1.publish(self.0);
            }
        }

        let _claim = self.claim(AccessKind::Write, Location::caller());
        // SAFETY: while this claim is open, no other can be.
        self.table
            .with_mut(|table| write(Publish(unsafe { &mut *table }, &self.summary).0))
    }

    /// The flags byte as Go would show it.
    pub(super) fn flags(&self) -> u8 {
        self.latched(|flags, _| *flags)
    }

    /// Makes faults unwind until the matching [`stop_catching`](Self::stop_catching).
    pub(super) fn start_catching(&self) {
        #[cfg(loom)]
        CATCHING.with(|depth| depth.set(depth.get() + 1));
        self.latched(|_, ledger| ledger.catchers += 1);
    }

    /// Returns the first fault since catching began.
    pub(super) fn stop_catching(&self) -> Option<Fault> {
        #[cfg(loom)]
        CATCHING.with(|depth| depth.set(depth.get() - 1));
        let caught = self.latched(|_, ledger| {
            ledger.catchers -= 1;
            if ledger.catchers == 0 {
                ledger.caught.take()
            } else {
                ledger.caught.clone()
            }
        });
        caught.map(|fault| *fault)
    }

    /// Runs `edit`, which must be brief and must not unwind, on the flags and the ledger.
    #[inline]
    fn latched<R>(&self, edit: impl FnOnce(&mut u8, &mut Ledger) -> R) -> R {
        let mut flags = self.flags.swap(LATCH, Ordering::Acquire);
        if flags == LATCH {
            flags = self.wait_for_latch();
        }
        // SAFETY: only the thread that swapped the latch in reaches the ledger.
        let result = self
            .ledger
            .with_mut(|ledger| edit(&mut flags, unsafe { &mut *ledger }));
        self.flags.store(flags, Ordering::Release);
        result
    }

    #[cold]
    fn wait_for_latch(&self) -> u8 {
        let backoff = crossbeam_utils::Backoff::new();
        loop {
            if cfg!(loom) {
                thread::yield_now()
            } else {
                backoff.snooze()
            }
            match self.flags.swap(LATCH, Ordering::Acquire) {
                LATCH => {}
                flags => return flags,
            }
        }
    }

    #[inline]
    #[track_caller]
    fn claim(&self, kind: AccessKind, site: &'static Location<'static>) -> Claim<'_, K, V> {
        let me = thread_number();
        let writes = kind == AccessKind::Write;
        let outcome = self.latched(|flags, ledger| {
            if *flags & HASH_WRITING != 0 || writes && ledger.lines.iter().any(|line| line.open) {
                return Err(ledger.refusal(me, kind, site));
            }
            *flags |= if writes { HASH_WRITING } else { 0 };
            Ok(ledger.sign_in(me, kind, site))
        });
        match outcome {
            Ok(line) => Claim { cell: self, line },
            Err(Refusal::Reentry { holds_write }) => reentry::refuse(writes, holds_write),
            Err(Refusal::Caught) => std::panic::resume_unwind(Box::new(Caught)),
            Err(Refusal::Fatal(fault)) => fault.throw(),
        }
    }
}

impl<K, V> Drop for Claim<'_, K, V> {
    #[inline]
    fn drop(&mut self) {
        self.cell.latched(|flags, ledger| {
            *flags &= !HASH_WRITING;
            ledger.lines[self.line].open = false;
        });
    }
}

enum Refusal {
    Reentry { holds_write: bool },
    Caught,
    Fatal(Box<Fault>),
}

impl Ledger {
    #[inline]
    fn sign_in(&mut self, me: u64, kind: AccessKind, site: &'static Location<'static>) -> usize {
        let own_line = self
            .lines
            .iter()
            .position(|line| !line.open && line.thread_number == me);
        let at = own_line.unwrap_or_else(|| self.new_line(me));
        let line = &mut self.lines[at];
        (line.open, line.access.kind, line.access.site) = (true, kind, site);
        at
    }

    #[cold]
    fn new_line(&mut self, me: u64) -> usize {
        let access = Access {
            kind: AccessKind::Read,
            thread: thread::current(),
            site: Location::caller(),
        };
        let line = Line {
            open: false,
            thread_number: me,
            access,
        };
        let at = self
            .lines
            .iter()
            .position(|line| !line.open)
            .unwrap_or(self.lines.len());
        match self.lines.get_mut(at) {
            Some(closed) => *closed = line,
            None => self.lines.push(line),
        }
        at
    }

    #[cold]
    fn refusal(&mut self, me: u64, kind: AccessKind, site: &'static Location<'static>) -> Refusal {
        let open = self.lines.iter().filter(|line| line.open);
        let line = open
            .max_by_key(|line| line.thread_number == me)
            .expect("a conflict has an open line");
        if line.thread_number == me {
            return Refusal::Reentry {
                holds_write: line.access.kind == AccessKind::Write,
            };
        }
        let second = Access {
            kind,
            thread: thread::current(),
            site,
        };
        let fault = Box::new(Fault {
            first: line.access.clone(),
            second,
        });
        if self.catchers == 0 || !may_unwind() {
            return Refusal::Fatal(fault);
        }
        self.caught.get_or_insert(fault);
        Refusal::Caught
    }
}

/// A number for this thread that is never reused, and is cheaper to get than its `ThreadId`.
#[inline]
fn thread_number() -> u64 {
    static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
    thread_local! {
        static NUMBER: Cell<u64> = const { Cell::new(0) };
    }
    NUMBER.with(|number| {
        if number.get() == 0 {
            number.set(NEXT.fetch_add(1, Ordering::Relaxed));
        }
        number.get()
    })
}

#[cfg(loom)]
thread_local! {
    static CATCHING: Cell<u32> = const { Cell::new(0) };
}

/// Under loom, a thread that unwinds to its end fails the model without a word. So there, one that
/// is not itself catching fails it with the fault.
fn may_unwind() -> bool {
    #[cfg(loom)]
    return CATCHING.with(Cell::get) > 0;
    #[cfg(not(loom))]
    true
}
