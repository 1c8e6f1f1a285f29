//! Overlapping the cache misses of a batch.

/// How many keys ahead a batch prefetches: about as many misses as a core keeps in flight.
pub const LOOKAHEAD: usize = 16;

/// The hashes of the items whose buckets are on their way to the cache.
pub struct Ahead([u64; LOOKAHEAD]);

impl Ahead {
    /// Begins on the first few items. `start` hashes one and prefetches for it.
    #[inline]
    pub fn new<'a, T>(items: &'a [T], start: impl Fn(&'a T) -> u64) -> Self {
        let mut hashes = [0; LOOKAHEAD];
        for (hash, item) in hashes.iter_mut().zip(items) {
            *hash = start(item);
        }
        Self(hashes)
    }

    /// The hash of `items[at]`, after starting on a later item. Call it for each `at` in turn.
    #[inline(always)]
    pub fn take<'a, T>(&mut self, items: &'a [T], at: usize, start: impl Fn(&'a T) -> u64) -> u64 {
        let hash = self.0[at % LOOKAHEAD];
        if let Some(later) = items.get(at + LOOKAHEAD) {
            self.0[at % LOOKAHEAD] = start(later);
        }
        hash
    }
}

/// The results of `finish` for each key, some steps after `start` has hashed and prefetched for it.
#[inline]
pub fn looking_ahead<'a, K, R>(
    keys: &'a [K],
    start: impl Fn(&'a K) -> u64,
    mut finish: impl FnMut(&'a K, u64) -> R,
) -> impl Iterator<Item = R> {
    let mut ahead = Ahead::new(keys, &start);
    (keys.iter().enumerate()).map(move |(at, key)| finish(key, ahead.take(keys, at, &start)))
}
