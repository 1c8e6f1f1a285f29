//! The read/dirty protocol of Go 1.23's `sync.Map`, behind a safe interface.
//!
//! Two tables point at the same [entries](entry).
//!
//! - `read` is never changed, only replaced, so it is searched with no lock. A key that is in it
//!   is overwritten, deleted and stored again by one compare-and-swap on its entry.
//! - `dirty` is behind the mutex and takes the new keys. While it is in use, `read` is *amended*:
//!   a lookup that fails there must take the mutex, and counts a *miss*.
//! - When the misses have cost as much as a copy would, `dirty` is *promoted* to be `read`.
//! - The next new key starts `dirty` again as a copy of `read`. Deleted entries are left out and
//!   marked *expunged*, which sends a store to them to the mutex, to put them back.
//!
//! # Invariants
//!
//! These hold whenever the mutex is free or the user's code runs. None rests on `Hash` or `Eq`.
//!
//! 1. If `read` is not amended, `dirty` is empty and no entry of `read` is expunged.
//! 2. If it is, each entry of `read` is either in `dirty` or else expunged and in the list of
//!    those. No entry is twice in a table or the list, and `dirty` marks those that `read` lacks.
//! 3. An entry leaves the map expunged, and stays so. It is retired once, as it leaves.
//! 4. What is retired, be it a value, an entry or an old `read`, waits in the map until the
//!    [clock](crate::clock) shows that every section that could have reached it has closed.
//!
//! # Why a stale view is harmless
//!
//! A call may hold an old `read`, or use an entry of `dirty` after unlocking. If the entry is not
//! expunged it is still the key's entry, by 3, so a load or an exchange on it takes effect there
//! and then. If it is expunged, the key was absent at some moment of the call: a lookup says so,
//! and a store starts again under the mutex. If the key is not in a `read` that was loaded
//! unamended, it was absent at that load, as one word holds both the pointer and the bit.
//!
//! `clear` takes effect when it replaces `read`, and expunges the entries afterwards. A call that
//! gets to an entry in between began before the replacement, and counts as coming before it.
//!
//! # Where the user's code runs
//!
//! Only a key's `Hash` and `Eq` run under the mutex. Closures, `Clone` and `Drop` never do.

mod dirty;
mod entry;
mod ledger;
mod range;
mod slow;
mod tidy;

use std::cell::Cell;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::ptr;

use dirty::Dirty;
use entry::{Boxed, Frozen, Owned};
pub(crate) use entry::{Entry, Link, Seen};
use gomap_core::shared::Table;
use gomap_core::shared::reentry::Inside;
use gomap_core::shared::sync::Mutex;
use gomap_core::shared::sync::atomic::Ordering::{Relaxed, SeqCst};
use gomap_core::shared::sync::atomic::{
    AtomicBool, AtomicIsize, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize,
};
use ledger::{Ledger, Tally};
pub(crate) use range::Range;

use crate::clock::{self, Proof, Section};

/// In `dirty`, the flag is set for an entry that `read` lacks. In `read` it means nothing.
pub(crate) type Links<K, V> = Table<Link<K, V>, bool>;

const AMENDED: usize = 1;

/// The fields are in this order so that what every read loads is a cache line away from what
/// writes change. The gap is in the ledger.
#[repr(C)]
pub(crate) struct RawMap<K, V, S> {
    pub(crate) hasher: S,
    /// A [`Boxed`] table, or null for an empty one, and [`AMENDED`]. Stored under the mutex.
    /// It is `SeqCst` for the same reasons as an entry's word.
    read: AtomicPtr<Frozen<Links<K, V>>>,
    /// Counts up just before `read` is replaced, and again before anything of the old one is
    /// retired. See [`range`].
    edition: AtomicU64,
    ledger: Ledger<V>,
    dirty: Mutex<Dirty<K, V>>,
    /// The mutex's share of the length. This and the next two are stored under it.
    count: AtomicIsize,
    /// Entries in either table, deleted ones included.
    entries: AtomicUsize,
    /// Whether `dirty` has anything in limbo.
    has_retired: AtomicBool,
    /// The [`Tally`] since the last sweep, added a batch at a time.
    writes: AtomicUsize,
    revivals: AtomicUsize,
    /// Changes whenever keys that no lookup can reach, such as NaNs, may have been removed.
    pub(crate) sweeps: AtomicU32,
    owns: PhantomData<(K, V)>,
}

