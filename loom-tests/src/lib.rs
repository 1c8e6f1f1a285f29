//! What gomap's test suites share: awkward hashers, keys and values that report what is done to
//! them, and a watchdog for hangs.
//!
//! Set `GOMAP_TEST_DIVISOR=20` to cut the long cases to a twentieth, as under a sanitizer.

#![forbid(unsafe_code)]

mod hashers;
mod range;
mod tracked;
mod watchdog;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{LazyLock, Mutex, Once};

pub use hashers::Hashing;
pub use range::RangeJudge;
pub use tracked::{Census, Event, Tracked, panics_at, with_hook};
pub use watchdog::{Watchdog, wait_until};

/// The size of a long case: `full`, divided by `GOMAP_TEST_DIVISOR` if that is set.
pub fn scaled(full: u64) -> u64 {
    static DIVISOR: LazyLock<u64> = LazyLock::new(|| {
        std::env::var("GOMAP_TEST_DIVISOR").map_or(1, |text| {
            let divisor = text.parse().ok().filter(|divisor| *divisor > 0);
            divisor.expect("GOMAP_TEST_DIVISOR must be a whole number above 0")
        })
    });
    full.div_ceil(*DIVISOR)
}

/// Runs `case` once for each seed, and names the one that fails. The seed also fixes where this
/// thread's iterators start.
pub fn for_seeds(count: u64, mut case: impl FnMut(&mut fastrand::Rng)) {
    for seed in 0..count {
        fastrand::seed(!seed);
        let mut random = fastrand::Rng::with_seed(seed);
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| case(&mut random))) {
            eprintln!("failed with seed {seed}");
            resume_unwind(panic);
        }
    }
}

/// The result of `body`. A panic in it is not printed, as thousands of backtraces would be slow.
///
/// # Errors
/// The message that it panicked with.
pub fn outcome<R>(body: impl FnOnce() -> R) -> Result<R, String> {
    thread_local!(static EXPECTED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !EXPECTED.get() {
                print(panic);
            }
        }));
    });
    let was_expected = EXPECTED.replace(true);
    let result = catch_unwind(AssertUnwindSafe(body));
    EXPECTED.set(was_expected);
    result.map_err(|panic| match panic.downcast::<String>() {
        Ok(message) => *message,
        Err(panic) => panic.downcast_ref::<&str>().unwrap_or(&"").to_string(),
    })
}

/// The items in order, to compare walks that start at random.
pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items
}

/// Runs `work` on `count` threads that start together, and returns each one's result.
pub fn on_threads<R: Send>(count: u64, work: impl Fn(u64) -> R + Sync) -> Vec<R> {
    let _watchdog = Watchdog::start();
    let start = std::sync::Barrier::new(count as usize);
    std::thread::scope(|scope| {
        let (start, work) = (&start, &work);
        let threads = Vec::from_iter((0..count).map(|thread| {
            scope.spawn(move || {
                start.wait();
                work(thread)
            })
        }));
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    })
}

/// An iterator that claims this many items, whatever it has.
pub struct Boastful<I>(pub I, pub usize);

impl<I: Iterator> Iterator for Boastful<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.1, Some(self.1))
    }
}

/// Forgets `value`, but keeps it reachable, so that a leak checker reports only accidents.
pub fn leak<T>(value: T) {
    static LEAKED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let address = Box::into_raw(Box::new(value)).expose_provenance();
    LEAKED.lock().unwrap().push(address);
}

/// Runs the examples in the pages that use more than the core.
#[cfg(all(doctest, not(loom)))]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/from-dashmap.md")]
#[doc = include_str!("../../docs/sharded-map.md")]
struct Manual;
