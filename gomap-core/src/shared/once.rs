//! A box that is filled at most once, built on atomics that loom can see.

use std::marker::PhantomData;
use std::ptr::null_mut;

use crate::sync::atomic::{AtomicPtr, Ordering::*};

/// It is `Send` and `Sync` as a `OnceLock` is.
pub struct OnceBox<T>(AtomicPtr<T>, PhantomData<std::sync::OnceLock<Box<T>>>);

impl<T> OnceBox<T> {
    /// A box that holds `value`, if there is one.
    #[inline]
    pub fn new(value: Option<T>) -> Self {
        let pointer = value.map_or(null_mut(), |value| Box::into_raw(Box::new(value)));
        Self(AtomicPtr::new(pointer), PhantomData)
    }

    /// The value, once it has been filled.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the pointer is null, or a box that was whole before it was released and that
        // only `take` frees.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// Fills it. If another thread has already, `value` is dropped.
    pub fn fill(&self, value: T) {
        let pointer = Box::into_raw(Box::new(value));
        if self
            .0
            .compare_exchange(null_mut(), pointer, Release, Relaxed)
            .is_err()
        {
            // SAFETY: the box was made above, and never shared.
            drop(unsafe { Box::from_raw(pointer) });
        }
    }

    /// Empties it.
    #[inline]
    pub fn take(&mut self) -> Option<Box<T>> {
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
