//! Copying a table's next classes into a cursor.

use std::hash::{BuildHasher, Hash};
use std::mem::needs_drop;

use super::Cursor;
use crate::table::{CELLS, SPAN, Table, is_nan};

/// How a cursor reads the cells of a table, which may only lead to the entries.
pub struct Reader<Key, Item, Shortcut> {
    /// A cell's key.
    pub key: Key,
    /// What is yielded for a cell's value, unless that is deleted.
    pub item: Item,
    /// A cell's shortcut, if any.
    pub shortcut: Shortcut,
}

/// The classes of one table that are still to be copied.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Classes {
    bits: u8,
    next: usize,
    pub(super) left: usize,
    /// The class of the cursor's opener.
    opener: usize,
    met_nan: bool,
}

/// Throws a refill's copies away if a `Clone`, `Hash` or `Eq` panics, so that it can be made again.
struct Attempt<'a, K, T, C> {
    cursor: &'a mut Cursor<K, T, C>,
    had_met_opener: bool,
    succeeded: bool,
}

impl<'a, K, T, C> Attempt<'a, K, T, C> {
    #[inline(always)]
    fn on(cursor: &'a mut Cursor<K, T, C>) -> Self {
        Self {
            had_met_opener: cursor.opener_again.is_some(),
            cursor,
            succeeded: false,
        }
    }
}

impl<K, T, C> Drop for Attempt<'_, K, T, C> {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.succeeded {
            self.cursor.keys.clear();
            self.cursor.nans.clear();
            self.cursor.opener_again.take_if(|_| !self.had_met_opener);
        }
    }
}

impl<K: Hash + Eq + Clone, T, C: Clone> Cursor<K, T, C> {
    /// The most keys that a refill aims for. A range that stops wastes the rest, and keys that own
    /// memory are quickest to copy with few of them out at once.
    const MOST_KEYS: usize = if needs_drop::<K>() {
        CELLS / 2
    } else {
        (4usize << 10).div_ceil(size_of::<(K, Option<C>)>())
    };

    /// Copies the table's next classes. Returns false if none of those left has keys.
    #[inline]
    pub fn refill<V>(
        &mut self,
        table: &Table<K, V>,
        hasher: &impl BuildHasher,
        sweeps: u32,
        item: impl Fn(&V) -> T,
    ) -> bool {
        self.refill_with(table, hasher, sweeps, item, |_| None)
    }

