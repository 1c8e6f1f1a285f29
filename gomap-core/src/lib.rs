//! Go's classic map in Rust, with its incremental growth and its concurrent-write fault.
