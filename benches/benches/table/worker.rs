//! The Rust contenders. Each runs in a process of its own, as Go's do, so that none inherits
//! another's heap, and answers the requests that `main.go` describes.

use std::hash::Hash;
use std::hint::black_box;
use std::io;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use gomap_core::RandomState;

use crate::common::{Pauses, floor, resident_bytes, slowest_steps};
use crate::keys::{Key, KeySet, key};

/// The calls that are timed, on a map to `u64`.
trait Table<K>: Default {
    fn put(&mut self, key: K, value: u64);
    fn find(&self, key: &K) -> Option<u64>;
    fn delete(&mut self, key: &K);
    fn walk(&self, visit: impl FnMut(&K, u64));
    fn count(&self) -> u64;
}

type Ours<K> = gomap_core::Map<K, u64, RandomState>;
type Hashbrown<K> = hashbrown::HashMap<K, u64, RandomState>;

macro_rules! tables {
    ($($map:ident),*) => {$(
        impl<K: Hash + Eq> Table<K> for $map<K> {
            #[inline(always)]
            fn put(&mut self, key: K, value: u64) {
                self.insert(key, value);
            }

            #[inline(always)]
            fn find(&self, key: &K) -> Option<u64> {
                self.get(key).copied()
            }

            #[inline(always)]
            fn delete(&mut self, key: &K) {
                self.remove(key);
            }

            #[inline(always)]
            fn walk(&self, mut visit: impl FnMut(&K, u64)) {
                for (key, &value) in self {
                    visit(key, value);
                }
            }

            fn count(&self) -> u64 {
                self.len() as u64
            }
        }
    )*};
}
tables!(Ours, Hashbrown);

/// Answers requests on standard input until it closes.
pub fn serve(contender: &str) -> Result<()> {
    match contender {
        "Map" => serve_with::<Ours<_>, Ours<_>>(),
        "hashbrown" => serve_with::<Hashbrown<_>, Hashbrown<_>>(),
        _ => bail!("no such contender: {contender}"),
    }
}

fn serve_with<Numbers: Table<u64>, Words: Table<&'static str>>() -> Result<()> {
    let (mut numbers, mut words) = (KeySet::new(0), KeySet::new(0));
    for request in io::stdin().lines() {
        let request = request?;
        let answer = match request.split(' ').collect::<Vec<_>>()[..] {
            ["lives", "u64", keys, n] => {
                lives::<_, Numbers>(&mut numbers, keys.parse()?, n.parse()?)
            }
            ["lives", "string", keys, n] => {
                lives::<_, Words>(&mut words, keys.parse()?, n.parse()?)
            }
            ["growth", keys] => growth::<Numbers>(keys.parse()?)?,
            ["floor", bytes] => vec![longest(floor(bytes.parse()?, std::time::Duration::ZERO))],
            _ => bail!("bad request: {request}"),
        };
        let answer: Vec<_> = answer.iter().map(u64::to_string).collect();
        println!("{}", answer.join(" "));
    }
    Ok(())
}

/// Fills a new map, looks up, walks and empties it, `lives` times. Each map has a seed of its
/// own, so the branch predictor cannot learn a small one by heart.
fn lives<K: Key, T: Table<K>>(keys: &mut KeySet<K>, count: u64, lives: u64) -> Vec<u64> {
    if keys.stored.len() as u64 != count {
        *keys = KeySet::new(count);
    }
    let (mut nanoseconds, mut checksum) = ([0; 5], 0u64);
    for _ in 0..lives {
        let mut map = T::default();
        let phases = [insert, hit, miss, iterate, remove];
        for (total, phase) in nanoseconds.iter_mut().zip(phases) {
            let start = Instant::now();
            checksum = checksum.wrapping_add(black_box(phase)(&mut map, keys));
            *total += start.elapsed().as_nanos() as u64;
        }
    }
    nanoseconds.into_iter().chain([checksum]).collect()
}

fn insert<K: Key, T: Table<K>>(map: &mut T, keys: &KeySet<K>) -> u64 {
    for (&key, value) in keys.stored.iter().zip(0..) {
        map.put(key, value);
    }
    0
}

fn hit<K: Key, T: Table<K>>(map: &mut T, keys: &KeySet<K>) -> u64 {
    let probes = keys.present.iter().zip(0..);
    probes.map(|(key, i)| map.find(key).unwrap_or(0) ^ i).sum()
}

fn miss<K: Key, T: Table<K>>(map: &mut T, keys: &KeySet<K>) -> u64 {
    let found = keys.absent.iter().filter(|key| map.find(key).is_some());
    found.count() as u64
}

fn iterate<K: Key, T: Table<K>>(map: &mut T, _: &KeySet<K>) -> u64 {
    let mut sum = 0u64;
    map.walk(|key, value| sum = sum.wrapping_add(key.weight() ^ value));
    sum
}

fn remove<K: Key, T: Table<K>>(map: &mut T, keys: &KeySet<K>) -> u64 {
    for key in &keys.present {
        map.delete(key);
    }
    map.count()
}

fn growth<T: Table<u64>>(count: u64) -> Result<Vec<u64>> {
    let before = resident_bytes()?;
    let mut map = T::default();
    let slowest = longest(slowest_steps(count, |index| map.put(key(index), index)));
    let gained = resident_bytes()?.saturating_sub(before);
    ensure!(map.count() == count, "the map lost keys");
    Ok(vec![slowest, gained])
}

fn longest(pauses: Pauses) -> u64 {
    pauses.into_iter().max().unwrap_or(0)
}
