//! A copy of a map's insides, to hold against the map after a write.

use std::fmt;

use gomap_core::map::tophash::{EVACUATED_EMPTY, EVACUATED_X};
use gomap_core::map::{BucketView, Header};

use super::sample::SampleMap;

pub const CELLS: usize = 8;

pub struct Cell {
    pub tophash: u8,
    pub entry: Option<(String, String)>,
}

impl Cell {
    pub fn key(&self) -> Option<&str> {
        self.entry.as_ref().map(|(key, _)| key.as_str())
    }
}

/// The cells of a bucket, followed by those of each of its overflow buckets.
pub struct Chain {
    pub index: usize,
    pub is_old: bool,
    pub cells: Vec<Cell>,
}

impl Chain {
    fn new(index: usize, is_old: bool, buckets: &[BucketView<String, String>]) -> Self {
        let cells = buckets
            .iter()
            .flat_map(|bucket| bucket.tophashes.into_iter().zip(bucket.entries))
            .map(|(tophash, entry)| Cell {
                tophash,
                entry: entry.map(|(key, value)| (key.clone(), value.clone())),
            })
            .collect();
        Self {
            index,
            is_old,
            cells,
        }
    }

    pub fn is_evacuated(&self) -> bool {
        (EVACUATED_X..=EVACUATED_EMPTY).contains(&self.cells[0].tophash)
    }

    pub fn name(&self) -> String {
        let age = if self.is_old { "old " } else { "" };
        format!("{age}bucket {}", self.index)
    }

    /// Each key, with where it is.
    pub fn keys(&self) -> impl Iterator<Item = (&str, Place<'_>)> {
        let cells = self.cells.iter().enumerate();
        cells.filter_map(|(at, cell)| Some((cell.key()?, Place { chain: self, at })))
    }

    pub fn find(&self, key: &str) -> Option<Place<'_>> {
        self.keys()
            .find_map(|(stored, place)| (stored == key).then_some(place))
    }
}

/// One cell of a chain.
pub struct Place<'a> {
    pub chain: &'a Chain,
    pub at: usize,
}

impl Place<'_> {
    /// The name of the cell within its chain.
    pub fn cell(&self) -> String {
        match (self.at / CELLS, self.at % CELLS) {
            (0, cell) => format!("cell {cell}"),
            (depth, cell) => format!("overflow {depth} cell {cell}"),
        }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.chain.name(), self.cell())
    }
}

pub struct Snapshot {
    pub header: Header,
    pub current: Vec<Chain>,
    /// Empty unless the map is growing.
    pub old: Vec<Chain>,
}

impl Snapshot {
    pub fn of(map: &SampleMap) -> Self {
        let header = map.header();
        let size = 1 << header.b;
        let old_size = if header.same_size_grow {
            size
        } else {
            size / 2
        };
        Self {
            header,
            current: (0..size)
                .map(|i| Chain::new(i, false, &map.chain(i)))
                .collect(),
            old: (0..old_size)
                .map_while(|i| Some(Chain::new(i, true, &map.old_chain(i)?)))
                .collect(),
        }
    }

    pub fn chains(&self) -> impl Iterator<Item = &Chain> {
        self.old.iter().chain(&self.current)
    }
}

/// The chain that a hash's low bits pick, unless the array is absent.
pub fn chain_for(array: &[Chain], hash: u64) -> Option<&Chain> {
    array.get(hash as usize & array.len().checked_sub(1)?)
}
