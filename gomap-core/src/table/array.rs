//! An array of 2^B buckets and the overflow buckets that hang from it.
//!
//! It owns memory, never entries, and knows a bucket only by its layout.

use std::alloc::{Layout, handle_alloc_error};
use std::ptr::NonNull;

use super::TryReserveError;
use super::block::Block;

pub(super) struct Array {
    /// The 2^B buckets, followed by the spare overflow buckets.
    main: Block,
    /// Further overflow buckets, allocated a slab at a time when the spares run out.
    slabs: Vec<Block>,
    /// Bytes still unused at the end of the last block.
    unused: usize,
    /// The slabs and the entries that there were at the last [survey](Self::begin_survey).
    surveyed: (usize, usize),
    b: u8,
}

/// The overflow buckets that come with an array of `len`.
#[inline]
pub(super) fn spares(len: usize) -> usize {
    len >> 4
}

impl Array {
    /// Returns `None` if there is not that much memory.
    pub(super) fn try_new(b: u8, bucket: Layout) -> Option<Self> {
        Some(Self {
            main: Block::zeroed(main_layout(b, bucket)?)?,
            slabs: Vec::new(),
            unused: spares(1 << b) * bucket.size(),
            surveyed: (0, 0),
            b,
        })
    }

    /// Why there was no array of 2^`b`.
    #[cold]
    pub(super) fn refusal(b: u8, bucket: Layout) -> TryReserveError {
        match main_layout(b, bucket) {
            Some(layout) => TryReserveError::AllocError { layout },
            None => TryReserveError::CapacityOverflow,
        }
    }

    /// Takes over 2^`b` buckets and their spares, of which `used` are in use.
    ///
    /// # Safety
    /// The global allocator gave exactly those buckets at `start`, and nothing else frees them.
    #[inline]
    pub(super) unsafe fn adopt(start: NonNull<u8>, b: u8, used: usize, bucket: Layout) -> Self {
        let spares = spares(1 << b);
        let layout = main_layout(b, bucket).expect("it has been allocated");
        Self {
            // SAFETY: the caller's promise.
            main: unsafe { Block::adopt(start, layout) },
            slabs: Vec::new(),
            unused: (spares - used) * bucket.size(),
            surveyed: (0, 0),
            b,
        }
    }

    /// Undoes [`adopt`](Self::adopt).
    #[inline]
    pub(super) fn disown(self) {
        std::mem::forget(self.main);
    }

    /// How many spares are in use, unless they have run out and there are slabs.
    #[inline]
    pub(super) fn spares_used(&self, bucket: Layout) -> Option<usize> {
        (self.slabs.is_empty()).then(|| spares(self.len()) - self.unused / bucket.size())
    }

    #[inline]
    pub(super) fn start(&self) -> NonNull<u8> {
        self.main.start()
    }

    /// 2^B.
    #[inline]
    pub(super) fn len(&self) -> usize {
        1 << self.b
    }

    /// Whether the array came from the OS, and so goes back to it piece by piece.
    #[inline]
    pub(super) fn is_mapped(&self) -> bool {
        self.main.is_mapped()
    }

    /// Has the OS back up to `bytes` more of the 2^B buckets with pages, and tells if any are left.
    #[inline]
    pub(super) fn prefault(&mut self, bytes: usize, bucket: Layout) -> bool {
        self.main.prefault(bytes, self.len() * bucket.size())
    }

    /// Hands out an empty overflow bucket. It never unwinds.
    #[inline]
    pub(super) fn overflow_bucket(&mut self, bucket: Layout) -> NonNull<u8> {
        if self.unused == 0 {
            self.add_slab(bucket);
        }
        let block = self.slabs.last().unwrap_or(&self.main);
        let offset = block.size() - self.unused;
        self.unused -= bucket.size();
        // SAFETY: the offset is less than the block's size.
        unsafe { block.start().add(offset) }
    }

    #[cold]
    fn add_slab(&mut self, bucket: Layout) {
        // Small enough to waste little, and to free without a stall.
        let share = (self.len() >> 5).max((self.len() >> 2).min(8));
        let count = share.clamp(1, ((512 << 10) / bucket.size()).max(1));
        let slab = buckets(count, bucket).and_then(Block::zeroed);
        let slab = slab.unwrap_or_else(|| handle_alloc_error(bucket));
        self.unused = slab.size();
        self.slabs.push(slab);
    }

    /// The number of contiguous runs that the buckets in use lie in.
    #[inline]
    pub(super) fn runs(&self) -> usize {
        1 + self.slabs.len()
    }

    /// The start of a run and the buckets in use there. Run 0 begins with the 2^B buckets.
    #[inline]
    pub(super) fn run(&self, index: usize, bucket: Layout) -> (NonNull<u8>, usize) {
        let block = if index == 0 {
            &self.main
        } else {
            &self.slabs[index - 1]
        };
        let unused = if index == self.slabs.len() {
            self.unused
        } else {
            0
        };
        (block.start(), (block.size() - unused) / bucket.size())
    }

    /// Whether to look for spent slabs: since the last look, the slabs have grown or the entries
    /// fallen by an eighth.
    pub(super) fn begin_survey(&mut self, entries: usize) -> bool {
        let (slabs, then) = self.surveyed;
        let has_changed = self.slabs.len() > slabs + slabs / 8 || entries < then - then / 8;
        let is_due = has_changed && !self.slabs.is_empty();
        if is_due {
            self.surveyed = (self.slabs.len(), entries);
        }
        is_due
    }

    /// Takes back every overflow bucket. The caller has emptied and unlinked them.
    pub(super) fn reset_overflow(&mut self, bucket: Layout) {
        (self.slabs, self.surveyed) = (Vec::new(), (0, 0));
        self.unused = self.main.size() - self.len() * bucket.size();
    }

    /// Gives some of the first `count` buckets back to the OS, if there are enough of them.
    ///
    /// # Safety
    /// Nothing reads those buckets again.
    #[inline]
    pub(super) unsafe fn release_front(&mut self, count: usize, bucket: Layout) {
        // SAFETY: the caller's promise.
        unsafe { self.main.release_piece(count * bucket.size()) };
    }

    /// Frees one piece of a large array, or returns false if the rest can go at once.
    ///
    /// # Safety
    /// The array is only dismantled further or dropped.
    pub(super) unsafe fn dismantle_piece(&mut self) -> bool {
        // SAFETY: no bucket is read again.
        self.is_mapped()
            && (unsafe { self.main.release_piece(usize::MAX) } || self.slabs.pop().is_some())
    }

    pub(super) fn bytes(&self) -> usize {
        let slabs: usize = self.slabs.iter().map(Block::held).sum();
        self.main.held() + slabs + self.slabs.capacity() * size_of::<Block>()
    }
}

#[inline]
fn main_layout(b: u8, bucket: Layout) -> Option<Layout> {
    let len = 1usize.checked_shl(b.into())?;
    buckets(len + spares(len), bucket)
}

#[inline]
fn buckets(count: usize, bucket: Layout) -> Option<Layout> {
    Layout::from_size_align(count.checked_mul(bucket.size())?, bucket.align()).ok()
}
