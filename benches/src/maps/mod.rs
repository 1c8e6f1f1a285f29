//! The built-in maps.
//!
//! Each function is generic over [`Types`], so a program compiles the timed loop only for the maps
//! and the types that it races.

mod about;
mod dashmap;
mod gomap;
mod locks;
mod papaya;
mod scc;
mod select;
mod sync;

use std::hash::{BuildHasher, RandomState as SipHash};
use std::sync::Arc;

use self::about::{DASHMAP, PAPAYA, PLAIN, SCC, describe, ours, peer, std_lock};
pub use self::gomap::Adapter;
pub use self::select::select;
use crate::engine::{Calls, Unshared};
use crate::{Boxed, CommonHasher, Entrant, Hasher, Inline256, Key, Role, Value};

/// Which workloads the built-in maps are compiled for, beside `u64` to `u64` with the common hasher.
pub trait Types {
    /// String keys and larger values.
    const OTHER_TYPES: bool;
    /// The race in which each map has its own hasher.
    const OWN_HASHERS: bool;
    /// The shapes of Go's `sync.Map` benchmarks.
    const SHAPES: bool;
}

/// Only `u64` to `u64`, with the common hasher. Quick to compile.
pub struct Integers;

impl Types for Integers {
    const OTHER_TYPES: bool = false;
    const OWN_HASHERS: bool = false;
    const SHAPES: bool = false;
}

/// Every workload.
pub struct AllTypes;

impl Types for AllTypes {
    const OTHER_TYPES: bool = true;
    const OWN_HASHERS: bool = true;
    const SHAPES: bool = true;
}

/// What every map asks of its hasher.
trait Hashing: BuildHasher + Default + Clone + Send + Sync + 'static {}

impl<S: BuildHasher + Default + Clone + Send + Sync + 'static> Hashing for S {}

/// Adds `$make::<K, V, S>` to an entrant for all that `$types` asks for. The conditions are
/// constants, so what they leave out is never compiled.
macro_rules! enter {
    ($entrant:expr, $types:ident, $make:path) => {{
        use $make as make;
        enter!(@hasher $entrant, $types, with, Same, CommonHasher)
    }};
    ($entrant:expr, $types:ident, $make:path, own: $own:ty) => {{
        use $make as make;
        let mut entrant = enter!(@hasher $entrant, $types, with, Same, CommonHasher);
        if $types::OWN_HASHERS {
            entrant = enter!(@hasher entrant, $types, with_own_hasher, Own, $own);
        } else {
            entrant.lacks_own_hasher = true;
        }
        entrant
    }};
    (@hasher $entrant:expr, $types:ident, $with:ident, $race:ident, $hasher:ty) => {{
        let mut entrant = $entrant.$with(make::<u64, u64, $hasher>);
        if $types::OTHER_TYPES {
            entrant = entrant
                .$with(make::<u64, Inline256, $hasher>)
                .$with(make::<u64, Boxed, $hasher>)
                .$with(make::<String, u64, $hasher>)
                .$with(make::<String, Boxed, $hasher>);
        }
        if $types::SHAPES {
            entrant = entrant.with_sync_map_calls(Hasher::$race, make::<u64, u64, $hasher>);
        }
        entrant
    }};
}

/// gomap's `CheckedMap`.
pub fn checked<T: Types>() -> Entrant {
    enter!(ours("checked", "CheckedMap"), T, gomap::checked)
}

/// gomap's `ShardedMap`.
pub fn sharded<T: Types>() -> Entrant {
    enter!(ours("sharded", "ShardedMap"), T, gomap::sharded)
}

/// gomap's `SyncMap`. It reads a batch through its pinned view.
pub fn sync<T: Types>() -> Entrant {
    enter!(ours("sync", "SyncMap"), T, self::sync::new)
}

