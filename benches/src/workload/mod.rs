//! What the maps are asked to do.

mod draw;
mod mix;
pub mod presets;
mod settings;
mod shapes;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use mix::Mix;
pub use settings::Settings;
pub use shapes::Shape;

use crate::data::{KeyType, ValueType};
use crate::engine::Script;
use crate::entrant::Entrant;
use crate::limits;
use crate::text::grouped;
use crate::trace::Trace;

/// Which hasher the maps use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hasher {
    /// All use [`CommonHasher`](crate::CommonHasher), so that the race is between the designs.
    Same,
    /// Each uses its default, as it comes out of the box.
    Own,
}

/// Operations drawn at random.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    /// The share of each operation.
    pub mix: Mix,
    /// How many keys all the threads draw from.
    pub keys: usize,
    /// The exponent of the Zipf distribution of keys. 0 is uniform.
    pub skew: f64,
    /// The share of reads that go to those keys. The others go to keys that are never stored.
    pub hit_rate: f64,
    /// The type of the keys.
    pub key_type: KeyType,
    /// Whether the map starts empty with no capacity, and each insert adds a new key until all are
    /// in. If not, it is presized and filled.
    pub growing: bool,
    /// Whether each insert adds a new key, and the newest keys are the most popular.
    pub latest: bool,
}

impl Default for Pattern {
    /// A table that is mostly read, with some keys much hotter than others.
    fn default() -> Self {
        Self {
            mix: Mix {
                read: 90.0,
                insert: 10.0,
                ..Mix::default()
            },
            keys: 100_000,
            skew: 0.99,
            hit_rate: 1.0,
            key_type: KeyType::Integer,
            growing: false,
            latest: false,
        }
    }
}

/// Where a workload's operations come from.
#[derive(Clone, Debug)]
pub enum Source {
    /// Drawn at random.
    Pattern(Pattern),
    /// One of the benchmarks of Go's `sync.Map`.
    Shape(Shape),
    /// A recorded log.
    Trace(Arc<Trace>),
}

/// One workload, at one number of threads.
#[derive(Clone, Debug)]
pub struct Workload {
    /// Its name in reports.
    pub name: String,
    /// Where its operations come from.
    pub source: Source,
    /// How many threads share the map.
    pub threads: usize,
    /// The size of a value.
    pub value_bytes: usize,
    /// How many operations of one kind come together. 1 is single calls.
    pub batch: usize,
    /// Which hasher the maps use.
    pub hasher: Hasher,
}

impl Workload {
    /// A workload of single calls on all cores, with 8-byte values and the common hasher.
    pub fn new(name: &str, source: Source) -> Self {
        Self {
            name: name.to_owned(),
            source,
            threads: crate::cores().min(limits::THREADS),
            value_bytes: 8,
            batch: 1,
            hasher: Hasher::Same,
        }
    }

    /// The workloads behind two charts of the HTML report: this one at other numbers of threads,
    /// then its keys and values under a range of write shares and skews.
    pub(crate) fn survey(&self) -> Vec<Self> {
        let most = (2 * crate::cores()).min(limits::THREADS);
        let doubling = (0..)
            .map(|power| 1 << power)
            .take_while(|&threads| threads <= most);
        let mut survey: Vec<_> = doubling
            .map(|threads| Self {
                threads,
                ..self.clone()
            })
            .collect();
        let like = Pattern {
            keys: self.keys().min(1_000_000),
            key_type: self.key_type(),
            ..Pattern::default()
        };
        for skew in [0.0, 0.7, 0.99, 1.3] {
            for insert in [0.0, 1.0, 10.0, 50.0, 100.0] {
                let mix = Mix {
                    read: 100.0 - insert,
                    insert,
                    ..Mix::default()
                };
                survey.push(Self {
                    name: format!("{insert}% writes, skew {skew}"),
                    source: Source::Pattern(Pattern {
                        mix,
                        skew,
                        ..like.clone()
                    }),
                    ..self.clone()
                });
            }
        }
        survey
    }

    /// Checks every setting.
    ///
    /// # Errors
    ///
    /// Names the first one that is out of bounds, or at odds with another.
    pub fn validate(&self) -> Result<()> {
        self.check()
            .with_context(|| format!("workload {:?}", self.name))
    }

    fn check(&self) -> Result<()> {
        limits::check("threads", self.threads, 1..=limits::THREADS)?;
        limits::check("value size", self.value_bytes, 8..=limits::VALUE_BYTES)?;
        limits::check("batch", self.batch, 1..=limits::BATCH)?;
        match &self.source {
            Source::Pattern(pattern) => return pattern.check(self.batch),
            Source::Shape(_) => ensure!(
                self.value_bytes == 8,
                "the value size of a sync.Map shape is fixed"
            ),
            Source::Trace(_) => {}
        }
        ensure!(
            self.batch == 1,
            "a batch size does not apply, because the order of its calls is fixed"
        );
        Ok(())
    }

    pub(crate) fn script(&self, seed: u64) -> Script {
        let script = match &self.source {
            Source::Pattern(pattern) => draw::script(self, pattern, seed),
            Source::Shape(shape) => shape.script(self.threads),
            Source::Trace(trace) => trace.script(self.threads, self.value_bytes),
        };
        Script {
            value_bytes: self.value_bytes,
            ..script
        }
    }

