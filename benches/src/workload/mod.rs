//! What the maps are asked to do.

mod draw;
mod mix;
mod pattern;
pub mod presets;
mod settings;
mod shapes;
mod size;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use mix::Mix;
pub use pattern::Pattern;
pub use settings::Settings;
pub use shapes::Shape;

use crate::data::{KeyType, ValueType};
use crate::engine::Script;
use crate::limits;
use crate::text::{count, grouped};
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

    fn value_type(&self) -> ValueType {
        ValueType::of(self.key_type(), self.value_bytes)
    }

    /// The workload in a line.
    pub fn describe(&self) -> String {
        let (key, value) = self.type_names();
        let source = match &self.source {
            Source::Pattern(pattern) => pattern.describe(),
            Source::Shape(shape) => shape.about().to_owned(),
            Source::Trace(trace) => format!(
                "{} accesses to {}",
                grouped(trace.operations() as u64),
                count(trace.distinct_keys(), "key")
            ),
        };
        let size = if self.value_type() == ValueType::Boxed {
            format!(" of {} bytes", self.value_bytes)
        } else {
            String::new()
        };
        format!("{source}; {key} to {value}{size}")
    }

    /// The key's and the value's type, as a program would write them.
    pub(crate) fn type_names(&self) -> (&'static str, &'static str) {
        let key = match self.key_type() {
            KeyType::Integer => "u64",
            KeyType::String => "String",
        };
        let value = match self.value_type() {
            ValueType::Word => "u64",
            ValueType::Inline256 => "[u8; 256]",
            ValueType::Boxed => "Box<[u8]>",
        };
        (key, value)
    }
}
