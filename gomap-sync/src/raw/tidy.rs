//! The work that Go leaves to its garbage collector, done by writers a batch at a time.

use std::hash::{BuildHasher, Hash};
use std::mem::needs_drop;
use std::time::Duration;

use gomap_core::shared::sync::atomic::Ordering::Relaxed;
use gomap_core::shared::sync::{random, thread};

use super::ledger::{Tally, batch_for};
use super::{AMENDED, Chores, RawMap};
use crate::clock::{self, Stamp};

/// How often `shrink_to_fit` yields, then sleeps a millisecond, for other threads' sections.
const YIELDS: u32 = if cfg!(loom) { 1 } else { 16 };
const SLEEPS: u32 = if cfg!(loom) { 0 } else { 200 };

impl<K, V, S> RawMap<K, V, S> {
    /// A contended map counts as large, as its harvests cost more.
    #[inline]
    pub(super) fn size_for_batches(&self) -> usize {
        match self.ledger.spread() {
            [] => self.entries(),
            _ => usize::MAX,
        }
    }

    /// Frees what the mutex has retired, if its time has come. Only a caller that has waited for
    /// the mutex already should `wait` for it again.
    fn harvest_retired(&self, wait: bool) -> Option<Stamp> {
        if !self.has_retired.load(Relaxed) {
            return None;
        }
        let locked = if wait { self.lock() } else { self.try_lock()? };
        let (_ripe, awaited) = locked.harvest();
        awaited
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> RawMap<K, V, S> {
    #[cold]
    pub(super) fn tidy(&self, chores: Chores) {
        let swept = chores.tally.writes != 0 && self.sweep_is_due(chores.tally);
        if swept {
            self.writes.store(0, Relaxed);
            self.revivals.store(0, Relaxed);
            self.lock().sweep(false);
        }
        let batch = Some(batch_for::<K, V>(self.size_for_batches()));
        // What a thread left in its stripe must not wait for that thread to come back.
        let stripes = self.ledger.spread().len();
        if needs_drop::<V>() && stripes != 0 {
            let other = self.ledger.stripes().nth(random() as usize % (stripes + 1));
            other.and_then(|stripe| stripe.harvest(batch));
        }
        // With no section open anywhere, the first pass stamps and the second frees.
        for _ in 0..2 {
            let values = self.ledger.own_stripe().harvest(batch);
            let awaited = values.max(self.harvest_retired(chores.locked || swept));
            if !awaited.is_some_and(clock::advance) {
                break;
            }
        }
    }

    /// Go keeps deleted keys until a new key comes, which may be never. A sweep drops them, once
    /// the deletes or the writes since the last one have paid for its copy.
    fn sweep_is_due(&self, batch: Tally) -> bool {
        if batch.revivals != 0 {
            self.revivals.fetch_add(batch.revivals, Relaxed);
        }
        let entries = self.entries();
        let before = self.writes.fetch_add(batch.writes, Relaxed);
        let writes = before.wrapping_add(batch.writes);
        // `len` reads every stripe, so it is asked only now and then.
        let interval = (entries / 16).max(32 * self.ledger.spread().len()).max(1);
        if before / interval == writes / interval {
            return false;
        }
        let live = self.len();
        let deleted = entries.saturating_sub(live);
        let amended = self.read.load(Relaxed).addr() & AMENDED != 0;
        // New keys are coming and the deleted ones are not coming back, so the map would swell.
        if amended && deleted > (live / 4).max(16) && deleted / 16 > self.revivals.load(Relaxed) {
            true
        } else if needs_drop::<K>() || size_of::<K>() > 32 {
            deleted > live || (deleted > 0 && writes >= entries)
        } else {
            // A small key costs little to keep, and while it is kept a store to it takes no lock.
            deleted > 3 * live + 256
        }
    }

    #[track_caller]
    pub(crate) fn shrink_to_fit(&self) {
        drop(self.deciding());
        self.lock().sweep(true);
        let harvest = || {
            let stripes = self.ledger.stripes();
            let values = stripes.filter_map(|stripe| stripe.harvest(None)).max();
            values.max(self.harvest_retired(true))
        };
        // What is stamped already comes out first, and then what was fresh.
        let mut waits = 0;
        for _ in 0..2 {
            let Some(stamp) = harvest() else { return };
            while !clock::advance(stamp) {
                waits += 1;
                if waits > YIELDS + SLEEPS || clock::is_held_up_here() {
                    return;
                } else if waits > YIELDS {
                    std::thread::sleep(Duration::from_millis(1));
                } else {
                    thread::yield_now();
                }
            }
        }
        harvest();
    }
}
