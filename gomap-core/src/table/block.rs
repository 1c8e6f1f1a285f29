//! Zeroed memory for buckets: from the allocator when small, from the OS when large.
//!
//! A mapped block costs nothing until its pages are touched, and can be given back a piece at a
//! time. Both keep a growing map from stalling.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// How much one call gives back to the OS, or asks of it. A multiple of every page size.
pub(super) const PIECE: usize = 256 << 10;

pub(super) struct Block {
    start: NonNull<u8>,
    layout: Layout,
    mapping: Option<Box<os::Mapping>>,
}

impl Block {
    /// Returns `None` if there is not that much memory.
    pub(super) fn zeroed(layout: Layout) -> Option<Self> {
        assert!(layout.size() > 0);
        // Past 16-byte alignment the allocator writes every byte, so mapping pays off sooner.
        let map_from = if layout.align() > 16 {
            PIECE
        } else {
            16 * PIECE
        };
        if layout.size() >= map_from
            && let Some((mapping, start)) = os::Mapping::new(layout)
        {
            return Some(Self {
                start,
                layout,
                mapping: Some(Box::new(mapping)),
            });
        }
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some(Self {
            start,
            layout,
            mapping: None,
        })
    }

    /// # Safety
    /// The global allocator gave `start` for `layout`, and nothing else frees it.
    #[inline]
    pub(super) unsafe fn adopt(start: NonNull<u8>, layout: Layout) -> Self {
        Self {
            start,
            layout,
            mapping: None,
        }
    }

    #[inline]
    pub(super) fn start(&self) -> NonNull<u8> {
        self.start
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        self.layout.size()
    }

    #[inline]
    pub(super) fn is_mapped(&self) -> bool {
        self.mapping.is_some()
    }

    /// Has the OS back up to `bytes` more of the first `end` with pages, and tells if any are left.
    /// It changes no byte.
    #[inline]
    pub(super) fn prefault(&mut self, bytes: usize, end: usize) -> bool {
        (self.mapping.as_mut()).is_some_and(|mapping| mapping.prefault(bytes, end))
    }

    /// The bytes that have not been given back.
    pub(super) fn held(&self) -> usize {
        self.size()
            - self
                .mapping
                .as_ref()
                .map_or(0, |mapping| mapping.released())
    }

    /// Gives back one more piece of the first `dead` bytes, and tells whether there was one.
    ///
    /// # Safety
    /// Nothing reads those bytes again.
    #[inline]
    pub(super) unsafe fn release_piece(&mut self, dead: usize) -> bool {
        match &mut self.mapping {
            Some(mapping) if mapping.released() + PIECE <= dead.min(self.layout.size()) => {
                // SAFETY: the mapping begins at or before `start`, so the piece ends within the
                // dead bytes.
                unsafe { mapping.release(PIECE) };
                true
            }
            _ => false,
        }
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        if self.mapping.is_none() {
            // SAFETY: the global allocator gave it for this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
        }
    }
}

#[cfg(unix)]
mod os {
    use super::{Layout, NonNull};
    use memmap2::{MmapMut, MmapRaw, UncheckedAdvice};

    pub struct Mapping {
        pages: MmapRaw,
        prefaulted: usize,
        released: usize,
    }

    impl Mapping {
        pub fn new(layout: Layout) -> Option<(Self, NonNull<u8>)> {
            let pages = MmapRaw::from(MmapMut::map_anon(layout.size() + layout.align()).ok()?);
            let start = pages
                .as_mut_ptr()
                .map_addr(|at| at.next_multiple_of(layout.align()));
            Some((
                Self {
                    pages,
                    prefaulted: 0,
                    released: 0,
                },
                NonNull::new(start)?,
            ))
        }

        #[inline]
        pub fn released(&self) -> usize {
            self.released
        }

        /// Where the OS cannot, the pages come one fault at a time.
        pub fn prefault(&mut self, bytes: usize, end: usize) -> bool {
            let bytes = bytes.min(end - self.prefaulted);
            #[cfg(target_os = "linux")]
            if bytes > 0 {
                let advice = memmap2::Advice::PopulateWrite;
                let _ = self.pages.advise_range(advice, self.prefaulted, bytes);
            }
            self.prefaulted += bytes;
            self.prefaulted < end
        }

        /// # Safety
        /// The next `bytes` lie in the mapping, and nothing reads them again.
        pub unsafe fn release(&mut self, bytes: usize) {
            // SAFETY: the caller's promise. If the OS declines, the pages go with the mapping.
            let _ = unsafe {
                self.pages
                    .unchecked_advise_range(UncheckedAdvice::DontNeed, self.released, bytes)
            };
            self.released += bytes;
        }
    }
}

#[cfg(not(unix))]
mod os {
    use super::{Layout, NonNull};

    pub enum Mapping {}

    impl Mapping {
        pub fn new(_: Layout) -> Option<(Self, NonNull<u8>)> {
            None
        }

        pub fn released(&self) -> usize {
            match *self {}
        }

        pub fn prefault(&mut self, _: usize, _: usize) -> bool {
            match *self {}
        }

        pub unsafe fn release(&mut self, _: usize) {
            match *self {}
        }
    }
}
