//! Turning a hang into a failure.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

/// Seconds that a test may take. They are counted one by one, so a suspended process loses only one.
const PATIENCE: u32 = 120;

/// Ends the process, naming the test, unless it is dropped in time. A deadlocked thread cannot be
/// failed in any gentler way.
#[must_use = "it watches until it is dropped"]
pub struct Watchdog {
    _leash: Sender<()>,
}

impl Watchdog {
    /// Starts to watch the test on this thread.
    pub fn start() -> Self {
        let (leash, dropped) = mpsc::channel();
        let test = thread::current();
        thread::spawn(move || {
            let still_running =
                |_| dropped.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout);
            if (0..PATIENCE).all(still_running) {
                // `eprintln!` would be captured, and lost with the process.
                let _ = writeln!(
                    std::io::stderr(),
                    "{} hangs",
                    test.name().unwrap_or("a test")
                );
                std::process::exit(101);
            }
        });
        Self { _leash: leash }
    }
}

/// Yields until `condition` holds. Use it under a [`Watchdog`].
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        thread::yield_now();
    }
}
