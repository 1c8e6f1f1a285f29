//! Go's classic map in Rust, with its fault.
//!
//! - [`Map`] is the table: 8-cell buckets, overflow chains and incremental growth, the same as
//!   Go 1.23's to the byte of every tophash, with the methods of std's `HashMap`.
//! - [`RacyMap`] is Go's map value: a handle that threads can share, and that ends the program with
//!   `fatal error: concurrent map writes` when they do.
//! - [`ConcurrentMap`] is the interface of `RacyMap` and of its three cures, `gomap-checked`,
//!   `gomap-sharded` and `gomap-sync`.
//!
//! Choose `Map` over std's when one slow insert matters more than the average: it never stops to
//! move all its entries. It is about as fast as hashbrown overall, slower on misses in a large map,
//! and a tenth larger.
//!
//! The `serde` and `rayon` features add those crates' traits.

#![deny(unsafe_code)]

mod concurrent;
mod cursor;
mod float;
mod hasher;
pub mod map;
mod racy;
mod set;
#[doc(hidden)]
pub mod shared;
mod sync;
#[allow(unsafe_code)]
mod table;

pub use concurrent::{ConcurrentMap, OwningMap};
pub use equivalent::Equivalent;
pub use float::Float;
pub use hasher::RandomState;
pub use map::{Entry, Map};
pub use racy::{Access, AccessKind, Fault, RacyMap};
pub use set::Set;
pub use shared::{Iter, Keys};
pub use table::TryReserveError;

#[cfg(doctest)]
#[doc = include_str!("../../docs/from-go.md")]
#[doc = include_str!("../../docs/fault.md")]
struct Manual;
