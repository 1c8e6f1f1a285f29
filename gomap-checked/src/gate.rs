//! Fairness for a lock that has none.
//!
//! The map's lock lets a reader in whenever no writer is inside, so a nested read never waits, and
//! it goes to whoever asks first, so a busy thread keeps its speed. Either could starve a thread.
//! So threads that have to wait queue at a gate, and the one at its front bars newcomers.

use std::time::Duration;

use gomap_core::shared::sync::FairMutex;
use gomap_core::shared::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// How long a thread lets writers overtake it.
pub(crate) const PATIENCE: Duration = Duration::from_millis(1);

/// Who must queue instead of going straight to the lock.
#[derive(Clone, Copy)]
pub(crate) enum Barred {
    Nobody,
    Readers,
    Everyone,
}

#[derive(Default)]
pub(crate) struct Gate {
    queue: FairMutex<()>,
    barred: AtomicU8,
}

impl Gate {
    #[inline]
    pub(crate) fn admits_readers(&self) -> bool {
        self.barred.load(Relaxed) == Barred::Nobody as u8
    }

    #[inline]
    pub(crate) fn admits_writers(&self) -> bool {
        self.barred.load(Relaxed) != Barred::Everyone as u8
    }

    /// Takes the lock in turn: `patiently`, barring `at_first`, or else `at_last`, barring everyone.
    #[cold]
    pub(crate) fn queue<G>(
        &self,
        at_first: Barred,
        patiently: impl FnOnce() -> Option<G>,
        at_last: impl FnOnce() -> G,
    ) -> G {
        let _front = self.queue.lock();
        self.barred.store(at_first as u8, Relaxed);
        let guard = patiently().unwrap_or_else(|| {
            self.barred.store(Barred::Everyone as u8, Relaxed);
            at_last()
        });
        self.barred.store(Barred::Nobody as u8, Relaxed);
        guard
    }
}