/// The standard library's `Mutex` around its `HashMap`.
pub fn mutex<T: Types>() -> Entrant {
    enter!(std_lock("mutex", "Mutex"), T, locks::mutex, own: SipHash)
}

/// The standard library's `RwLock` around its `HashMap`.
pub fn rwlock<T: Types>() -> Entrant {
    enter!(std_lock("rwlock", "RwLock"), T, locks::rwlock, own: SipHash)
}

/// dashmap, with its default number of shards.
pub fn dashmap<T: Types>() -> Entrant {
    enter!(peer("dashmap", DASHMAP, "dashmap::DashMap", PLAIN), T, self::dashmap::default, own: SipHash)
}

/// dashmap, with 256 shards.
pub fn dashmap_256<T: Types>() -> Entrant {
    let create = [
        "with_hasher_and_shard_amount(hasher, 256)",
        "with_shard_amount(256)",
    ];
    let mut entrant = peer("dashmap-256", DASHMAP, "dashmap::DashMap", create);
    entrant.info.about += ", 256 shards";
    enter!(entrant, T, self::dashmap::with_256_shards, own: SipHash)
}

/// papaya. It takes a guard for each call, or one for a whole batch.
pub fn papaya<T: Types>() -> Entrant {
    enter!(peer("papaya", PAPAYA, "papaya::HashMap", PLAIN), T, self::papaya::new, own: SipHash)
}

/// scc's `HashMap`.
pub fn scc<T: Types>() -> Entrant {
    enter!(peer("scc", SCC, "scc::HashMap", PLAIN), T, self::scc::hash_map, own: SipHash)
}

/// scc's `HashIndex`.
pub fn scc_index<T: Types>() -> Entrant {
    enter!(peer("scc-index", SCC, "scc::HashIndex", PLAIN), T, self::scc::hash_index, own: SipHash)
}

/// 256 of gomap's `Map`, each in a plain parking_lot lock: `ShardedMap` without its tuning.
pub fn plain_shards<T: Types>() -> Entrant {
    let about = "256 of gomap's Map, each in a parking_lot RwLock".to_owned();
    enter!(
        describe("plain-shards", Role::Reference, about),
        T,
        locks::plain_shards
    )
}

/// One of gomap's `Map` for each thread, with nothing shared: the ceiling for single calls.
pub fn unshared<T: Types>() -> Entrant {
    fn with<K: Key, V: Value>(entrant: Entrant) -> Entrant {
        let make = |capacity, threads| {
            let maps = (0..threads).map(|_| locks::unlocked::<K, V>(capacity));
            Box::new(Unshared::new(maps)) as _
        };
        entrant.with_runner(Calls::Plain(K::TYPE, V::TYPE), Hasher::Same, Arc::new(make))
    }
    let about = "a Map for each thread, with nothing shared".to_owned();
    let mut entrant = with::<u64, u64>(describe("unshared", Role::Reference, about));
    entrant.unshared = true;
    if T::OTHER_TYPES {
        entrant = with::<u64, Boxed>(with::<u64, Inline256>(entrant));
        entrant = with::<String, Boxed>(with::<String, u64>(entrant));
    }
    entrant
}

/// The concurrent maps from other crates.
pub fn peers<T: Types>() -> Vec<Entrant> {
    vec![
        dashmap::<T>(),
        dashmap_256::<T>(),
        papaya::<T>(),
        scc::<T>(),
        scc_index::<T>(),
    ]
}

/// gomap's safe maps, the standard library's locks, and the peers.
pub fn standard<T: Types>() -> Vec<Entrant> {
    let mut maps = vec![
        sharded::<T>(),
        checked::<T>(),
        sync::<T>(),
        mutex::<T>(),
        rwlock::<T>(),
    ];
    maps.extend(peers::<T>());
    maps
}

/// The maps that are there for scale.
pub fn references<T: Types>() -> Vec<Entrant> {
    vec![plain_shards::<T>(), unshared::<T>()]
}
