//! The ways to time a call: what is set up before the clock starts, and how often the call is made.

use std::hint::black_box;
use std::time::{Duration, Instant};

use gomap_bench::{Key, Value};

use crate::data::Data;
use crate::maps::Subject;

/// One timing.
pub struct Sample {
    pub time: Duration,
    /// The keys or entries that it dealt with.
    pub units: usize,
    /// A sum over the results, on which all sides of a case must agree.
    pub check: u64,
}

impl Sample {
    pub fn take(units: usize, work: impl FnOnce() -> u64) -> Self {
        let start = Instant::now();
        let check = black_box(work());
        let time = start.elapsed();
        Self { time, units, check }
    }

    pub fn nanos_each(&self) -> f64 {
        self.time.as_secs_f64() * 1e9 / self.units as f64
    }
}

/// What a call returns for the check: a number, or nothing.
pub trait Outcome {
    fn check(self) -> u64;
}

impl Outcome for u64 {
    #[inline]
    fn check(self) -> u64 {
        self
    }
}

impl Outcome for () {
    #[inline]
    fn check(self) -> u64 {
        0
    }
}

/// What a call is timed on.
pub struct Stage<'a, M, K, V> {
    pub data: &'a Data<K, V>,
    /// A map of the data, which stays as it is.
    pub full: &'a M,
    /// A copy that lasts from sample to sample.
    pub scratch: &'a mut Option<M>,
}

