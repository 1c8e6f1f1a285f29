#![cfg(loom)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gomap_checked::CheckedMap;
use gomap_core::{ConcurrentMap, RacyMap};
use gomap_sharded::ShardedMap;
use gomap_sync::SyncMap;
use loom::thread;
use seats::{Guest, Seat, book, book_carelessly, neighbours};

fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut search = loom::model::Builder::new();
    search.preemption_bound = Some(2);
    search.max_branches = 10_000;
    search.check(body);
}

trait Seats: ConcurrentMap<Seat, Guest> + Default + Send + Sync + 'static {}

impl<M: ConcurrentMap<Seat, Guest> + Default + Send + Sync + 'static> Seats for M {}

fn two_guests_want_one_seat<M: Seats>(book: fn(&M, Seat, Guest) -> bool) {
    model(move || {
        let seats = Arc::new(M::default());
        let shared = Arc::clone(&seats);
        let second = thread::spawn(move || book(&shared, 1, "second"));
        let first = book(&seats, 1, "first");
        assert!(first != second.join().unwrap(), "double booking");
    });
}

fn a_nested_read_beside_a_booking<M: Seats>() {
    model(|| {
        let seats = Arc::new(M::default());
        book(&*seats, 1, "first");
        let shared = Arc::clone(&seats);
        let second = thread::spawn(move || book(&*shared, 2, "second"));
        let seen = neighbours(&*seats, 1);
        assert!(matches!(seen, Some(("first", None | Some("second")))));
        assert!(second.join().unwrap());
    });
}

macro_rules! on_each_safe_map {
    ($($name:ident: $map:ident),*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn one_guest_gets_the_seat() {
                two_guests_want_one_seat::<$map<_, _>>(book);
            }

            #[test]
            #[should_panic = "double booking"]
            fn the_careless_booking_is_found_out() {
                two_guests_want_one_seat::<$map<_, _>>(book_carelessly);
            }

            #[test]
            fn a_nested_read_never_hangs() {
                a_nested_read_beside_a_booking::<$map<_, _>>();
            }
        }
    )*};
}

on_each_safe_map!(checked: CheckedMap, sharded: ShardedMap, sync: SyncMap);

#[test]
#[should_panic = "fatal error: concurrent map writes"]
fn sharing_a_racy_map_fails_every_time() {
    two_guests_want_one_seat::<RacyMap<_, _>>(book);
}

/// loom fails a model if a thread unwinds to its end, so each thread catches its own fault.
#[test]
fn a_fault_can_be_caught() {
    static FAULTED: AtomicBool = AtomicBool::new(false);
    model(|| {
        let seats = RacyMap::new();
        let shared = seats.clone();
        let second = thread::spawn(move || shared.catch_fault(|| book(&shared, 2, "second")));
        let first = seats.catch_fault(|| book(&seats, 1, "first"));
        if let Err(fault) = first.and(second.join().unwrap()) {
            assert_eq!((fault.message(), seats.len()), ("concurrent map writes", 1));
            FAULTED.store(true, Relaxed);
        }
    });
    assert!(FAULTED.load(Relaxed));
}
