//! The default hasher.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::SharedSeed;
use foldhash::fast::FoldHasher;

/// The default hasher: [foldhash](https://docs.rs/foldhash), keyed from the operating system's
/// randomness and different for each map, as Go's is.
///
/// It is fast, and an attacker cannot prepare colliding keys in advance. It is not cryptographic:
/// against one who can watch a long-lived map's order or timing, use [`std::hash::RandomState`].
#[derive(Clone)]
pub struct RandomState {
    seed: u64,
    shared: &'static SharedSeed,
}

impl RandomState {
    /// A hasher with a fresh key.
    #[inline]
    #[must_use]
    pub fn new() -> Self {
        static SHARED: LazyLock<SharedSeed> = LazyLock::new(|| SharedSeed::from_u64(fresh_seed()));
        Self {
            seed: fresh_seed(),
            shared: &SHARED,
        }
    }
}

#[cfg(not(loom))]
#[inline]
fn fresh_seed() -> u64 {
    use std::cell::Cell;

    thread_local! {
        // std keys its hasher from the operating system.
        static STREAM: Cell<u64> = Cell::new(std::hash::RandomState::new().hash_one(()));
    }
    STREAM.with(|stream| {
        let mut random = fastrand::Rng::with_seed(stream.get());
        let seed = random.u64(..);
        stream.set(random.get_seed());
        seed
    })
}

/// A model must replay exactly.
#[cfg(loom)]
fn fresh_seed() -> u64 {
    0x9e37_79b9_7f4a_7c15
}

impl Default for RandomState {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl BuildHasher for RandomState {
    type Hasher = FoldHasher<'static>;

    #[inline(always)]
    fn build_hasher(&self) -> FoldHasher<'static> {
        FoldHasher::with_seed(self.seed, self.shared)
    }
}

impl fmt::Debug for RandomState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RandomState").finish_non_exhaustive()
    }
}
