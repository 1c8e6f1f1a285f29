//! What the wrapper crates share. It is outside the compatibility promise.
//!
//! Nothing here hands out a bucket pointer, and a wrong hash is never undefined behaviour.

mod batch;
mod common;
mod locked;
mod methods;
#[allow(unsafe_code)]
mod once;
mod range;
pub mod reentry;
mod removal;
mod summary;
mod watch;

pub use batch::{LOOKAHEAD, read_many};
pub use common::*;
pub use locked::{Locked, Purpose};
pub use once::OnceBox;
pub use range::{Iter, Keys, Progress};
pub(crate) use removal::retain_with;
pub use removal::{Removed, clear_one_table, removed_by};
pub use summary::Summary;
pub use watch::Watch;

pub use crate::cursor::{Cursor, Pending, Reader};
pub use crate::map::{entry, rehash};
pub use crate::table::{
    Aim, Hint, Intent, Occupied, Place, RUN, Table, Vacant, hash_run, is_nan, prefetch,
};

/// std's and parking_lot's concurrency types, or loom's under `--cfg loom`.
pub mod sync {
    pub use crate::sync::*;
}

use crate::Map;

/// Drops `leftovers`, then returns `result`. Rust leaks a result that is already on its way out
/// when a destructor panics, and this way it is dropped.
#[inline(always)]
pub fn after_dropping<R>(leftovers: impl Sized, result: R) -> R {
    drop(leftovers);
    result
}

/// The value of an entry, whose key is dropped.
#[inline(always)]
pub fn value_of<K, V>((key, value): (K, V)) -> V {
    after_dropping(key, value)
}

/// How many threads can run at once.
#[must_use]
pub fn cores() -> usize {
    // Asking reads files.
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// A map's table and hasher, for the calls that take a ready hash.
#[inline]
pub fn parts<K, V, S>(map: &Map<K, V, S>) -> (&Table<K, V>, &S) {
    (&map.table, &map.hasher)
}

/// Like [`parts`], to write.
#[inline]
pub fn parts_mut<K, V, S>(map: &mut Map<K, V, S>) -> (&mut Table<K, V>, &S) {
    (&mut map.table, &map.hasher)
}

/// Like [`parts`], by value.
#[inline]
pub fn into_parts<K, V, S>(map: Map<K, V, S>) -> (Table<K, V>, S) {
    (map.table, map.hasher)
}

/// The map made of a table and the hasher that filled it.
#[inline]
pub fn from_parts<K, V, S>(table: Table<K, V>, hasher: S) -> Map<K, V, S> {
    Map { table, hasher }
}
