//! Overlapping the cache misses of a batch.

/// How many keys ahead a batch prefetches: about as many misses as a core keeps in flight.
pub const LOOKAHEAD: usize = 16;

/// Calls `finish` for each index below `count`, some steps after `start` has hashed and
/// prefetched for it.
#[inline]
pub fn pipeline<C: ?Sized>(
    context: &mut C,
    count: usize,
    mut start: impl FnMut(&C, usize) -> u64,
    mut finish: impl FnMut(&mut C, usize, u64),
) {
    let mut hashes = [0; LOOKAHEAD];
    for (at, hash) in hashes.iter_mut().enumerate().take(count) {
        *hash = start(context, at);
    }
    for at in 0..count {
        let hash = hashes[at % LOOKAHEAD];
        if at + LOOKAHEAD < count {
            hashes[at % LOOKAHEAD] = start(context, at + LOOKAHEAD);
        }
        finish(context, at, hash);
    }
}

/// The results of `finish` for each key, some steps after `start` has hashed and prefetched for it.
#[inline]
pub fn looking_ahead<'a, K, R>(
    keys: &'a [K],
    start: impl Fn(&'a K) -> u64,
    mut finish: impl FnMut(&'a K, u64) -> R,
) -> impl Iterator<Item = R> {
    let mut hashes = [0; LOOKAHEAD];
    for (hash, key) in hashes.iter_mut().zip(keys) {
        *hash = start(key);
    }
    keys.iter().enumerate().map(move |(at, key)| {
        let hash = hashes[at % LOOKAHEAD];
        if let Some(ahead) = keys.get(at + LOOKAHEAD) {
            hashes[at % LOOKAHEAD] = start(ahead);
        }
        finish(key, hash)
    })
}
