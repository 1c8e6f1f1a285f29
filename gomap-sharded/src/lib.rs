//! A fast concurrent hash map: Go's classic map in shards, safe to re-enter.