    pub(crate) fn key_type(&self) -> KeyType {
        match &self.source {
            Source::Pattern(pattern) => pattern.key_type,
            Source::Shape(_) => KeyType::Integer,
            Source::Trace(trace) => trace.key_type(),
        }
    }

    /// About how many keys a map holds.
    fn keys(&self) -> usize {
        match &self.source {
            Source::Pattern(pattern) => pattern.keys,
            Source::Shape(_) => 1024,
            Source::Trace(trace) => trace.distinct_keys(),
        }
    }

    /// The length of a pass that starts from an empty map, and cannot be cut short.
    fn operations_in_pass(&self) -> Option<usize> {
        match &self.source {
            Source::Pattern(pattern) if pattern.growing => Some(pattern.operations_to_grow()),
            Source::Trace(trace) => Some(trace.operations()),
            _ => None,
        }
    }

    pub(crate) fn has_long_passes(&self) -> bool {
        self.operations_in_pass() > Some(1_000_000)
    }

    /// A generous guess at one entry's bytes in any of the maps.
    fn entry_bytes(&self) -> usize {
        let key = if self.key_type() == KeyType::String {
            96
        } else {
            16
        };
        let spare = if ValueType::of(self.key_type(), self.value_bytes) == ValueType::Boxed {
            1
        } else {
            2
        };
        16 + key + spare * self.value_bytes
    }

    /// About how much memory a race needs. Steady maps are all alive at once, to be interleaved.
    pub(crate) fn bytes_needed(&self, entrants: &[Entrant]) -> u64 {
        let tables = entrants.iter().map(|it| {
            if it.unshared {
                self.threads.min(crate::cores())
            } else {
                1
            }
        });
        let one_at_a_time = self.operations_in_pass().is_some();
        let operations = self.operations_in_pass().unwrap_or(self.keys());
        let tables: usize = if one_at_a_time {
            tables.max().unwrap_or(0)
        } else {
            tables.sum()
        };
        let drawn_strings =
            matches!(&self.source, Source::Pattern(it) if it.key_type == KeyType::String);
        let tape = operations as u64 * if drawn_strings { 74 } else { 18 };
        tape + tables as u64 * self.keys() as u64 * self.entry_bytes() as u64
    }

    /// Resident size moves in pages, some of them huge, so a small map is weighed many times over.
    pub(crate) fn copies_to_weigh(&self, script: &Script) -> usize {
        let by_size = (24 << 20) / (script.distinct_keys * self.entry_bytes()).max(1);
        let by_time = if script.loops {
            usize::MAX
        } else {
            5_000_000 / script.operations()
        };
        by_size.min(by_time).clamp(1, 2000)
    }

    /// The workload in a line.
    pub fn describe(&self) -> String {
        let (key, value) = self.type_names();
        let source = match &self.source {
            Source::Pattern(pattern) => pattern.describe(),
            Source::Shape(shape) => shape.about().to_owned(),
            Source::Trace(trace) => format!(
                "{} accesses to {} keys",
                grouped(trace.operations() as u64),
                grouped(trace.distinct_keys() as u64)
            ),
        };
        let size = if value.starts_with("Box") {
            format!(" of {} bytes", self.value_bytes)
        } else {
            String::new()
        };
        format!("{source}; {key} to {value}{size}")
    }

    /// The key's and the value's type, as a program would write them.
    pub(crate) fn type_names(&self) -> (&'static str, &'static str) {
        let key = if self.key_type() == KeyType::String {
            "String"
        } else {
            "u64"
        };
        let value = match ValueType::of(self.key_type(), self.value_bytes) {
            ValueType::Word => "u64",
            ValueType::Inline256 => "[u8; 256]",
            ValueType::Boxed => "Box<[u8]>",
        };
        (key, value)
    }
}

impl Pattern {
    fn check(&self, batch: usize) -> Result<()> {
        self.mix.validate()?;
        limits::check("keys", self.keys, 1..=limits::KEYS)?;
        limits::check("skew", self.skew, 0.0..=limits::SKEW)?;
        limits::check("hit rate", self.hit_rate, 0.0..=1.0)?;
        ensure!(
            batch == 1 || self.mix.scan == 0.0,
            "scans cannot come in batches"
        );
        ensure!(
            self.hit_rate == 1.0 || self.mix.read > 0.0,
            "a hit rate needs reads in the mix"
        );
        if self.growing || self.latest {
            let setting = if self.growing { "growing" } else { "latest" };
            ensure!(self.mix.insert > 0.0, "{setting} needs inserts in the mix");
        }
        ensure!(
            !self.growing || self.operations_to_grow() <= limits::LINES,
            "growing to {} keys with {}% inserts takes over {} operations",
            self.keys,
            self.mix.insert,
            limits::LINES
        );
        Ok(())
    }

    fn operations_to_grow(&self) -> usize {
        (self.keys as f64 * 100.0 / self.mix.insert) as usize
    }

    fn describe(&self) -> String {
        let plural = if self.keys == 1 { "" } else { "s" };
        let mut text = format!("{}; {} key{plural}, ", self.mix, grouped(self.keys as u64));
        text += &if self.skew == 0.0 {
            "uniform".to_owned()
        } else {
            format!("zipf {}", self.skew)
        };
        if self.latest {
            text += ", newest first";
        }
        if self.hit_rate < 1.0 {
            text += &format!(", hit rate {}", self.hit_rate);
        }
        text + if self.growing {
            ", growing from empty"
        } else {
            ", presized"
        }
    }
}
