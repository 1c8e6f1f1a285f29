//! Lets a range learn, with no lock, that the values which it has copied are still current.

use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Relaxed, SeqCst};

/// A count that is odd while some range relies on it. It moves twice for a refill at most, so it
/// never wraps, and calls that meet no range only read it.
///
/// A range starts it, and then locks the map and copies. The map
/// [disturbs](Self::disturb) it:
///
/// - In every other call, after locking and before touching the table. Reads count too, since a
///   value with a cell or an atomic in it can be changed through `&V`.
/// - In the range's own call, if a reader may be inside already.
///
/// A write that locks after the copying sees the odd count, by the lock's ordering, and moves it.
/// So a step that still finds its stamp comes before every such write. A reader that locks just as
/// the range starts has no such order on weak memory, and what it changes through `&V` may be missed.
#[derive(Debug, Default)]
pub struct Watch(AtomicU64);

/// The count that a range's copies go with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stamp(u64);

impl Stamp {
    pub(super) const NONE: Self = Self(u64::MAX);
}

impl Watch {
    #[inline]
    pub(super) fn start(&self) -> Stamp {
        let count = self.0.load(SeqCst);
        Stamp(match count & 1 {
            0 => self.0.fetch_or(1, SeqCst) | 1,
            _ => count,
        })
    }

    #[inline(always)]
    pub(super) fn is_at(&self, stamp: Stamp) -> bool {
        self.0.load(Relaxed) == stamp.0
    }

    /// Tells the ranges that their copies may go stale.
    #[inline(always)]
    pub fn disturb(&self) {
        let count = self.0.load(SeqCst);
        if count & 1 != 0 {
            std::hint::cold_path();
            // If this fails, another thread has moved it.
            let _ = self.0.compare_exchange(count, count + 1, SeqCst, SeqCst);
        }
    }

    /// Like [`disturb`](Self::disturb), and cheaper, for a caller that keeps out all others who
    /// could disturb it.
    #[inline(always)]
    pub fn disturb_alone(&self) {
        let count = self.0.load(Relaxed);
        if count & 1 != 0 {
            std::hint::cold_path();
            self.0.store(count + 1, Relaxed);
        }
    }
}
