//! `retain` under a lock, with the removed entries dropped outside it.

use super::{Locked, Table};

/// Removes the entries that fail `keep`, and adds those that have a destructor to `removed`.
#[inline]
pub fn removed_by<K: Eq, V>(
    table: &mut Table<K, V>,
    mut keep: impl FnMut(&K, &mut V) -> bool,
    removed: &mut Vec<(K, V)>,
) {
    let most = table.len();
    let mut entries = table.extract_if(|key, value| !keep(key, value));
    if std::mem::needs_drop::<(K, V)>() {
        let Some(first) = entries.next() else { return };
        // Growing the list from nothing would cost as much as the removals.
        removed.reserve(most.min((32 << 10) / size_of::<(K, V)>().max(1)));
        removed.push(first);
        removed.extend(entries);
    } else {
        entries.for_each(drop)
    }
}

#[track_caller]
pub(crate) fn retain_with<M: Locked>(
    map: &M,
    mut keep: impl FnMut(&M::Key, &mut M::Value) -> bool,
) {
    // It lives out here so that it is dropped unlocked even if `keep` panics.
    let mut removed = Vec::new();
    map.write_each(|table, _| {
        removed_by(table, &mut keep, &mut removed);
        std::mem::take(&mut removed)
    });
}