// SAFETY: the map owns its keys and values, and nothing outside it points at them.
unsafe impl<K: Send, V: Send, S: Send> Send for RawMap<K, V, S> {}
// SAFETY: threads share keys and values, and one may drop what another stored.
unsafe impl<K: Send + Sync, V: Send + Sync, S: Sync> Sync for RawMap<K, V, S> {}

/// `read` at one moment.
pub(crate) struct Snapshot<'p, K, V> {
    pub(crate) table: Option<&'p Links<K, V>>,
    pub(crate) amended: bool,
}

impl<'p, K, V> Snapshot<'p, K, V> {
    /// # Safety
    /// `word` came from `read`, and its table is not freed during `'p`.
    #[inline(always)]
    unsafe fn of(word: *mut Frozen<Links<K, V>>) -> Self {
        let table = word.map_addr(|address| address & !AMENDED);
        Self {
            // SAFETY: the caller's promise.
            table: unsafe { table.as_ref() }.map(Frozen::get),
            amended: word.addr() & AMENDED != 0,
        }
    }

    #[inline(always)]
    fn link(&self, hash: u64, is_key: impl Fn(&K) -> bool) -> Option<&'p Link<K, V>> {
        let found = self.table?.find(hash, |link| is_key(link.entry().key()));
        found.map(|(link, _)| link)
    }

    #[inline(always)]
    pub(crate) fn find(&self, hash: u64, is_key: impl Fn(&K) -> bool) -> Option<&'p Entry<K, V>> {
        self.link(hash, is_key).map(Link::entry)
    }

    /// The entries, deleted ones included, from a random start.
    #[inline]
    pub(crate) fn links(&self) -> gomap_core::map::Iter<'p, Link<K, V>, bool> {
        self.table.map(Table::iter).unwrap_or_default()
    }

    #[inline]
    fn len(&self) -> usize {
        self.table.map_or(0, Table::len)
    }
}

/// One write call's section, and the tidying that it has run up.
pub(crate) struct Writing<'p> {
    pub(crate) proof: Proof<'p>,
    chores: &'p Cell<Chores>,
}

#[derive(Clone, Copy, Default)]
struct Chores {
    /// The batches of lock-free writes that it ended.
    tally: Tally,
    /// Whether enough has happened under the mutex.
    locked: bool,
}

/// Whether a lookup that finds nothing in `dirty` counts a miss. One that goes on to store does
/// not, as in Go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IfAbsent {
    Miss,
    WillStore,
}

/// What [`RawMap::add`] did.
pub(crate) enum Added<'p, K, V> {
    New,
    /// The key has an entry, perhaps deleted, which was not expunged under the mutex.
    Exists(&'p Entry<K, V>, K, V),
}

