//! Waiting for a lock: a short spin, then sleep, since threads often outnumber cores.
//!
//! A lock is released with a plain store, followed by a plain load of `parked`. The processor may
//! do the load first, and so miss a waiter that sets the flag at that very moment. A fence there
//! would double the cost of every call. Instead the waiter sleeps with a timeout, which is short
//! just after it has set the flag, the only time when it can be missed.
//!
//! The flag is the low bit of a count that each wake raises. With a bare flag, a waiter on its way
//! to sleep would miss a wake if another waiter had set the flag again since.

use std::cell::Cell;

use gomap_core::shared::sync::atomic::{AtomicU8, Ordering::*, fence};

const PARKED: u8 = 1;

#[derive(Default)]
pub(super) struct Parking {
    parked: AtomicU8,
    #[cfg(loom)]
    lot: (loom::sync::Mutex<()>, loom::sync::Condvar),
}

impl Parking {
    /// Wakes every waiter. Call it after a change that one may be waiting for.
    #[inline]
    pub(super) fn wake(&self) {
        // loom has no timeouts, so there this closes the window that they cover. A fence would
        // too, but would also hide an unlock that fails to release.
        #[cfg(loom)]
        self.parked.fetch_add(0, Release);
        if self.parked.load(Relaxed) & PARKED != 0 {
            self.wake_all();
        }
    }

    #[cold]
    fn wake_all(&self) {
        // Two wakers may set the flag again between them, which only costs one more wake.
        self.parked.fetch_add(1, Relaxed);
        self.unpark();
    }

    /// Stays off the lock's line for a moment after meeting its holder, and for longer each time
    /// that this thread meets one here again. On a hot key, threads then take turns of many calls,
    /// instead of passing the line back and forth for each.
    pub(super) fn give_way(&self) {
        const MOST_SPINS: u32 = 128;
        std::thread_local! {
            static LAST: Cell<(usize, u32)> = const { Cell::new((0, 0)) };
        }
        let here = std::ptr::from_ref(self).addr();
        let (there, spins) = LAST.get();
        let spins = if here == there {
            (2 * spins).min(MOST_SPINS)
        } else {
            2
        };
        LAST.set((here, spins));
        (0..spins).for_each(|_| std::hint::spin_loop());
    }

    /// Returns once `ready` has been true.
    #[inline]
    pub(super) fn wait_until(&self, mut ready: impl FnMut() -> bool) {
        if !ready() {
            self.wait(&mut ready);
        }
    }

    #[cold]
    fn wait(&self, ready: &mut dyn FnMut() -> bool) {
        let backoff = crossbeam_utils::Backoff::new();
        while !cfg!(loom) && !backoff.is_completed() {
            backoff.snooze();
            if ready() {
                return;
            }
        }
        let (mut count, mut timeouts) = (PARKED, 0);
        loop {
            let found = self.parked.fetch_or(PARKED, Relaxed);
            if found != count {
                (count, timeouts) = (found | PARKED, 0);
            }
            fence(SeqCst);
            if ready() {
                return;
            }
            timeouts = if self.sleep(count, timeouts) {
                0
            } else {
                timeouts + 1
            };
        }
    }
}

#[cfg(not(loom))]
#[allow(unsafe_code)]
impl Parking {
    pub(super) const fn new() -> Self {
        Self {
            parked: AtomicU8::new(0),
        }
    }

    /// Sleeps unless there has been a wake since `count`. Returns false if it timed out.
    fn sleep(&self, count: u8, timeouts: u32) -> bool {
        use parking_lot_core::{DEFAULT_PARK_TOKEN, ParkResult, park};
        use std::time::{Duration, Instant};

        let deadline = Instant::now() + Duration::from_micros(100 << (2 * timeouts.min(5)));
        let still_parked = || self.parked.load(Relaxed) == count;
        // SAFETY: the key is this value's address, and no closure panics or parks.
        let outcome = unsafe {
            park(
                self.key(),
                still_parked,
                || {},
                |_, _| {},
                DEFAULT_PARK_TOKEN,
                Some(deadline),
            )
        };
        outcome != ParkResult::TimedOut
    }

    fn unpark(&self) {
        // SAFETY: the key is this value's address.
        unsafe { parking_lot_core::unpark_all(self.key(), parking_lot_core::DEFAULT_UNPARK_TOKEN) };
    }

    fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// The same two steps on loom's condition variable, as loom has no parking_lot.
#[cfg(loom)]
impl Parking {
    pub(super) fn new() -> Self {
        Self::default()
    }

    fn sleep(&self, count: u8, _timeouts: u32) -> bool {
        let queue = self.lot.0.lock().unwrap();
        if self.parked.load(Relaxed) == count {
            drop(self.lot.1.wait(queue));
        }
        true
    }

    fn unpark(&self) {
        let _queue = self.lot.0.lock().unwrap();
        self.lot.1.notify_all();
    }
}
