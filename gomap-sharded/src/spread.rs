//! The many shards that a map spreads out into.

use std::hash::{BuildHasher, Hash};

use gomap_core::shared::sync::random;
use gomap_core::shared::{Place, Table, cores, rehash};

use crate::shard::{Posted, Shard, Signpost, Signposts};

/// The most shards that a map can have.
pub const MAX_SHARDS: usize = 1 << 16;

/// A hash's bits from here up pick the shard. The bucket takes the bits below, and the tophash the
/// top 8, so `MAX_SHARDS` fills the gap.
const SHARD_SHIFT: u32 = 40;

/// The least room in a shard that a map spreads into: four buckets. A map that spreads is busy, and
/// with less, half of its shards would be about to grow.
const FIRST_ROOM: usize = 26;

/// The number of shards that was `chosen`, or the default.
pub(crate) fn shard_count(chosen: Option<u32>) -> usize {
    match chosen {
        Some(count) => count as usize,
        None if cfg!(loom) => 2,
        None => (16 * cores()).next_power_of_two().clamp(256, MAX_SHARDS),
    }
}

/// Which of `count` shards, a power of two, `hash` belongs in.
#[inline]
pub(crate) fn index_among(count: usize, hash: u64) -> usize {
    (hash >> SHARD_SHIFT) as usize & count.wrapping_sub(1)
}

/// Indexes are kept multiplied by a signpost's size, which spares each call two shifts.
const SCALE: usize = align_of::<Signpost>();

/// Processors fetch lines in pairs.
#[repr(align(128))]
struct OwnLine<T>(T);

/// A power of two of shards, and a signpost for each.
pub(crate) struct Spread<K, V> {
    shards: Box<[OwnLine<Shard<K, V>>]>,
    signposts: Box<[Signpost]>,
    /// One less than their number, times [`SCALE`].
    mask: usize,
}

impl<K, V> Spread<K, V> {
    pub(crate) fn new(tables: impl IntoIterator<Item = Table<K, V>>) -> Self {
        let posted = tables
            .into_iter()
            .map(|table| (Signpost::to(&table), OwnLine(Shard::new(table))));
        let (signposts, shards): (Vec<_>, Vec<_>) = posted.unzip();
        assert!(shards.len().is_power_of_two() && shards.len() <= MAX_SHARDS);
        Self {
            mask: (shards.len() - 1) * SCALE,
            shards: shards.into(),
            signposts: signposts.into(),
        }
    }

    /// Empty shards with room for `hint` entries between them.
    pub(crate) fn with_capacity(count: usize, hint: usize) -> Self {
        Self::new((0..count).map(|_| Table::with_capacity(hint.div_ceil(count))))
    }

    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.shards.len()
    }

    /// The shard at `index`, modulo their number.
    #[inline(always)]
    pub(crate) fn at(&self, index: usize) -> Posted<'_, K, V> {
        self.pick_scaled(index.wrapping_mul(SCALE)).posted()
    }

    #[inline(always)]
    pub(crate) fn pick(&self, hash: u64) -> Picked<'_, K, V> {
        self.pick_scaled((hash >> (SHARD_SHIFT - SCALE.ilog2())) as usize)
    }

    #[inline(always)]
    fn pick_scaled(&self, scaled: usize) -> Picked<'_, K, V> {
        Picked {
            spread: self,
            scaled: scaled & self.mask,
        }
    }

    #[inline(always)]
    pub(crate) fn shard_for(&self, hash: u64) -> Posted<'_, K, V> {
        self.pick(hash).posted()
    }

    /// Whether this thread has marks in most shards, going by a few.
    pub(crate) fn mostly_admits_me(&self) -> bool {
        let start = random() as usize >> 1;
        (start..start + 4)
            .filter(|index| self.at(*index).admits_me())
            .count()
            > 2
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    pub(crate) fn signposts(&self) -> Signposts<'_, K, V> {
        // SAFETY: `at` pairs each with its shard, and `new` has checked their number.
        unsafe { Signposts::new(&self.signposts) }
    }

    pub(crate) fn shards(&self) -> impl Iterator<Item = &Shard<K, V>> {
        self.shards.iter().map(|shard| &shard.0)
    }

    /// The bytes of the shards themselves, without their tables' arrays.
    pub(crate) fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.shards) + size_of_val(&*self.signposts)
    }

    pub(crate) fn into_tables(self) -> impl Iterator<Item = Table<K, V>> {
        self.shards.into_iter().map(|shard| shard.0.into_table())
    }
}

/// One of a spread's shards, before its address is worked out.
pub(crate) struct Picked<'a, K, V> {
    spread: &'a Spread<K, V>,
    /// Its index, times [`SCALE`].
    scaled: usize,
}

impl<'a, K, V> Picked<'a, K, V> {
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(crate) fn posted(&self) -> Posted<'a, K, V> {
        // SAFETY: the two slices pair up by index, and belong to one map.
        unsafe {
            Posted::new(
                &self.item(&self.spread.shards).0,
                self.item(&self.spread.signposts),
            )
        }
    }

    /// # Safety
    /// There is an item for each shard.
    #[inline(always)]
    #[allow(unsafe_code)]
    unsafe fn item<T>(&self, items: &'a [T]) -> &'a T {
        const { assert!(size_of::<T>().is_multiple_of(SCALE)) };
        // SAFETY: the mask has left a multiple of `SCALE` that stands for an index of `items`.
        unsafe {
            &*items
                .as_ptr()
                .byte_add(self.scaled * (size_of::<T>() / SCALE))
        }
    }
}

/// How many of these hashes fall in each of `count` shards.
pub(crate) fn shares(count: usize, hashes: &[u64]) -> impl Iterator<Item = usize> {
    let mut sizes = vec![0; count];
    hashes
        .iter()
        .for_each(|hash| sizes[index_among(count, *hash)] += 1);
    sizes.into_iter()
}

/// Moves `table`'s entries into `count` shards.
///
/// Every key is hashed before any moves, and no shard has to grow, so a hasher that panics leaves
/// the table as it was.
pub(crate) fn spread_out<K: Hash, V>(
    table: &mut Table<K, V>,
    hasher: &impl BuildHasher,
    count: usize,
) -> Spread<K, V> {
    let hashes: Vec<u64> = table
        .iter_in_place()
        .map(|(key, _)| hasher.hash_one(key))
        .collect();
    let table_for = |share: usize| match share {
        ..=FIRST_ROOM => Table::with_deferred_capacity(FIRST_ROOM as u32),
        _ => Table::with_capacity(share),
    };
    let mut tables = Vec::from_iter(shares(count, &hashes).map(table_for));
    for (hash, (key, value)) in hashes
        .into_iter()
        .zip(std::mem::take(table).into_iter_in_place())
    {
        if let Place::Vacant(place) =
            tables[index_among(count, hash)].place(hash, |_| false, rehash(hasher))
        {
            place.insert(key, value, rehash(hasher));
        }
    }
    Spread::new(tables)
}
