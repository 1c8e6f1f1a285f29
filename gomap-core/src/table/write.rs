//! Inserting and deleting.

use std::hint::cold_path;

use super::tophash::{EMPTY_ONE, Needle, Tophashes};
use super::{Bucket, Cell, DISMANTLING, GROWING, Hashed, Table};

/// Where a key is, or where it would go.
pub enum Place<'a, K, V> {
    /// The key is present.
    Occupied(Occupied<'a, K, V>),
    /// The key is absent.
    Vacant(Vacant<'a, K, V>),
}

/// A filled cell, with the only access to its table.
pub struct Occupied<'a, K, V> {
    table: &'a mut Table<K, V>,
    head: Bucket<K, V>,
    cell: Cell<K, V>,
}

/// A hash whose key is absent, and whose old bucket has been evacuated.
pub struct Vacant<'a, K, V> {
    table: &'a mut Table<K, V>,
    hash: u64,
    /// The hash's bucket in the current array, or `Bucket::NONE`.
    head: Bucket<K, V>,
}

// SAFETY: it stands for the `&mut Table` that it holds.
unsafe impl<K: Send, V: Send> Send for Occupied<'_, K, V> {}
// SAFETY: as above.
unsafe impl<K: Sync, V: Sync> Sync for Occupied<'_, K, V> {}
// SAFETY: as above.
unsafe impl<K: Send, V: Send> Send for Vacant<'_, K, V> {}
// SAFETY: as above.
unsafe impl<K: Sync, V: Sync> Sync for Vacant<'_, K, V> {}

impl<K, V> Table<K, V> {
    /// Starts a write: does its share of any growth, then looks for the key. `rehash` gives the
    /// hash of a stored key.
    #[inline]
    pub fn place(
        &mut self,
        hashed: impl Hashed<K, V>,
        is_key: impl FnMut(&K) -> bool,
        rehash: impl Fn(&K) -> u64,
    ) -> Place<'_, K, V> {
        let hash = hashed.hash();
        if self.flags & (GROWING | DISMANTLING) != 0 {
            cold_path();
            self.grow_work(hash, rehash);
        }
        let head = self.head_at(&hashed);
        // SAFETY: the chain is live, or is `Bucket::NONE`.
        match unsafe { head.find(hash, is_key) } {
            Some(cell) => {
                // SAFETY: the cell is filled.
                unsafe { cell.prefetch_value() };
                Place::Occupied(Occupied {
                    table: self,
                    head,
                    cell,
                })
            }
            None => Place::Vacant(Vacant {
                table: self,
                hash,
                head,
            }),
        }
    }

    /// Does the share of any growth that this many writes would.
    pub fn hurry_growth(&mut self, writes: usize, rehash: impl Fn(&K) -> u64) {
        for _ in 0..writes {
            if self.flags & (GROWING | DISMANTLING) == 0 {
                break;
            }
            self.grow_work(0, &rehash);
        }
    }

    /// Starts a write that needs the key to be present. On an empty table it does nothing at all.
    #[inline]
    pub fn occupied(
        &mut self,
        hash: impl Hashed<K, V>,
        is_key: impl FnMut(&K) -> bool,
        rehash: impl Fn(&K) -> u64,
    ) -> Option<Occupied<'_, K, V>> {
        if self.count == 0 {
            return None;
        }
        match self.place(hash, is_key, rehash) {
            Place::Occupied(entry) => Some(entry),
            Place::Vacant(_) => None,
        }
    }

    /// Inserts an entry. If its key is present, returns the key passed in and the old value.
    #[inline]
    pub fn insert(
        &mut self,
        hash: u64,
        key: K,
        value: V,
        rehash: impl Fn(&K) -> u64,
    ) -> Option<(K, V)>
    where
        K: Eq,
    {
        let swap = |stored: &mut V, key, value| (key, std::mem::replace(stored, value));
        self.upsert(hash, key, value, std::convert::identity, swap, rehash)
    }

    /// Gives `input` to `present` with the value for `key` or, if there is none, inserts the value
    /// that `make` makes of it.
    #[inline(always)]
    pub fn upsert<T, R>(
        &mut self,
        hash: impl Hashed<K, V>,
        key: K,
        input: T,
        make: impl FnOnce(T) -> V,
        present: impl FnOnce(&mut V, K, T) -> R,
        rehash: impl Fn(&K) -> u64,
    ) -> Option<R>
    where
        K: Eq,
    {
        match self.place(hash, |stored| key == *stored, &rehash) {
            Place::Occupied(entry) => Some(present(entry.into_value(), key, input)),
            Place::Vacant(entry) => {
                entry.insert(key, make(input), rehash);
                None
            }
        }
    }

    /// The first empty cell of a chain, in a new overflow bucket if need be.
    ///
    /// # Safety
    /// `head` is a bucket of the current array.
    #[inline]
    pub(super) unsafe fn first_empty(&mut self, head: Bucket<K, V>) -> Cell<K, V> {
        let mut bucket = head;
        // SAFETY: the chain is live and in the current array.
        unsafe {
            loop {
                if let Some(index) = bucket.tophashes().vacant().next() {
                    return bucket.cell(index);
                }
                cold_path();
                match bucket.overflow() {
                    Some(next) => bucket = next,
                    None => return self.link_overflow(bucket).cell(0),
                }
            }
        }
    }

    /// Links a new overflow bucket to `last`, and counts it.
    ///
    /// # Safety
    /// `last` ends a chain of the current array.
    #[inline(never)]
    pub(super) unsafe fn link_overflow(&mut self, last: Bucket<K, V>) -> Bucket<K, V> {
        // SAFETY: a table with a chain has allocated, and the bucket is counted below.
        let next = unsafe { self.overflow_bucket() };
        // The count has 16 bits, so a large table counts one in 2^(B-15), by chance.
        if self.b < 16 || crate::sync::random() & ((1 << (self.b - 15)) - 1) == 0 {
            self.noverflow = self.noverflow.saturating_add(1);
            // The next new key then looks into it.
            if self.has_too_many_overflows() || self.is_loose() {
                self.room = 0;
            }
        }
        // SAFETY: both are buckets of the current array, and `next` is in no chain yet.
        unsafe { last.set_overflow(Some(next)) };
        next
    }

    /// Takes the entry out of a filled cell, and marks the cell as Go does. Without the chain's
    /// `head`, the marks in earlier buckets stay as they are, which only lengthens a search.
    ///
    /// # Safety
    /// The cell is a filled cell of this table, in the chain of `head`.
    #[inline]
    pub(super) unsafe fn erase(&mut self, cell: Cell<K, V>, head: Option<Bucket<K, V>>) -> (K, V) {
        self.count -= 1;
        let bucket = cell.bucket;
        // SAFETY: the chain is live, and the cell is unmarked as its entry is taken.
        unsafe {
            let mut tophashes = bucket.tophashes().with(cell.index, EMPTY_ONE);
            let next = bucket.overflow_in_use::<false>(tophashes);
            if next.is_none_or(|next| next.tophashes() == Tophashes::EMPTY) {
                tophashes = tophashes.trimmed();
            }
            bucket.set_tophashes(tophashes);
            if let Some(head) = head
                && head != bucket
            {
                trim_chain(head, bucket);
            }
            self.take_entry(cell)
        }
    }
}

