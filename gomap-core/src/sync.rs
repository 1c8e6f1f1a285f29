//! The one place that swaps in loom's types, so that the code which is checked is the code which
//! ships.

#[cfg(feature = "barrier")]
pub mod barrier;

#[cfg(loom)]
pub use modelled::*;
#[cfg(not(loom))]
pub use real::*;

#[cfg(not(loom))]
mod real {
    pub use parking_lot::{FairMutex, Mutex, MutexGuard};
    pub use parking_lot::{RecursiveRwLock, RecursiveRwLockReadGuard, RecursiveRwLockWriteGuard};
    pub use std::sync::atomic;
    pub use std::{hint, thread, thread_local};

    /// 64 random bits, quickly.
    #[inline]
    #[must_use]
    pub fn random() -> u64 {
        fastrand::u64(..)
    }

    /// An `UnsafeCell` with loom's interface.
    #[derive(Debug, Default)]
    pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    impl<T> UnsafeCell<T> {
        /// Wraps a value.
        #[inline]
        pub const fn new(value: T) -> Self {
            Self(std::cell::UnsafeCell::new(value))
        }

        /// Runs a read of the value.
        #[inline(always)]
        pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
            read(self.0.get())
        }

        /// Runs a write of the value.
        #[inline(always)]
        pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
            write(self.0.get())
        }

        /// Unwraps the value.
        #[inline]
        pub fn into_inner(self) -> T {
            self.0.into_inner()
        }
    }
}

#[cfg(loom)]
#[allow(missing_docs)]
mod modelled;
