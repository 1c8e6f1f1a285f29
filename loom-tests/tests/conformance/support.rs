//! Helpers that do not depend on the map's type.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::time::Duration;

use gomap_core::ConcurrentMap;
use loom_tests::{on_threads, outcome, scaled, wait_until};

/// Defines `maps` and `maps_with` from a module's `build` and `STATES`.
macro_rules! builders {
    () => {
        /// A map in each inner state, with `entry(id)` for each id below `count`.
        fn maps<K: Hash + Eq, V>(
            count: u64,
            entry: impl Fn(u64) -> (K, V),
        ) -> impl Iterator<Item = Subject<K, V>> {
            maps_with(Hashing::Good, count, entry)
        }

        fn maps_with<K: Hash + Eq, V>(
            hashing: Hashing,
            count: u64,
            entry: impl Fn(u64) -> (K, V),
        ) -> impl Iterator<Item = Subject<K, V>> {
            (0..STATES).map(move |state| build(state, hashing, (0..count).map(&entry).collect()))
        }
    };
}
pub(crate) use builders;

pub fn twice(id: u64) -> (u64, u64) {
    (id, id)
}

pub fn filled<K, V, M: ConcurrentMap<K, V>>(map: M, entries: Vec<(K, V)>) -> M {
    for (key, value) in entries {
        map.insert(key, value);
    }
    map
}

/// Whether a call back into a map worked. Its only other right outcome is to name the cause.
pub fn works(call: impl FnOnce()) -> bool {
    outcome(call)
        .inspect_err(|message| assert!(message.starts_with("re-entrant map call"), "{message}"))
        .is_ok()
}

/// Long enough for other threads to run into a lock that the caller holds. No test fails if they
/// do not.
pub fn linger() {
    std::thread::sleep(Duration::from_micros(200));
}

/// Runs `main` while `helpers` threads repeat `step`, which is told its thread. Each has made a
/// step before `main` begins.
pub fn meanwhile(helpers: u64, step: impl Fn(u64) + Sync, main: impl Fn() + Sync) {
    struct Finish<'a>(&'a AtomicBool);

    impl Drop for Finish<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let (finished, started) = (AtomicBool::new(false), AtomicU64::new(0));
    on_threads(helpers + 1, |thread| {
        let _finish = Finish(&finished);
        if thread == helpers {
            wait_until(|| started.load(Relaxed) == helpers || finished.load(Relaxed));
            return main();
        }
        step(thread);
        started.fetch_add(1, Relaxed);
        while !finished.load(Relaxed) {
            step(thread);
        }
    });
}

/// Checks that `victim` gets its turns while four threads repeat `hog`, which lingers in the map so
/// that it is never free. The measure is the hogs' progress, not the clock.
pub fn gets_its_turn(name: &str, hog: impl Fn(u64) + Sync, victim: impl Fn() + Sync) {
    let since_last_turn = AtomicU64::new(0);
    let counted_hog = |thread| {
        hog(thread);
        assert!(
            since_last_turn.fetch_add(1, Relaxed) < 20_000,
            "{name} starves"
        );
    };
    meanwhile(4, counted_hog, || {
        for _ in 0..5 {
            victim();
            since_last_turn.store(0, Relaxed);
            linger();
        }
    });
}

/// Moves amounts both ways between 6 accounts, while `audit` returns their total as it is at one
/// moment. `transfer` is given two accounts, which may be the same.
pub fn transfers_keep_the_total(
    transfer: impl Fn(u64, u64) + Sync,
    audit: impl Fn() -> u64 + Sync,
) {
    let total = audit();
    let step = |_| transfer(fastrand::u64(..6), fastrand::u64(..6));
    meanwhile(3, step, || {
        (0..scaled(3_000)).for_each(|_| assert_eq!(audit(), total));
    });
}

/// Keeps replacing a map's `count` keys with the same keys under a higher generation, while threads
/// check that no key is ever missing or older than one seen before, and that `snapshot` gives all
/// the values of one generation.
pub fn replacements_are_atomic(
    map: &(impl ConcurrentMap<u64, u64> + Sync),
    replace_all: impl Fn(Vec<(u64, u64)>) + Sync,
    snapshot: impl Fn() -> Vec<u64> + Sync,
) {
    let count = map.len();
    let newest_seen = AtomicU64::new(0);
    let read = |thread| {
        let floor = newest_seen.load(SeqCst);
        let seen = match thread {
            0 => snapshot(),
            _ => vec![
                map.get(&fastrand::u64(..count as u64))
                    .expect("no key goes missing"),
            ],
        };
        assert!(seen[0] >= floor && seen.iter().all(|value| *value == seen[0]));
        assert!(map.len() == count && (thread > 0 || seen.len() == count));
        newest_seen.fetch_max(seen[0], SeqCst);
    };
    meanwhile(3, read, || {
        for generation in 1..scaled(200) {
            replace_all((0..count as u64).map(|key| (key, generation)).collect());
        }
    });
}