/// If a delete has `emptied` an overflow bucket, marks every cell after the chain's last entry as
/// `EMPTY_REST`.
///
/// # Safety
/// The chain is live, and the caller has the only access to it.
#[cold]
unsafe fn trim_chain<K, V>(head: Bucket<K, V>, emptied: Bucket<K, V>) {
    // SAFETY: the caller's promise. Only marks of empty cells change.
    unsafe {
        if emptied.tophashes() != Tophashes::EMPTY {
            return;
        }
        let last_used = head
            .chain()
            .filter(|bucket| bucket.tophashes().full().0 != 0)
            .last();
        for bucket in last_used.unwrap_or(head).chain() {
            bucket.set_tophashes(bucket.tophashes().trimmed());
        }
    }
}

impl<'a, K, V> Occupied<'a, K, V> {
    /// The stored key and value.
    #[inline]
    #[must_use]
    pub fn pair(&self) -> (&K, &V) {
        // SAFETY: the cell stays filled while the table is borrowed.
        unsafe { self.cell.pair() }
    }

    /// The stored value.
    #[inline]
    pub fn value_mut(&mut self) -> &mut V {
        // SAFETY: the cell is filled, and `self` has the only access.
        unsafe { self.cell.pair_mut().1 }
    }

    /// The stored value, for as long as the table is borrowed.
    #[inline]
    #[must_use]
    pub fn into_value(self) -> &'a mut V {
        // SAFETY: the cell is filled, and the table stays borrowed for `'a`.
        unsafe { self.cell.pair_mut().1 }
    }

    /// Replaces both the key and the value.
    #[inline]
    pub fn replace(&mut self, key: K, value: V) -> (K, V) {
        // SAFETY: the cell is filled, and `self` has the only access.
        unsafe {
            (
                self.cell.key().replace(key),
                self.cell.value().replace(value),
            )
        }
    }

    /// Deletes the entry.
    #[inline]
    pub fn remove(self) -> (K, V) {
        // SAFETY: the cell is filled, and was reached from `head`.
        unsafe { self.table.erase(self.cell, Some(self.head)) }
    }
}

impl<'a, K, V> Vacant<'a, K, V> {
    /// Adds the entry, starting a growth first if one is due.
    #[inline]
    pub fn insert(self, key: K, value: V, rehash: impl Fn(&K) -> u64) -> Occupied<'a, K, V> {
        self.insert_with(|| (key, value), rehash)
    }

    /// Like [`insert`](Self::insert), but it makes the entry only once `rehash` cannot unwind.
    #[inline]
    pub fn insert_with(
        mut self,
        make: impl FnOnce() -> (K, V),
        rehash: impl Fn(&K) -> u64,
    ) -> Occupied<'a, K, V> {
        if self.table.count >= self.table.room {
            self.table.make_room(self.hash, rehash);
            self.head = self.table.head_for(self.hash);
        }
        let (key, value) = make();
        // SAFETY: a table with room has allocated, as has one that has made room.
        unsafe { self.fill(key, value) }
    }

    /// Adds the entry and starts no growth, however full the table is.
    pub(crate) fn insert_without_growing(mut self, key: K, value: V) {
        self.table.allocate();
        self.head = self.table.head_for(self.hash);
        // SAFETY: the table has allocated.
        unsafe { self.fill(key, value) };
    }

    /// # Safety
    /// `head` is not `Bucket::NONE`.
    #[inline]
    unsafe fn fill(self, key: K, value: V) -> Occupied<'a, K, V> {
        let Self { table, hash, head } = self;
        // SAFETY: the hash's old bucket has been evacuated, so its chain in the current array may
        // be written. The cell is empty.
        unsafe {
            let cell = table.first_empty(head);
            table.give_slot(cell);
            cell.fill(Needle::of(hash).tophash(), key, value);
            table.count += 1;
            Occupied { table, head, cell }
        }
    }
}
