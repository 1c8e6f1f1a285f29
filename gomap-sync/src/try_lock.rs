//! A lock that nobody waits for: one atomic operation to take, a plain store to leave.

use gomap_core::shared::sync::UnsafeCell;
use gomap_core::shared::sync::atomic::AtomicBool;
use gomap_core::shared::sync::atomic::Ordering::{Acquire, Release};

pub(crate) struct TryLock<T> {
    taken: AtomicBool,
    contents: UnsafeCell<T>,
}

// SAFETY: as for a mutex, one thread at a time reaches the contents.
unsafe impl<T: Send> Sync for TryLock<T> {}

pub(crate) struct Taken<'a, T>(&'a TryLock<T>);

impl<T> TryLock<T> {
    pub(crate) fn new(contents: T) -> Self {
        Self {
            taken: AtomicBool::new(false),
            contents: UnsafeCell::new(contents),
        }
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<Taken<'_, T>> {
        // Acquire: the last holder's writes to the contents came before its release.
        (!self.taken.swap(true, Acquire)).then(|| Taken(self))
    }
}

impl<T> Taken<'_, T> {
    #[inline]
    pub(crate) fn contents(&mut self) -> &mut T {
        // SAFETY: this is the lock's only `Taken`, and it is borrowed mutably.
        self.0
            .contents
            .with_mut(|contents| unsafe { &mut *contents })
    }
}

impl<T> Drop for Taken<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.taken.store(false, Release);
    }
}
