//! Running a script on threads, against the clock.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{hint, panic, thread};

use anyhow::{Context, Result};
use hdrhistogram::Histogram;

use super::memory;
use super::runner::{Census, Runner, Tally};
use super::script::Script;

/// Builds a map from a capacity and a number of threads.
pub(crate) type Make = Arc<dyn Fn(usize, usize) -> Box<dyn Runner> + Send + Sync>;

/// How long one run lasts. A script that does not loop ends with its tapes, if that is sooner.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pace {
    /// Off the clock, to bring back the caches that the other maps have emptied.
    pub warm_up: Duration,
    /// `None` runs to the end of the tapes.
    pub time: Option<Duration>,
    /// Whether to time each call, which spoils the run's throughput.
    pub time_each_call: bool,
}

/// What came of one run, or of several.
#[derive(Default)]
pub(crate) struct Outcome {
    /// Everything reported, in the warm-up too.
    pub tally: Tally,
    /// Operations on the clock.
    pub operations: u64,
    pub elapsed: Duration,
    /// Nanoseconds for each call, if they were timed.
    pub latency: Option<Histogram<u64>>,
}

impl Outcome {
    pub(super) fn add(&mut self, other: Self) {
        self.tally += other.tally;
        self.operations += other.operations;
        self.elapsed += other.elapsed;
        if let Some(more) = other.latency {
            *self.latency.get_or_insert_with(latency_histogram) += more;
        }
    }
}

/// Holds a minute at two significant digits, so that recording never allocates.
pub(crate) fn latency_histogram() -> Histogram<u64> {
    Histogram::new_with_max(60_000_000_000, 2).expect("the bounds are valid")
}

/// A map that can run scripts, in this process or in another.
pub(crate) trait Player {
    /// Starts again with a new map, set up for `script`.
    fn reset(&mut self, script: &Script) -> Result<Tally>;

    /// Runs each tape from the step that its cursor names, and moves the cursor on.
    fn play(&mut self, script: &Script, pace: Pace, cursors: &mut [usize]) -> Result<Outcome>;

    fn census(&mut self) -> Result<Census>;

    /// Frees the map.
    fn release(&mut self) -> Result<()>;

    /// Builds `copies` maps as `script` leaves them, and gives their bytes for each entry.
    fn weigh(&mut self, script: &Script, copies: usize) -> Result<Option<f64>>;
}

/// A map in this process.
pub(crate) struct NativePlayer {
    make: Make,
    maps: Vec<Box<dyn Runner>>,
}

impl NativePlayer {
    pub fn new(make: Make) -> Self {
        Self {
            make,
            maps: Vec::new(),
        }
    }

    fn add_map(&mut self, script: &Script, threads: usize) -> Tally {
        let map = (self.make)(script.capacity, threads);
        let mut tally = Tally::default();
        for table in 0..map.tables() {
            for tape in &script.setup {
                tally += map.run(table, tape.whole(), 1, script.value_bytes);
            }
        }
        self.maps.push(map);
        tally
    }
}

impl Player for NativePlayer {
    fn reset(&mut self, script: &Script) -> Result<Tally> {
        self.maps.clear();
        Ok(self.add_map(script, script.tapes.len()))
    }

    fn play(&mut self, script: &Script, pace: Pace, cursors: &mut [usize]) -> Result<Outcome> {
        let map = &*self.maps[0];
        let line = StartingLine::new(cursors.len());
        let (own_cursor, other_cursors) = cursors.split_first_mut().context("no threads")?;
        let laps = thread::scope(|scope| {
            let line = &line;
            let others = (1..).zip(other_cursors).map(|(thread, cursor)| {
                let work = move || work(map, script, thread, cursor, pace, line);
                thread::Builder::new().spawn_scoped(scope, work)
            });
            let others: Result<Vec<_>, _> = others.collect();
            line.open(others.is_ok());
            let others = others.context("cannot start a thread")?;
            // Working here too leaves no idle thread for the scheduler to count against a core.
            let mut laps = Vec::from_iter(work(map, script, 0, own_cursor, pace, line));
            for other in others {
                laps.extend(
                    other
                        .join()
                        .unwrap_or_else(|panic| panic::resume_unwind(panic)),
                );
            }
            anyhow::Ok(laps)
        })?;
        let start = laps.iter().map(|lap| lap.start).min();
        let end = laps.iter().map(|lap| lap.end).max();
        let (start, end) = start.zip(end).context("no thread ran")?;
        let mut whole = Outcome {
            elapsed: end - start,
            ..Outcome::default()
        };
        laps.into_iter().for_each(|lap| whole.add(lap.outcome));
        Ok(whole)
    }

