//! Go's classic map behind one reader-writer lock, safe to re-enter.
