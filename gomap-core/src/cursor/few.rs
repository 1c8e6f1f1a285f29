//! A short list that needs no allocation, and takes the same room whatever it lists.

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, needs_drop};
use std::panic::RefUnwindSafe;

use crate::table::CELLS;

type Room = MaybeUninit<[[u64; 4]; CELLS]>;

/// Up to a bucket's worth of small items with no destructor. For other items it stays empty, where
/// an array of them could make an iterator larger than a stack.
pub(super) struct Few<T> {
    /// Counted down from `CELLS`. With a length of 0, the compiler would zero the whole room.
    unused: usize,
    /// Starts with the items. It is a cell because they may have cells in them.
    room: UnsafeCell<Room>,
    owns: PhantomData<T>,
}

// SAFETY: through `&self` it only lends `&T`.
unsafe impl<T: Sync> Sync for Few<T> {}
impl<T: RefUnwindSafe> RefUnwindSafe for Few<T> {}

impl<T> Few<T> {
    pub(super) const FITS: bool = !needs_drop::<T>()
        && size_of::<T>() <= size_of::<Room>() / CELLS
        && align_of::<T>() <= align_of::<Room>();

    #[inline]
    pub(super) fn new() -> Self {
        Self {
            unused: CELLS,
            room: UnsafeCell::new(Room::uninit()),
            owns: PhantomData,
        }
    }

    /// Replaces the contents with as many of `items` as fit.
    #[inline]
    pub(super) fn fill(&mut self, items: impl Iterator<Item = T>) {
        self.unused = CELLS;
        let start = self.room.get().cast::<T>();
        let len = items.fold(0, |len, item| {
            if !Self::FITS || len == CELLS {
                return len;
            }
            // SAFETY: the room is large and aligned enough for `CELLS` items that fit.
            unsafe { start.add(len).write(item) };
            len + 1
        });
        self.unused = CELLS - len;
    }

    #[inline]
    pub(super) fn items(&self) -> &[T] {
        if !Self::FITS {
            return &[];
        }
        // SAFETY: the room is aligned for items that fit, and `fill` wrote this many.
        unsafe { std::slice::from_raw_parts(self.room.get().cast(), CELLS - self.unused) }
    }
}

impl<T: Clone> Clone for Few<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::new();
        copy.fill(self.items().iter().cloned());
        copy
    }
}

impl<T: fmt::Debug> fmt::Debug for Few<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items().fmt(f)
    }
}
