//! How often `SyncMap`'s lookups take its mutex.

use gomap_sync::ConcurrentMap;
use loom_tests::on_threads;

use super::maps;
use crate::support::twice;

#[test]
fn absent_keys_stop_taking_the_mutex_after_one_miss_for_each_dirty_key() {
    for map in maps(100, twice) {
        map.insert(100, 100);
        let before = map.stats();
        assert!(before.amended);
        on_threads(4, |_| {
            assert!((1_000..3_000).all(|key| !map.contains_key(&key)))
        });
        let after = map.stats();
        assert!(!after.amended && after.total_misses - before.total_misses <= before.dirty as u64);
    }
}
