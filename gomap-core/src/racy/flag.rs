//! The `hashWriting` flag, and the cell that it guards.
//!
//! Go reads and writes its flag with plain instructions, so it can miss an overlap. Here the flag
//! decides who may touch the table, so it must miss none. To sign in, a thread takes the latch,
//! which gives it the ledger of accesses for a few instructions. If there is a conflicting access,
//! that is a fault, and the table is never touched. Otherwise it adds its own.
//!
//! An access that finds the flags clear sets them, and signs out by clearing them with a plain
//! store, so a call costs one atomic operation. A writer is always such an access. A reader that
//! finds another there goes on a list, and needs the latch to leave it too.
//!
//! A read that needs nothing from the table does not sign in: see [`Summary::is_empty_while`] and
//! [`Watch`].
//!
//! The flags are set only under the latch, so no thread that holds it can miss an open access. The
//! latch and the flags are read with acquire and cleared with release, so an access that has signed
//! out happens before any that signs in later.

use std::cell::Cell;
use std::panic::Location;

use super::fault::{Access, AccessKind, Fault};
use crate::shared::{Purpose, Summary, Table, Watch, reentry};
use crate::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use crate::sync::{UnsafeCell, thread, thread_local};

/// Go's value for the flag.
const HASH_WRITING: u8 = 4;
/// The flags while the ledger's first access is a read.
const READING: u8 = 1;

/// A table that refuses overlapping accesses.
pub(super) struct Flagged<K, V> {
    latch: AtomicBool,
    flags: AtomicU8,
    ledger: UnsafeCell<Ledger>,
    table: UnsafeCell<Table<K, V>>,
    pub(super) summary: Summary,
    /// Disturbed only under the latch.
    pub(super) watch: Watch,
}

// SAFETY: the flag lends the table to many readers or to one writer, as an `RwLock` does.
unsafe impl<K: Send + Sync, V: Send + Sync> Sync for Flagged<K, V> {}

#[derive(Default)]
struct Ledger {
    /// The access that set the flags. It stays when they are cleared, so that a thread that comes
    /// back need not name itself again.
    first: Option<Line>,
    /// The open reads that found the flags set.
    others: Vec<Line>,
    catchers: usize,
    caught: Option<Box<Fault>>,
}

struct Line {
    thread_number: u64,
    access: Access,
}

impl Line {
    /// A line for this thread.
    #[inline]
    fn new(kind: AccessKind, site: &'static Location<'static>) -> Self {
        let thread = thread::current();
        Self {
            thread_number: thread_number(),
            access: Access { kind, thread, site },
        }
    }

    #[cold]
    fn put(place: &mut Option<Self>, kind: AccessKind, site: &'static Location<'static>) {
        *place = Some(Self::new(kind, site));
    }
}

/// What a thread unwinds with when its fault is being caught.
pub(super) struct Caught;

/// Signs an access out when dropped.
struct Claim<'a, K, V> {
    cell: &'a Flagged<K, V>,
    is_first: bool,
}

impl<K, V> Flagged<K, V> {
    #[inline]
    pub(super) fn new(table: Table<K, V>) -> Self {
        Self {
            latch: AtomicBool::new(false),
            flags: AtomicU8::new(0),
            ledger: UnsafeCell::new(Ledger::default()),
            summary: Summary::of(&table),
            watch: Watch::default(),
            table: UnsafeCell::new(table),
        }
    }

