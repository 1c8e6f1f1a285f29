//! What a map shows of its machinery.

/// The state of a map's two tables. See [`SyncMap::stats`](crate::SyncMap::stats).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Entries in `read`, deleted and expunged ones included.
    pub read: usize,
    /// Entries in `dirty`, which is empty unless `read` is amended.
    pub dirty: usize,
    /// Whether `dirty` is in use, so that a lookup which fails in `read` takes the mutex.
    pub amended: bool,
    /// Lookups that went to `dirty` since the last promotion. At `dirty` of them comes the next.
    pub misses: usize,
    /// Lookups that ever went to `dirty`.
    pub total_misses: u64,
    /// Times that `dirty` has become `read`.
    pub promotions: u64,
    /// Entries ever copied from `read` to a new `dirty`: the price of new keys.
    pub copied: u64,
}

/// Where a key is in its life. See [`SyncMap::key_state`](crate::SyncMap::key_state).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyState {
    /// In neither table.
    Absent,
    /// Present, but only in `dirty`: every call on it takes the mutex.
    Dirty,
    /// Present in `read`: no call on it takes the mutex.
    Read,
    /// Deleted, with its entry kept (Go's nil): storing it again is one compare-and-swap.
    Deleted,
    /// Deleted, and left out of `dirty`: storing it again takes the mutex, and the next promotion
    /// drops it.
    Expunged,
}
