//! Go's `range`: a cursor that keeps no pointer into the table, so the table may change under it.
//!
//! The low bits of a hash name the same set of keys at every size. The cursor fixes how many bits
//! when it starts, and takes a few such classes at a time: it copies their keys, then looks each up
//! again as its turn comes. A key that is there throughout is in one class, so it comes once, with
//! its current value. The classes are finite and each is copied once, so the range ends.
//!
//! A key may be copied with a *shortcut*, such as its value. That spares the lookup for as long as
//! the cursor's owner knows that the map has not changed.
//!
//! No lookup finds a NaN, so its value is copied with it, and it is dropped if NaNs are swept from
//! the map meanwhile.

#[allow(unsafe_code)]
mod few;
mod refill;

use few::Few;
use refill::Classes;
pub use refill::Reader;

use crate::table::{CELLS, is_nan};

/// A place in a range over one table or several. It yields each key with a `T` made from its value,
/// and its shortcuts are `C`s.
#[derive(Clone, Debug)]
pub struct Cursor<K, T, C = T> {
    /// The last refill, whose next key is at the back.
    keys: Vec<(K, Option<C>)>,
    nans: Vec<(K, T)>,
    /// All of a small table, if the range began with that, and how much of it has come.
    whole: Few<(K, C)>,
    given: usize,
    /// The key that [`open_with`](Self::open_with) gave, and its second copy once a refill has met
    /// it. They are kept, since a refill may run under a lock, where no key is to be dropped.
    opener: Option<K>,
    opener_again: Option<K>,
    classes: Option<Classes>,
    /// How many keys the next refill aims for. It grows, so that a short range copies few.
    wanted: usize,
    /// The map's count of sweeps before `nans` was filled.
    sweeps: u32,
}

/// What a cursor has next.
pub enum Pending<K, T> {
    /// A key that may have gone or changed its value: look it up.
    Key(K),
    /// An entry that no lookup could find.
    Entry(K, T),
}

impl<K, T, C> Default for Cursor<K, T, C> {
    #[inline]
    fn default() -> Self {
        Self {
            keys: Vec::new(),
            nans: Vec::new(),
            whole: Few::new(),
            given: 0,
            opener: None,
            opener_again: None,
            classes: None,
            wanted: 1,
            sweeps: 0,
        }
    }
}

impl<K: Eq + Clone, T, C: Clone> Cursor<K, T, C> {
    /// Starts the range with all of a table of `len` entries, if they are few and cheap, so that it
    /// needs no refill and no allocation. Tells whether it did.
    #[inline]
    pub fn open_whole<'a, I: Iterator<Item = (&'a K, C)>>(
        &mut self,
        len: usize,
        entries: impl FnOnce() -> I,
    ) -> bool
    where
        K: 'a,
    {
        if !Few::<(K, C)>::FITS || len > CELLS {
            return false;
        }
        (self.whole).fill(entries().map(|(key, shortcut)| (key.clone(), shortcut)));
        if self.whole.items().iter().any(|(key, _)| is_nan(key)) {
            self.whole = Few::new();
        }
        !self.whole.items().is_empty()
    }

    /// Makes this key the range's first, and copies it. Many ranges want only some one entry, and a
    /// refill would copy more. It declines a NaN, which it could not tell from the others.
    #[inline]
    pub fn open_with(&mut self, key: &K) -> Option<K> {
        let first = (!is_nan(key)).then(|| key.clone())?;
        self.opener = Some(key.clone());
        Some(first)
    }

    /// Takes the next of the keys that were copied, if it has a shortcut.
    #[inline(always)]
    pub fn pop_shortcut(&mut self) -> Option<(K, C)> {
        if let Some((key, Some(shortcut))) = self.keys.pop_if(|(_, it)| it.is_some()) {
            return Some((key, shortcut));
        }
        let entry = self.whole.items().get(self.given)?.clone();
        self.given += 1;
        Some(entry)
    }

    /// Folds what [`pop_shortcut`](Self::pop_shortcut) would give, for as long as `is_valid`.
    #[inline(always)]
    pub fn fold_shortcuts<R>(
        &mut self,
        is_valid: impl Fn() -> bool,
        mut result: R,
        mut fold: impl FnMut(R, (K, C)) -> R,
    ) -> R {
        // In locals, these can stay in registers.
        let (mut keys, mut given) = (std::mem::take(&mut self.keys), self.given);
        while is_valid()
            && let Some((key, Some(shortcut))) = keys.pop_if(|(_, it)| it.is_some())
        {
            result = fold(result, (key, shortcut));
        }
        for entry in self
            .whole
            .items()
            .iter()
            .skip(given)
            .take_while(|_| is_valid())
        {
            given += 1;
            result = fold(result, entry.clone());
        }
        (self.keys, self.given) = (keys, given);
        result
    }

    /// Takes the next of the keys that were copied. `sweeps` is the map's count now.
    #[inline]
    pub fn pop(&mut self, sweeps: u32) -> Option<Pending<K, T>> {
        if let Some((key, _)) = self.whole.items().get(self.given) {
            self.given += 1;
            return Some(Pending::Key(key.clone()));
        }
        if let Some((key, _)) = self.keys.pop() {
            return Some(Pending::Key(key));
        }
        let (key, item) = self.nans.pop()?;
        if sweeps != self.sweeps {
            self.nans.clear();
            return None;
        }
        Some(Pending::Entry(key, item))
    }

    /// Whether all that the range owes of this table has been copied.
    #[inline]
    pub fn has_copied_all(&self) -> bool {
        match self.classes {
            Some(classes) => classes.left == 0,
            None => !self.whole.items().is_empty(),
        }
    }

    /// Whether the range began with a whole table, which has not grown past that now at `len`.
    #[inline]
    pub fn began_with_all(&self, len: usize) -> bool {
        self.classes.is_none() && len <= self.whole.items().len()
    }
}
