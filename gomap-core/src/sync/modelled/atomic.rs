//! loom's atomics, less two behaviours that the language rules out and that fail correct locks.
//!
//! - loom treats `SeqCst` as acquire and release, so a store followed by a load protects nothing.
//!   Here a `SeqCst` write is followed by a fence, which loom does model. A weaker write is not, so
//!   weakening one still fails a model.
//! - loom can order a store *between* another thread's swap and the value that the swap read, which
//!   loses an unlock. Here a store is a swap too, and so takes its place in one order.

use std::ops::{Deref, DerefMut};

pub use loom::sync::atomic::{AtomicPtr, Ordering, fence};

fn after_write(order: Ordering) {
    if order == Ordering::SeqCst {
        fence(order);
    }
}

macro_rules! atomic {
    ($name:ident($value:ty): $($write:ident),*) => {
        #[derive(Debug, Default)]
        pub struct $name(loom::sync::atomic::$name);

        impl $name {
            #[track_caller]
            pub fn new(value: $value) -> Self {
                Self(loom::sync::atomic::$name::new(value))
            }

            #[track_caller]
            pub fn into_inner(self) -> $value {
                self.0.into_inner()
            }

            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                self.swap(value, order);
            }

            #[track_caller]
            pub fn compare_exchange(
                &self,
                current: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                let outcome = self.0.compare_exchange(current, new, success, failure);
                outcome.inspect(|_| after_write(success))
            }

            $(
                #[track_caller]
                pub fn $write(&self, value: $value, order: Ordering) -> $value {
                    let earlier = self.0.$write(value, order);
                    after_write(order);
                    earlier
                }
            )*
        }

        impl Deref for $name {
            type Target = loom::sync::atomic::$name;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }
    };
    ($($name:ident($value:ty))*) => {
        $(atomic!($name($value): swap, fetch_and, fetch_or, fetch_add, fetch_sub);)*
    };
}

atomic!(AtomicBool(bool): swap, fetch_and, fetch_or);
atomic!(AtomicU8(u8) AtomicU16(u16) AtomicU32(u32) AtomicU64(u64) AtomicUsize(usize));
atomic!(AtomicI32(i32) AtomicI64(i64) AtomicIsize(isize));
