//! Booking seats, on any of gomap's maps. Nothing here knows about loom.

use gomap_core::ConcurrentMap;

pub type Seat = u32;
pub type Guest = &'static str;

/// Books the seat if it is free, and tells whether it did.
pub fn book(seats: &impl ConcurrentMap<Seat, Guest>, seat: Seat, guest: Guest) -> bool {
    seats.try_insert(seat, guest).is_ok()
}

/// The same with a bug: another guest can come between the two calls.
pub fn book_carelessly(seats: &impl ConcurrentMap<Seat, Guest>, seat: Seat, guest: Guest) -> bool {
    let free = !seats.contains_key(&seat);
    if free {
        seats.insert(seat, guest);
    }
    free
}

/// Who has this seat, and who has the next.
pub fn neighbours(
    seats: &impl ConcurrentMap<Seat, Guest>,
    seat: Seat,
) -> Option<(Guest, Option<Guest>)> {
    seats.view(&seat, |guest| (*guest, seats.get(&(seat + 1))))
}
