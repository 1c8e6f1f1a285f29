//! One table under one lock, and the signpost by which marked readers pass that lock.

use std::marker::PhantomData;
use std::ptr::null_mut;

use gomap_core::shared::sync::UnsafeCell;
use gomap_core::shared::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering::Relaxed};
use gomap_core::shared::{Hint, Intent, Table, prefetch};
use smallvec::SmallVec;

use crate::lock::{Admitted, Lock, Marks, Outermost, Quiet, Shown, is_nested};

/// All that a call reads or writes here lies in the first 64 bytes, so one cache line moves.
#[repr(C)]
pub(crate) struct Shard<K, V> {
    lock: Lock,
    /// The table's length at its last unlock.
    len: AtomicUsize,
    table: UnsafeCell<Table<K, V>>,
}

// Only the table's last field, which is for growth, may fall outside that line.
#[cfg(not(loom))]
const _: () = assert!(size_of::<Shard<u64, u64>>() <= 64 + size_of::<usize>());

// SAFETY: the lock lends the table to many readers or to one writer, as an `RwLock` does. An
// appender may overlap readers too, and moves in a key and a value that they then share.
unsafe impl<K: Send + Sync, V: Send + Sync> Sync for Shard<K, V> {}

/// Where a shard's array is, and who may search it without the lock. Its line is rarely written, so
/// any caller can prefetch its bucket while it waits for the lock's line.
///
/// While there are marks, `array` and `mask` are exactly the table's whole hint, or `array` is null.
/// That is because whoever sets the first mark, or restores marks, first has them follow the table.
/// At other times they may be stale or torn, which only wastes a prefetch.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Signpost {
    marks: Marks,
    mask: AtomicU32,
    array: AtomicPtr<u8>,
    /// It stands for the entries in a model, as loom cannot see a bucket.
    entries: UnsafeCell<()>,
}

// SAFETY: the cell holds nothing.
unsafe impl Sync for Signpost {}

impl Signpost {
    #[inline]
    pub(crate) fn to<K, V>(table: &Table<K, V>) -> Self {
        let signpost = Self::default();
        signpost.follow(table);
        signpost
    }

    #[inline(always)]
    fn hint(&self) -> Hint {
        Hint {
            array: self.array.load(Relaxed),
            mask: self.mask.load(Relaxed) as usize,
        }
    }

    #[inline]
    fn follow<K, V>(&self, table: &Table<K, V>) {
        let whole = table.whole_hint();
        let whole = whole.and_then(|hint| Some((hint.array, u32::try_from(hint.mask).ok()?)));
        let (array, mask) = whole.unwrap_or((null_mut(), 0));
        // Even an equal address is stored, as it may be another allocation's.
        self.array.store(array, Relaxed);
        self.mask.store(mask, Relaxed);
    }
}

/// A shard with its signpost.
///
/// It is two words, as is each guard, so that it is passed in registers. Anything larger is copied
/// through memory, and the copy stalls behind the lock's atomic operation.
pub(crate) struct Posted<'a, K, V> {
    shard: &'a Shard<K, V>,
    signpost: &'a Signpost,
}

impl<K, V> Clone for Posted<'_, K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Posted<'_, K, V> {}

/// A counted reader's hold on a shard.
pub(crate) struct ReadGuard<'a, K, V> {
    shard: &'a Shard<K, V>,
    shown: Shown,
}

/// A writer's hold on a shard in which marked readers may still be looking keys up.
pub(crate) struct Claim<'a, K, V>(Posted<'a, K, V>);

/// The only access to a shard.
pub(crate) struct WriteGuard<'a, K, V>(Claim<'a, K, V>);

/// The only access to a shard that has no marks, for a write that keeps its array.
pub(crate) struct PlainGuard<'a, K, V>(&'a Shard<K, V>);

/// The guards of a call on several shards. Most such calls are on a few keys.
pub(crate) type Several<T> = SmallVec<[T; 4]>;

