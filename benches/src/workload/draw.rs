//! Draws a pattern's operations.

use std::sync::Arc;
use std::thread;

use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::Zipf;

use super::{Mix, Pattern, Workload};
use crate::data::KeyType;
use crate::engine::{Calls, Fill, Op, STEP, Script, Tape};

/// Added to a key's number to make one that is never stored.
const NEVER_STORED: u64 = 1 << 62;

/// Operations in a pass of a workload whose inserts add new keys to a filled map.
const LATEST_OPERATIONS: usize = 2_000_000;

pub(super) fn script(workload: &Workload, pattern: &Pattern, seed: u64) -> Script {
    let mut rng = Rng::seed_from_u64(seed);
    let drawer = Drawer {
        pattern,
        batch: workload.batch,
        threads: workload.threads,
        step: step(&pattern.mix, workload.batch),
        salt: rng.random(),
    };
    let loops = !pattern.growing && !pattern.latest;
    let present = match (pattern.growing, loops) {
        (true, _) => 0,
        (false, false) => pattern.keys,
        (false, true) => (pattern.keys as f64 * pattern.mix.steady_presence()).round() as usize,
    };
    // In random order, or the hottest keys would be the first in every bucket.
    let mut numbers: Vec<u64> = (0..pattern.keys as u64).collect();
    numbers.shuffle(&mut rng);
    numbers.truncate(present);
    let setup = drawer.tape(Arc::default(), numbers).fill_and_settle();

    let shared_ops = (loops && pattern.hit_rate == 1.0).then(|| drawer.shared_ops(&mut rng));
    let tapes = in_parallel(workload.threads, rng.random(), |thread, rng| match loops {
        true => drawer.steady_tape(shared_ops.clone(), rng),
        false => drawer.expanding_tape(thread, present, rng),
    });

    let calls = Calls::plain(pattern.key_type, workload.value_bytes);
    let inserts = |tape: &Tape| tape.ops.iter().filter(|&&op| op == Op::Insert).count();
    let distinct_keys = if loops {
        pattern.keys
    } else {
        present + tapes.iter().map(inserts).sum::<usize>()
    };
    Script {
        capacity: if pattern.growing { 0 } else { pattern.keys },
        setup,
        step: drawer.step,
        batch: workload.batch,
        loops,
        fill: loops.then_some(Fill {
            keys: pattern.keys,
            present,
            calls,
            value_bytes: workload.value_bytes,
        }),
        final_len: (pattern.mix.remove == 0.0).then_some(distinct_keys),
        ..Script::new(calls, tapes, distinct_keys)
    }
}

/// A scan can take as long as a whole run, so the clock is read about once for each.
fn step(mix: &Mix, batch: usize) -> usize {
    if mix.scan > 0.0 {
        ((100.0 / mix.scan) as usize).clamp(1, STEP)
    } else {
        STEP.next_multiple_of(batch)
    }
}

/// Draws each thread's tape from a seed of its own, on as many threads as there are cores.
fn in_parallel(
    tapes: usize,
    seed: u64,
    draw: impl Fn(usize, &mut Rng) -> Tape + Sync,
) -> Vec<Tape> {
    let mut tapes = vec![Tape::default(); tapes];
    let share = tapes.len().div_ceil(crate::cores());
    thread::scope(|scope| {
        for (part, tapes) in tapes.chunks_mut(share).enumerate() {
            let draw = &draw;
            scope.spawn(move || {
                for (thread, tape) in (part * share..).zip(tapes) {
                    *tape = draw(thread, &mut Rng::seed_from_u64(seed ^ thread as u64));
                }
            });
        }
    });
    tapes
}

struct Drawer<'a> {
    pattern: &'a Pattern,
    batch: usize,
    threads: usize,
    step: usize,
    salt: u64,
}

