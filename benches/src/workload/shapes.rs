//! The access patterns of the 24 benchmarks of Go 1.23's `sync.Map`, as tapes.

use crate::engine::{Calls, Op, Script, Tape};

/// Iterations on each thread's tape: fewer when there are many threads.
const ITERATIONS: u64 = 1 << 20;

/// The keys that most shapes cycle through.
const CYCLE: u64 = 1024;

/// One of the benchmarks of Go's `sync.Map`.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    name: &'static str,
    about: &'static str,
    /// The keys below this are stored first.
    stored: u64,
    body: Body,
}

/// What iteration `i` does. Each thread counts `i` through a range of its own.
#[derive(Clone, Copy, Debug)]
enum Body {
    /// The operation on key 0.
    Collide(Op),
    /// The operation on key `i`.
    Unique(Op),
    /// A load of `i` modulo the cycle.
    Load,
    /// The operation on `i` modulo this period if that key was stored first, or else on `i`.
    Mixed(Op, u64),
    /// A swap of a stored key, or else a swap and a delete of `i`.
    Swap,
    /// A load of `i`, and a store of it after as many loads as there have been stores.
    AdversarialAlloc,
    /// A load of `i`. Once a cycle, some key is deleted and `i` is stored.
    AdversarialDelete,
    /// A clear, then a store.
    Clear,
}

const fn shape(name: &'static str, stored: u64, body: Body, about: &'static str) -> Shape {
    Shape {
        name,
        about,
        stored,
        body,
    }
}

#[rustfmt::skip]
pub(super) const SHAPES: [Shape; 24] = {
    use Body::{Collide, Mixed, Unique};
    use Op::{DeleteEqualAndRestore as DeleteEqual, LoadOrStore, Remove, SwapSame};
    [
        shape("LoadMostlyHits", 1023, Body::Load, "loads, 1,023 hits to a miss"),
        shape("LoadMostlyMisses", 1, Body::Load, "loads, 1,023 misses to a hit"),
        shape("LoadOrStoreBalanced", 128, Mixed(LoadOrStore, 256), "load-or-store, half on new keys"),
        shape("LoadOrStoreUnique", 0, Unique(LoadOrStore), "load-or-store of new keys"),
        shape("LoadOrStoreCollision", 1, Collide(LoadOrStore), "load-or-store of one present key"),
        shape("LoadAndDeleteBalanced", 128, Mixed(Remove, 256), "deletes, half on keys that were once there"),
        shape("LoadAndDeleteUnique", 0, Unique(Remove), "deletes from an empty map"),
        shape("LoadAndDeleteCollision", 1, Collide(Op::RemoveAndRestore), "one key deleted and put back"),
        shape("Range", CYCLE, Collide(Op::Scan), "walks over 1,024 entries"),
        shape("AdversarialAlloc", 0, Body::AdversarialAlloc, "misses, and a new key after each promotion"),
        shape("AdversarialDelete", CYCLE, Body::AdversarialDelete, "misses, and one key replaced every 1,024"),
        shape("DeleteCollision", 1, Collide(Remove), "deletes of one key"),
        shape("SwapCollision", 1, Collide(Op::Insert), "swaps of one key"),
        shape("SwapMostlyHits", 1023, Body::Swap, "swaps, 1,023 present keys to a new one"),
        shape("SwapMostlyMisses", 1, Body::Swap, "swaps of new keys, each then deleted"),
        shape("CompareAndSwapCollision", 1, Collide(Op::SwapAndBack), "one value swapped there and back"),
        shape("CompareAndSwapNoExistingKey", 0, Unique(SwapSame), "compare-and-swap in an empty map"),
        shape("CompareAndSwapValueNotEqual", 1, Collide(Op::SwapUnequal), "compare-and-swap that always fails"),
        shape("CompareAndSwapMostlyHits", 1023, Mixed(SwapSame, CYCLE), "compare-and-swap, 1,023 hits to a miss"),
        shape("CompareAndSwapMostlyMisses", 1, Mixed(SwapSame, CYCLE), "compare-and-swap, 1,023 misses to a hit"),
        shape("CompareAndDeleteCollision", 1, Collide(DeleteEqual), "one key compared, deleted and put back"),
        shape("CompareAndDeleteMostlyHits", 1023, Mixed(DeleteEqual, CYCLE), "compare-and-delete, put back, mostly hits"),
        shape("CompareAndDeleteMostlyMisses", 1, Mixed(DeleteEqual, CYCLE), "compare-and-delete, put back, mostly misses"),
        shape("Clear", 0, Body::Clear, "a clear, then a store"),
    ]
};

impl Shape {
    /// Its name in Go, without `Benchmark`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in a few words.
    pub fn about(&self) -> &'static str {
        self.about
    }

    /// Whether the shape needs keys that it has never stored, and so cannot loop over a tape.
    fn adds_keys(&self) -> bool {
        matches!(
            self.body,
            Body::Unique(Op::LoadOrStore)
                | Body::Mixed(Op::LoadOrStore, _)
                | Body::AdversarialAlloc
                | Body::AdversarialDelete
        )
    }

    pub(super) fn script(&self, threads: usize) -> Script {
        let iterations = (ITERATIONS / threads as u64).next_multiple_of(CYCLE);
        // An odd offset in the cycle, as in Go, keeps the threads from starting on the same key.
        let first = |thread: u64| thread * (iterations + 2 * CYCLE + 389);
        let tapes: Vec<_> = (0..threads as u64)
            .map(|it| self.tape(first(it), iterations))
            .collect();

        let stored = Tape::new(Vec::new(), (0..self.stored).collect());
        let mut setup = stored.fill_and_settle();
        setup.push(stored.with_only(Op::Get));

        let mut keys: Vec<u64> = tapes
            .iter()
            .chain(&setup)
            .flat_map(|it| it.keys.iter().copied())
            .collect();
        keys.sort_unstable();
        keys.dedup();
        let script = Script::new(Calls::SyncMap, tapes, keys.len());
        let step = if matches!(self.body, Body::Collide(Op::Scan)) {
            16
        } else {
            script.step
        };
        Script {
            setup,
            step,
            loops: !self.adds_keys(),
            ..script
        }
    }

    fn tape(&self, first: u64, iterations: u64) -> Tape {
        let (mut ops, mut keys) = (Vec::new(), Vec::new());
        let mut call = |op, key| {
            ops.push(op);
            keys.push(key);
        };
        let (mut stores, mut loads_since_store) = (0, 0);
        for i in first..first + iterations {
            match self.body {
                Body::Collide(op) => call(op, 0),
                Body::Unique(op) => call(op, i),
                Body::Load => call(Op::Get, i % CYCLE),
                Body::Mixed(op, period) => call(
                    op,
                    if i % period < self.stored {
                        i % period
                    } else {
                        i
                    },
                ),
                Body::Swap if i % CYCLE < self.stored => call(Op::Insert, i % CYCLE),
                Body::Swap => {
                    call(Op::Insert, i);
                    call(Op::Remove, i);
                }
                Body::AdversarialAlloc => {
                    call(Op::Get, i);
                    loads_since_store += 1;
                    if loads_since_store > stores {
                        call(Op::LoadOrStore, i);
                        (stores, loads_since_store) = (stores + 1, 0);
                    }
                }
                Body::AdversarialDelete => {
                    call(Op::Get, i);
                    if i % CYCLE == 0 {
                        call(Op::RemoveAny, i);
                        call(Op::Insert, i);
                    }
                }
                Body::Clear => {
                    call(Op::Clear, i % 256);
                    call(Op::Insert, i % 256);
                }
            }
        }
        Tape::new(ops, keys)
    }
}
