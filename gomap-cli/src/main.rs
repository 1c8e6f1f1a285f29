//! The `gomap` command.

fn main() {}
