//! crossbeam-epoch's default collector, for loom.
//!
//! When a model fails, loom drops statics and thread-locals outside it, where crossbeam's would
//! panic again and abort the process. These leak instead, so that only the one test fails.

use crossbeam_epoch::{Collector, Guard, LocalHandle};

struct LeakOnPanic<T>(Option<T>);

impl<T> LeakOnPanic<T> {
    fn get(&self) -> &T {
        self.0.as_ref().expect("taken only when dropped")
    }
}

impl<T> Drop for LeakOnPanic<T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::mem::forget(self.0.take());
        }
    }
}

loom::lazy_static! {
    static ref COLLECTOR: LeakOnPanic<Collector> = LeakOnPanic(Some(Collector::new()));
}

loom::thread_local! {
    static HANDLE: LeakOnPanic<LocalHandle> = LeakOnPanic(Some(COLLECTOR.get().register()));
}

pub(super) fn pin() -> Guard {
    HANDLE.with(|handle| handle.get().pin())
}

pub(super) fn is_pinned() -> bool {
    HANDLE.with(|handle| handle.get().is_pinned())
}
