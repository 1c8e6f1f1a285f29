//! A fair race for concurrent hash maps: workloads, contenders and statistics.
