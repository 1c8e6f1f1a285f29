//! An entry: a key, and one atomic word for its value.
//!
//! | The word | Go's name | Meaning |
//! |---|---|---|
//! | a pointer | | The key has this value |
//! | null | nil | Deleted. A store may fill it with no lock |
//! | low bit set | expunged | Deleted and left out of `dirty`. Only the mutex's holder may change it |
//!
//! A value is never changed once it is published. Whoever exchanges its pointer away owns it. An
//! entry that is expunged with its value in it, as by `clear`, goes on owning the value.
//!
//! Every access to the word is `SeqCst`. Safety needs only release on a store and acquire on a
//! load, so that a reader sees the value whole. The rest puts the calls on different keys in one
//! order, as Go's atomics do, and costs nothing more on x86-64.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit, needs_drop};
use std::ptr::{self, NonNull};

use gomap_core::shared::sync::UnsafeCell;
use gomap_core::shared::sync::atomic::AtomicPtr;
use gomap_core::shared::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::clock::Proof;

const EXPUNGED: usize = 1;

/// Something that is only read from when it is shared until it is freed. loom checks that.
#[repr(align(2))] // Leaves a pointer's low bit free.
pub(super) struct Frozen<T>(UnsafeCell<T>);

impl<T> Frozen<T> {
    #[inline]
    pub(super) fn new(contents: T) -> Self {
        Self(UnsafeCell::new(contents))
    }

    #[inline(always)]
    pub(super) fn get(&self) -> &T {
        // SAFETY: nothing is written through `&self`.
        self.0.with(|contents| unsafe { &*contents })
    }

    #[inline]
    pub(super) fn thaw(self) -> T {
        self.0.with_mut(|_| ());
        self.0.into_inner()
    }
}

/// Owns a heap allocation that other threads may still be reading, which a `Box` may not.
/// It is dropped or opened only when they no longer can be.
pub(super) struct Boxed<T>(NonNull<Frozen<T>>, PhantomData<T>);

impl<T> Boxed<T> {
    #[inline]
    pub(super) fn new(contents: T) -> Self {
        let frozen = Box::leak(Box::new(Frozen::new(contents)));
        Self(NonNull::from(frozen), PhantomData)
    }

    /// # Safety
    /// The pointer is null, or came from [`into_raw`](Self::into_raw) and has no other owner.
    #[inline]
    pub(super) unsafe fn from_raw(raw: *mut Frozen<T>) -> Option<Self> {
        NonNull::new(raw).map(|raw| Self(raw, PhantomData))
    }

    #[inline]
    pub(super) fn into_raw(self) -> *mut Frozen<T> {
        ManuallyDrop::new(self).0.as_ptr()
    }

    /// Reuses the allocation.
    #[inline]
    pub(super) fn refill(self, contents: T) -> Self {
        // SAFETY: the allocation is live, and nobody reads a box that is being opened.
        unsafe { self.0.replace(Frozen::new(contents)) }.thaw();
        self
    }

    #[inline]
    pub(super) fn into_inner(self) -> T {
        // SAFETY: it came from a box, and nobody reads a box that is being opened.
        unsafe { Box::from_raw(self.into_raw()) }.thaw()
    }
}

impl<T> Drop for Boxed<T> {
    #[inline]
    fn drop(&mut self) {
        Self(self.0, PhantomData).into_inner();
    }
}

/// One word, and under loom a second for the cell's bookkeeping. It is a cell because the value
/// may be an atomic, which users change while `&Entry` is held.
type Home = std::cell::UnsafeCell<MaybeUninit<[u64; if cfg!(loom) { 2 } else { 1 }]>>;

pub(crate) struct Entry<K, V> {
    word: AtomicPtr<Frozen<V>>,
    key: K,
    /// Holds the first value if it is small and has no destructor. That saves a new key an
    /// allocation and its readers a cache miss. It is never reused.
    home: Home,
}

/// What an entry's word held at one moment.
pub(crate) struct Seen<'p, V>(*mut Frozen<V>, PhantomData<&'p V>);

impl<'p, V> Seen<'p, V> {
    #[inline(always)]
    pub(crate) fn value(&self) -> Option<&'p V> {
        if self.is_expunged() {
            return None;
        }
        // SAFETY: the value was linked during a section that lasts for `'p`.
        unsafe { self.0.as_ref() }.map(Frozen::get)
    }

    #[inline(always)]
    pub(crate) fn is_expunged(&self) -> bool {
        is_expunged(self.0)
    }
}

#[inline(always)]
fn is_expunged<V>(word: *mut V) -> bool {
    word.addr() & EXPUNGED != 0
}

impl<K, V> Entry<K, V> {
    const STARTS_AT_HOME: bool = !needs_drop::<V>()
        && size_of::<Frozen<V>>() <= size_of::<Home>()
        && align_of::<Frozen<V>>() <= align_of::<Home>();

    #[inline(always)]
    pub(crate) fn key(&self) -> &K {
        &self.key
    }

    #[inline(always)]
    pub(crate) fn load<'p>(&'p self, _: Proof<'p>) -> Seen<'p, V> {
        Seen(self.word.load(SeqCst), PhantomData)
    }

