//! Go's sync.Map in Rust: a read map and a dirty map, with lock-free reads.
