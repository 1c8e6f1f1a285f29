//! A fast concurrent hash map: Go's classic map in shards, safe to re-enter.
//!
//! ```
//! use gomap_sharded::{ConcurrentMap, ShardedMap};
//!
//! let hits = ShardedMap::<String, u64>::new();
//! std::thread::scope(|threads| {
//!     for _ in 0..4 {
//!         threads.spawn(|| hits.entry_ref("/index", |entry| *entry.or_default() += 1));
//!     }
//! });
//! assert_eq!(hits.get("/index"), Some(4));
//! ```
//!
//! Most of [`ShardedMap`]'s methods are those of [`ConcurrentMap`]. They take closures where
//! dashmap hands out guards, so no lock outlives a call, and a call that would deadlock on its own
//! thread panics with the cause. Of its own it has [`transact`](ShardedMap::transact),
//! [`get_together`](ShardedMap::get_together), [`snapshot`](ShardedMap::snapshot) and
//! [`replace_all`](ShardedMap::replace_all).
//!
//! # When not to use it
//!
//! - A closure runs under its shard's lock, so it should be brief and cannot `.await`. To use a
//!   value for long, store an `Arc` and `get` a copy.
//! - Go's layout takes more memory than dashmap's, and puts each value over 128 bytes behind a pointer.
//! - Shards are picked by bits 40 to 55 of the hash, so a hasher that leaves them constant, such as
//!   the identity, puts every key in one.
//! - On Linux it uses `membarrier` if the kernel allows it when the first map is made. A seccomp
//!   filter installed later must go on allowing it.
//!
//! The `serde` and `rayon` features add those crates' traits.

#![deny(unsafe_code)]

mod batch;
mod calls;
mod footprint;
mod key;
mod lock;

#[cfg(feature = "rayon")]
mod parallel;
mod plan;
mod route;
#[allow(unsafe_code)]
mod shard;
mod spread;
mod traits;
mod transaction;
mod whole;

use gomap_core::shared::sync::atomic::AtomicU32;
use gomap_core::shared::{OnceBox, Table};
pub use gomap_core::{ConcurrentMap, Entry, Equivalent, Map, OwningMap, RandomState, Set};
#[cfg(feature = "rayon")]
pub use parallel::ParIter;
pub use spread::MAX_SHARDS;
pub use traits::IntoIter;
pub use transaction::Transaction;

use lock::Quiet;

use route::SPREAD_LEN;
use shard::{Shard, Signpost};
use spread::Spread;

/// Go's map in many shards, each behind its own lock. Most of its methods are those of
/// [`ConcurrentMap`].
///
/// It starts as one shard, which allocates nothing while empty, and spreads out into many once it
/// is large or contended.
pub struct ShardedMap<K, V, S = RandomState> {
    spread: OnceBox<Spread<K, V>>,
    hasher: S,
    quiet: Quiet,
    /// The only shard until the map spreads, and empty afterwards.
    first: Shard<K, V>,
    first_signpost: Signpost,
    /// About how often writers have lately met in `first`.
    contention: AtomicU32,
    /// Goes up as `replace_all` begins and ends, so it is odd meanwhile.
    replacements: AtomicU32,
    /// Changes whenever NaN keys may have been removed.
    sweeps: AtomicU32,
    /// The number of shards that was asked for, if one was.
    shards: Option<u32>,
}

/// A set in shards.
pub type ShardedSet<K, S = RandomState> = Set<K, ShardedMap<K, (), S>>;

impl<K, V> ShardedMap<K, V> {
    /// An empty map that will spread into `shards` shards, rounded up to a power of two.
    ///
    /// # Panics
    /// If `shards` is 0 or over [`MAX_SHARDS`].
    #[doc(alias = "with_shard_amount")]
    #[must_use]
    #[track_caller]
    pub fn with_shards(shards: usize) -> Self {
        Self::with_capacity_hasher_and_shards(0, RandomState::new(), shards)
    }
}

impl<K, V, S> ShardedMap<K, V, S> {
    /// An empty map with room for about `hint` entries, and this hasher.
    #[inline]
    #[must_use]
    pub fn with_capacity_and_hasher(hint: usize, hasher: S) -> Self {
        Self::build(hint, hasher, None)
    }

    /// Like [`with_shards`](ShardedMap::with_shards), with a size hint and a hasher.
    ///
    /// # Panics
    /// If `shards` is 0 or over [`MAX_SHARDS`].
    #[must_use]
    #[track_caller]
    pub fn with_capacity_hasher_and_shards(hint: usize, hasher: S, shards: usize) -> Self {
        assert!(
            (1..=MAX_SHARDS).contains(&shards),
            "a map has from 1 to {MAX_SHARDS} shards, not {shards}"
        );
        Self::build(hint, hasher, Some(shards.next_power_of_two() as u32))
    }

    #[inline]
    fn build(hint: usize, hasher: S, shards: Option<u32>) -> Self {
        if hint <= SPREAD_LEN {
            return Self::from_parts(Table::with_capacity(hint), None, hasher, shards);
        }
        let spread = Spread::with_capacity(spread::shard_count(shards), hint);
        Self::from_parts(Table::new(), Some(spread), hasher, shards)
    }

    #[inline]
    fn from_parts(
        first: Table<K, V>,
        spread: Option<Spread<K, V>>,
        hasher: S,
        shards: Option<u32>,
    ) -> Self {
        Self {
            spread: OnceBox::new(spread),
            hasher,
            quiet: Quiet::new(),
            first_signpost: Signpost::to(&first),
            first: Shard::new(first),
            contention: AtomicU32::new(0),
            replacements: AtomicU32::new(0),
            sweeps: AtomicU32::new(0),
            shards,
        }
    }

    /// The number of shards that the map has, or will have once it spreads. The default is 256, or
    /// 16 for each core if that is more.
    #[must_use]
    pub fn shard_count(&self) -> usize {
        spread::shard_count(self.shards)
    }

    /// Whether the map has spread from one shard to many.
    #[must_use]
    pub fn has_spread(&self) -> bool {
        self.spread.get().is_some()
    }

    /// The map's hasher.
    #[must_use]
    pub fn hasher(&self) -> &S {
        &self.hasher
    }
}
