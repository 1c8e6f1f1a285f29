//! Prefetching a bucket without access to its table.

use std::marker::PhantomData;

use super::{Bucket, Table};

pub(super) const LINE: usize = 64;
/// The largest bucket that is prefetched whole. That of `String` keys and word values is one.
const SMALL: usize = 5 * LINE;
/// The largest bucket that is worth taking whole from other cores, to change one value.
pub(super) const COMPACT: usize = 4 * LINE;

/// What the caller will do with the memory that it prefetches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// Other cores may keep their copies.
    Read,
    /// Take the line from other cores now, to save a second round trip.
    Write,
}

/// Where a table's array was at some time. To prefetch by a stale hint is only a waste, but
/// [`find`](Self::find) needs one that still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hint {
    /// The start of the array.
    pub array: *mut u8,
    /// The hash bits that pick a bucket.
    pub mask: usize,
}

impl Hint {
    /// Works out which bucket `hash` picks in a `Table<K, V>`.
    #[inline(always)]
    #[must_use]
    pub fn aim<K, V>(self, hash: u64) -> Aim<K, V> {
        Aim {
            hash,
            mask: self.mask,
            offset: (hash as usize & self.mask).wrapping_mul(Bucket::<K, V>::LAYOUT.size()),
            table: PhantomData,
        }
    }

    /// Starts to load the bucket that `hash` picks in a `Table<K, V>`.
    #[inline(always)]
    pub fn prefetch<K, V>(self, hash: u64, intent: Intent) -> Aim<K, V> {
        let aim = self.aim(hash);
        let bucket = self.array.addr().wrapping_add(aim.offset);
        prefetch(bucket, intent);
        prefetch_later_lines(bucket, Bucket::<K, V>::LAYOUT.size(), intent);
        aim
    }
}

/// A hash, and where its bucket lies in a table of the size that a [`Hint`] gave.
pub struct Aim<K, V> {
    hash: u64,
    mask: usize,
    offset: usize,
    table: PhantomData<fn() -> (K, V)>,
}

/// What a search starts from: a hash, or an [`Aim`], which spares it some arithmetic.
///
/// It must stay out of other crates' reach: a write trusts it to give one hash, and that hash's aim.
pub trait Hashed<K, V> {
    /// The hash.
    fn hash(&self) -> u64;

    /// The aim, if it is one.
    #[inline(always)]
    fn as_aim(&self) -> Option<&Aim<K, V>> {
        None
    }
}

impl<K, V> Hashed<K, V> for u64 {
    #[inline(always)]
    fn hash(&self) -> u64 {
        *self
    }
}

impl<K, V> Hashed<K, V> for Aim<K, V> {
    #[inline(always)]
    fn hash(&self) -> u64 {
        self.hash
    }

    #[inline(always)]
    fn as_aim(&self) -> Option<&Self> {
        Some(self)
    }
}

/// Starts to load what follows the first cache line of a bucket of `size` bytes.
#[inline(always)]
pub(super) fn prefetch_later_lines(bucket: usize, size: usize, intent: Intent) {
    if size > LINE {
        prefetch_at::<LINE>(bucket, intent);
    }
    // Any cell is as likely as another, so a large bucket's later lines are a poor bet.
    if (2 * LINE + 1..=SMALL).contains(&size) {
        prefetch_at::<{ 2 * LINE }>(bucket, intent);
    }
    if (3 * LINE + 1..=SMALL).contains(&size) {
        prefetch_at::<{ 3 * LINE }>(bucket, intent);
    }
    if (4 * LINE + 1..=SMALL).contains(&size) {
        prefetch_at::<{ 4 * LINE }>(bucket, intent);
    }
}

/// Starts to load the first few lines of `item`, to write them.
#[inline(always)]
pub(super) fn prefetch_to_write<T>(item: std::ptr::NonNull<T>) {
    let size = size_of::<T>().min(2 * COMPACT);
    // A plain counted loop, which the compiler unrolls.
    for line in 0..size.div_ceil(LINE) {
        prefetch(item.addr().get() + line * LINE, Intent::Write);
    }
    if size > align_of::<T>() {
        prefetch(item.addr().get() + size - 1, Intent::Write);
    }
}

impl<K, V> Table<K, V> {
    /// How to prefetch a bucket for a write that may only replace a value. Taking the bucket from
    /// other cores is worth it only if the value comes too.
    pub const UPSERT_INTENT: Intent = if Bucket::<K, V>::IS_COMPACT {
        Intent::Write
    } else {
        Intent::Read
    };

    /// Like [`head_for`](Self::head_for), by an aim if there is one that fits.
    #[inline(always)]
    pub(super) fn head_at(&self, hashed: &impl Hashed<K, V>) -> Bucket<K, V> {
        if let Some(aim) = hashed.as_aim() {
            if aim.mask == self.mask {
                // SAFETY: the offset is that of a bucket of this type whose index is within the
                // mask. With no array the mask is 0, and so is the offset.
                return unsafe { self.buckets.byte_add(aim.offset) };
            }
            std::hint::cold_path();
        }
        self.head_for(hashed.hash())
    }

    /// Where the current array is.
    #[inline]
    #[must_use]
    pub fn hint(&self) -> Hint {
        Hint {
            array: self.buckets.start(),
            mask: self.index_of(u64::MAX),
        }
    }
}

/// Starts to load the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch(address: usize, intent: Intent) {
    prefetch_at::<0>(address, intent);
}

#[inline(always)]
fn prefetch_at<const OFFSET: usize>(address: usize, intent: Intent) {
    #[allow(unused_macros)]
    macro_rules! issue {
        ($read:literal, $write:literal) => {
            // SAFETY: a prefetch has no visible effect and never faults.
            unsafe {
                match intent {
                    Intent::Read => std::arch::asm!($read, in(reg) address, const OFFSET, options(nomem, nostack, preserves_flags)),
                    Intent::Write => std::arch::asm!($write, in(reg) address, const OFFSET, options(nomem, nostack, preserves_flags)),
                }
            }
        };
    }
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    issue!("prefetcht0 [{} + {}]", "prefetchw [{} + {}]");
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    issue!("prfm pldl1keep, [{}, #{}]", "prfm pstl1keep, [{}, #{}]");
    let _ = (address, intent);
}
