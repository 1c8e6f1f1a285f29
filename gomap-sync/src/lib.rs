//! Go's `sync.Map`: a table that is read with no lock, and a second one for new keys.
//!
//! Choose [`SyncMap`] when keys are added once and then read many times, as in a cache that only
//! grows or a registry. Do not choose it when new keys keep coming: they all queue on one mutex,
//! and `gomap-sharded` is many times faster.
//!
//! ```
//! use gomap_sync::{ConcurrentMap, SyncMap};
//!
//! let lengths = SyncMap::new();
//! std::thread::scope(|threads| {
//!     for _ in 0..4 {
//!         threads.spawn(|| lengths.get_or_insert_with("gopher", || "gopher".len()));
//!     }
//! });
//! assert_eq!(lengths.get("gopher"), Some(6));
//! assert!(lengths.compare_and_swap("gopher", &6, 7));
//! assert_eq!(lengths.pin().get("gopher"), Some(&7));
//! ```
//!
//! # From Go
//!
//! | Go | Here |
//! |---|---|
//! | `Load` | [`get`](ConcurrentMap::get); without a copy, [`view`](ConcurrentMap::view) or [`Pinned::get`] |
//! | `Store` | [`store`](SyncMap::store) |
//! | `Swap` | [`insert`](ConcurrentMap::insert) |
//! | `LoadOrStore` | [`load_or_store`](SyncMap::load_or_store), or [`get_or_insert_with`](ConcurrentMap::get_or_insert_with) |
//! | `Delete` | [`delete`](SyncMap::delete) |
//! | `LoadAndDelete` | [`remove`](ConcurrentMap::remove) |
//! | `CompareAndSwap` | [`compare_and_swap`](SyncMap::compare_and_swap) |
//! | `CompareAndDelete` | [`compare_and_delete`](SyncMap::compare_and_delete) |
//! | `Range` | [`try_for_each`](ConcurrentMap::try_for_each), [`for_each`](ConcurrentMap::for_each) or [`iter`](ConcurrentMap::iter) |
//! | `Clear` | [`clear`](SyncMap::clear) |
//!
//! # Watching it work
//!
//! A new key goes to `dirty`, behind the mutex. Once lookups have missed `read` as many times as
//! `dirty` has keys, `dirty` is promoted to be `read`.
//!
//! ```
//! use gomap_sync::{ConcurrentMap, KeyState, SyncMap};
//!
//! let map = SyncMap::new();
//! map.store('a', 1);
//! assert_eq!(map.key_state(&'a'), KeyState::Dirty);
//! map.get(&'a');
//! assert_eq!((map.key_state(&'a'), map.stats().promotions), (KeyState::Read, 1));
//! map.delete(&'a');
//! assert_eq!(map.key_state(&'a'), KeyState::Deleted);
//! map.store('b', 2);
//! assert_eq!(map.key_state(&'a'), KeyState::Expunged);
//! ```
//!
//! # When values are dropped
//!
//! A value that is replaced or removed may still have readers, so it waits in the map. A later
//! write drops it, or [`shrink_to_fit`](SyncMap::shrink_to_fit), and at the latest the map's own
//! `Drop`. A read never does. So keys and values may borrow:
//!
//! ```
//! let text = String::from("borrowed");
//! let map = gomap_sync::SyncMap::new();
//! map.store(1, text.as_str());
//! drop(map);
//! drop(text);
//! ```
//!
//! ```compile_fail,E0505
//! let text = String::from("borrowed");
//! let map = gomap_sync::SyncMap::new();
//! map.store(1, text.as_str());
//! drop(text);
//! ```
//!
//! The methods that return a value return a clone, so wrap a large one in an `Arc`.
//!
//! # Calling back into the map
//!
//! No closure runs under a lock, and any closure may read the map. Those of `view`, `for_each`,
//! `try_for_each` and `get_or_insert_with` may write to it too. Those of `update`, `compute`,
//! `remove_if` and `retain` run again if another write gets in first, so a write from inside them
//! panics rather than risk an endless loop.
//!
//! The `serde` and `rayon` features add those crates' traits.

#![deny(unsafe_code)]

#[cfg(all(loom, not(crossbeam_loom)))]
compile_error!(
    "gomap-sync needs `--cfg crossbeam_loom` beside `--cfg loom`: without it loom cannot see \
     crossbeam-epoch, and reports races that are not there"
);

#[allow(unsafe_code)]
mod clock;
mod concurrent;
mod iter;
mod map;
mod pinned;
#[allow(unsafe_code)]
mod raw;
mod stats;
mod traits;
#[allow(unsafe_code)]
mod try_lock;
mod write;

pub use gomap_core::{ConcurrentMap, Equivalent, RandomState, Set};
pub use iter::{IntoIter, Iter, Keys};
pub use map::SyncMap;
pub use pinned::Pinned;
pub use stats::{KeyState, Stats};

/// A set whose settled keys are read with no lock.
pub type SyncSet<K, S = RandomState> = Set<K, SyncMap<K, (), S>>;