impl Drawer<'_> {
    /// `len` operations in the mix's proportions, as exactly as whole batches allow, shuffled.
    fn ops(&self, len: usize, rng: &mut Rng) -> Vec<Op> {
        let batches = len.div_ceil(self.batch);
        let (mut kinds, mut sum) = (Vec::with_capacity(batches), 0.0);
        for (_, op, share) in self.pattern.mix.shares() {
            sum += share;
            kinds.resize((sum / 100.0 * batches as f64).round() as usize, op);
        }
        kinds.shuffle(rng);
        kinds
            .into_iter()
            .flat_map(|op| std::iter::repeat_n(op, self.batch))
            .collect()
    }

    /// A multiple of 1,000 steps, which no tape of keys shares a factor with.
    fn shared_ops(&self, rng: &mut Rng) -> Arc<Vec<Op>> {
        let steps = (100_000 / self.step).max(1).next_multiple_of(1000);
        self.ops(steps * self.step, rng).into()
    }

    /// A key's place in the order of popularity, from 0.
    fn ranks(&self) -> impl Fn(&mut Rng) -> u64 {
        let Pattern { keys, skew, .. } = *self.pattern;
        let zipf =
            (skew > 0.0).then(|| Zipf::new(keys as f64, skew).expect("the pattern is valid"));
        move |rng| match zipf {
            Some(zipf) => (rng.sample(zipf) as u64).clamp(1, keys as u64) - 1,
            None => rng.random_range(0..keys as u64),
        }
    }

    fn maybe_absent(&self, op: Op, number: u64, rng: &mut Rng) -> u64 {
        let absent = op == Op::Get && !rng.random_bool(self.pattern.hit_rate);
        if absent {
            number + NEVER_STORED
        } else {
            number
        }
    }

    /// A tape to loop over. It is long enough to reach most keys, and to defeat branch predictors.
    fn steady_tape(&self, shared_ops: Option<Arc<Vec<Op>>>, rng: &mut Rng) -> Tape {
        let shortest = if shared_ops.is_some() {
            1 << 19
        } else {
            1 << 22
        };
        let len = (2 * self.pattern.keys).max(shortest) / self.threads;
        let steps = len.max(1 << 14).div_ceil(self.step).next_multiple_of(10) + 1;
        let rank = self.ranks();
        let mut numbers: Vec<u64> = (0..steps * self.step).map(|_| rank(rng)).collect();
        // Only reads may go to absent keys, so such a tape keeps each key with its operation.
        let ops = shared_ops.unwrap_or_else(|| {
            let ops = self.ops(numbers.len(), rng);
            for (number, &op) in numbers.iter_mut().zip(&ops) {
                *number = self.maybe_absent(op, *number, rng);
            }
            ops.into()
        });
        let absent_in = |step: &[u64]| step.iter().filter(|&&it| it >= NEVER_STORED).count() as u32;
        let misses = (self.pattern.mix.remove == 0.0)
            .then(|| numbers.chunks(self.step).map(absent_in).collect());
        Tape {
            misses,
            ..self.tape(ops, numbers)
        }
    }

    /// A tape on which each insert adds a new key. The other operations go to the keys that would
    /// be there if all threads kept pace.
    fn expanding_tape(&self, thread: usize, present: usize, rng: &mut Rng) -> Tape {
        let Pattern {
            keys,
            growing,
            latest,
            ..
        } = *self.pattern;
        let (len, new_keys) = match growing {
            // With a batch to spare for rounding. The tape is cut after its last new key.
            true => {
                let new_keys = (keys + self.threads - 1 - thread) / self.threads;
                (
                    ((new_keys + self.batch) as f64 * 100.0 / self.pattern.mix.insert) as usize,
                    new_keys,
                )
            }
            false => (LATEST_OPERATIONS / self.threads, usize::MAX),
        };
        let mut ops = self.ops(len, rng);
        let rank = self.ranks();
        let (mut numbers, mut inserted) = (Vec::with_capacity(ops.len()), 0);
        for &op in &ops {
            if inserted == new_keys {
                break;
            }
            let count = (present + inserted * self.threads) as u64;
            numbers.push(if op == Op::Insert {
                inserted += 1;
                count + thread as u64
            } else {
                let known = if growing {
                    count.clamp(1, keys as u64)
                } else {
                    count
                };
                let rank = rank(rng) % known;
                self.maybe_absent(op, if latest { known - 1 - rank } else { rank }, rng)
            });
        }
        ops.truncate(numbers.len());
        self.tape(ops.into(), numbers)
    }

    /// Turns key numbers into keys. Each operation gets a string of its own, as a request brings.
    fn tape(&self, ops: Arc<Vec<Op>>, mut keys: Vec<u64>) -> Tape {
        keys.iter_mut()
            .for_each(|number| *number = scramble(*number ^ self.salt));
        let mut strings = Vec::new();
        if self.pattern.key_type == KeyType::String {
            strings = keys.iter().map(|key| format!("user:{key:016x}")).collect();
            keys = (0..strings.len() as u64).collect();
        }
        Tape {
            ops,
            keys: keys.into(),
            strings: strings.into(),
            misses: None,
        }
    }
}

/// A bijection that leaves no pattern in consecutive numbers: SplitMix64's finaliser.
fn scramble(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