/// What [`RawMap::take_from_dirty`] did.
pub(crate) enum Took<'p, K, V> {
    Done(Option<&'p V>),
    /// The entry is in `read` by now, and must be deleted there.
    InRead(&'p Entry<K, V>),
}

/// Leaves a contended cache line alone for long enough that the thread which has it can do a run
/// of calls. Trying again at once would move the line for each of them.
#[cold]
fn back_off() {
    const SPINS: u32 = if cfg!(loom) { 0 } else { 32 };
    for _ in 0..SPINS {
        std::hint::spin_loop();
    }
}

impl<K, V, S> RawMap<K, V, S> {
    #[inline]
    pub(crate) fn new(hint: usize, hasher: S) -> Self {
        clock::prepare();
        Self {
            hasher,
            read: AtomicPtr::new(ptr::null_mut()),
            edition: AtomicU64::new(0),
            ledger: Ledger::new(),
            dirty: Mutex::new(Dirty::new(hint)),
            count: AtomicIsize::new(0),
            entries: AtomicUsize::new(0),
            has_retired: AtomicBool::new(false),
            writes: AtomicUsize::new(0),
            revivals: AtomicUsize::new(0),
            sweeps: AtomicU32::new(0),
            owns: PhantomData,
        }
    }

    #[inline(always)]
    pub(crate) fn snapshot<'p>(&'p self, _: Proof<'p>) -> Snapshot<'p, K, V> {
        // SAFETY: the table is loaded inside a section that lasts for `'p`.
        unsafe { Snapshot::of(self.read.load(SeqCst)) }
    }

    /// The entries in either table, deleted ones included.
    #[inline]
    pub(crate) fn entries(&self) -> usize {
        self.entries.load(Relaxed)
    }

    /// Exact unless a write is under way.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        let sum = || self.count.load(Relaxed).wrapping_add(self.ledger.count());
        // A thread that is held up halfway through would add old counts to new ones.
        let mut len = sum();
        for _ in 0..4 {
            if std::mem::replace(&mut len, sum()) == len {
                break;
            }
        }
        len.max(0).cast_unsigned()
    }

    /// Marks code that runs again if it loses a race. If it wrote to the map it could lose to
    /// itself for ever, so a write from there panics.
    #[inline]
    #[track_caller]
    pub(crate) fn deciding(&self) -> Inside {
        Inside::writing(&self.read)
    }

    /// Replaces what was `seen` in `entry` with `new`. If it loses a race, `new` comes back.
    #[inline]
    pub(crate) fn exchange(
        &self,
        writing: &Writing<'_>,
        entry: &Entry<K, V>,
        seen: &Seen<'_, V>,
        new: Option<V>,
    ) -> Result<(), Option<V>> {
        let outcome = self.ledger.exchange(entry, seen, new);
        if let Some(tally) = outcome.inspect_err(|_| back_off())? {
            let mut chores = writing.chores.get();
            chores.tally.writes += tally.writes;
            chores.tally.revivals += tally.revivals;
            writing.chores.set(chores);
        }
        Ok(())
    }

    /// Empties a map that nobody else can reach.
    fn take_entries(&mut self) -> impl Iterator<Item = Owned<K, V>> + use<K, V, S> {
        let word = self.read.load(Relaxed);
        self.read.store(ptr::null_mut(), Relaxed);
        // SAFETY: `read` owned its table, and `&mut self` shows that no section can reach it.
        let read = unsafe { Boxed::from_raw(word.map_addr(|address| address & !AMENDED)) };
        let read = read.map(Boxed::into_inner).unwrap_or_default();
        let (table, expunged) = match word.addr() & AMENDED {
            0 => (read, Vec::new()),
            _ => self.dirty.lock().take_links(),
        };
        let links = table.into_iter().map(|(link, _)| link).chain(expunged);
        // SAFETY: by invariants 1 and 2, these are all the entries, each once.
        links.map(|link| unsafe { link.own() })
    }

    pub(crate) fn into_pairs(mut self) -> Vec<(K, V)> {
        let mut pairs = Vec::with_capacity(self.len());
        let entries: Vec<_> = self.take_entries().collect();
        pairs.extend(entries.into_iter().filter_map(|entry| {
            let (key, value) = entry.into_parts();
            Some((key, value?))
        }));
        pairs
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> RawMap<K, V, S> {
    /// Runs a write inside a section, then tidies up outside it.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn write<R>(&self, write: impl FnOnce(&Writing<'_>) -> R) -> R {
        drop(self.deciding());
        let chores = Cell::<Chores>::default();
        let section = Section::brief();
        let result = write(&Writing {
            proof: section.proof(),
            chores: &chores,
        });
        drop(section);
        if chores.get().tally.writes != 0 || chores.get().locked {
            self.tidy(chores.get());
        }
        result
    }

    /// The key's entry, from `read` if it can be.
    #[inline(always)]
    pub(crate) fn find<'p>(
        &'p self,
        proof: Proof<'p>,
        hash: u64,
        is_key: impl Fn(&K) -> bool + Copy,
        if_absent: IfAbsent,
    ) -> Option<&'p Entry<K, V>> {
        let read = self.snapshot(proof);
        match read.find(hash, is_key) {
            None if read.amended => self.find_locked(proof, hash, is_key, if_absent),
            found => found,
        }
    }

    /// A `read` that has every key that is there now, as Go's `Range` starts with.
    #[inline]
    pub(crate) fn complete_snapshot<'p>(&'p self, proof: Proof<'p>) -> Snapshot<'p, K, V> {
        let read = self.snapshot(proof);
        if !read.amended {
            return read;
        }
        self.promote();
        self.snapshot(proof)
    }
}

impl<K, V, S> Drop for RawMap<K, V, S> {
    fn drop(&mut self) {
        /// Drops the rest even if one destructor panics.
        struct Rest<I: Iterator>(I);

        impl<I: Iterator> Drop for Rest<I> {
            fn drop(&mut self) {
                self.0.by_ref().for_each(drop);
            }
        }

        Rest(self.take_entries()).0.by_ref().for_each(drop);
    }
}