    #[cold]
    pub(super) fn stand_in() -> Box<Self> {
        Box::new(Self::new(Table::new()))
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn read<R>(&self, purpose: Purpose, read: impl FnOnce(&Table<K, V>) -> R) -> R {
        let (kind, site) = match purpose {
            Purpose::Lookup => (AccessKind::Read, Location::caller()),
            Purpose::Range(site) | Purpose::Step(site) => (AccessKind::Iterate, site),
            Purpose::Clone => (AccessKind::Clone, Location::caller()),
        };
        let _claim = self.claim(kind, site, !matches!(purpose, Purpose::Step(_)));
        // SAFETY: while this claim is open, no write can be.
        self.table.with(|table| read(unsafe { &*table }))
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn write<R>(&self, write: impl FnOnce(&mut Table<K, V>) -> R) -> R {
        let _claim = self.claim(AccessKind::Write, Location::caller(), true);
        self.table.with_mut(|table| {
            // SAFETY: while this claim is open, no other can be.
            let table = unsafe { &mut *table };
            self.summary.after(table, |table| table, write)
        })
    }

    /// Whether `hashWriting` is set.
    #[inline]
    pub(super) fn is_writing(&self) -> bool {
        self.flags.load(Ordering::Acquire) == HASH_WRITING
    }

    /// Makes faults unwind until the matching [`stop_catching`](Self::stop_catching).
    pub(super) fn start_catching(&self) {
        #[cfg(loom)]
        CATCHING.with(|depth| depth.set(depth.get() + 1));
        self.latched(|ledger| ledger.catchers += 1);
    }

    /// Returns the first fault since catching began.
    pub(super) fn stop_catching(&self) -> Option<Fault> {
        #[cfg(loom)]
        CATCHING.with(|depth| depth.set(depth.get() - 1));
        let caught = self.latched(|ledger| {
            ledger.catchers -= 1;
            if ledger.catchers == 0 {
                ledger.caught.take()
            } else {
                ledger.caught.clone()
            }
        });
        caught.map(|fault| *fault)
    }

    /// Runs `edit`, which must be brief and must not unwind, on the ledger.
    #[inline]
    fn latched<R>(&self, edit: impl FnOnce(&mut Ledger) -> R) -> R {
        if self.latch.swap(true, Ordering::Acquire) {
            self.wait_for_latch();
        }
        // SAFETY: only the thread that set the latch reaches the ledger.
        let result = self.ledger.with_mut(|ledger| edit(unsafe { &mut *ledger }));
        self.latch.store(false, Ordering::Release);
        result
    }

    #[cold]
    fn wait_for_latch(&self) {
        let backoff = crossbeam_utils::Backoff::new();
        loop {
            if cfg!(loom) {
                thread::yield_now()
            } else {
                backoff.snooze()
            }
            if !self.latch.swap(true, Ordering::Acquire) {
                return;
            }
        }
    }

    /// Signs an access in. If it is not alone, it disturbs the watch whatever `disturbs` says.
    #[inline]
    #[track_caller]
    fn claim(
        &self,
        kind: AccessKind,
        site: &'static Location<'static>,
        disturbs: bool,
    ) -> Claim<'_, K, V> {
        let me = thread_number();
        let is_alone = self.latched(|ledger| {
            if self.flags.load(Ordering::Acquire) != 0 || !ledger.others.is_empty() {
                return false;
            }
            match &mut ledger.first {
                Some(line) if line.thread_number == me => {
                    (line.access.kind, line.access.site) = (kind, site);
                }
                first => Line::put(first, kind, site),
            }
            if disturbs {
                self.watch.disturb_alone();
            }
            self.set_flags(kind);
            true
        });
        Claim {
            is_first: is_alone || self.sign_in_beside_others(kind, site),
            cell: self,
        }
    }

    /// Signs in a thread that was not alone, and tells whether it set the flags.
    #[cold]
    #[track_caller]
    fn sign_in_beside_others(&self, kind: AccessKind, site: &'static Location<'static>) -> bool {
        let writes = kind == AccessKind::Write;
        let line = Line::new(kind, site);
        let outcome = self.latched(|ledger| {
            let flags = self.flags.load(Ordering::Acquire);
            if flags == HASH_WRITING || writes && (flags != 0 || !ledger.others.is_empty()) {
                return Err(ledger.refusal(flags, line));
            }
            self.watch.disturb_alone();
            if flags == 0 {
                ledger.first = Some(line);
                self.set_flags(kind);
            } else {
                ledger.others.push(line);
            }
            Ok(flags == 0)
        });
        match outcome {
            Ok(is_first) => is_first,
            Err(Refusal::Reentry { holds_write }) => reentry::refuse(writes, holds_write),
            Err(Refusal::Caught) => std::panic::resume_unwind(Box::new(Caught)),
            Err(Refusal::Fatal(fault)) => fault.throw(),
        }
    }

    /// The caller holds the latch, whose release shows this to the next thread that takes it.
    #[inline]
    fn set_flags(&self, kind: AccessKind) {
        let writes = kind == AccessKind::Write;
        let flags = if writes { HASH_WRITING } else { READING };
        self.flags.store(flags, Ordering::Relaxed);
    }

    /// A thread's accesses nest, so the one that ends is its latest.
    #[cold]
    fn leave_others(&self) {
        let me = thread_number();
        self.latched(|Ledger { others, .. }| {
            let own = others.iter().rposition(|line| line.thread_number == me);
            own.map(|at| others.remove(at))
        });
    }
}

impl<K, V> Drop for Claim<'_, K, V> {
    #[inline]
    fn drop(&mut self) {
        if self.is_first {
            self.cell.flags.store(0, Ordering::Release);
        } else {
            self.cell.leave_others();
        }
    }
}

enum Refusal {
    Reentry { holds_write: bool },
    Caught,
    Fatal(Box<Fault>),
}

impl Ledger {
    fn refusal(&mut self, flags: u8, second: Line) -> Refusal {
        let is_own = |line: &&Line| line.thread_number == second.thread_number;
        let open = self.first.iter().filter(|_| flags != 0).chain(&self.others);
        let line = open
            .max_by_key(is_own)
            .expect("a conflict has an open line");
        if is_own(&line) {
            return Refusal::Reentry {
                holds_write: flags == HASH_WRITING,
            };
        }
        let fault = Box::new(Fault {
            first: line.access.clone(),
            second: second.access,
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
