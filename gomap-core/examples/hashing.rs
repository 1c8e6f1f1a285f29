//! A lookup hashes the whole key and then compares it, so its cost follows the key's size.
//! Run this with `--release`.

use std::hash::{Hash, Hasher};
use std::hint::black_box;
use std::time::Instant;

use gomap_core::Map;

const KEYS: u32 = 100;
const PASSES: u32 = 5_000;

#[derive(Hash, PartialEq, Eq)]
struct Order {
    customer: String,
    items: [u64; 64],
}

/// Counts the bytes that a key feeds to a hasher.
struct ByteCount(u64);

impl Hasher for ByteCount {
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len() as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

fn measure<K: Hash + Eq>(name: &str, key: impl Fn(u32) -> K) {
    let map: Map<K, u32> = (0..KEYS).map(|i| (key(i), i)).collect();
    let probes: Vec<K> = (0..KEYS).map(key).collect();
    let start = Instant::now();
    for _ in 0..PASSES {
        assert!(
            black_box(&probes)
                .iter()
                .all(|probe| map.contains_key(probe))
        );
    }
    let each = start.elapsed().as_secs_f64() * 1e9 / f64::from(KEYS * PASSES);

    let mut bytes = ByteCount(0);
    probes[0].hash(&mut bytes);
    println!(
        "{name:<7}{:>4} bytes hashed{each:>7.1} ns a lookup",
        bytes.finish()
    );
}

/// Runs the program.
pub fn main() {
    let name = |i| format!("customer-{i:08}");
    measure("u32", |i| i);
    measure("u64", u64::from);
    measure("string", name);
    measure("array", |i| [u64::from(i); 16]);
    measure("struct", |i| Order {
        customer: name(i),
        items: [i.into(); 64],
    });
}
