//! Models of the shipped code, one file for each protocol. Run them with `cargo loom`.

#![cfg(loom)]

mod explore;

mod checked;
mod flag;
mod lesson;
mod shard_bias;
mod shard_lock;
mod shard_several;
mod shard_spread;
mod sync_reclaim;
mod sync_tables;
