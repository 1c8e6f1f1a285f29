//! Leases: protection with no fence, for threads that call often.
//!
//! A pin costs a fence, which is more than a lookup in a small table. So a thread that has pinned
//! many times gets a lease. From then on a call sets `busy`, checks that `state` is `HELD`, and
//! clears `busy` at its end: plain loads and stores, on a cache line of the thread's own.
//!
//! A round must know that no leaseholder still has a pointer from before it began. It sets each
//! lease to `ASKED`, and learns that in one of two ways.
//!
//! - *The holder answers*, between two calls, by putting `HELD` back. Its exchange releases its
//!   earlier reads to the round and acquires the round's request, so its later reads find nothing
//!   that was unlinked before. A thread at work answers within one call.
//! - *The round revokes the lease* of a thread that has gone idle: it sets `REVOKED`, runs the
//!   heavy barrier, and waits to see `busy` clear. The holder sets `busy`, runs the light barrier
//!   and loads `state`. So either the round sees `busy`, or the holder sees `REVOKED` and pins.
//!
//! The heavy barrier interrupts every core of the process, so each revocation doubles the number
//! of pins that earn the thread its next lease.
//!
//! Leases are granted under the lock that rounds are run under. A new holder is therefore either
//! asked by a round, or comes after its start and finds nothing that it covers.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use gomap_core::shared::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use gomap_core::shared::sync::atomic::{AtomicBool, AtomicU8};
use gomap_core::shared::sync::thread_local;

use gomap_core::shared::sync::barrier;

/// Pins that earn a thread its first lease, and the most that a later one takes.
const FIRST_PRICE: u32 = if cfg!(loom) { 2 } else { 128 };
const TOP_PRICE: u32 = 1 << 14;

const HELD: u8 = 0;
const ASKED: u8 = 1;
const REVOKED: u8 = 2;
/// The holder has let go for good.
const ENDED: u8 = 3;

struct Lease {
    /// Written only by the holder.
    busy: AtomicBool,
    state: AtomicU8,
}

type SharedLease = Arc<CachePadded<Lease>>;

/// A thread's side of its lease.
struct Holder {
    lease: Cell<Option<SharedLease>>,
    pins: Cell<u32>,
    price: Cell<u32>,
}

thread_local! {
    /// The lease in `HOLDER`. With no destructor to register, it is one load away.
    static CURRENT: Cell<Option<NonNull<Lease>>> = const { Cell::new(None) };
    static HOLDER: Holder = const { Holder { lease: Cell::new(None), pins: Cell::new(0), price: Cell::new(FIRST_PRICE) } };
}

impl Holder {
    fn end_lease(&self) {
        if let Some(lease) = self.lease.take() {
            let _ = CURRENT.try_with(|current| current.set(None));
            // Release: whoever sees the end also sees that this thread's reads are over.
            lease.state.store(ENDED, Release);
        }
    }
}

// loom drops a thread's locals in a random order, and a model must replay exactly.
#[cfg(not(loom))]
impl Drop for Holder {
    fn drop(&mut self) {
        self.end_lease();
    }
}

#[inline(always)]
fn current() -> Option<NonNull<Lease>> {
    CURRENT.try_with(Cell::get).ok().flatten()
}

/// Runs `read` on this thread's lease, if it has one.
#[inline(always)]
fn with_lease<R>(read: impl FnOnce(&Lease) -> R) -> Option<R> {
    // SAFETY: `HOLDER` keeps the lease alive while `CURRENT` names it, and no `read` ends it.
    current().map(|lease| read(unsafe { lease.as_ref() }))
}

/// A call under this thread's lease. It stays on its thread, and ends before the thread does.
pub(super) struct Busy(NonNull<Lease>);

