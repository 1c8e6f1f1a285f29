//! A bucket's eight tophash bytes, compared all at once.

/// The cell is empty, and so is every cell after it in the chain.
pub const EMPTY_REST: u8 = 0;
/// The cell is empty.
pub const EMPTY_ONE: u8 = 1;
/// The entry moved to the bucket with the same index in the new array.
pub const EVACUATED_X: u8 = 2;
/// The entry moved to the upper half of the new array.
pub const EVACUATED_Y: u8 = 3;
/// The cell was empty when its bucket was evacuated.
pub const EVACUATED_EMPTY: u8 = 4;
/// The least tophash of a cell that holds an entry.
pub const MIN_TOPHASH: u8 = 5;

const BIT_OF_EACH_CELL: u64 = 0x8040_2010_0804_0201;

/// The byte that stands for `hash` in a bucket: its top byte, moved clear of the marks.
#[inline]
#[must_use]
pub const fn of(hash: u64) -> u8 {
    let top = (hash >> 56) as u8;
    if top < MIN_TOPHASH {
        top + MIN_TOPHASH
    } else {
        top
    }
}

/// A hash's tophash in all eight bytes, ready to compare.
#[derive(Clone, Copy)]
pub(crate) struct Needle(u64);

impl Needle {
    /// One load stands for eight instructions. The shorter a search is, the more searches'
    /// cache misses the processor overlaps.
    #[inline]
    pub(crate) fn of(hash: u64) -> Self {
        const BY_TOP_BYTE: &[u64; 256] = &{
            let (mut needles, mut byte) = ([0; 256], 0);
            while byte < needles.len() {
                needles[byte] = Tophashes::splat(of((byte as u64) << 56)).0;
                byte += 1;
            }
            needles
        };
        Self(BY_TOP_BYTE[(hash >> 56) as usize])
    }

    #[inline]
    pub(crate) fn tophash(self) -> u8 {
        self.0 as u8
    }
}

/// Eight tophashes, cell 0 in the lowest byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tophashes(pub(crate) u64);

impl Tophashes {
    pub(crate) const EMPTY: Self = Self::splat(EMPTY_REST);

    #[inline]
    pub(crate) const fn splat(byte: u8) -> Self {
        Self(u64::from_le_bytes([byte; 8]))
    }

    #[inline]
    pub(crate) fn get(self, cell: usize) -> u8 {
        (self.0 >> (cell * 8)) as u8
    }

    #[inline]
    pub(crate) fn with(self, cell: usize, byte: u8) -> Self {
        Self(self.0 & !(0xff << (cell * 8)) | u64::from(byte) << (cell * 8))
    }

    #[inline]
    pub(crate) fn matching(self, needle: Needle) -> Cells {
        Cells(vector::equal(self.0, needle.0))
    }

    #[inline]
    pub(crate) fn full(self) -> Cells {
        Cells(vector::at_least(self.0, MIN_TOPHASH))
    }

    #[inline]
    pub(crate) fn vacant(self) -> Cells {
        Cells(!self.full().0)
    }

    /// Whether a search can stop here without following the overflow pointer.
    #[inline]
    pub(crate) fn ends_chain(self) -> bool {
        self.get(7) == EMPTY_REST
    }

    #[inline]
    pub(crate) fn evacuated(self) -> bool {
        (EVACUATED_X..MIN_TOPHASH).contains(&self.get(0))
    }

    /// What an evacuated bucket is left with, if it had `full` cells of which `upper` went to Y.
    #[inline]
    pub(crate) fn evacuation_marks(full: Cells, upper: Cells) -> Self {
        Self(
            Self::splat(EVACUATED_EMPTY).0 - full.ones() * u64::from(EVACUATED_EMPTY - EVACUATED_X)
                + upper.ones() * u64::from(EVACUATED_Y - EVACUATED_X),
        )
    }

    /// Turns the empty cells after the last entry into `EMPTY_REST`.
    #[inline]
    pub(crate) fn trimmed(self) -> Self {
        /// For each bit, the bytes up to its own. Bit 0 stands for no entry.
        const UP_TO: &[u64; 64] = &{
            let (mut masks, mut bit) = ([0; 64], 1);
            while bit < masks.len() {
                masks[bit] = u64::MAX >> (56 - bit / 8 * 8);
                bit += 1;
            }
            masks
        };
        // Only an entry's byte is over 1, so the highest such bit lies in the last entry.
        let last_bit = (self.0 & !Self::splat(EMPTY_ONE).0 | 1).ilog2();
        Self(self.0 & UP_TO[last_bit as usize])
    }
}

/// A set of a bucket's cells, yielded lowest first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cells(pub(crate) u8);

impl Cells {
    #[inline]
    pub(crate) fn first(self) -> Option<usize> {
        Some(std::num::NonZero::new(self.0)?.trailing_zeros() as usize)
    }

    #[inline]
    pub(crate) fn contains(self, cell: usize) -> bool {
        self.0 >> cell & 1 != 0
    }

