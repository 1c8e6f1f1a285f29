//! Prefetching a bucket without access to its table.

use super::{Bucket, Table};

const LINE: usize = 64;

/// What the caller will do with the memory that it prefetches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// Other cores may keep their copies.
    Read,
    /// Take the line from other cores now, to save a second round trip.
    Write,
}

/// Where a table's array was at some time. A stale hint only wastes a prefetch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hint(pub u64);

impl Hint {
    /// Starts to load the bucket that `hash` picks in a `Table<K, V>`.
    #[inline]
    pub fn prefetch<K, V>(self, hash: u64, intent: Intent) {
        let size = Bucket::<K, V>::LAYOUT.size();
        let index = (hash & ((1 << (self.0 & 63)) - 1)) as usize;
        let bucket = ((self.0 >> 6) as usize).wrapping_add(index.wrapping_mul(size));
        prefetch(bucket, intent);
        prefetch_later_lines(bucket, size, intent);
    }
}

#[inline(always)]
fn prefetch_later_lines(bucket: usize, size: usize, intent: Intent) {
    // Any cell is as likely as another, so a large bucket's later lines are a poor bet.
    if size <= 3 * LINE {
        for offset in (LINE..size).step_by(LINE) {
            prefetch(bucket.wrapping_add(offset), intent);
        }
    }
}

impl<K, V> Table<K, V> {
    /// Starts to load the keys and values of `hash`'s bucket, so that a search need not wait for
    /// the tophashes first.
    #[inline]
    pub fn prefetch_entries(&self, hash: u64) {
        let size = Bucket::<K, V>::LAYOUT.size();
        let bucket = self
            .buckets
            .address()
            .wrapping_add(self.index_of(hash).wrapping_mul(size));
        prefetch_later_lines(bucket, size, Intent::Read);
    }

    /// Where the current array is.
    #[inline]
    #[must_use]
    pub fn hint(&self) -> Hint {
        Hint((self.buckets.address() as u64) << 6 | u64::from(self.b))
    }
}

/// Starts to load the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch(address: usize, intent: Intent) {
    #[allow(unused_macros)]
    macro_rules! issue {
        ($read:literal, $write:literal) => {
            // SAFETY: a prefetch has no visible effect and never faults.
            unsafe {
                match intent {
                    Intent::Read => std::arch::asm!($read, in(reg) address, options(nomem, nostack, preserves_flags)),
                    Intent::Write => std::arch::asm!($write, in(reg) address, options(nomem, nostack, preserves_flags)),
                }
            }
        };
    }
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    issue!("prefetcht0 [{}]", "prefetchw [{}]");
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    issue!("prfm pldl1keep, [{}]", "prfm pstl1keep, [{}]");
    let _ = (address, intent);
}
