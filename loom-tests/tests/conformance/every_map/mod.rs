//! What holds on all four maps, on one thread.

pub mod memory;
mod model;
mod range;
pub mod reentry;
mod traits;
mod unwinding;

use gomap_core::ConcurrentMap;
use loom_tests::*;

use super::{FREES_AT_ONCE, Subject, maps, maps_with};
use crate::support::*;

/// Checks that what a map has let go of is freed: at once, or by `shrink_to_fit` if the map defers
/// it. Other tests' threads can hold deferred memory back for a moment.
#[track_caller]
fn frees(shrink_to_fit: impl Fn(), is_freed: impl Fn() -> bool) {
    if !FREES_AT_ONCE {
        let _watchdog = Watchdog::start();
        wait_until(|| {
            shrink_to_fit();
            is_freed()
        });
    }
    assert!(is_freed());
}
