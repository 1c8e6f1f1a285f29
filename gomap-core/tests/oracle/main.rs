//! Holds `Map` to Go 1.23's real map, operation by operation.
//!
//! `go/` prints what Go does. `small.txt` is its recorded `small` run, so plain `cargo test`
//! needs no Go. With `GOMAP_GO123` naming Go 1.23's `go` command, the `full` run is checked live.

mod replay;

use std::env;
use std::ffi::OsStr;
use std::process::Command;

use gomap_core::Map;
use replay::replay;

const RECORDED: &str = include_str!("small.txt");

fn run_oracle(go: &OsStr, size: &str) -> String {
    let run = Command::new(go)
        .args(["run", ".", size])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracle/go"))
        .output()
        .unwrap_or_else(|error| panic!("cannot run GOMAP_GO123 ({}): {error}", go.display()));
    assert!(
        run.status.success(),
        "{}",
        String::from_utf8_lossy(&run.stderr)
    );
    String::from_utf8(run.stdout).unwrap()
}

#[test]
fn every_operation_leaves_the_header_and_tophashes_that_go_does() {
    let recorded = replay(RECORDED);
    println!("recorded: {recorded:?}");
    assert!(recorded.doublings >= 10 && recorded.same_size_growths >= 3);
    assert!(recorded.clears_in_mid_growth >= 2 && recorded.absent_deletes_in_mid_growth >= 1);

    let Some(go) = env::var_os("GOMAP_GO123") else {
        return;
    };
    let is_current = run_oracle(&go, "small").lines().eq(RECORDED.lines());
    assert!(
        is_current,
        "small.txt is stale: in go/, run `go run . small > ../small.txt`"
    );
    let live = replay(&run_oracle(&go, "full"));
    println!("live: {live:?}");
    assert!(live.operations >= 300_000);
    assert!(live.doublings >= 50 && live.same_size_growths >= 100);
}

/// From B = 16 on Go counts overflow buckets by sampling, which the oracle cannot follow.
/// An exact count would pass 2^15 here, and regrow the map without end.
#[test]
fn ten_million_random_inserts_start_no_same_size_growth() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut map = Map::new();
    for _ in 0..10_000_000 {
        map.insert(random.u64(..), ());
        assert!(!map.header().same_size_grow, "at {:?}", map.header());
    }
    assert_eq!((map.len(), map.header().b), (10_000_000, 21));
}
