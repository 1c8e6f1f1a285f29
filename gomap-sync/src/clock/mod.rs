//! The clock that says when unlinked memory can be freed. It stands in for Go's garbage collector.
//!
//! Shared pointers are read only inside a [`Section`]: a crossbeam-epoch pin or, for a thread that
//! calls often, a [lease](lease). The clock runs *rounds*, one at a time for the whole process. A
//! round ends when every section that was open at its start has closed. Whoever unlinks something
//! takes a [`stamp`], which names a round that has not started, and frees the thing once that
//! round [has passed](has_passed).
//!
//! crossbeam-epoch is given only a `'static` token a round, never a key or a value. Those wait in
//! their own map, so they may borrow, and no other map's call runs their destructors.
//!
//! Nothing here blocks. A round moves on when a writer calls [`advance`].

mod lease;
mod limbo;
#[cfg(loom)]
mod modelled;

use std::marker::PhantomData;
use std::sync::Arc;

use crossbeam_epoch::Guard;
#[cfg(not(loom))]
use crossbeam_epoch::{is_pinned, pin};
use gomap_core::shared::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use gomap_core::shared::sync::atomic::{AtomicBool, AtomicU64};
use lease::{Busy, Leases};
pub(crate) use limbo::Limbo;
#[cfg(loom)]
use modelled::{is_pinned, pin};

use crate::try_lock::TryLock;

/// How often a round finds a request unanswered before it revokes the lease.
const PATIENCE: u32 = if cfg!(loom) { 0 } else { 4 };

/// The number of a round.
pub(crate) type Stamp = u64;

struct Clock {
    /// The first round that has not started.
    next: AtomicU64,
    /// The last round that has ended.
    passed: AtomicU64,
    keeper: TryLock<Keeper>,
}

#[derive(Default)]
struct Keeper {
    round: Option<Round>,
    leases: Leases,
}

struct Round {
    number: Stamp,
    /// The token: crossbeam-epoch sets it once the pins from before the round are gone.
    pins_gone: Arc<AtomicBool>,
    polls: u32,
}

impl Clock {
    fn new() -> Self {
        Self {
            next: AtomicU64::new(1),
            passed: AtomicU64::new(0),
            keeper: TryLock::new(Keeper::default()),
        }
    }
}

#[cfg(not(loom))]
static CLOCK: std::sync::LazyLock<Clock> = std::sync::LazyLock::new(Clock::new);
#[cfg(loom)]
loom::lazy_static! {
    static ref CLOCK: Clock = Clock::new();
}

/// Does the process's one slow step, which can take the kernel milliseconds, so that no read has to.
#[inline]
pub(crate) fn prepare() {
    gomap_core::shared::sync::barrier::is_available();
}

/// While it lives, nothing that this thread reaches through a map is freed.
pub(crate) struct Section(#[allow(dead_code, reason = "held for its destructor")] Protection);

#[allow(dead_code, reason = "held for their destructors")]
enum Protection {
    Leased(Busy),
    Pinned(Guard),
}

/// Shows that a [`Section`] is open for `'p`.
#[derive(Clone, Copy)]
pub(crate) struct Proof<'p>(PhantomData<&'p Section>);

impl Section {
    /// A section for one call, which must close it before returning.
    #[inline(always)]
    pub(crate) fn brief() -> Self {
        Self(match Busy::enter() {
            Some(busy) => Protection::Leased(busy),
            None => Protection::Pinned(pin_for_want_of_lease()),
        })
    }

    /// A section that the user may keep.
    #[inline]
    pub(crate) fn lasting() -> Self {
        Self(Protection::Pinned(pin()))
    }

    #[inline(always)]
    pub(crate) fn proof(&self) -> Proof<'_> {
        Proof(PhantomData)
    }
}

#[cold]
fn pin_for_want_of_lease() -> Guard {
    lease::answer();
    if lease::count_pin()
        && let Some(mut keeper) = CLOCK.keeper.try_lock()
    {
        keeper.contents().leases.grant();
    }
    pin()
}

/// Whether this thread has a section open, so that waiting for a round would be in vain.
pub(crate) fn is_held_up_here() -> bool {
    lease::is_busy() || is_pinned()
}

/// A round that covers every unlink that happened before this call.
fn stamp() -> Stamp {
    // A write, not a load: the increment that starts the round then acquires this release.
    CLOCK.next.fetch_add(0, Release)
}

fn has_passed(stamp: Stamp) -> bool {
    // Acquire: the reads of the sections that the round waited for come before the free.
    CLOCK.passed.load(Acquire) >= stamp
}

/// Moves the clock towards `stamp` as far as it goes without waiting. Tells whether it got there.
pub(crate) fn advance(stamp: Stamp) -> bool {
    while !has_passed(stamp) {
        let Some(mut keeper) = CLOCK.keeper.try_lock() else {
            return false;
        };
        let Keeper { round, leases } = keeper.contents();
        let running = round.get_or_insert_with(|| Round::start(leases));
        if !running.poll(leases) {
            return false;
        }
        CLOCK.passed.store(running.number, Release);
        *round = None;
    }
    true
}

impl Round {
    fn start(leases: &Leases) -> Self {
        let number = CLOCK.next.fetch_add(1, AcqRel);
        leases.ask();
        let pins_gone = Arc::new(AtomicBool::new(false));
        let token = Arc::clone(&pins_gone);
        let guard = pin();
        guard.defer(move || token.store(true, Release));
        // Or the token would sit in this thread's bag while it idles.
        guard.flush();
        Self {
            number,
            pins_gone,
            polls: 0,
        }
    }

    /// Tells whether the round is over.
    fn poll(&mut self, leases: &mut Leases) -> bool {
        // A token is run two epochs on, and each flush under a new pin can move one.
        let pins_gone = self.pins_gone.load(Acquire)
            || (0..2).any(|_| {
                pin().flush();
                self.pins_gone.load(Acquire)
            });
        lease::answer();
        self.polls = self.polls.saturating_add(1);
        if self.polls > PATIENCE {
            leases.revoke_idle();
        }
        pins_gone && leases.all_answered()
    }
}
