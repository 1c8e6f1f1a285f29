//! loom's types, adapted where they differ from the real ones.

pub mod atomic;
mod locks;

pub use locks::*;
pub use loom::cell::UnsafeCell;
pub use loom::{hint, thread};

pub use crate::modelled_thread_local as thread_local;

/// A model must replay exactly.
pub fn random() -> u64 {
    0
}

/// Either half of a `membarrier`: the call, or a point where it may land on another thread. The two
/// are ordered one way or the other, and an ordinary fence stands in for neither.
pub fn barrier_half() {
    loom::lazy_static! {
        static ref ORDER: atomic::AtomicU8 = atomic::AtomicU8::new(0);
    }
    ORDER.swap(0, atomic::Ordering::AcqRel);
}

/// loom's `thread_local!`, with the `const` block that std's takes.
#[doc(hidden)]
#[macro_export]
macro_rules! modelled_thread_local {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = const $init:block;)*) => {
        $(::loom::thread_local!(static $name: $type = $init);)*
    };
}
