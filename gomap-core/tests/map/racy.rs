//! What is particular to `RacyMap`: handles, the nil map and the fault.

use std::cell::Cell;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use gomap_core::{AccessKind, ConcurrentMap, Fault, RacyMap};
use loom_tests::{Census, Event, Tracked, Watchdog, on_threads, outcome, scaled, with_hook};

type Subject = RacyMap<Tracked, Tracked>;

/// A call that compares or clones a key while it is inside the map.
type Call = fn(&Subject, Tracked);

const FIRST_LINE: u32 = line!() + 3;
#[rustfmt::skip]
const CALLS: [(AccessKind, Call); 16] = [
    (AccessKind::Write, |map, key| _ = map.insert(key.clone(), key)),
    (AccessKind::Write, |map, key| _ = map.assign(key.clone(), key)),
    (AccessKind::Write, |map, key| _ = map.try_insert(key.clone(), key)),
    (AccessKind::Write, |map, key| _ = map.remove_if(&key, |_| false)),
    (AccessKind::Write, |map, key| _ = map.update(&key, |_| ())),
    (AccessKind::Write, |map, key| _ = map.compute(key, |old| old.cloned())),
    (AccessKind::Write, |map, key| map.entry(key, |_| ())),
    (AccessKind::Write, |map, key| map.retain(|stored, _| *stored == key)),
    (AccessKind::Write, |map, key| _ = map.insert_many([(key.clone(), key)])),
    (AccessKind::Read, |map, key| _ = map.get(&key)),
    (AccessKind::Read, |map, key| _ = map.contains_key(&key)),
    (AccessKind::Read, |map, key| _ = map.get_many(&[key])),
    (AccessKind::Iterate, |map, _| _ = map.iter().next()),
    (AccessKind::Iterate, |map, _| _ = map.keys().next()),
    (AccessKind::Iterate, |map, key| map.for_each(|stored, _| _ = *stored == key)),
    (AccessKind::Clone, |map, _| _ = map.deep_clone()),
];

/// Makes call `second` on another thread while this one is inside call `first`.
fn overlap(map: &Subject, first: usize, second: usize) {
    let census = Census::default();
    let pause_at = match CALLS[first].0 {
        AccessKind::Clone => Event::Clone,
        _ => Event::Eq,
    };
    let mut intruder = Some((map.clone(), census.make(1)));
    let intrude = move |event| {
        if let Some((map, key)) = intruder.take_if(|_| event == pause_at) {
            let builder = thread::Builder::new().name("intruder".into());
            let _ = builder
                .spawn(move || CALLS[second].1(&map, key))
                .unwrap()
                .join();
        }
    };
    with_hook(intrude, || CALLS[first].1(map, census.make(1)));
}

fn one_entry() -> Subject {
    RacyMap::from([Census::default().pair(1)])
}

#[test]
fn every_overlap_with_a_write_faults_and_names_both_sides() {
    let map = one_entry();
    for (first, second) in (0..CALLS.len()).flat_map(|a| (0..CALLS.len()).map(move |b| (a, b))) {
        let message = match (CALLS[first].0, CALLS[second].0) {
            (AccessKind::Write, other) | (other, AccessKind::Write) => Some(match other {
                AccessKind::Write => "concurrent map writes",
                AccessKind::Read => "concurrent map read and map write",
                AccessKind::Iterate => "concurrent map iteration and map write",
                AccessKind::Clone => "concurrent map clone and map write",
            }),
            _ => None,
        };
        let fault = map.catch_fault(|| overlap(&map, first, second)).err();
        assert_eq!(
            fault.as_ref().map(Fault::message),
            message,
            "{first}, {second}"
        );
        if let Some(fault) = fault {
            assert_eq!(fault.first.thread.id(), thread::current().id());
            assert_eq!(fault.second.thread.name(), Some("intruder"));
            for (access, call) in [(fault.first, first), (fault.second, second)] {
                assert_eq!(
                    (access.kind, access.site.file(), access.site.line()),
                    (CALLS[call].0, file!(), FIRST_LINE + call as u32)
                );
            }
        }
        assert!(map.len() == 1 && !map.is_writing());
    }
}

