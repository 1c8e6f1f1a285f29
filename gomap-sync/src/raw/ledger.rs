//! What a lock-free write must record: the value that it displaced, and the change in length.
//!
//! One shared list and counter would make writers of different keys contend. So the records are
//! kept in stripes. A map has one until two writers meet there, and then several for each core. A
//! writer that finds its stripe taken moves to the next, and stays there.

use std::cell::Cell;
use std::mem::needs_drop;

use crossbeam_utils::CachePadded;
use gomap_core::shared::sync::atomic::AtomicIsize;
use gomap_core::shared::sync::atomic::Ordering::Relaxed;
use gomap_core::shared::sync::{thread, thread_local};
use gomap_core::shared::{OnceBox, cores};

use super::entry::{Boxed, Entry, Seen};
use crate::clock::{Limbo, Stamp};
use crate::try_lock::{Taken, TryLock};

/// The fewest and most writes between two harvests. A small map keeps little garbage.
const BATCH: (usize, usize) = if cfg!(loom) { (2, 2) } else { (16, 64) };
/// The same, where garbage is only a few bytes.
const PLAIN_BATCH: (usize, usize) = if cfg!(loom) { (2, 2) } else { (64, 256) };

thread_local! {
    /// This thread's stripe, in every map.
    static LANE: Cell<usize> = const { Cell::new(0) };
}

pub(super) struct Stripe<V> {
    /// Entries filled less entries emptied. Written under `records`, and read by `len` without.
    count: AtomicIsize,
    records: TryLock<Records<V>>,
}

struct Records<V> {
    displaced: Limbo<Boxed<V>>,
    /// Boxes that came out of limbo, for the next writes to fill.
    spare: Vec<Boxed<V>>,
    /// What has happened since a writer was told to tidy up, and the writes that make it time.
    tally: Tally,
    batch: usize,
}

/// A count of lock-free writes.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) writes: usize,
    /// Those that filled a deleted entry.
    pub(super) revivals: usize,
}

type Spread<V> = Box<[CachePadded<Stripe<V>>]>;

/// `spread` is first so that it can share a line with what readers read. `first` is written.
#[repr(C)]
pub(super) struct Ledger<V> {
    spread: OnceBox<Spread<V>>,
    apart: [u8; 64],
    first: Stripe<V>,
}

/// Whether values can wait as spares: they hold nothing, and little room.
const fn is_plain<V>() -> bool {
    !needs_drop::<V>() && size_of::<V>() <= 64
}

/// The writes between two harvests in a map of this many entries.
#[inline]
pub(super) fn batch_for<K, V>(entries: usize) -> usize {
    if is_plain::<K>() && is_plain::<V>() {
        entries.clamp(PLAIN_BATCH.0, PLAIN_BATCH.1)
    } else {
        entries.clamp(BATCH.0, BATCH.1)
    }
}

impl<V> Stripe<V> {
    fn new() -> Self {
        Self {
            count: AtomicIsize::new(0),
            records: TryLock::new(Records {
                displaced: Limbo::new(),
                spare: Vec::new(),
                tally: Tally::default(),
                batch: BATCH.0,
            }),
        }
    }

    /// Drops the values whose time has come, with the stripe let go, and says which round the rest
    /// wait for. With no `batch` it keeps no spares. A stripe that is in use is left to its user.
    pub(super) fn harvest(&self, batch: Option<usize>) -> Option<Stamp> {
        let mut taken = self.records.try_lock()?;
        let records = taken.contents();
        let (mut ripe, awaited) = records.displaced.harvest();
        match batch {
            Some(batch) => {
                records.batch = batch;
                if is_plain::<V>() {
                    let room = (4 * batch).saturating_sub(records.spare.len());
                    (records.spare).extend(ripe.drain(ripe.len().saturating_sub(room)..));
                }
            }
            None => records.spare = Vec::new(),
        }
        drop(taken);
        drop(ripe);
        awaited
    }
}

impl<V> Ledger<V> {
    pub(super) fn new() -> Self {
        Self {
            spread: OnceBox::new(None),
            apart: [0; 64],
            first: Stripe::new(),
        }
    }

    /// Replaces what was `seen` in `entry` with `new`, and records that. A write that ends a
    /// batch gets its tally, and should tidy up. If it loses a race, `new` comes back.
    #[inline]
    pub(super) fn exchange<K>(
        &self,
        entry: &Entry<K, V>,
        seen: &Seen<'_, V>,
        new: Option<V>,
    ) -> Result<Option<Tally>, Option<V>> {
        let change = isize::from(new.is_some()) - isize::from(seen.value().is_some());
        let (stripe, mut taken) = self.claim();
        let records = taken.contents();
        let new = new.map(|value| match records.spare.pop() {
            Some(spare) => spare.refill(value),
            None => Boxed::new(value),
        });
        match entry.exchange(seen, new) {
            Ok(Some(old)) => records.displaced.push(old),
            Ok(None) => {}
            Err(new) => return Err(new.map(Boxed::into_inner)),
        }
        if change != 0 {
            let count = stripe.count.load(Relaxed);
            stripe.count.store(count.wrapping_add(change), Relaxed);
            records.tally.revivals += usize::from(change > 0);
        }
        records.tally.writes += 1;
        Ok((records.tally.writes >= records.batch).then(|| std::mem::take(&mut records.tally)))
    }

    /// The sum of the stripes' counts.
    #[inline]
    pub(super) fn count(&self) -> isize {
        (self.stripes()).fold(0, |sum, stripe| {
            sum.wrapping_add(stripe.count.load(Relaxed))
        })
    }

    #[inline]
    pub(super) fn stripes(&self) -> impl Iterator<Item = &Stripe<V>> {
        std::iter::once(&self.first).chain(self.spread().iter().map(|stripe| &**stripe))
    }

    /// Empty until writers have met.
    #[inline]
    pub(super) fn spread(&self) -> &[CachePadded<Stripe<V>>] {
        self.spread.get().map_or(&[], |spread| spread)
    }

    #[inline]
    pub(super) fn own_stripe(&self) -> &Stripe<V> {
        match self.spread() {
            [] => &self.first,
            spread => &spread[LANE.with(Cell::get) & (spread.len() - 1)],
        }
    }

    #[inline]
    fn claim(&self) -> (&Stripe<V>, Taken<'_, Records<V>>) {
        loop {
            let stripe = self.own_stripe();
            match stripe.records.try_lock() {
                Some(taken) => return (stripe, taken),
                None => self.move_aside(),
            }
        }
    }

    #[cold]
    fn move_aside(&self) {
        let stripes = self.spread().len();
        if stripes == 0 {
            let spread: Spread<V> = (0..stripe_count()).map(|_| Stripe::new().into()).collect();
            self.spread.fill(spread);
        } else if LANE.with(|lane| lane.replace(lane.get().wrapping_add(1))) % stripes
            == stripes - 1
        {
            // A whole lap may mean that every holder is waiting for a core.
            thread::yield_now();
        }
    }
}

/// A power of two.
fn stripe_count() -> usize {
    if cfg!(loom) {
        2
    } else {
        (4 * cores()).next_power_of_two()
    }
}
