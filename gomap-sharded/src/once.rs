//! A box that is filled at most once, built on atomics that loom can see.

use std::marker::PhantomData;
use std::ptr::null_mut;

use gomap_core::shared::sync::atomic::{AtomicPtr, Ordering::*};

/// It is `Send` and `Sync` as a `OnceLock` is.
pub(crate) struct OnceBox<T>(AtomicPtr<T>, PhantomData<std::sync::OnceLock<Box<T>>>);

impl<T> OnceBox<T> {
    #[inline]
    pub(crate) fn new(value: Option<T>) -> Self {
        let pointer = value.map_or(null_mut(), |value| Box::into_raw(Box::new(value)));
        Self(AtomicPtr::new(pointer), PhantomData)
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&T> {
        // SAFETY: the pointer is null, or a box that was whole before it was released and that
        // only `take` frees.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// Fills it. The caller holds the lock that makes it the only one to do so.
    pub(crate) fn set(&self, value: T) {
        let earlier = self.0.swap(Box::into_raw(Box::new(value)), Release);
        assert!(earlier.is_null());
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Option<Box<T>> {
        let pointer = self.0.load(Relaxed);
        self.0.store(null_mut(), Relaxed);
        // SAFETY: it came from a box, and `&mut self` rules out any borrow from `get`.
        (!pointer.is_null()).then(|| unsafe { Box::from_raw(pointer) })
    }
}

impl<T> Drop for OnceBox<T> {
    #[inline]
    fn drop(&mut self) {
        self.take();
    }
}