    /// The key and its value, unless it is deleted.
    #[inline(always)]
    pub(crate) fn pair<'p>(&'p self, proof: Proof<'p>) -> Option<(&'p K, &'p V)> {
        Some((&self.key, self.load(proof).value()?))
    }

    /// Puts `new` in place of what was `seen`, and returns the old box for the caller to retire.
    /// If the word has changed, or was expunged, `new` comes back.
    ///
    /// The section that `seen` borrows keeps its address from being reused, so there is no ABA.
    #[inline]
    pub(super) fn exchange(
        &self,
        seen: &Seen<'_, V>,
        new: Option<Boxed<V>>,
    ) -> Result<Option<Boxed<V>>, Option<Boxed<V>>> {
        if seen.is_expunged() {
            return Err(new);
        }
        let new = new.map_or(ptr::null_mut(), Boxed::into_raw);
        // SAFETY: the exchange gives this thread the old pointer, or else never publishes the new.
        unsafe {
            match self.word.compare_exchange(seen.0, new, SeqCst, Relaxed) {
                Ok(old) if self.is_home(old) => Ok(None),
                Ok(old) => Ok(Boxed::from_raw(old)),
                Err(_) => Err(Boxed::from_raw(new)),
            }
        }
    }

    #[inline]
    fn is_home(&self, value: *mut Frozen<V>) -> bool {
        Self::STARTS_AT_HOME && ptr::addr_eq(value, &raw const self.home)
    }

    /// Under the mutex: expunges the entry if it is nil. A store that races with this either fills
    /// the entry first, which then stays, or fails its exchange and takes the mutex.
    #[inline]
    pub(super) fn expunge_if_nil(&self) -> bool {
        let (nil, expunged) = (ptr::null_mut(), ptr::without_provenance_mut(EXPUNGED));
        self.word.load(SeqCst) == nil
            && (self.word)
                .compare_exchange(nil, expunged, SeqCst, SeqCst)
                .is_ok()
    }

    /// Under the mutex: expunges the entry for good, whatever it holds, and returns that.
    #[inline]
    pub(super) fn condemn<'p>(&'p self, _: Proof<'p>) -> Seen<'p, V> {
        let mark = |word: *mut Frozen<V>| Some(word.map_addr(|address| address | EXPUNGED));
        let (Ok(old) | Err(old)) = self.word.fetch_update(SeqCst, SeqCst, mark);
        Seen(old, PhantomData)
    }

    /// Under the mutex: makes an entry that [`expunge_if_nil`](Self::expunge_if_nil) took nil again.
    pub(super) fn unexpunge(&self) {
        self.word.store(ptr::null_mut(), SeqCst);
    }

    /// The answer lasts as long as the mutex is held.
    #[inline]
    pub(super) fn is_expunged(&self) -> bool {
        is_expunged(self.word.load(SeqCst))
    }
}

/// A table's pointer to an entry. Links are equal if they lead to the same entry, so copying and
/// pruning a table run none of the user's code.
pub(crate) struct Link<K, V>(NonNull<Frozen<Entry<K, V>>>);

impl<K, V> Link<K, V> {
    /// A new entry, which lives until its link is [owned](Self::own).
    #[inline]
    pub(super) fn new(key: K, value: V) -> Self {
        let frozen = Box::into_raw(Box::new(Frozen::new(Entry {
            word: AtomicPtr::new(ptr::null_mut()),
            key,
            home: Home::new(MaybeUninit::uninit()),
        })));
        // SAFETY: the entry is live and not shared yet, and a value that goes home fits there.
        unsafe {
            (*frozen).0.with_mut(|entry| {
                let first = if Entry::<K, V>::STARTS_AT_HOME {
                    let home = (&raw mut (*entry).home).cast::<Frozen<V>>();
                    home.write(Frozen::new(value));
                    home
                } else {
                    Boxed::new(value).into_raw()
                };
                // Relaxed: the mutex or a promotion publishes the entry.
                (*entry).word.store(first, Relaxed);
            });
            Self(NonNull::new_unchecked(frozen))
        }
    }

    /// A link is reached only through a table, under the mutex or in a section, and either keeps
    /// its entry alive.
    #[inline(always)]
    pub(crate) fn entry(&self) -> &Entry<K, V> {
        // SAFETY: as above.
        unsafe { self.0.as_ref() }.get()
    }

    /// The entry, for as long as the section lasts.
    ///
    /// # Safety
    /// The link was in a table of a map during the section, and that map is borrowed for `'p`.
    #[inline(always)]
    pub(super) unsafe fn entry_in<'p>(&self, _: Proof<'p>) -> &'p Entry<K, V> {
        // SAFETY: if it is retired from now on, it outlives the section.
        unsafe { self.0.as_ref() }.get()
    }

    /// # Safety
    /// The entry is in neither current table, and is owned only once.
    #[inline]
    pub(super) unsafe fn own(self) -> Owned<K, V> {
        Owned(self)
    }
}

impl<K, V> Clone for Link<K, V> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<K, V> PartialEq for Link<K, V> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<K, V> Eq for Link<K, V> {}

/// Owns an entry, under the same rule as [`Boxed`].
pub(super) struct Owned<K, V>(Link<K, V>);

impl<K, V> Owned<K, V> {
    /// The key, and the value that the entry still owns.
    #[inline]
    pub(super) fn into_parts(self) -> (K, Option<V>) {
        let this = ManuallyDrop::new(self);
        let entry = this.0.entry();
        // Relaxed: the clock, or `&mut` on the map, orders this after every other access.
        let value = (entry.word.load(Relaxed)).map_addr(|address| address & !EXPUNGED);
        // SAFETY: the entry owns the value that it points to, and each is moved out once.
        unsafe {
            let value = if entry.is_home(value) {
                Some(value.read().thaw())
            } else {
                Boxed::from_raw(value).map(Boxed::into_inner)
            };
            (Box::from_raw(this.0.0.as_ptr()).thaw().key, value)
        }
    }
}

impl<K, V> Drop for Owned<K, V> {
    #[inline]
    fn drop(&mut self) {
        Self(self.0.clone()).into_parts();
    }
}