    /// Like [`refill`](Self::refill), with shortcuts.
    #[inline]
    pub fn refill_with<'a, V>(
        &mut self,
        table: &'a Table<K, V>,
        hasher: &impl BuildHasher,
        sweeps: u32,
        item: impl Fn(&V) -> T,
        shortcut: impl Fn(&V) -> Option<C>,
    ) -> bool {
        let reader = Reader {
            key: |key: &'a K| key,
            item: |_: &K, value: &V| Some(item(value)),
            shortcut: move |_: &K, value: &V| shortcut(value),
        };
        self.refill_through(table, hasher, sweeps, reader)
    }

    /// Like [`refill`](Self::refill), for any kind of cell.
    pub fn refill_through<'a, A, B>(
        &mut self,
        table: &'a Table<A, B>,
        hasher: &impl BuildHasher,
        sweeps: u32,
        reader: Reader<
            impl Fn(&'a A) -> &'a K,
            impl Fn(&A, &B) -> Option<T>,
            impl Fn(&A, &B) -> Option<C>,
        >,
    ) -> bool
    where
        K: 'a,
    {
        let mut attempt = Attempt::on(self);
        let cursor = &mut *attempt.cursor;
        let has_nan = || table.iter_in_place().any(|(a, _)| is_nan((reader.key)(a)));
        let mut classes =
            (cursor.classes).unwrap_or_else(|| cursor.first_classes(table, hasher, has_nan));
        if table.is_empty() {
            classes.left = 0;
        }
        cursor.sweeps = sweeps;
        cursor.make_room(table.len());
        let mask = (1 << classes.bits) - 1;
        // In a table that has shrunk, or has one bucket, a chain holds several classes.
        let merged = table.class_bits() < classes.bits;
        // The keys come in the order of their buckets, as in Go, where that costs little.
        let mut in_order = size_of::<C>() <= 32;
        while cursor.keys.len() < cursor.wanted && cursor.nans.is_empty() && classes.left > 0 {
            let (class, earlier) = (classes.next & mask, cursor.keys.len());
            let copy = |a, b| ((reader.key)(a).clone(), (reader.shortcut)(a, b));
            let is_wide = cursor.wanted > 2 * CELLS && classes.left >= SPAN && !classes.met_nan;
            let is_wide = is_wide && table.copy_span(class, classes.bits, &mut cursor.keys, copy);
            let met_nan = if is_wide {
                in_order = false;
                cursor.keys[earlier..].iter().any(|(key, _)| is_nan(key))
            } else {
                table.visit_class(class, classes.bits, |a, b| {
                    let key = (reader.key)(a);
                    if is_nan(key) {
                        // NaNs go with the first class of their chain.
                        if class >> table.class_bits() == 0 {
                            cursor
                                .nans
                                .extend((reader.item)(a, b).map(|item| (key.clone(), item)));
                        }
                    } else if !merged || hasher.hash_one(key) as usize & mask == class {
                        cursor.keys.push(copy(a, b));
                    }
                });
                !cursor.nans.is_empty()
            };
            // A NaN's copy can go stale, so it is not kept until the range has reached its class.
            if met_nan && (is_wide || earlier > 0) {
                classes.met_nan = true;
                cursor.nans.clear();
                cursor.keys.truncate(earlier);
                if earlier > 0 {
                    break;
                }
                continue;
            }
            let taken = if is_wide { SPAN } else { 1 };
            if (class..class + taken).contains(&classes.opener) {
                cursor.skip_opener(earlier);
            }
            cursor.skip_whole();
            classes.next = class + taken;
            classes.left -= taken;
        }
        if cursor.classes.is_none() && cursor.wanted == 1 && cursor.keys.len() > 1 {
            let first_cell = crate::sync::random() as usize % cursor.keys.len();
            cursor.keys.rotate_left(first_cell);
        }
        if in_order {
            cursor.keys.reverse();
        }
        cursor.classes = Some(classes);
        cursor.wanted = (4 * cursor.wanted).max(CELLS).min(Self::MOST_KEYS);
        attempt.succeeded = true;
        !(cursor.keys.is_empty() && cursor.nans.is_empty())
    }

    /// Copies the whole table as a single class.
    pub fn fill_at_once<V>(
        &mut self,
        table: &Table<K, V>,
        sweeps: u32,
        item: impl Fn(&V) -> T,
    ) -> bool {
        self.sweeps = sweeps;
        self.keys.reserve(table.len());
        let mut attempt = Attempt::on(self);
        for (key, value) in table.iter() {
            match is_nan(key) {
                true => attempt.cursor.nans.push((key.clone(), item(value))),
                false => attempt.cursor.keys.push((key.clone(), None)),
            }
        }
        attempt.cursor.skip_opener(0);
        attempt.succeeded = true;
        drop(attempt);
        self.classes = Some(Classes::default());
        // The walk's start is random, but its end is not, and keys are taken from the back.
        self.keys.reverse();
        !(self.keys.is_empty() && self.nans.is_empty())
    }

    /// Makes the next refill start on a new table.
    pub fn restart(&mut self) {
        self.classes = None;
    }

    /// Makes the first refill take a lone bucket in one go. By default it is taken in two halves, so
    /// that keys which the loop adds may come, as they may in Go.
    #[inline]
    pub fn expect_no_writes(&mut self) {
        if self.classes.is_none() {
            self.wanted = CELLS;
        }
    }

    #[inline]
    fn first_classes<A, B>(
        &self,
        table: &Table<A, B>,
        hasher: &impl BuildHasher,
        has_nan: impl Fn() -> bool,
    ) -> Classes {
        let bits = match table.class_bits() {
            // A NaN has no hash to pick its half of a lone bucket by.
            0 => u8::from(self.wanted < CELLS && !has_nan()),
            bits => bits,
        };
        let opener = self.opener.as_ref().filter(|_| bits > 0);
        // After a whole table the range owes nothing. It shows about half of what has been added.
        let owes_all = self.whole.items().is_empty();
        Classes {
            bits,
            next: crate::sync::random() as usize,
            left: (1 << bits) >> u8::from(!owes_all),
            opener: opener.map_or(0, |key| hasher.hash_one(key) as usize & ((1 << bits) - 1)),
            met_nan: false,
        }
    }

    /// Sizes the empty list for a short range, and at most once more for a long one.
    #[inline]
    fn make_room(&mut self, len: usize) {
        let is_short = self.wanted <= CELLS;
        let most = if is_short {
            2 * CELLS
        } else {
            Self::MOST_KEYS + SPAN * CELLS
        };
        if self.keys.capacity() < most.min(len) {
            self.keys = Vec::with_capacity(most.min(len));
        }
    }

    /// Takes the opener out of the keys, if it is there from this index on.
    #[inline]
    fn skip_opener(&mut self, from: usize) {
        let find = |opener| self.keys[from..].iter().position(|(key, _)| key == opener);
        if self.opener_again.is_none()
            && let Some(at) = self.opener.as_ref().and_then(find)
        {
            self.opener_again = Some(self.keys.swap_remove(from + at).0);
        }
    }

    /// Takes the table that the range began with out of the keys.
    #[inline]
    fn skip_whole(&mut self) {
        let whole = self.whole.items();
        if !whole.is_empty() {
            (self.keys).retain(|(key, _)| whole.iter().all(|(given, _)| given != key));
        }
    }
}