impl<K, V> Shard<K, V> {
    #[inline]
    pub(crate) fn new(table: Table<K, V>) -> Self {
        Self {
            lock: Lock::default(),
            len: AtomicUsize::new(table.len()),
            table: UnsafeCell::new(table),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    pub(crate) fn into_table(self) -> Table<K, V> {
        self.table.into_inner()
    }
}

impl<'a, K, V> Posted<'a, K, V> {
    /// # Safety
    /// The two are never paired with any other, and are always given the same `Quiet`.
    #[inline(always)]
    pub(crate) unsafe fn new(shard: &'a Shard<K, V>, signpost: &'a Signpost) -> Self {
        Self { shard, signpost }
    }

    #[cfg(feature = "rayon")]
    pub(crate) fn len(self) -> usize {
        self.shard.len()
    }

    /// Starts to load the bucket for `hash`.
    #[inline(always)]
    pub(crate) fn prefetch_bucket(self, hash: u64, intent: Intent) -> Self {
        self.signpost.hint().prefetch::<K, V>(hash, intent);
        self
    }

    /// Starts to load the lock's line, which an atomic operation would not do until its turn came.
    #[inline(always)]
    pub(crate) fn prefetch_lock(self) -> Self {
        prefetch(std::ptr::from_ref(self.shard).addr(), Intent::Write);
        self
    }

    /// Starts to take the marks' line, for a writer that is going to withdraw them.
    #[inline(always)]
    pub(crate) fn prefetch_marks(self) {
        prefetch(std::ptr::from_ref(self.signpost).addr(), Intent::Write);
    }

    /// Makes each thread's next lookup earn a mark.
    pub(crate) fn expect_steady_readers(self) {
        self.shard.lock.complete_streak();
    }

    /// Whether this thread has a mark here.
    #[inline]
    pub(crate) fn admits_me(self) -> bool {
        self.signpost.marks.admit_me()
    }

    /// Lets this thread look a key up without the lock, if it has a mark here.
    #[inline(always)]
    pub(crate) fn admit(
        self,
        outermost: Option<&'a mut Outermost>,
        quiet: &Quiet,
    ) -> Option<Lookout<'a, K, V>> {
        let admitted = self.signpost.marks.admit(outermost, quiet)?;
        self.signpost.entries.with(|_| ());
        Some(Lookout {
            signpost: self.signpost,
            table: PhantomData,
            _admitted: admitted,
        })
    }

    #[inline(always)]
    pub(crate) fn read(self) -> ReadGuard<'a, K, V> {
        self.read_or_barge(is_nested)
    }