impl Busy {
    /// Fails if there is no lease, if it needs attention, or if an outer call is using it.
    #[inline(always)]
    pub(super) fn enter() -> Option<Self> {
        with_lease(|lease| {
            if lease.busy.load(Relaxed) {
                return None;
            }
            // Release: a round that reads this store must not lose the last call's release.
            lease.busy.store(true, Release);
            let busy = Self(NonNull::from(lease));
            barrier::light();
            // Relaxed: only this thread stores `HELD`, and it acquired all it needs as it did.
            (lease.state.load(Relaxed) == HELD).then_some(busy)
        })?
    }
}

impl Drop for Busy {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: a running thread does not end its lease while it is busy.
        let lease = unsafe { self.0.as_ref() };
        // Release: the call's reads come before whatever a round frees on seeing this.
        lease.busy.store(false, Release);
    }
}

/// Whether this thread is inside a call under its lease.
pub(super) fn is_busy() -> bool {
    with_lease(|lease| lease.busy.load(Relaxed)) == Some(true)
}

/// Answers a round's request or accepts a revocation, unless this thread is inside a call.
pub(super) fn answer() {
    let revoked = with_lease(|lease| {
        !lease.busy.load(Relaxed)
            && lease.state.load(Relaxed) != HELD
            && (lease.state)
                .compare_exchange(ASKED, HELD, AcqRel, Relaxed)
                .is_err()
    });
    if revoked == Some(true) {
        let _ = HOLDER.try_with(|holder| {
            holder.end_lease();
            holder.price.set((holder.price.get() * 2).min(TOP_PRICE));
        });
    }
}

/// Counts a pin, and tells whether this thread has now earned a lease.
pub(super) fn count_pin() -> bool {
    let has_paid = |holder: &Holder| {
        holder
            .pins
            .set((holder.pins.get() + 1) % holder.price.get());
        holder.pins.get() == 0
    };
    current().is_none() && HOLDER.try_with(has_paid).unwrap_or(false) && barrier::is_available()
}

/// The leases that rounds must reckon with. Threads that are idle or gone drop out.
#[derive(Default)]
pub(super) struct Leases(Vec<SharedLease>);

impl Leases {
    /// Gives a lease to this thread, which has none.
    pub(super) fn grant(&mut self) {
        self.forget_finished();
        let _ = HOLDER.try_with(|holder| {
            let lease = Arc::new(CachePadded::new(Lease {
                busy: AtomicBool::new(false),
                state: AtomicU8::new(HELD),
            }));
            self.0.push(Arc::clone(&lease));
            CURRENT.with(|current| current.set(Some(NonNull::from(&**lease))));
            holder.lease.set(Some(lease));
        });
    }

    /// Starts a round.
    pub(super) fn ask(&self) {
        for lease in &self.0 {
            // Release: a holder that answers must see the unlinks that the round covers.
            let _ = lease.state.compare_exchange(HELD, ASKED, Release, Relaxed);
        }
    }

    /// Whether every holder has answered or dropped out.
    pub(super) fn all_answered(&mut self) -> bool {
        self.forget_finished();
        // Acquire: an answer brings the holder's earlier reads with it.
        self.0.iter().all(|lease| lease.state.load(Acquire) == HELD)
    }

    /// Revokes the leases of those who have not answered and seem to be in no call.
    pub(super) fn revoke_idle(&self) {
        let change = |lease: &Lease, from, to| {
            (lease.state)
                .compare_exchange(from, to, Relaxed, Relaxed)
                .is_ok()
        };
        let idle = self.0.iter().filter(|lease| !lease.busy.load(Relaxed));
        let revoked: Vec<_> = idle.filter(|lease| change(lease, ASKED, REVOKED)).collect();
        if !revoked.is_empty() && !barrier::heavy() {
            // `busy` proves nothing without the barrier, so the round waits for their answers.
            for lease in revoked {
                change(lease, REVOKED, ASKED);
            }
        }
    }

    /// `REVOKED` is seen here only after its barrier, since both need the same lock.
    fn forget_finished(&mut self) {
        // Acquire: the holder's reads came before it cleared `busy`.
        (self.0).retain(|lease| lease.state.load(Acquire) < REVOKED || lease.busy.load(Acquire));
    }
}