    /// A 1 in the byte of each cell of the set.
    #[inline]
    fn ones(self) -> u64 {
        let own_bits = Tophashes::splat(self.0).0 & BIT_OF_EACH_CELL;
        (own_bits + Tophashes::splat(0x7f).0) >> 7 & Tophashes::splat(1).0
    }
}

impl Iterator for Cells {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let cell = self.first()?;
        self.0 &= self.0 - 1;
        Some(cell)
    }
}

/// The instructions that compare tophashes in this build.
pub const MATCHER: &str = vector::NAME;

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod vector {
    use std::arch::x86_64::*;

    pub const NAME: &str = "SSE2";

    #[inline]
    pub fn equal(word: u64, other: u64) -> u8 {
        // SAFETY: the module is compiled only where SSE2 is enabled.
        unsafe {
            let bytes = _mm_cvtsi64_si128(word as i64);
            _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_cvtsi64_si128(other as i64))) as u8
        }
    }

    #[inline]
    pub fn at_least(word: u64, byte: u8) -> u8 {
        // SAFETY: the module is compiled only where SSE2 is enabled.
        unsafe {
            let bytes = _mm_cvtsi64_si128(word as i64);
            _mm_movemask_epi8(_mm_adds_epu8(bytes, _mm_set1_epi8((0x80 - byte) as i8))) as u8
        }
    }
}

#[cfg(all(
    target_arch = "aarch64",
    target_feature = "neon",
    target_endian = "little"
))]
mod vector {
    use std::arch::aarch64::*;

    use super::BIT_OF_EACH_CELL;

    pub const NAME: &str = "NEON";

    #[inline]
    pub fn equal(word: u64, other: u64) -> u8 {
        // SAFETY: the module is compiled only where NEON is enabled.
        unsafe {
            let hits = vceq_u8(vcreate_u8(word), vcreate_u8(other));
            vaddv_u8(vand_u8(hits, vcreate_u8(BIT_OF_EACH_CELL)))
        }
    }

    #[inline]
    pub fn at_least(word: u64, byte: u8) -> u8 {
        // SAFETY: the module is compiled only where NEON is enabled.
        unsafe {
            let hits = vcge_u8(vcreate_u8(word), vdup_n_u8(byte));
            vaddv_u8(vand_u8(hits, vcreate_u8(BIT_OF_EACH_CELL)))
        }
    }
}

#[cfg(not(any(
    all(target_arch = "x86_64", target_feature = "sse2"),
    all(
        target_arch = "aarch64",
        target_feature = "neon",
        target_endian = "little"
    )
)))]
use portable as vector;

// Compiled everywhere, so that its test runs everywhere.
#[allow(dead_code)]
mod portable {
    use super::Tophashes;

    pub const NAME: &str = "portable";
    const LOW_BITS: u64 = Tophashes::splat(0x7f).0;

    #[inline]
    pub fn equal(word: u64, other: u64) -> u8 {
        !at_least(word ^ other, 1)
    }

    /// `byte` is from 1 to 128, so no sum carries into the next cell.
    #[inline]
    pub fn at_least(word: u64, byte: u8) -> u8 {
        let high_bits = (((word & LOW_BITS) + Tophashes::splat(0x80 - byte).0) | word) & !LOW_BITS;
        (high_bits.wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_by_one(bytes: [u8; 8], test: impl Fn(u8) -> bool) -> u8 {
        (0..8).map(|cell| u8::from(test(bytes[cell])) << cell).sum()
    }

    #[test]
    fn both_matchers_agree_with_a_byte_loop() {
        let edges = [0, 1, 2, 4, 5, 6, 0x7f, 0x80, 0x81, 0x84, 0x85, 0xfe, 0xff];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let bytes: [u8; 8] = std::array::from_fn(|_| edges[random.usize(..edges.len())]);
            let word = u64::from_le_bytes(bytes);
            for top in edges {
                let expected = one_by_one(bytes, |byte| byte == top);
                assert_eq!(vector::equal(word, Tophashes::splat(top).0), expected);
                assert_eq!(portable::equal(word, Tophashes::splat(top).0), expected);
            }
            let expected = one_by_one(bytes, |byte| byte >= MIN_TOPHASH);
            assert_eq!(vector::at_least(word, MIN_TOPHASH), expected);
            assert_eq!(portable::at_least(word, MIN_TOPHASH), expected);
        }
    }

    #[test]
    fn the_common_targets_match_with_vectors() {
        let has_vectors = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
        assert_eq!(MATCHER != portable::NAME, has_vectors);
    }

    #[test]
    fn trimming_keeps_holes_before_the_last_entry() {
        let trim = |bytes| {
            Tophashes(u64::from_le_bytes(bytes))
                .trimmed()
                .0
                .to_le_bytes()
        };
        assert_eq!(trim([9, 1, 5, 1, 1, 0, 0, 0]), [9, 1, 5, 0, 0, 0, 0, 0]);
        assert_eq!(trim([1, 1, 1, 1, 1, 1, 1, 255]), [1, 1, 1, 1, 1, 1, 1, 255]);
        assert_eq!(trim([1; 8]), [0; 8]);
    }
}
