//! A `Hash`, `Eq` or `Drop` that lies or panics may lose a call, but never an allocation.

use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use gomap_sync::{ConcurrentMap, SyncMap};

use crate::{Census, Counted, alone};

/// Lies or panics in one call of every 20.
struct Fickle<'a>(Counted<'a>, &'a RefCell<fastrand::Rng>);

impl Fickle<'_> {
    fn lies(&self) -> bool {
        let roll = self.1.borrow_mut().u8(..60);
        if roll == 0 {
            resume_unwind(Box::new(()));
        }
        roll < 3
    }
}

impl Hash for Fickle<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (*self.0.0 / 2 + u64::from(self.lies())).hash(state);
    }
}

impl PartialEq for Fickle<'_> {
    fn eq(&self, other: &Self) -> bool {
        assert!(*self.0.0 != u64::MAX && *other.0.0 != u64::MAX);
        (self.0 == other.0) != self.lies()
    }
}

impl Eq for Fickle<'_> {}

#[test]
fn fickle_keys_are_still_dropped_once() {
    let _alone = alone();
    for keys in [6, 300] {
        let (census, dice) = (Census::default(), fastrand::Rng::with_seed(keys).into());
        let mut random = fastrand::Rng::with_seed(0);
        let map = SyncMap::new();
        for _ in 0..50_000 {
            let key = Fickle(census.make(random.u64(..keys)), &dice);
            let outcome = catch_unwind(AssertUnwindSafe(|| match random.u32(..1000) {
                0 => map.clear(),
                1..10 => map.shrink_to_fit(),
                10..400 => map.store(key, census.make(0)),
                400..550 => _ = map.remove(&key),
                550..700 => _ = map.remove_if(&key, |_| true),
                _ => _ = map.get(&key),
            }));
            assert!(outcome.err().is_none_or(|panic| panic.is::<()>()));
        }
        assert_eq!(map.len(), map.into_iter().count());
        assert_eq!(census.alive(), 0);
    }
}

#[test]
fn a_destructor_that_panics_spares_the_others() {
    struct Bomb<'a>(#[allow(dead_code)] Counted<'a>, &'a Cell<bool>);

    impl Drop for Bomb<'_> {
        fn drop(&mut self) {
            if self.1.take() {
                resume_unwind(Box::new(()));
            }
        }
    }

    let _alone = alone();
    let (census, armed) = (Census::default(), Cell::new(true));
    let map = SyncMap::new();
    let fill = || (0..500).for_each(|at| map.store(at % 20, Bomb(census.make(0), &armed)));
    assert!(catch_unwind(AssertUnwindSafe(fill)).is_err());
    fill();
    armed.set(true);
    assert!(catch_unwind(AssertUnwindSafe(|| drop(map))).is_err());
    assert_eq!(census.alive(), 0);
}
