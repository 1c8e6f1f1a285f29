//! The calls that a map really gets.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use gomap_bench::{Contender, Entrant, Hasher, Measurement, Race, Workload};

use crate::{changed, quick, small};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    /// With the hasher that was asked for, and the capacity.
    New(Hasher, usize),
    Get(u64),
    Insert(u64),
    /// With the number of keys.
    GetMany(usize),
}

/// Every call since the last map was made.
static CALLS: Mutex<Vec<Call>> = Mutex::new(Vec::new());

/// The least that an update takes.
const STALL: Duration = Duration::from_micros(300);

struct Spy(Mutex<HashMap<u64, u64>>);

impl Spy {
    fn new(hasher: Hasher, capacity: usize) -> Self {
        *CALLS.lock().unwrap() = vec![Call::New(hasher, capacity)];
        Self(Mutex::default())
    }

    fn note(&self, call: Call) -> MutexGuard<'_, HashMap<u64, u64>> {
        CALLS.lock().unwrap().push(call);
        self.0.lock().unwrap()
    }
}

impl Contender<u64, u64> for Spy {
    fn get(&self, key: &u64) -> Option<u64> {
        self.note(Call::Get(*key)).get(key).copied()
    }

    fn insert(&self, key: u64, value: u64) -> Option<u64> {
        self.note(Call::Insert(key)).insert(key, value)
    }

    fn remove(&self, _: &u64) -> Option<u64> {
        unreachable!("no mix here has removes")
    }

    /// Finds nothing, slowly.
    fn update(&self, _: &u64, _: impl Fn(&mut u64)) -> Option<u64> {
        thread::sleep(STALL);
        None
    }

    fn for_each(&self, mut visit: impl FnMut(&u64, &u64)) {
        let table = self.0.lock().unwrap();
        table.iter().for_each(|(key, value)| visit(key, value));
    }

    fn get_many(&self, keys: &[u64], mut report: impl FnMut(&u64, Option<u64>)) {
        let table = self.note(Call::GetMany(keys.len()));
        keys.iter()
            .for_each(|key| report(key, table.get(key).copied()));
    }
}

/// The spy's result, and the calls on its last map.
fn spy_on(workload: Workload, change: impl FnOnce(&mut Race)) -> (Measurement, Vec<Call>) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let spy = Entrant::new("spy")
        .with(|capacity| Spy::new(Hasher::Same, capacity))
        .with_own_hasher(|capacity| Spy::new(Hasher::Own, capacity));
    let mut race = quick(vec![spy], vec![workload]);
    change(&mut race);
    let result = race.run().unwrap().results.remove(0);
    (result, CALLS.lock().unwrap().clone())
}

/// One thread that fills a map, and reads it with a strong skew.
fn growing(latest: bool) -> Workload {
    let workload = changed("read=80,insert=20", |it| {
        (it.keys, it.skew, it.growing, it.latest) = (10_000, 2.0, true, latest)
    });
    Workload {
        threads: 1,
        ..workload
    }
}

#[test]
fn the_calls_follow_the_seed() {
    let calls = |seed| spy_on(growing(false), |race| race.seed = seed).1;
    let first = calls(1);
    assert!(first == calls(1) && first != calls(2));
}

#[test]
fn the_calls_follow_the_mix_and_favour_the_oldest_key_or_the_newest() {
    for latest in [false, true] {
        let (mut favourite, mut reads, mut favoured) = (None, 0, 0);
        for call in spy_on(growing(latest), |_| {}).1 {
            match call {
                Call::Insert(key) if latest || favourite.is_none() => favourite = Some(key),
                Call::Get(key) => {
                    reads += 1;
                    favoured += u32::from(Some(key) == favourite);
                }
                _ => {}
            }
        }
        assert!((39_900..40_100).contains(&reads), "{reads}");
        // Under Zipf's law with exponent 2, the first key takes 6/π² of the draws.
        let share = f64::from(favoured) / f64::from(reads);
        assert!((0.59..0.63).contains(&share), "{share}");
    }
}

#[test]
fn each_thread_draws_keys_of_its_own() {
    let workload = changed("read=50,insert=50", |it| it.growing = true);
    let mut reads = HashMap::<_, u32>::new();
    for call in spy_on(workload, |_| {}).1 {
        if let Call::Get(key) = call {
            *reads.entry(key).or_default() += 1;
        }
    }
    assert!(reads.values().any(|times| times % 2 == 1));
}

#[test]
fn the_map_gets_the_capacity_hasher_and_batches_that_were_asked_for() {
    assert_eq!(
        spy_on(growing(false), |_| {}).1[0],
        Call::New(Hasher::Same, 0)
    );
    let workload = Workload {
        hasher: Hasher::Own,
        batch: 64,
        ..small("read=100")
    };
    let calls = spy_on(workload, |_| {}).1;
    assert_eq!(calls[0], Call::New(Hasher::Own, 500));
    assert_eq!(calls.last(), Some(&Call::GetMany(64)));
}

#[test]
fn the_figures_are_those_of_the_calls_that_were_made() {
    let workload = changed("insert=99.5,update=0.5", |it| {
        (it.keys, it.growing) = (1990, true)
    });
    let start = Instant::now();
    let (result, calls) = spy_on(workload, |race| {
        (race.rounds, race.measures.latency) = (3, true);
    });
    let seconds: f64 = result.rounds.iter().map(|round| round.seconds).sum();
    assert!((3.0 * STALL.as_secs_f64()..start.elapsed().as_secs_f64()).contains(&seconds));
    // A round is one pass or more, and the spy does not note the updates.
    assert!(
        result
            .rounds
            .iter()
            .all(|it| it.operations >= calls.len() as u64)
    );

    let mut speeds = Vec::from_iter(result.rounds.iter().map(|it| it.ops_per_sec()));
    speeds.sort_by(f64::total_cmp);
    assert_eq!(
        speeds,
        [
            result.ops_per_sec_low,
            result.ops_per_sec,
            result.ops_per_sec_high
        ]
    );

    let latency = result.latency_ns.unwrap();
    assert!(latency.p999 >= STALL.as_nanos() as f64, "{latency:?}");
    assert!(
        result
            .rounds
            .iter()
            .all(|it| it.latency_ns.unwrap().worst <= latency.worst)
    );
}
