//! A named map in a race, with a constructor for each kind of workload that it takes part in.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::contender::{Contender, SyncMapCalls};
use crate::data::{Key, Value};
use crate::engine::{Calls, Make, NativePlayer, Player, Script, Shared, SharedWithSyncMapCalls};
use crate::workload::Hasher;

/// Why a map is in the race.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// One of gomap's.
    Gomap,
    /// A concurrent map from another crate. The fastest of these in a workload is "the best peer".
    Peer,
    /// A lock from the standard library around its `HashMap`.
    Std,
    /// A map that the caller brought.
    Guest,
    /// A map of real Go. Never recommended.
    Go,
    /// There for scale. Never recommended.
    Reference,
}

impl Role {
    pub(crate) fn can_be_recommended(self) -> bool {
        !matches!(self, Self::Go | Self::Reference)
    }
}

/// What a report says about a map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MapInfo {
    /// The name in tables and in `--maps`.
    pub name: String,
    /// Why it is in the race.
    pub role: Role,
    /// What it is, in a few words, with its version.
    pub about: String,
    /// Its rank from the simplest design up. The lower one wins a tie.
    pub complexity: u8,
    /// Lines that create it with the common hasher. `{K}` and `{V}` stand for the types.
    pub usage: String,
    /// Lines that create it with its own hasher.
    pub usage_own_hasher: String,
}

type Recruit = Arc<dyn Fn() -> Box<dyn Player> + Send + Sync>;

#[derive(Clone)]
struct Constructor {
    calls: Calls,
    hasher: Hasher,
    make: Make,
}

/// A map entered for a race.
#[derive(Clone)]
pub struct Entrant {
    /// What reports say about it.
    pub info: MapInfo,
    constructors: Vec<Constructor>,
    /// Set for a map in another process, which takes every workload.
    remote: Option<Recruit>,
    /// Whether each thread gets a table of its own.
    pub(crate) unshared: bool,
    /// Whether it has a default hasher of its own, but was compiled without it.
    pub(crate) lacks_own_hasher: bool,
}

impl Entrant {
    /// An entrant with no constructor yet: add one with [`with`](Self::with).
    pub fn new(name: &str) -> Self {
        let info = MapInfo {
            name: name.to_owned(),
            role: Role::Guest,
            about: String::new(),
            complexity: u8::MAX,
            usage: String::new(),
            usage_own_hasher: String::new(),
        };
        Self {
            info,
            constructors: Vec::new(),
            remote: None,
            unshared: false,
            lacks_own_hasher: false,
        }
    }

    /// Enters the map for workloads with keys `K` and values `V`. `make` takes a capacity. For a
    /// fair race, give the map [`CommonHasher`](crate::CommonHasher).
    pub fn with<K, V, M>(self, make: fn(usize) -> M) -> Self
    where
        K: Key,
        V: Value,
        M: Contender<K, V> + Sync + 'static,
    {
        self.with_shared(Hasher::Same, make)
    }

    /// Like [`with`](Self::with), for the race in which each map has its own default hasher. Not
    /// needed if that is the common one.
    pub fn with_own_hasher<K, V, M>(self, make: fn(usize) -> M) -> Self
    where
        K: Key,
        V: Value,
        M: Contender<K, V> + Sync + 'static,
    {
        self.with_shared(Hasher::Own, make)
    }

    /// Enters the map for the shapes of Go's `sync.Map` benchmarks.
    pub fn with_sync_map_calls<M: SyncMapCalls + Sync + 'static>(
        self,
        hasher: Hasher,
        make: fn(usize) -> M,
    ) -> Self {
        let make = move |capacity, _| Box::new(SharedWithSyncMapCalls(make(capacity))) as _;
        self.with_runner(Calls::SyncMap, hasher, Arc::new(make))
    }

    fn with_shared<K, V, M>(self, hasher: Hasher, make: fn(usize) -> M) -> Self
    where
        K: Key,
        V: Value,
        M: Contender<K, V> + Sync + 'static,
    {
        let make = move |capacity, _| Box::new(Shared::new(make(capacity))) as _;
        self.with_runner(Calls::Plain(K::TYPE, V::TYPE), hasher, Arc::new(make))
    }

    /// `make` takes a capacity and a number of threads.
    pub(crate) fn with_runner(mut self, calls: Calls, hasher: Hasher, make: Make) -> Self {
        self.constructors.push(Constructor {
            calls,
            hasher,
            make,
        });
        self
    }

    pub(crate) fn remote(mut self, recruit: Recruit) -> Self {
        self.remote = Some(recruit);
        self
    }

    /// A player for `script`, unless the map sits it out.
    pub(crate) fn player(&self, script: &Script, hasher: Hasher) -> Option<Box<dyn Player>> {
        if let Some(recruit) = &self.remote {
            return Some(recruit());
        }
        // A table for each of more threads than cores is no ceiling, only a great deal of memory.
        if self.unshared && script.tapes.len() > crate::cores() {
            return None;
        }
        if self.lacks_own_hasher && hasher == Hasher::Own {
            return None;
        }
        let fitting = self
            .constructors
            .iter()
            .filter(|it| it.calls == script.calls);
        let constructor = fitting.min_by_key(|it| it.hasher != hasher)?;
        Some(Box::new(NativePlayer::new(constructor.make.clone())))
    }
}
