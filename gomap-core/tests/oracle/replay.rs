//! Replays the oracle's lines on a `Map`, and compares the two after each.

use std::hash::{BuildHasherDefault, Hash, Hasher};

use gomap_core::Map;
use gomap_core::map::Header;

/// A key that brings the hash which Go's hasher gave it.
#[derive(PartialEq, Eq)]
struct Key {
    id: u64,
    hash: u64,
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

#[derive(Default)]
struct Verbatim(u64);

impl Hasher for Verbatim {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = u64::from_ne_bytes(bytes.try_into().unwrap());
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

type Subject = Map<Key, u64, BuildHasherDefault<Verbatim>>;
type Chain = Vec<[u8; 8]>;

/// What a run went through.
#[derive(Debug, Default)]
pub struct Coverage {
    pub operations: usize,
    pub doublings: usize,
    pub same_size_growths: usize,
    pub clears_in_mid_growth: usize,
    pub absent_deletes_in_mid_growth: usize,
}

impl Coverage {
    fn note(&mut self, operation: &str, before: Header, after: Header) {
        let busy = before.growing && before.count > 0;
        let absent_delete = operation.starts_with("delete") && operation.ends_with('-');
        self.operations += 1;
        self.doublings += usize::from(after.b > before.b);
        self.same_size_growths += usize::from(after.same_size_grow && !before.same_size_grow);
        self.clears_in_mid_growth += usize::from(busy && operation == "clear");
        self.absent_deletes_in_mid_growth += usize::from(busy && absent_delete);
    }
}

/// Panics at the first line after which the two maps differ.
pub fn replay(run: &str) -> Coverage {
    let mut coverage = Coverage::default();
    let mut map = Subject::default();
    let (mut current, mut old) = (Vec::new(), Vec::new());
    for (line, number) in run.lines().zip(1..) {
        let fields: Vec<_> = line.split('|').collect();
        let [operation, gos_header, current_changes, old_changes] = fields[..] else {
            panic!("line {number} does not have four fields");
        };
        if let Some(arguments) = operation.strip_prefix("make ") {
            let hint = arguments
                .split(' ')
                .next()
                .unwrap()
                .parse()
                .unwrap_or(usize::MAX);
            map = Map::with_capacity_and_hasher(hint, Default::default());
            (current, old) = (Vec::new(), Vec::new());
        } else {
            let before = map.header();
            apply(&mut map, operation);
            coverage.note(operation, before, map.header());
        }

        let Header {
            count,
            b,
            noverflow,
            growing,
            same_size_grow,
            nevacuate,
            ..
        } = map.header();
        let header = format!("{count} {b} {noverflow} {growing} {same_size_grow} {nevacuate}");
        assert_eq!(
            header, gos_header,
            "the header, at line {number}: {operation}"
        );

        let old_size = if growing {
            (1 << b) >> u8::from(!same_size_grow)
        } else {
            0
        };
        update(&mut current, 1 << b, current_changes);
        update(&mut old, old_size, old_changes);
        for (index, gos) in current.iter().enumerate() {
            assert_eq!(
                &map.tophashes(index),
                gos,
                "bucket {index}, at line {number}: {operation}"
            );
        }
        for (index, gos) in old.iter().enumerate() {
            let ours: Chain = map
                .old_chain(index)
                .unwrap()
                .iter()
                .map(|bucket| bucket.tophashes)
                .collect();
            assert_eq!(
                &ours, gos,
                "old bucket {index}, at line {number}: {operation}"
            );
        }
    }
    coverage
}

fn apply(map: &mut Subject, operation: &str) {
    let words: Vec<_> = operation.split(' ').collect();
    let [verb, id, hash, gos_value, ref rest @ ..] = words[..] else {
        assert_eq!(operation, "clear");
        return map.clear();
    };
    let key = Key {
        id: id.parse().unwrap(),
        hash: u64::from_str_radix(hash, 16).unwrap(),
    };
    let value = match (verb, rest) {
        ("assign", [value]) => map.insert(key, value.parse().unwrap()),
        ("get", []) => map.get(&key).copied(),
        ("delete", []) => map.remove(&key),
        _ => panic!("unknown operation: {operation}"),
    };
    assert_eq!(value, gos_value.parse().ok(), "the result of {operation}");
}

/// Brings our copy of one of Go's arrays up to date.
fn update(array: &mut Vec<Chain>, size: usize, changes: &str) {
    if array.len() != size {
        *array = vec![vec![[0; 8]]; size];
    }
    for change in changes.split_whitespace() {
        let (index, hex) = change.split_once('=').unwrap();
        let bucket = |at| {
            u64::from_str_radix(&hex[at..at + 16], 16)
                .unwrap()
                .to_be_bytes()
        };
        array[index.parse::<usize>().unwrap()] = (0..hex.len()).step_by(16).map(bucket).collect();
    }
}
