//! Go's `range`: a cursor that keeps no pointer into the table, so the table may change under it.
//!
//! The low bits of a hash name the same set of keys at every size. The cursor fixes how many bits
//! when it starts, and takes a few such classes at a time: it copies their keys, then looks each up
//! again as its turn comes. A key that is there throughout is in one class, so it comes once, with
//! its current value. The classes are finite and each is copied once, so the range ends.
//!
//! No lookup finds a NaN, so its value is copied with it, and it is dropped if NaNs are swept from
//! the map meanwhile.

use std::hash::{BuildHasher, Hash};

use crate::table::{CELLS, Table, is_nan};

/// The most keys that a refill aims for. Each takes a lock, and a range that stops wastes the rest.
const MOST_KEYS: usize = 128;

/// A place in a range over one table or several, yielding each key with a `T` made from its value.
#[derive(Clone, Debug)]
pub struct Cursor<K, T> {
    pending: Vec<(K, Option<T>)>,
    classes: Option<Classes>,
    /// The key that [`open_with`](Self::open_with) gave, until the cursor meets it.
    opener: Option<K>,
    /// How many keys the next refill aims for. It doubles, so that a short range copies few.
    wanted: usize,
    /// The map's count of sweeps before `pending` was filled.
    sweeps: u32,
}

#[derive(Clone, Copy, Debug)]
struct Classes {
    bits: u8,
    next: usize,
    left: usize,
}

/// What a cursor has next.
pub enum Pending<K, T> {
    /// A key that may have gone or changed its value: look it up.
    Key(K),
    /// An entry that no lookup could find.
    Entry(K, T),
}

impl<K, T> Default for Cursor<K, T> {
    fn default() -> Self {
        Self {
            pending: Vec::new(),
            classes: None,
            opener: None,
            wanted: 1,
            sweeps: 0,
        }
    }
}

impl<K: Hash + Eq + Clone, T> Cursor<K, T> {
    /// Makes this entry the range's first, before any refill. Many ranges want only some one entry,
    /// and a refill would copy more. It declines a NaN, which it could not tell from the others.
    #[inline]
    pub fn open_with<V>(&mut self, (key, value): (&K, &V), item: fn(&V) -> T) -> Option<(K, T)> {
        let first = (!is_nan(key)).then(|| (key.clone(), item(value)))?;
        self.opener = Some(key.clone());
        Some(first)
    }

    /// Takes the next of the keys that were copied. `sweeps` is the map's count now.
    #[inline]
    pub fn pop(&mut self, sweeps: u32) -> Option<Pending<K, T>> {
        loop {
            match self.pending.pop()? {
                (key, None) if self.opener.as_ref() == Some(&key) => self.opener = None,
                (key, None) => return Some(Pending::Key(key)),
                (key, Some(item)) if sweeps == self.sweeps => {
                    return Some(Pending::Entry(key, item));
                }
                _ => {}
            }
        }
    }

    /// Copies the table's next classes. Returns false if none of those left has keys.
    pub fn refill<V>(
        &mut self,
        table: &Table<K, V>,
        hasher: &impl BuildHasher,
        sweeps: u32,
        item: fn(&V) -> T,
    ) -> bool {
        self.refill_through(table, |key, value| Some((key, value)), hasher, sweeps, item)
    }

    /// Like [`refill`](Self::refill), for a table whose cells only lead to the entries.
    pub fn refill_through<'a, A, B, V: 'a>(
        &mut self,
        table: &'a Table<A, B>,
        entry: impl Fn(&'a A, &'a B) -> Option<(&'a K, &'a V)>,
        hasher: &impl BuildHasher,
        sweeps: u32,
        item: fn(&V) -> T,
    ) -> bool
    where
        K: 'a,
    {
        let classes = self.classes.get_or_insert_with(|| {
            // A lone bucket is taken in two halves, so that keys which the loop adds may come, as
            // they may in Go. A NaN has no hash to pick its half by.
            let is_nan = |(a, b)| entry(a, b).is_some_and(|(key, _)| is_nan(key));
            let bits = match table.class_bits() {
                0 => u8::from(!table.iter_in_place().any(is_nan)),
                bits => bits,
            };
            Classes {
                bits,
                next: crate::sync::random() as usize,
                left: 1 << bits,
            }
        });
        if table.is_empty() {
            classes.left = 0;
        }
        self.sweeps = sweeps;
        let mask = (1 << classes.bits) - 1;
        // In a table that has shrunk, or has one bucket, a chain holds several classes.
        // NaNs go with the first.
        let merged = table.class_bits() < classes.bits;
        self.pending.reserve((self.wanted + CELLS).min(table.len()));
        while self.pending.len() < self.wanted && classes.left > 0 {
            let (class, earlier) = (classes.next & mask, self.pending.len());
            let mut has_nan = false;
            table.visit_class(class, classes.bits, |a, b| {
                let Some((key, value)) = entry(a, b) else {
                    return;
                };
                if is_nan(key) {
                    if class >> table.class_bits() == 0 {
                        has_nan = true;
                        self.pending.push((key.clone(), Some(item(value))));
                    }
                } else if !merged || hasher.hash_one(key) as usize & mask == class {
                    self.pending.push((key.clone(), None));
                }
            });
            // A NaN's copy can go stale, so it is not made until the range has reached its class.
            if has_nan && earlier > 0 {
                self.pending.truncate(earlier);
                break;
            }
            classes.next = class + 1;
            classes.left -= 1;
        }
        self.wanted = (2 * self.wanted).clamp(CELLS, MOST_KEYS);
        if classes.left == mask && self.pending.len() > 1 {
            let first_cell = crate::sync::random() as usize % self.pending.len();
            self.pending.rotate_left(first_cell);
        }
        self.pending.reverse();
        !self.pending.is_empty()
    }

    /// Copies the whole table as a single class.
    pub fn fill_at_once<V>(&mut self, table: &Table<K, V>, sweeps: u32, item: fn(&V) -> T) -> bool {
        self.classes = Some(Classes {
            bits: 0,
            next: 0,
            left: 0,
        });
        self.sweeps = sweeps;
        self.pending.extend(
            table
                .iter()
                .map(|(key, value)| (key.clone(), is_nan(key).then(|| item(value)))),
        );
        // The walk's start is random, but its end is not, and keys are taken from the back.
        self.pending.reverse();
        !self.pending.is_empty()
    }

    /// Makes the next refill start on a new table.
    pub fn restart(&mut self) {
        self.classes = None;
    }
}
