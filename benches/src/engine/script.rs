//! A workload as the very operations that every map is given.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::data::{KeyType, ValueType};

/// The usual number of operations between two looks at the clock.
pub(crate) const STEP: usize = 1024;

/// One operation. The Go program has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum Op {
    Get,
    /// Look up, and insert on a miss, as a cache does.
    Fetch,
    Insert,
    Remove,
    /// Read-modify-write, if the key is there.
    Update,
    /// Read-modify-write, or insert if the key is not there.
    Upsert,
    /// Visit every entry.
    Scan,
    // The rest are for the shapes of sync.Map's benchmarks.
    LoadOrStore,
    /// Remove, and put back what was there.
    RemoveAndRestore,
    /// Compare-and-swap from 0 to 42, and back if that worked.
    SwapAndBack,
    /// Compare-and-swap with an old value that is not the one stored.
    SwapUnequal,
    /// Compare-and-swap of the stored value for itself.
    SwapSame,
    /// Compare-and-delete, and put back what was there.
    DeleteEqualAndRestore,
    /// Remove the first key of a walk.
    RemoveAny,
    Clear,
}

/// Which trait a script calls, and with which types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Calls {
    Plain(KeyType, ValueType),
    SyncMap,
}

impl Calls {
    pub fn plain(key: KeyType, value_bytes: usize) -> Self {
        Self::Plain(key, ValueType::of(key, value_bytes))
    }

    pub fn types(self) -> (KeyType, ValueType) {
        match self {
            Self::Plain(key, value) => (key, value),
            Self::SyncMap => (KeyType::Integer, ValueType::Word),
        }
    }
}

/// The work of one thread.
///
/// In a script that loops, `ops` and `keys` may differ in length, so that each lap pairs them anew.
/// With a fixed pairing, the second lap's inserts would all overwrite and its removes all miss.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tape {
    pub ops: Arc<Vec<Op>>,
    /// Integer keys, or indices into `strings`.
    pub keys: Arc<Vec<u64>>,
    pub strings: Arc<Vec<String>>,
    /// How many lookups must miss in each step of `keys`, where no race can change that.
    pub misses: Option<Vec<u32>>,
}

impl Tape {
    pub fn new(ops: Vec<Op>, keys: Vec<u64>) -> Self {
        Self {
            ops: ops.into(),
            keys: keys.into(),
            ..Self::default()
        }
    }

    /// The same keys, all under one operation.
    pub fn with_only(&self, op: Op) -> Self {
        Self {
            ops: vec![op; self.keys.len()].into(),
            misses: None,
            ..self.clone()
        }
    }

    /// The tape that inserts these keys, then the one that reads each. The reads settle a map that
    /// adapts to its use, as a read/dirty map does.
    pub fn fill_and_settle(&self) -> Vec<Self> {
        vec![self.with_only(Op::Insert), self.with_only(Op::Get)]
    }

    pub fn steps(&self, step: usize) -> usize {
        self.keys.len().div_ceil(step)
    }

    /// The operations of step number `index`, which may be on a later lap.
    pub fn piece(&self, index: usize, step: usize) -> Piece<'_> {
        fn cut<T>(all: &[T], index: usize, step: usize) -> &[T] {
            let start = index % all.len().div_ceil(step) * step;
            &all[start..all.len().min(start + step)]
        }
        Piece {
            ops: cut(&self.ops, index, step),
            keys: cut(&self.keys, index, step),
            strings: &self.strings,
        }
    }

    pub fn whole(&self) -> Piece<'_> {
        Piece {
            ops: &self.ops,
            keys: &self.keys,
            strings: &self.strings,
        }
    }
}

/// Some consecutive operations of a tape.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    pub ops: &'a [Op],
    pub keys: &'a [u64],
    pub strings: &'a [String],
}

impl Piece<'_> {
    #[inline]
    pub fn split(self, size: usize) -> impl Iterator<Item = Self> {
        let parts = self.ops.chunks(size).zip(self.keys.chunks(size));
        parts.map(move |(ops, keys)| Self { ops, keys, ..self })
    }
}

/// What a steady workload needs of a map. The next one can take the map over if it needs the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fill {
    pub keys: usize,
    pub present: usize,
    pub calls: Calls,
    pub value_bytes: usize,
}

/// Everything that is done to a map in one workload.
#[derive(Debug)]
pub(crate) struct Script {
    /// Tells scripts apart, so that another process is sent each only once.
    pub id: u64,
    pub calls: Calls,
    pub value_bytes: usize,
    pub capacity: usize,
    /// Run on a new map, off the clock.
    pub setup: Vec<Tape>,
    /// One for each thread.
    pub tapes: Vec<Tape>,
    /// Operations between two looks at the clock: a multiple of `batch`.
    pub step: usize,
    pub batch: usize,
    /// Whether the tapes loop until time is up. If not, each pass is on a new map.
    pub loops: bool,
    pub fill: Option<Fill>,
    pub distinct_keys: usize,
    /// The length after any complete pass, where no race can change it.
    pub final_len: Option<usize>,
}

impl Script {
    /// A script that loops over `tapes` with single calls, on a map that starts empty.
    pub fn new(calls: Calls, tapes: Vec<Tape>, distinct_keys: usize) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            calls,
            value_bytes: 8,
            capacity: 0,
            setup: Vec::new(),
            tapes,
            step: STEP,
            batch: 1,
            loops: true,
            fill: None,
            distinct_keys,
            final_len: None,
        }
    }

    pub fn operations(&self) -> usize {
        self.tapes.iter().map(|tape| tape.keys.len()).sum()
    }
}