#[test]
fn a_fault_that_is_not_caught_ends_the_process_without_unwinding() {
    const AS_CHILD: &str = "GOMAP_TEST_FAULT";
    if std::env::var_os(AS_CHILD).is_some() {
        let map = one_entry();
        assert!(map.catch_fault(|| overlap(&map, 0, 0)).is_err());
        return overlap(&map, 0, 1);
    }
    let test = thread::current().name().unwrap().to_string();
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child
        .args(["--exact", &test])
        .env(AS_CHILD, "1")
        .output()
        .unwrap();
    let report = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{report}");
    assert!(
        report.starts_with("fatal error: concurrent map writes\n"),
        "{report}"
    );
    let sites = [0, 1].map(|call| format!("{}:{}:", file!(), FIRST_LINE + call));
    for part in [&sites[0], &sites[1], &test, "'intruder'", "ShardedMap"] {
        assert!(report.contains(part), "no {part} in {report}");
    }
}

#[test]
fn a_rare_write_among_steady_reads_is_caught_from_either_side() {
    let _watchdog = Watchdog::start();
    let map = RacyMap::from([(0, 0)]);
    let mut came_first = Vec::new();
    while !(came_first.contains(&AccessKind::Read) && came_first.contains(&AccessKind::Write)) {
        let stop = AtomicBool::new(false);
        let race = |thread| {
            // Yielding inside the map lets the threads meet on one core too.
            let _ = outcome(|| {
                while !stop.load(Relaxed) {
                    match thread {
                        0 => map.view(&0, |_| thread::yield_now()),
                        _ => map.update(&0, |_| thread::yield_now()),
                    };
                    (0..thread * 10).for_each(|_| thread::yield_now());
                }
            });
            stop.store(true, Relaxed);
        };
        let fault = map.catch_fault(|| on_threads(2, race)).unwrap_err();
        assert_eq!(fault.message(), "concurrent map read and map write");
        came_first.push(fault.first.kind);
    }
}

#[test]
fn a_refused_write_never_touches_the_table() {
    let map = RacyMap::new();
    let mut stored = Vec::new();
    let insert_some = |thread| {
        let keys = (0..scaled(5_000)).map(|key| key * 4 + thread);
        Vec::from_iter(keys.filter(|&key| outcome(|| map.insert(key, key)).is_ok()))
    };
    let _ = map.catch_fault(|| stored = on_threads(4, insert_some).concat());
    assert_eq!(map.len(), stored.len());
    assert!(stored.iter().all(|key| map.get(key) == Some(*key)));
}

#[test]
fn a_later_step_of_a_range_meets_a_write_too() {
    for (count, steps) in [(8, 1), (8, 8), (300, 100), (300, 300)] {
        let map = RacyMap::<_, _>::from_iter((0..count).map(|key| (key, key)));
        let mut range = map.iter();
        assert_eq!(range.by_ref().take(steps).count(), steps);
        let step = || thread::scope(|scope| scope.spawn(|| range.next()).join().ok());
        let mut step = Some(step);
        let outcome = map.catch_fault(|| map.update(&0, |_| step.take().unwrap()()));
        assert_eq!(
            outcome.unwrap_err().message(),
            "concurrent map iteration and map write"
        );
    }
}

#[test]
fn a_read_of_an_empty_map_meets_a_write_too() {
    let map = RacyMap::<u8, u8>::new();
    let read = || thread::scope(|scope| scope.spawn(|| map.get(&1)).join().is_ok());
    let outcome = map.catch_fault(|| map.entry(1, |_| read()));
    assert_eq!(
        outcome.unwrap_err().message(),
        "concurrent map read and map write"
    );
}