    fn census(&mut self) -> Result<Census> {
        let mut census = Census::default();
        self.maps.iter().for_each(|map| map.count(&mut census));
        Ok(census)
    }

    fn release(&mut self) -> Result<()> {
        self.maps.clear();
        Ok(())
    }

    fn weigh(&mut self, script: &Script, copies: usize) -> Result<Option<f64>> {
        self.maps = Vec::with_capacity(copies);
        let before = memory::resident_bytes();
        for copy in 0..copies {
            self.add_map(script, 1);
            for tape in script.tapes.iter().filter(|_| !script.loops) {
                self.maps[copy].run(0, tape.whole(), 1, script.value_bytes);
            }
        }
        let grown = memory::resident_bytes()
            .zip(before)
            .map(|(now, then)| now.saturating_sub(then));
        let entries = self.census()?.len;
        self.release()?;
        Ok(grown
            .filter(|&bytes| bytes > 0 && entries > 0)
            .map(|bytes| bytes as f64 / entries as f64))
    }
}

/// Lets all threads go at one instant.
struct StartingLine {
    /// Set once all threads exist, or to false if one could not be made.
    open: OnceLock<bool>,
    missing: AtomicUsize,
    start: OnceLock<Instant>,
    oversubscribed: bool,
}

impl StartingLine {
    fn new(threads: usize) -> Self {
        Self {
            open: OnceLock::new(),
            missing: AtomicUsize::new(threads),
            start: OnceLock::new(),
            oversubscribed: threads > crate::cores(),
        }
    }

    fn open(&self, go: bool) {
        self.open.get_or_init(|| go);
    }

    fn wait(&self) -> Option<Instant> {
        if !self.open.wait() {
            return None;
        }
        if self.missing.fetch_sub(1, Ordering::Relaxed) == 1 {
            return Some(*self.start.get_or_init(Instant::now));
        }
        if self.oversubscribed {
            return Some(*self.start.wait());
        }
        // Waking from a sleep takes longer than some whole runs do.
        loop {
            match self.start.get() {
                Some(start) => return Some(*start),
                None => hint::spin_loop(),
            }
        }
    }
}

/// One thread's share of a run.
struct Lap {
    /// With no time of its own, as the laps overlap.
    outcome: Outcome,
    start: Instant,
    end: Instant,
}

fn work(
    map: &dyn Runner,
    script: &Script,
    thread: usize,
    cursor: &mut usize,
    pace: Pace,
    line: &StartingLine,
) -> Option<Lap> {
    let Script {
        step,
        batch,
        value_bytes,
        ..
    } = *script;
    let tape = &script.tapes[thread];
    let last = if script.loops {
        usize::MAX
    } else {
        tape.steps(step)
    };
    let mut latency = pace.time_each_call.then(latency_histogram);
    let (mut tally, mut operations, mut at) = (Tally::default(), 0, *cursor);

    let warm = line.wait()? + pace.warm_up;
    while at < last && Instant::now() < warm {
        tally += map.run(thread, tape.piece(at, step), batch, value_bytes);
        at += 1;
    }

    let start = Instant::now();
    while at < last {
        let piece = tape.piece(at, step);
        match &mut latency {
            None => tally += map.run(thread, piece, batch, value_bytes),
            Some(latency) => {
                for call in piece.split(batch) {
                    let before = Instant::now();
                    let reported = map.run(thread, call, batch, value_bytes);
                    latency.saturating_record(before.elapsed().as_nanos() as u64);
                    tally += reported;
                }
            }
        }
        operations += piece.keys.len() as u64;
        at += 1;
        if pace.time.is_some_and(|time| Instant::now() >= warm + time) {
            break;
        }
    }
    *cursor = at;
    Some(Lap {
        start,
        end: Instant::now(),
        outcome: Outcome {
            tally,
            operations,
            elapsed: Duration::ZERO,
            latency,
        },
    })
}