type Timer<M, K, V> = Box<dyn Fn(Stage<'_, M, K, V>) -> Sample>;

pub struct Call<M, K, V> {
    pub name: &'static str,
    /// Whether there is nothing to time on an empty map.
    pub needs_entries: bool,
    pub timer: Timer<M, K, V>,
}

/// One map's calls. Two maps' calls are compared if they have one name.
pub struct Calls<M, K = u64, V = u64>(pub Vec<Call<M, K, V>>);

#[inline]
pub fn sum(outcomes: impl Iterator<Item: Outcome>) -> u64 {
    outcomes.map(Outcome::check).fold(0, u64::wrapping_add)
}

/// How many maps one sample takes so as to outlast a reading of the clock, and their entries.
fn repeats<K, V>(data: &Data<K, V>) -> (usize, usize) {
    let len = data.entries.len().max(1);
    let maps = (8192 / len).clamp(1, 256);
    (maps, maps * len)
}

impl<K: Key, V: Value, M: Subject<K, V>> Calls<M, K, V> {
    fn add(
        &mut self,
        name: &'static str,
        needs_entries: bool,
        timer: impl Fn(Stage<'_, M, K, V>) -> Sample + 'static,
    ) {
        self.0.push(Call {
            name,
            needs_entries,
            timer: Box::new(timer),
        });
    }

    /// A read of keys that are present.
    pub fn hits(&mut self, name: &'static str, call: impl Fn(&M, &K) -> u64 + 'static) {
        self.add(name, true, move |Stage { data, full, .. }| {
            let results = data.hits.iter().map(|key| call(full, key));
            Sample::take(data.hits.len(), || sum(results))
        });
    }

    /// A read of runs of keys that are present. A run is as long as the map, up to 1,024.
    pub fn runs(&mut self, name: &'static str, call: impl Fn(&M, &[K]) -> u64 + 'static) {
        self.add(name, true, move |Stage { data, full, .. }| {
            let runs = data.hits.chunks(data.entries.len().min(RUN));
            Sample::take(data.hits.len(), || sum(runs.map(|run| call(full, run))))
        });
    }

    /// A write to keys that are present, and stay.
    pub fn rewrites<R: Outcome>(
        &mut self,
        name: &'static str,
        call: impl Fn(&mut M, &K, &V) -> R + 'static,
    ) {
        self.add(name, true, move |stage| {
            let (data, map) = stage.into_scratch();
            let results = data.hits.iter().map(|key| call(map, key, &data.value));
            Sample::take(data.hits.len(), || sum(results))
        });
    }

    /// A call on keys that are absent before and after it.
    pub fn misses(&mut self, name: &'static str, call: impl Fn(&mut M, &K, &V) -> u64 + 'static) {
        self.add(name, false, move |stage| {
            let (data, map) = stage.into_scratch();
            let results = data.misses.iter().map(|key| call(map, key, &data.value));
            Sample::take(data.misses.len(), || sum(results))
        });
    }

    /// A call whose cost should not depend on the map's size.
    pub fn asks(&mut self, name: &'static str, call: impl Fn(&M) -> u64 + 'static) {
        self.add(name, false, move |Stage { full, .. }| {
            Sample::take(RUN, || sum((0..RUN).map(|_| call(black_box(full)))))
        });
    }

    /// A call on the whole map that leaves its keys as they are.
    pub fn walks<R: Outcome>(
        &mut self,
        name: &'static str,
        call: impl Fn(&mut M, &M) -> R + 'static,
    ) {
        self.add(name, false, move |stage| {
            let original = stage.full;
            let (data, map) = stage.into_scratch();
            let (maps, units) = repeats(data);
            let results = (0..maps).map(|_| call(black_box(&mut *map), original));
            Sample::take(units, || sum(results))
        });
    }

    /// A call that changes the map, and so gets a fresh copy each time.
    pub fn changes<R: Outcome>(
        &mut self,
        name: &'static str,
        call: impl Fn(&mut M, &Data<K, V>) -> R + 'static,
    ) {
        self.add(name, false, move |stage| {
            let (mut maps, units) = stage.copies();
            let results = maps.iter_mut().map(|map| call(map, stage.data));
            let mut sample = Sample::take(units, || sum(results));
            sample.check ^= sum(maps.iter().map(|map| map.len() as u64));
            sample
        });
    }

    /// A call that removes a key, made for each key.
    pub fn empties(&mut self, name: &'static str, call: impl Fn(&mut M, &K) -> u64 + 'static) {
        self.changes(name, move |map, data| {
            sum(data.shuffled.iter().map(|key| call(map, key)))
        });
        self.last_needs_entries();
    }

    /// A call that takes the map by value.
    pub fn consumes<R: Outcome>(&mut self, name: &'static str, call: impl Fn(M) -> R + 'static) {
        self.add(name, false, move |stage| {
            let (mut maps, units) = stage.copies();
            Sample::take(units, || sum(maps.drain(..).map(&call)))
        });
    }

    /// A call that returns a new map, which is dropped after the clock stops.
    pub fn makes(&mut self, name: &'static str, call: impl Fn(&M, &Data<K, V>) -> M + 'static) {
        self.makes_from(name, |_, _| (), move |(), full, data| call(full, data));
    }

    /// Like [`makes`](Self::makes), from an input that is prepared before the clock starts.
    pub fn makes_from<I>(
        &mut self,
        name: &'static str,
        prepare: impl Fn(&M, &Data<K, V>) -> I + 'static,
        call: impl Fn(&I, &M, &Data<K, V>) -> M + 'static,
    ) {
        self.add(name, false, move |Stage { data, full, .. }| {
            let (input, (maps, units)) = (prepare(full, data), repeats(data));
            let mut made = Vec::with_capacity(maps);
            let mut sample = Sample::take(units, || {
                made.extend((0..maps).map(|_| call(&input, black_box(full), data)));
                0
            });
            sample.check = sum(made.iter().map(|map| map.len() as u64));
            sample
        });
    }

    /// A call that adds an entry, made for each entry, on a map that starts with no room.
    pub fn fills(&mut self, name: &'static str, call: impl Fn(&mut M, K, V) + 'static) {
        self.makes(name, move |_, data| {
            let mut map = M::make(0, Default::default());
            for (key, value) in &data.entries {
                call(&mut map, key.clone(), value.clone());
            }
            map
        });
        self.last_needs_entries();
    }

    pub fn last_needs_entries(&mut self) {
        self.0.last_mut().expect("a call was added").needs_entries = true;
    }
}

/// The keys in a batch.
pub const RUN: usize = 1024;

impl<'a, K: Key, V: Value, M: Subject<K, V>> Stage<'a, M, K, V> {
    fn into_scratch(self) -> (&'a Data<K, V>, &'a mut M) {
        let map = self.scratch.get_or_insert_with(|| self.full.duplicate());
        (self.data, map)
    }

    fn copies(&self) -> (Vec<M>, usize) {
        let (maps, units) = repeats(self.data);
        ((0..maps).map(|_| self.full.duplicate()).collect(), units)
    }
}
