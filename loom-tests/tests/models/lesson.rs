//! Two lessons: Go's flag can miss a race, and a safe map does not make two calls into one.
//!
//! `cargo loom lesson` prints a schedule in which Go's flag misses.

use std::fmt::Write;
use std::sync::{Arc, Mutex};

use gomap_checked::CheckedMap;
use gomap_core::{ConcurrentMap, RacyMap};
use gomap_sharded::ShardedMap;
use gomap_sync::SyncMap;
use loom::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::explore::{Outcomes, bump, explore, race, report, zeroed};

const HASH_WRITING: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Apart,
    Faulted,
    /// Both writers were in the table at once, and neither faulted.
    Missed,
}

/// Watches two writers from outside. loom does not see it, so it changes no schedule.
#[derive(Default)]
struct Witness(Mutex<Notes>);

#[derive(Default)]
struct Notes {
    steps: Vec<(char, String)>,
    inside: u32,
    overlapped: bool,
    faulted: bool,
}

impl Witness {
    fn note(&self, writer: char, step: impl Into<String>, edit: impl FnOnce(&mut Notes)) {
        let mut notes = self.0.lock().unwrap();
        notes.steps.push((writer, step.into()));
        edit(&mut notes);
    }

    /// Stands for the work on the table, during which the other writer may run.
    fn write_table(&self, writer: char, pause: &AtomicU8) {
        self.note(writer, "starts to write the table", |notes| {
            notes.inside += 1;
            notes.overlapped |= notes.inside > 1;
        });
        pause.swap(0, Relaxed);
        self.note(writer, "is done with the table", |notes| notes.inside -= 1);
    }

    fn fault(&self, writer: char) {
        self.note(writer, "faults", |notes| notes.faulted = true);
    }

    fn verdict(&self) -> Verdict {
        match *self.0.lock().unwrap() {
            Notes { faulted: true, .. } => Verdict::Faulted,
            Notes {
                overlapped: true, ..
            } => Verdict::Missed,
            _ => Verdict::Apart,
        }
    }

    fn story(&self) -> String {
        let mut story = String::new();
        for (writer, step) in &self.0.lock().unwrap().steps {
            let indent = if *writer == 'A' { 4 } else { 40 };
            writeln!(story, "{:indent$}{writer} {step}", "").unwrap();
        }
        story
    }
}

#[derive(Default)]
struct Stage {
    witness: Witness,
    pause: AtomicU8,
    go_flags: AtomicU8,
    ours: RacyMap<u64, u64>,
}

impl Stage {
    /// The flag steps of Go 1.23's `mapassign`: check, toggle, write, check, clear.
    ///
    /// Each load sees the latest store, so the miss needs no reordering by the processor.
    fn write_as_go_does(&self, writer: char) {
        let load = |why: &str| {
            let flags = self.go_flags.fetch_add(0, Relaxed);
            (self.witness).note(writer, format!("loads flags = {flags} {why}"), |_| ());
            flags
        };
        let store = |flags| {
            self.go_flags.swap(flags, Relaxed);
            (self.witness).note(writer, format!("stores flags = {flags}"), |_| ());
        };
        if load("to check it") & HASH_WRITING != 0 {
            return self.witness.fault(writer);
        }
        store(load("to toggle it") ^ HASH_WRITING);
        self.witness.write_table(writer, &self.pause);
        if load("to check it") & HASH_WRITING == 0 {
            return self.witness.fault(writer);
        }
        store(load("to clear it") & !HASH_WRITING);
    }

    fn write_ours(&self, writer: char) {
        let write = || (self.ours).entry(1, |_| self.witness.write_table(writer, &self.pause));
        if self.ours.catch_fault(write).is_err() {
            self.witness.fault(writer);
            assert!(!self.witness.0.lock().unwrap().overlapped);
        }
    }
}

/// Races two writers, and prints how often each verdict came, with the first miss if there is one.
fn two_writers(flag: &str, write: fn(&Stage, char)) -> Outcomes<Verdict> {
    let first_miss = Arc::new(Mutex::new(None));
    let miss = Arc::clone(&first_miss);
    let outcomes = explore(4, move || {
        let stage = Arc::new(Stage::default());
        race(
            &stage,
            |stage| write(stage, 'A'),
            move |stage| write(stage, 'B'),
        );
        let verdict = stage.witness.verdict();
        if verdict == Verdict::Missed {
            (miss.lock().unwrap()).get_or_insert_with(|| stage.witness.story());
        }
        verdict
    });
    let count = |verdict| outcomes.0.get(&verdict).unwrap_or(&0);
    report(&format!(
        "  {flag}: the writers are apart in {}, one faults in {}, and they overlap unnoticed in {}\n{}",
        count(Verdict::Apart),
        count(Verdict::Faulted),
        count(Verdict::Missed),
        first_miss.lock().unwrap().take().unwrap_or_default(),
    ));
    outcomes
}

#[test]
fn gos_flag_misses_some_overlaps() {
    two_writers("Go's flag", Stage::write_as_go_does).are([
        Verdict::Apart,
        Verdict::Faulted,
        Verdict::Missed,
    ]);
}

#[test]
fn our_flag_misses_none() {
    two_writers("RacyMap's flag", Stage::write_ours).are([Verdict::Apart, Verdict::Faulted]);
}

fn check_then_insert(map: &impl ConcurrentMap<u64, u64>) {
    map.insert(1, map.get(&1).unwrap_or(0) + 1);
}

/// The counts that two threads can leave, when each counts one visit.
fn visits<M>(visit: fn(&M)) -> Outcomes<u64>
where
    M: ConcurrentMap<u64, u64> + Default + Send + Sync + 'static,
{
    explore(2, move || {
        let map = zeroed(M::default(), []);
        race(&map, visit, visit);
        map.get(&1).unwrap()
    })
}

macro_rules! on_each_safe_map {
    ($($name:ident: $map:ident),*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn check_then_insert_loses_an_update() {
                visits::<$map<u64, u64>>(check_then_insert).are([1, 2]);
            }

            #[test]
            fn compute_does_not() {
                visits::<$map<u64, u64>>(|map| _ = bump(map, 1)).are([2]);
            }
        }
    )*};
}

on_each_safe_map!(checked: CheckedMap, sharded: ShardedMap, sync: SyncMap);