    #[inline(always)]
    fn read_or_barge(self, barge: impl FnOnce() -> bool) -> ReadGuard<'a, K, V> {
        ReadGuard {
            shard: self.shard,
            shown: self.prefetch_lock().shard.lock.read(barge),
        }
    }

    #[inline(always)]
    pub(crate) fn try_read_plainly(self) -> Option<ReadGuard<'a, K, V>> {
        (self.prefetch_lock().shard.lock.try_read_plainly()).then(|| ReadGuard {
            shard: self.shard,
            shown: Shown::Seat,
        })
    }

    /// Locks it for a write of one key, if that takes no waiting and no growth. `adds` tells
    /// whether the key may be new.
    #[inline(always)]
    pub(crate) fn try_write_plainly(
        self,
        adds: bool,
        met: impl FnOnce(),
    ) -> Option<PlainGuard<'a, K, V>> {
        let lock = &self.prefetch_lock().shard.lock;
        let guard = lock
            .try_write_plainly(&self.signpost.marks, met)
            .then(|| PlainGuard(self.shard))?;
        self.signpost.entries.with_mut(|_| ());
        (!guard.table().wants_brisk_step(adds)).then_some(guard)
    }

    /// Counts a lookup towards a mark. `guard` is on this shard.
    #[inline(always)]
    pub(crate) fn count_lookup(self, guard: &ReadGuard<'_, K, V>) {
        if guard.shard.lock.extend_streak() {
            self.grant(guard.shard);
        }
    }

    #[cold]
    #[inline(never)]
    fn grant(self, locked: &Shard<K, V>) {
        assert!(std::ptr::eq(self.shard, locked));
        if !self.signpost.marks.any() {
            // SAFETY: the caller holds the read lock. Other readers would store the same hint.
            locked
                .table
                .with(|table| self.signpost.follow(unsafe { &*table }));
        }
        locked.lock.grant(&self.signpost.marks);
    }

    /// Also tells whether it met another thread.
    #[inline(always)]
    pub(crate) fn claim(self) -> (Claim<'a, K, V>, bool) {
        let met = self.prefetch_lock().shard.lock.claim();
        (Claim(self), met)
    }

    #[inline]
    pub(crate) fn write(self, quiet: &Quiet) -> WriteGuard<'a, K, V> {
        let (guard, _) = self.claim().0.evict(quiet);
        guard.end_streak();
        guard.may_move();
        guard
    }

    /// Read-locks all of `shards` together.
    pub(crate) fn read_all(shards: &[Self]) -> Several<ReadGuard<'a, K, V>> {
        // Once it holds one lock it must not queue for another, so it gives way to writers first.
        if !is_nested() {
            (shards.iter()).for_each(|posted| posted.shard.lock.wait_out_pending_writer());
        }
        shards
            .iter()
            .map(|posted| posted.read_or_barge(|| true))
            .collect()
    }

    /// Write-locks all of `shards` together. They are distinct, and in the order of their indexes.
    pub(crate) fn write_all(shards: &[Self], quiet: &Quiet) -> Several<WriteGuard<'a, K, V>> {
        let locks: Several<_> = shards.iter().map(|posted| &posted.shard.lock).collect();
        Lock::write_all(&locks, |at| &shards[at].signpost.marks, quiet);
        shards
            .iter()
            .map(|posted| WriteGuard(Claim(*posted)))
            .collect()
    }
}

/// A marked reader's hold on a shard.
pub(crate) struct Lookout<'a, K, V> {
    signpost: &'a Signpost,
    table: PhantomData<&'a Table<K, V>>,
    _admitted: Admitted<'a>,
}

impl<'a, K, V> Lookout<'a, K, V> {
    /// `this_shard` is rarely needed, and is not kept so as to spare a register.
    #[inline(always)]
    pub(crate) fn find(
        &self,
        hash: u64,
        is_key: impl FnMut(&K) -> bool,
        this_shard: impl FnOnce() -> Posted<'a, K, V>,
    ) -> Option<(&K, &V)> {
        let hint = self.signpost.hint();
        if hint.array.is_null() {
            std::hint::cold_path();
            let Posted { shard, signpost } = this_shard();
            assert!(std::ptr::eq(signpost, self.signpost));
            // SAFETY: with no hint there is no appender, and any other writer waits for this reader.
            return (shard.table).with(|table| unsafe { &*table }.find(hash, is_key));
        }
        // SAFETY: the hint was exact when the mark was set. Until this reader leaves, writers only
        // append.
        unsafe { hint.find(hash, is_key) }
    }
}

impl<K, V> Drop for Lookout<'_, K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        self.signpost.entries.with(|_| ());
    }
}

impl<K, V> ReadGuard<'_, K, V> {
    #[inline]
    pub(crate) fn table(&self) -> &Table<K, V> {
        // SAFETY: the read lock is held for as long as the guard is borrowed.
        self.shard.table.with(|table| unsafe { &*table })
    }
}

impl<K, V> Drop for ReadGuard<'_, K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        // This shows loom that the access lasts until the unlock.
        #[cfg(loom)]
        self.table();
        self.shard.lock.unlock_read(self.shown);
    }
}

impl<'a, K, V> Claim<'a, K, V> {
    #[inline(always)]
    pub(crate) fn table(&self) -> &Table<K, V> {
        // SAFETY: only this guard can write the table, and it needs to be borrowed mutably for that.
        self.0.shard.table.with(|table| unsafe { &*table })
    }

    /// Whether there are marked readers, and a new key could go in beside them.
    #[inline(always)]
    pub(crate) fn can_append(&self) -> bool {
        let signpost = self.0.signpost;
        signpost.marks.any() && !signpost.hint().array.is_null() && self.table().can_append()
    }

