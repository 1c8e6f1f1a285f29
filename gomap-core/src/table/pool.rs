//! Memory for the values that Go's layout keeps behind a pointer.
//!
//! A box for each would cost a call to the allocator for every insert and delete, and a visit to
//! every entry to clear or drop the table. So values of up to [`LARGEST`] bytes lie in slots, which
//! are cut from chunks that the table owns. A slot never moves, except in [`Table::compact`].
//!
//! Each slot is in one of three states: a filled cell points to it, it is in the free list, or it
//! is fresh, which is to say at or after `fresh` in the list of chunks. The pool owns memory, never
//! values, and serves one type all its life.

use std::alloc::{self, Layout, handle_alloc_error};
use std::iter::successors;
use std::ptr::NonNull;

use super::bucket::Slot;
use super::hint::{LINE, prefetch_to_write};
use super::{Cell, Table};

/// A larger value has a box, so that its memory is back as soon as it is removed.
pub(super) const LARGEST: usize = 1024;
/// The most bytes of slots in a chunk: little to leave unused, and quick to free.
const CHUNK_BYTES: usize = 32 << 10;

/// The start of an allocation. Its slots follow.
struct Chunk {
    next: Option<NonNull<Chunk>>,
    layout: Layout,
}

/// What a slot holds while it is in the free list.
struct Free(Option<NonNull<Free>>);

#[derive(Default)]
pub(super) struct Pool {
    free: Option<NonNull<Free>>,
    /// The first fresh slot of `current`, and how many it has left.
    fresh: *mut u8,
    left: usize,
    /// The last chunk that any slot has been taken from.
    current: Option<NonNull<Chunk>>,
    first: Option<NonNull<Chunk>>,
    slots: usize,
}

impl<V> Slot<V> {
    /// A slot starts a cache line, and so spans one fewer, if that wastes at most an eighth.
    const POOL_ALIGN: usize = {
        let padding = size_of::<V>().next_multiple_of(LINE) - size_of::<V>();
        let least = if padding <= size_of::<V>() / 8 {
            LINE
        } else {
            align_of::<Free>()
        };
        1 << (least | align_of::<V>()).ilog2()
    };
    const STRIDE: usize = size_of::<V>().next_multiple_of(Self::POOL_ALIGN);
    /// A chunk's header, and room to align its slots. Asking the allocator to is slower.
    const CHUNK_EXTRA: usize = size_of::<Chunk>() + Self::POOL_ALIGN - align_of::<Chunk>();
}

impl Pool {
    /// A pool of exactly this many slots, unless there is not that much memory.
    #[inline]
    pub(super) fn try_with_slots<V>(slots: usize) -> Option<Self> {
        let mut pool = Self::default();
        let mut last = None;
        while pool.slots < slots {
            // SAFETY: `last` is the chunk that was added last.
            last = Some(unsafe { pool.add_chunk::<V>(last, slots - pool.slots) }.ok()?);
        }
        Some(pool)
    }

    /// Adds a chunk of up to `wanted` slots, or tells what the allocator refused.
    ///
    /// # Safety
    /// `last` is the pool's last chunk, if it has any.
    #[inline]
    unsafe fn add_chunk<V>(
        &mut self,
        last: Option<NonNull<Chunk>>,
        wanted: usize,
    ) -> Result<NonNull<Chunk>, Layout> {
        let slots = wanted.clamp(1, CHUNK_BYTES / Slot::<V>::STRIDE);
        let size = Slot::<V>::CHUNK_EXTRA + slots * Slot::<V>::STRIDE;
        let layout = Layout::from_size_align(size, align_of::<Chunk>()).expect("it is small");
        // SAFETY: the layout has room for a header, and the pool owns `last`.
        unsafe {
            let chunk = NonNull::new(alloc::alloc(layout).cast()).ok_or(layout)?;
            chunk.write(Chunk { next: None, layout });
            *last.map_or(&mut self.first, |last| &mut (*last.as_ptr()).next) = Some(chunk);
            self.slots += slots;
            Ok(chunk)
        }
    }

    /// An unused slot. It never unwinds, and touches no slot that is in use.
    ///
    /// # Safety
    /// The pool serves `V`.
    #[inline]
    unsafe fn take<V>(&mut self) -> NonNull<V> {
        // SAFETY: a slot in the free list holds its link, and `left` slots start at `fresh`.
        unsafe {
            if let Some(slot) = self.free {
                prefetch_to_write(slot.cast::<V>());
                self.free = slot.read().0;
                return slot.cast();
            }
            if self.left == 0 {
                self.open_chunk::<V>();
            }
            let slot = NonNull::new_unchecked(self.fresh);
            (self.fresh, self.left) = (self.fresh.add(Slot::<V>::STRIDE), self.left - 1);
            slot.cast()
        }
    }

