//! `retain` and `clear` under a lock, with the removed entries dropped outside it.

use std::mem::needs_drop;

use smallvec::{Array, SmallVec};

use super::{Intent, Locked, Table};

/// The size of one list of removed entries. Short lists are never copied to grow, and an allocator
/// has them at hand, where a long one makes it merge all the small blocks that were just freed.
const LIST_BYTES: usize = 1000;

/// The largest entry that `retain` keeps on the stack, which makes 24 KiB.
const SMALL_ENTRY: usize = 48;

/// Removes the entries that fail `keep`, and adds those that have a destructor to `removed`.
#[inline]
pub fn removed_by<K: Eq, V>(
    table: &mut Table<K, V>,
    keep: impl FnMut(&K, &mut V) -> bool,
    removed: &mut Removed<K, V>,
) {
    remove_into(table, keep, &mut SmallVec::<[_; 0]>::new(), removed);
}

/// Like [`removed_by`], but it fills the inline room of `first` before it adds to `removed`.
#[inline]
fn remove_into<K: Eq, V, A: Array<Item = (K, V)>>(
    table: &mut Table<K, V>,
    mut keep: impl FnMut(&K, &mut V) -> bool,
    first: &mut SmallVec<A>,
    removed: &mut Removed<K, V>,
) {
    let room = table.len().min(LIST_BYTES / size_of::<(K, V)>().max(1));
    // A random start would make the branches on `keep` and on a full list harder to predict.
    let entries = table.extract_in_place(|key, value| !keep(key, value));
    entries
        .filter(|_| needs_drop::<(K, V)>())
        .for_each(|entry| {
            // Not `inline_size`, which has no limit for entries of no size.
            if first.len() < A::size() {
                return first.push(entry);
            }
            if removed.latest.len() == removed.latest.capacity() {
                removed.start_list(room.max(1));
            }
            removed.latest.push(entry);
        });
}

/// Entries that wait to be dropped.
pub struct Removed<K, V> {
    earlier: Vec<Vec<(K, V)>>,
    latest: Vec<(K, V)>,
}

impl<K, V> Default for Removed<K, V> {
    #[inline]
    fn default() -> Self {
        Self {
            earlier: Vec::new(),
            latest: Vec::new(),
        }
    }
}

impl<K, V> Removed<K, V> {
    #[cold]
    fn start_list(&mut self, room: usize) {
        let full = std::mem::replace(&mut self.latest, Vec::with_capacity(room));
        if !full.is_empty() {
            self.earlier.push(full);
        }
    }
}

#[inline]
#[track_caller]
pub(crate) fn retain_with<M: Locked>(map: &M, keep: impl FnMut(&M::Key, &mut M::Value) -> bool) {
    if map.can_skip(Intent::Write) {
        return;
    }
    if needs_drop::<(M::Key, M::Value)>() && size_of::<(M::Key, M::Value)>() <= SMALL_ENTRY {
        retain_holding::<M, [_; 512]>(map, keep);
    } else {
        retain_holding::<M, [_; 0]>(map, keep);
    }
}

/// Holds as many removed entries on the stack as `A` has room for. Freeing a list between them can
/// make glibc merge every small block that they have freed, at as much cost again.
#[inline(never)]
#[track_caller]
fn retain_holding<M: Locked, A: Array<Item = (M::Key, M::Value)>>(
    map: &M,
    mut keep: impl FnMut(&M::Key, &mut M::Value) -> bool,
) {
    // They live out here so that they are dropped unlocked even if `keep` panics.
    let mut first = SmallVec::<A>::new();
    let mut removed = Removed::default();
    map.write_each(|table, _| {
        remove_into(table, &mut keep, &mut first, &mut removed);
        needs_drop::<(M::Key, M::Value)>().then(|| std::mem::take(&mut removed))
    });
}

/// Empties the table, and returns it if its entries are still to be dropped.
#[inline]
pub(super) fn cleared<K, V>(table: &mut Table<K, V>) -> Option<Table<K, V>> {
    if needs_drop::<(K, V)>() && !table.is_empty() {
        return Some(table.take());
    }
    table.clear();
    None
}

/// Clears a map of one table, and keeps its array for the entries that follow.
#[inline]
#[track_caller]
pub fn clear_one_table<M: Locked>(map: &M) {
    if map.can_skip(Intent::Write) {
        return;
    }
    let mut taken = None;
    map.write_each(|table, _| taken = cleared(table));
    let Some(mut old) = taken else { return };
    old.clear();
    map.write_each(|table, _| {
        // Unless it has been filled or shrunk meanwhile.
        if table.allocated_bytes() == 0 && table.capacity() == old.capacity() {
            old = table.replace(std::mem::take(&mut old));
        }
    });
}
