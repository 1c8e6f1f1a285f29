//! A map that gives a wrong result gets no figure.

use std::collections::HashMap;
use std::sync::Mutex;

use gomap_bench::{Contender, Entrant, Hasher, Report, SyncMapCalls, maps, presets};

use crate::{assert_refused, changed, quick, small};

const SOUND: u8 = 0;
const LOSES_INSERTS: u8 = 1;
const LOSES_UPDATES: u8 = 2;
const MIXES_UP_VALUES: u8 = 3;
const MISSES_PRESENT_KEYS: u8 = 4;
const KEEPS_REMOVED_KEYS: u8 = 5;
const FEIGNS_OVERWRITES: u8 = 6;

/// Has its fault on one key in eight.
#[derive(Default)]
struct Faulty<const FAULT: u8>(Mutex<HashMap<u64, u64>>);

impl<const FAULT: u8> Faulty<FAULT> {
    fn has(fault: u8, key: u64) -> bool {
        FAULT == fault && key.is_multiple_of(8)
    }
}

impl<const FAULT: u8> Contender<u64, u64> for Faulty<FAULT> {
    fn get(&self, key: &u64) -> Option<u64> {
        let found = self.0.lock().unwrap().get(key).copied();
        found
            .filter(|_| !Self::has(MISSES_PRESENT_KEYS, *key))
            .map(|value| value + u64::from(Self::has(MIXES_UP_VALUES, *key)))
    }

    fn insert(&self, key: u64, value: u64) -> Option<u64> {
        if Self::has(LOSES_INSERTS, key) {
            None
        } else if Self::has(FEIGNS_OVERWRITES, key) {
            Some(value)
        } else {
            self.0.lock().unwrap().insert(key, value)
        }
    }

    fn remove(&self, key: &u64) -> Option<u64> {
        if Self::has(KEEPS_REMOVED_KEYS, *key) {
            self.get(key)
        } else {
            self.0.lock().unwrap().remove(key)
        }
    }

    fn update(&self, key: &u64, change: impl Fn(&mut u64)) -> Option<u64> {
        let mut table = self.0.lock().unwrap();
        let value = table.get_mut(key)?;
        if !Self::has(LOSES_UPDATES, *key) {
            change(value);
        }
        Some(*value)
    }

    fn for_each(&self, mut visit: impl FnMut(&u64, &u64)) {
        self.0
            .lock()
            .unwrap()
            .iter()
            .for_each(|(key, value)| visit(key, value));
    }
}

/// Only what the `Clear` shape calls, and it clears nothing.
impl SyncMapCalls for Faulty<SOUND> {
    fn load_or_store(&self, _: u64, _: u64) -> Option<u64> {
        unreachable!()
    }

    fn compare_and_swap(&self, _: u64, _: u64, _: u64) -> bool {
        unreachable!()
    }

    fn compare_and_delete(&self, _: u64, _: u64) -> bool {
        unreachable!()
    }

    fn any_key(&self) -> Option<u64> {
        unreachable!()
    }

    fn clear(&self) {}
}

fn race<const FAULT: u8>(mix: &str) -> anyhow::Result<Report> {
    quick(
        vec![Entrant::new("mine").with(|_| Faulty::<FAULT>::default())],
        vec![small(mix)],
    )
    .run()
}

#[test]
fn a_sound_guest_is_measured_and_can_be_recommended() {
    let report = race::<SOUND>("read=40,insert=20,remove=20,update=10,fetch=9,scan=1").unwrap();
    assert_eq!(report.recommendation.map, "mine");
    assert!(report.results[0].ops_per_sec > 0.0);
}

#[test]
fn each_kind_of_wrong_result_is_caught() {
    assert_refused(
        race::<LOSES_INSERTS>("insert=100"),
        &["mine failed", "added"],
    );
    assert_refused(
        race::<KEEPS_REMOVED_KEYS>("insert=50,remove=50"),
        &["removed"],
    );
    assert_refused(race::<LOSES_UPDATES>("read=50,update=50"), &["updates"]);
    assert_refused(
        race::<MIXES_UP_VALUES>("read=100"),
        &["does not belong to its key"],
    );
    assert_refused(race::<MISSES_PRESENT_KEYS>("read=100"), &["lookups missed"]);
}

#[test]
fn a_wrong_length_is_caught_even_if_the_calls_agree_with_it() {
    let feigning = Entrant::new("mine").with(|_| Faulty::<FEIGNS_OVERWRITES>::default());
    let growing = changed("insert=100", |it| it.growing = true);
    assert_refused(
        quick(vec![feigning], vec![growing]).run(),
        &["keys, not 500"],
    );

    let hoarding =
        Entrant::new("mine").with_sync_map_calls(Hasher::Same, |_| Faulty::<SOUND>::default());
    let mut clear =
        presets::select(presets::named("sync-map").unwrap(), &["Clear".into()]).unwrap();
    clear[0].threads = 2;
    assert_refused(quick(vec![hoarding], clear).run(), &["through a clear"]);
}

#[test]
fn a_map_sits_out_the_types_that_it_was_not_entered_for() {
    let strings = changed("read=100", |it| it.key_type = gomap_bench::KeyType::String);
    assert_refused(
        quick(vec![maps::mutex::<maps::Integers>()], vec![strings]).run(),
        &["none of the maps"],
    );
}