#[test]
fn clear_keeps_the_array_unless_a_destructor_refills_the_map() {
    let census = Census::default();
    let map = Subject::from_iter((0..100).map(|id| census.pair(id)));
    map.clear();
    let entry = census.pair(1);
    let heap = allocation_counter::measure(|| drop(map.insert(entry.0, entry.1)));
    assert_eq!((heap.count_total, census.alive()), (0, 2));

    let mut refill = Some((map.clone(), census.pair(2)));
    let on_drop = move |event| {
        if let Some((map, (key, value))) = refill.take_if(|_| event == Event::Drop) {
            map.insert(key, value);
        }
    };
    with_hook(on_drop, || map.clear());
    assert_eq!(Vec::from_iter(map.keys().map(|key| key.id)), [2]);
}

#[test]
fn len_never_faults() {
    let map = RacyMap::from([(1, 1)]);
    let seen = map.update(&1, |_| on_threads(1, |_| (map.len(), map.is_writing())));
    assert_eq!(seen.unwrap(), [(1, true)]);
}

#[test]
fn catching_passes_results_and_other_panics_through() {
    let map = one_entry();
    assert_eq!(map.catch_fault(|| 7).unwrap(), 7);
    let unrelated = outcome(|| map.catch_fault(|| panic!("unrelated")).is_ok());
    assert_eq!(unrelated.unwrap_err(), "unrelated");
    let nested = map.catch_fault(|| assert!(map.catch_fault(|| overlap(&map, 0, 0)).is_err()));
    assert!(nested.is_err() && map.catch_fault(|| ()).is_ok());
}

#[test]
fn a_clone_is_the_same_map() {
    let map = RacyMap::new();
    let handle = map.clone();
    thread::spawn(move || handle.insert("b", 2)).join().unwrap();
    map.insert("a", 1);
    assert_eq!(map.to_string(), "map[a:1 b:2]");
}

#[test]
fn the_nil_map_reads_as_empty_and_refuses_entries() {
    let nil = RacyMap::<u8, u8>::nil();
    assert_eq!((nil.get(&1), nil.get_or_zero(&1), nil.len()), (None, 0, 0));
    assert_eq!((nil.remove(&1), nil.iter().next()), (None, None));
    nil.clear();
    assert!(nil.deep_clone().is_nil() && !RacyMap::<u8, u8>::new().is_nil());
    assert_eq!(nil.to_string(), "map[]");

    let inserts: [fn(&RacyMap<u8, u8>); 7] = [
        |map| _ = map.insert(1, 1),
        |map| _ = map.assign(1, 1),
        |map| _ = map.try_insert(1, 1),
        |map| _ = map.get_or_insert_with(1, || 1),
        |map| _ = map.compute(1, |_| Some(1)),
        |map| map.entry(1, |entry| _ = entry.or_default()),
        |map| _ = map.insert_many([(1, 1)]),
    ];
    for insert in inserts {
        assert_eq!(
            outcome(|| insert(&nil)).unwrap_err(),
            "assignment to entry in nil map"
        );
        assert!(nil.is_empty());
    }
}

#[test]
fn retain_drops_unlocked_however_many_it_removes() {
    /// Counts the drops that find the flag clear.
    struct Probe<'a>(RacyMap<u64, Probe<'a>>, &'a Cell<u64>);

    impl Drop for Probe<'_> {
        fn drop(&mut self) {
            self.1.set(self.1.get() + u64::from(!self.0.is_writing()));
        }
    }

    // The first 512 wait on the stack, and the rest in lists.
    for count in [1, 512, 513, 1_500] {
        let unlocked = Cell::new(0);
        let map = RacyMap::new();
        let fill = |ids| (0..ids).for_each(|id| _ = map.insert(id, Probe(map.clone(), &unlocked)));
        fill(count + 1);
        let mut turns = 0..count;
        assert!(outcome(|| map.retain(|_, _| turns.next().map(|_| false).unwrap())).is_err());
        assert_eq!((unlocked.get(), map.len()), (count, 1));
        map.clear();
        fill(count);
        map.retain(|_, _| false);
        assert_eq!((unlocked.get(), map.len()), (2 * count + 1, 0));
    }
}