    /// Adds an entry whose key is absent.
    ///
    /// # Panics
    /// Unless it [`can_append`](Self::can_append).
    #[inline]
    pub(crate) fn append(&mut self, hash: u64, key: K, value: V) {
        assert!(self.can_append());
        // Whoever finds the key must find it counted.
        (self.0.shard.len).store(self.table().len() + 1, Relaxed);
        // SAFETY: while the signpost has a hint, marked readers use that and not the table.
        (self.0.shard.table).with_mut(|table| unsafe { &mut *table }.append(hash, key, value));
    }

    /// Waits for marked readers to leave, and tells whether it met any.
    #[inline(always)]
    pub(crate) fn evict(self, quiet: &Quiet) -> (WriteGuard<'a, K, V>, bool) {
        let marks = &self.0.signpost.marks;
        let met = marks.any() && self.0.shard.lock.evict(marks, quiet);
        (WriteGuard(self), met)
    }

    /// Lets callers with no lock see the table's length.
    #[inline(always)]
    pub(crate) fn publish_len(&self) {
        self.0.shard.len.store(self.table().len(), Relaxed);
    }

    #[inline(never)]
    fn settle(Posted { shard, signpost }: Posted<'_, K, V>, table: &Table<K, V>) {
        signpost.follow(table);
        shard.lock.settle(&signpost.marks);
    }
}

impl<K, V> Drop for Claim<'_, K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        let shard = self.0.shard;
        self.publish_len();
        if shard.lock.is_unsettled() {
            std::hint::cold_path();
            Self::settle(self.0, self.table());
        }
        shard.lock.unlock_write();
    }
}

impl<'a, K, V> WriteGuard<'a, K, V> {
    #[inline(always)]
    pub(crate) fn table_mut(&mut self) -> &mut Table<K, V> {
        let Posted { shard, signpost } = self.0.0;
        signpost.entries.with_mut(|_| ());
        // SAFETY: every other thread is locked out for as long as the guard is borrowed.
        shard.table.with_mut(|table| unsafe { &mut *table })
    }

    /// Notes that this write may change or remove entries, which counts against marks.
    #[inline(always)]
    pub(crate) fn end_streak(&self) {
        self.0.0.shard.lock.end_streak();
    }

    /// Notes that this write may give the table another array, so that the signpost follows it.
    #[inline(always)]
    pub(crate) fn may_move(&self) {
        self.0.0.shard.lock.unsettle();
    }

    /// Like [`may_move`](Self::may_move), but only if the array has moved already.
    #[inline(always)]
    pub(crate) fn note_if_moved(&self) {
        if self.0.0.signpost.hint().array != self.table().hint().array {
            self.may_move();
        }
    }

    /// Leaves the shard with no marks, and tells whether it had any.
    pub(crate) fn keep_marks(&self) -> bool {
        self.0.0.shard.lock.keep_marks()
    }

    #[inline(always)]
    pub(crate) fn into_claim(self) -> Claim<'a, K, V> {
        self.0
    }
}

impl<'a, K, V> std::ops::Deref for WriteGuard<'a, K, V> {
    type Target = Claim<'a, K, V>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K, V> PlainGuard<'_, K, V> {
    #[inline(always)]
    pub(crate) fn table(&self) -> &Table<K, V> {
        // SAFETY: every other thread is locked out, and `table_mut` needs the guard to itself.
        self.0.table.with(|table| unsafe { &*table })
    }

    #[inline(always)]
    pub(crate) fn table_mut(&mut self) -> &mut Table<K, V> {
        // SAFETY: every other thread is locked out for as long as the guard is borrowed.
        self.0.table.with_mut(|table| unsafe { &mut *table })
    }

    #[inline(always)]
    pub(crate) fn end_streak(&self) {
        self.0.lock.end_streak();
    }
}

impl<K, V> Drop for PlainGuard<'_, K, V> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.len.store(self.table().len(), Relaxed);
        self.0.lock.unlock_write();
    }
}
