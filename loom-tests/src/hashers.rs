//! Repeatable hashers, from good to useless.

use std::hash::{BuildHasher, Hasher};

/// How keys are spread over buckets. It is one type, so a test is compiled once for all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hashing {
    /// Evenly.
    #[default]
    Good,
    /// Each run of 16 integers shares a chain. A window of keys that slides along leaves overflow
    /// buckets behind it, which brings on same-size growth.
    Clumping,
    /// Every key has the same hash.
    Constant,
    /// A key's hash is different each time.
    Lying,
}

impl Hashing {
    /// The ones under which a map must give right answers.
    pub const HONEST: [Self; 3] = [Self::Good, Self::Clumping, Self::Constant];
}

pub struct Folding(Hashing, u64);

impl BuildHasher for Hashing {
    type Hasher = Folding;

    #[inline]
    fn build_hasher(&self) -> Folding {
        Folding(*self, 0)
    }
}

impl Hasher for Folding {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.1 = self.1.wrapping_mul(257).wrapping_add(word);
    }

    #[inline]
    fn finish(&self) -> u64 {
        let mix = |word| fastrand::Rng::with_seed(word).u64(..);
        match self.0 {
            Hashing::Good => mix(self.1),
            Hashing::Clumping => (mix(self.1) << 56) | (mix(self.1 / 16) >> 8),
            Hashing::Constant => mix(0),
            // Few tophashes, so that a search often gets as far as comparing keys.
            Hashing::Lying => fastrand::u64(..) >> 7,
        }
    }
}
