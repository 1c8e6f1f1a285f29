//! What can be known of a table without its lock.

use super::Table;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::atomic::{AtomicU32, AtomicUsize, fence};

/// A copy of a table's length and sweeps that can be read without its lock.
#[derive(Debug)]
pub struct Summary {
    len: AtomicUsize,
    sweeps: AtomicU32,
}

impl Summary {
    /// The summary of `table`.
    #[inline]
    pub fn of<K, V>(table: &Table<K, V>) -> Self {
        Self {
            len: AtomicUsize::new(table.len()),
            sweeps: AtomicU32::new(table.sweeps()),
        }
    }

    /// Brings it up to date. Call it before unlocking.
    #[inline]
    pub fn publish<K, V>(&self, table: &Table<K, V>) {
        self.len.store(table.len(), Release);
        self.sweeps.store(table.sweeps(), Relaxed);
    }

    /// Runs `edit` on the owner of a `table`, and publishes that afterwards, even if it panics.
    #[inline(always)]
    pub fn after<O, K, V, R>(
        &self,
        owner: &mut O,
        table: impl Fn(&O) -> &Table<K, V>,
        edit: impl FnOnce(&mut O) -> R,
    ) -> R {
        struct Finally<'a, O, F: Fn(&O)>(&'a mut O, F);

        impl<O, F: Fn(&O)> Drop for Finally<'_, O, F> {
            #[inline(always)]
            fn drop(&mut self) {
                self.1(self.0);
            }
        }

        edit(Finally(owner, |owner| self.publish(table(owner))).0)
    }

    /// The table's length at its last unlock.
    #[inline]
    pub fn count(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// Whether the table is empty while its lock `is_free`. If so, the caller comes after the last
    /// write as if it had locked.
    #[inline]
    pub fn is_empty_while(&self, is_free: impl FnOnce() -> bool) -> bool {
        if self.count() != 0 {
            return false;
        }
        // Two threads that each fill one map must not both find the other's empty. On x86 the
        // atomic operation that locked their own has been such a fence.
        if !cfg!(any(target_arch = "x86_64", target_arch = "x86", loom)) {
            fence(SeqCst);
        }
        if !is_free() {
            return false;
        }
        // A writer may have come and gone since the first look.
        fence(Acquire);
        self.len.load(Acquire) == 0
    }

    /// The table's sweeps at its last unlock.
    #[inline]
    pub fn sweeps(&self) -> u32 {
        self.sweeps.load(Relaxed)
    }
}
