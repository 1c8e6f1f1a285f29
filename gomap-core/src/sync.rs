//! The one place that swaps in loom's types, so that the code which is checked is the code which
//! ships.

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
mod modelled {
    pub use loom::cell::UnsafeCell;
    pub use loom::sync::{MutexGuard, atomic};
    pub use loom::sync::{
        RwLockReadGuard as RecursiveRwLockReadGuard, RwLockWriteGuard as RecursiveRwLockWriteGuard,
    };
    pub use loom::{hint, thread};

    pub use crate::modelled_thread_local as thread_local;

    /// A model must replay exactly.
    pub fn random() -> u64 {
        0
    }

    /// loom's `thread_local!`, with the `const` block that std's takes.
    #[doc(hidden)]
    #[macro_export]
    macro_rules! modelled_thread_local {
        ($($(#[$doc:meta])* static $name:ident: $type:ty = const $init:block;)*) => {
            $(::loom::thread_local!(static $name: $type = $init);)*
        };
    }

    #[derive(Debug, Default)]
    pub struct Mutex<T>(loom::sync::Mutex<T>);

    /// loom tries every order of waiters, the fair one included.
    pub type FairMutex<T> = Mutex<T>;

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }

        pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
            self.0.try_lock().ok()
        }
    }

    #[derive(Debug, Default)]
    pub struct RecursiveRwLock<T>(loom::sync::RwLock<T>);

    impl<T> RecursiveRwLock<T> {
        pub fn new(value: T) -> Self {
            Self(loom::sync::RwLock::new(value))
        }

        pub fn read(&self) -> RecursiveRwLockReadGuard<'_, T> {
            self.0.read().unwrap()
        }

        pub fn write(&self) -> RecursiveRwLockWriteGuard<'_, T> {
            self.0.write().unwrap()
        }

        pub fn try_write(&self) -> Option<RecursiveRwLockWriteGuard<'_, T>> {
            self.0.try_write().ok()
        }

        pub fn into_inner(self) -> T {
            self.0.into_inner().unwrap()
        }
    }
}