    /// Moves on to the next chunk. If there is none, it adds one that doubles a small pool.
    ///
    /// # Safety
    /// The pool serves `V`.
    #[cold]
    unsafe fn open_chunk<V>(&mut self) {
        // SAFETY: the pool owns its chunks, and one with no next is the last. `CHUNK_EXTRA` covers
        // the header and the padding, so the slots end within the chunk.
        unsafe {
            let next = self.current.map_or(self.first, |chunk| chunk.read().next);
            let chunk = next.unwrap_or_else(|| {
                let wanted = self.slots.max(LARGEST / Slot::<V>::STRIDE);
                (self.add_chunk::<V>(self.current, wanted))
                    .unwrap_or_else(|layout| handle_alloc_error(layout))
            });
            let after_header = chunk.add(1).cast::<u8>().as_ptr();
            self.fresh = after_header.map_addr(|at| at.next_multiple_of(Slot::<V>::POOL_ALIGN));
            self.left = (chunk.read().layout.size() - Slot::<V>::CHUNK_EXTRA) / Slot::<V>::STRIDE;
            self.current = Some(chunk);
        }
    }

    /// Makes every slot fresh. The caller has emptied every cell.
    #[inline]
    pub(super) fn rewind(&mut self) {
        (self.free, self.current, self.left) = (None, None, 0);
    }

    #[inline]
    pub(super) fn has_chunks(&self) -> bool {
        self.first.is_some()
    }

    pub(super) fn bytes(&self) -> usize {
        // SAFETY: the pool owns its chunks.
        let header = |chunk: Option<NonNull<Chunk>>| chunk.map(|chunk| unsafe { chunk.read() });
        let headers = successors(header(self.first), |chunk| header(chunk.next));
        headers.map(|chunk| chunk.layout.size()).sum()
    }
}

impl Drop for Pool {
    #[inline]
    fn drop(&mut self) {
        while let Some(chunk) = self.first {
            // SAFETY: the allocator gave the chunk for that layout, and it leaves the list here.
            unsafe {
                let Chunk { next, layout } = chunk.read();
                self.first = next;
                alloc::dealloc(chunk.as_ptr().cast(), layout);
            }
        }
    }
}

impl<K, V> Table<K, V> {
    /// Whether values lie in the store's pool. A table that holds one then has a store.
    pub(super) const POOLED: bool = Slot::<V>::POOLED;

    /// Points an empty cell to a slot for its value, if it needs one. It never unwinds.
    ///
    /// # Safety
    /// The cell is an empty cell of this table, which the caller fills next.
    #[inline]
    pub(super) unsafe fn give_slot(&mut self, cell: Cell<K, V>) {
        if Self::POOLED {
            // SAFETY: the caller's promise, and a table's pool serves its values.
            unsafe { cell.point_to(self.store().pool.take()) }
        }
    }

    /// Moves an entry out, and frees its value's slot if it has one.
    ///
    /// # Safety
    /// The cell is a filled cell of this table, and is never read again.
    #[inline]
    pub(super) unsafe fn take_entry(&mut self, cell: Cell<K, V>) -> (K, V) {
        // SAFETY: the caller's promise. A slot is large and aligned enough for a link, which is
        // written only once the value has left.
        unsafe {
            if !Self::POOLED {
                return cell.take();
            }
            let (pool, slot) = (&mut self.store().pool, cell.value().cast());
            let entry = cell.take();
            slot.write(Free(pool.free.replace(slot)));
            entry
        }
    }

    /// Moves the values to a pool that just fits them, if theirs has well over `wanted` slots.
    /// The margin keeps a caller that shrinks after every write from copying them all each time.
    pub(super) fn compact(&mut self, wanted: usize) {
        let slots = self.store.as_ref().map_or(0, |store| store.pool.slots);
        if slots.saturating_sub(wanted) <= wanted / 8 {
            return;
        }
        // Without the memory for a smaller pool, the larger one serves.
        let Some(mut pool) = Pool::try_with_slots::<V>(self.count) else {
            return;
        };
        // SAFETY: the walk is the table's, which is borrowed mutably. Nothing unwinds, so every
        // cell points into the new pool by the time that the old one is freed.
        unsafe {
            self.walk().fold(&*self, (), |(), _, cell| {
                let slot = pool.take();
                cell.value().copy_to_nonoverlapping(slot, 1);
                cell.point_to(slot);
            });
        }
        self.store().pool = pool;
    }
}
