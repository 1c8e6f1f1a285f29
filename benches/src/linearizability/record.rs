//! Making threads collide on a map, and noting what each call answered and when.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{hint, thread};

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use super::KEYS;
use super::history::{Call, History, Operation};
use crate::Contender;
use crate::data::INCREMENT;

const CALLS_PER_THREAD: usize = 12;

/// How long a thread that has woken waits for a second one, so that the two start together.
const PAIRING: Duration = Duration::from_micros(20);

/// One map, and what its threads share.
struct Stage<'a, M> {
    map: &'a M,
    ticks: AtomicU64,
    awake: AtomicU64,
}

impl<M: Contender<u64, u64>> Stage<'_, M> {
    fn tick(&self) -> u64 {
        self.ticks.fetch_add(1, SeqCst)
    }

    fn wait_for_company(&self) {
        let pair = (self.awake.fetch_add(1, SeqCst) | 1) + 1;
        let start = Instant::now();
        while self.awake.load(SeqCst) < pair && start.elapsed() < PAIRING {
            hint::spin_loop();
        }
    }

    /// Makes random calls. Half are on two keys, to collide, and the rest make the map grow.
    fn play(&self, thread: usize, count: usize, random: &mut Random) -> Vec<Call> {
        let mut calls = Vec::with_capacity(count);
        for _ in 0..count {
            let keys = if random.random() { 2 } else { KEYS };
            let key = random.random_range(0..keys);
            let (kind, stalls) = (random.random_range(0..10), random.random_ratio(1, 16));
            let start = self.tick();
            let (operation, answer) = match kind {
                0..3 => (Operation::Get, self.map.get(&key)),
                3..7 => (Operation::Insert(start), self.map.insert(key, start)),
                7 => (Operation::Remove, self.map.remove(&key)),
                _ => (Operation::Update, self.update(key, stalls)),
            };
            let end = self.tick();
            calls.push(Call {
                thread,
                key,
                operation,
                answer,
                start,
                end,
            });
        }
        calls
    }

    /// One that stalls halfway lets the other threads run into it, however few cores there are.
    fn update(&self, key: u64, stalls: bool) -> Option<u64> {
        self.map.update(&key, |value| {
            if stalls {
                thread::sleep(Duration::from_micros(1));
            }
            *value += INCREMENT;
        })
    }

    /// Reads every key, which shows a write that was lost and never looked for.
    fn audit(&self) -> impl Iterator<Item = Call> {
        (0..KEYS).map(|key| Call {
            thread: 0,
            key,
            operation: Operation::Get,
            start: self.tick(),
            answer: self.map.get(&key),
            end: self.tick(),
        })
    }
}

/// Records a history on each map. The threads go through the maps together.
pub(super) fn batch<M>(maps: &[M], threads: usize, seed: u64) -> Vec<History>
where
    M: Contender<u64, u64> + Sync,
{
    let stages = Vec::from_iter(maps.iter().map(|map| Stage {
        map,
        ticks: AtomicU64::new(0),
        awake: AtomicU64::new(0),
    }));
    let mut random = Random::seed_from_u64(seed);
    // A few calls come first, so that the threads find maps in many states.
    let mut histories = Vec::from_iter(stages.iter().map(|stage| {
        let count = random.random_range(0..CALLS_PER_THREAD);
        History(stage.play(0, count, &mut random))
    }));

    let together = Barrier::new(threads);
    let part = |thread, mut random: Random| {
        Vec::from_iter(stages.iter().map(|stage| {
            together.wait();
            stage.wait_for_company();
            // A thread that unwound would leave the others at the barrier for ever.
            catch_unwind(AssertUnwindSafe(|| {
                stage.play(thread, CALLS_PER_THREAD, &mut random)
            }))
        }))
    };
    thread::scope(|scope| {
        let players = Vec::from_iter((0..threads).map(|thread| {
            let random = Random::seed_from_u64(random.random());
            scope.spawn(move || part(thread, random))
        }));
        for player in players {
            let parts = player.join().unwrap_or_else(|panic| resume_unwind(panic));
            for (history, calls) in histories.iter_mut().zip(parts) {
                (history.0).extend(calls.unwrap_or_else(|panic| resume_unwind(panic)));
            }
        }
    });

    for (history, stage) in histories.iter_mut().zip(&stages) {
        history.0.extend(stage.audit());
    }
    histories
}
