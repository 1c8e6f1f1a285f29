//! Checks across all four maps: loom models and the conformance suite.
