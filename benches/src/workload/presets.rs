//! Named workloads.

use anyhow::{Context, Result, ensure};

use super::shapes::SHAPES;
use super::{Mix, Pattern, Source, Workload};
use crate::data::KeyType;

/// A named workload, or set of workloads.
#[derive(Clone, Copy, Debug)]
pub struct Preset {
    /// The name that `--preset` takes.
    pub name: &'static str,
    build: Build,
}

#[derive(Clone, Copy, Debug)]
enum Build {
    One(&'static str, fn() -> Pattern),
    Many(&'static str, fn() -> Vec<Workload>),
}

const fn one(name: &'static str, about: &'static str, pattern: fn() -> Pattern) -> Preset {
    Preset {
        name,
        build: Build::One(about, pattern),
    }
}

const fn many(name: &'static str, about: &'static str, cells: fn() -> Vec<Workload>) -> Preset {
    Preset {
        name,
        build: Build::Many(about, cells),
    }
}

/// Every preset.
pub const ALL: &[Preset] = &[
    one(
        "default",
        "a table that is mostly read, with hot keys",
        Pattern::default,
    ),
    one(
        "cache",
        "look up by string, fill on a miss, evict now and then",
        || Pattern {
            key_type: KeyType::String,
            ..zipf("fetch=95,remove=5")
        },
    ),
    one("counters", "increment the counts of hot keys", || Pattern {
        keys: 10_000,
        ..zipf("read=5,update=95")
    }),
    one(
        "registry",
        "a few names, written rarely and read all the time",
        || Pattern {
            keys: 1000,
            key_type: KeyType::String,
            ..uniform("read=99.9,insert=0.1")
        },
    ),
    one(
        "sessions",
        "string keys that come and go, with a rare sweep",
        || Pattern {
            keys: 10_000,
            key_type: KeyType::String,
            ..uniform("read=69.99,update=20,insert=8,remove=2,scan=0.01")
        },
    ),
    one("ycsb-a", "YCSB A: half reads, half overwrites", || {
        zipf("read=50,insert=50")
    }),
    one("ycsb-b", "YCSB B: mostly reads", || {
        zipf("read=95,insert=5")
    }),
    one("ycsb-c", "YCSB C: only reads", || zipf("read=100")),
    one("ycsb-d", "YCSB D: reads of the latest inserts", || {
        Pattern {
            latest: true,
            ..zipf("read=95,insert=5")
        }
    }),
    one(
        "ycsb-f",
        "YCSB F: half reads, half read-modify-writes",
        || zipf("read=50,update=50"),
    ),
    one("read-heavy", "conc-map-bench's ReadHeavy mix", || {
        uniform("read=98,insert=1,remove=1")
    }),
    one("exchange", "conc-map-bench's Exchange mix", || {
        uniform("read=10,insert=40,remove=40,update=10")
    }),
    one(
        "rapid-grow",
        "conc-map-bench's RapidGrow mix, from empty",
        || Pattern {
            growing: true,
            ..uniform("read=5,insert=80,remove=5,update=10")
        },
    ),
    many(
        "grid",
        "24 cells: three sizes, two skews and four mixes",
        grid,
    ),
    many(
        "off-grid",
        "strings, large values, growth, one thread, one key, many threads",
        off_grid,
    ),
    many(
        "sync-map",
        "the shapes of the 24 benchmarks of Go's sync.Map",
        sync_map,
    ),
];

impl Preset {
    /// What it stands for, in a few words.
    pub fn about(&self) -> &'static str {
        match self.build {
            Build::One(about, _) | Build::Many(about, _) => about,
        }
    }

    /// Its workloads, on all cores unless they are about the number of threads.
    pub fn workloads(&self) -> Vec<Workload> {
        match self.build {
            Build::One(_, pattern) => vec![drawn(self.name, pattern())],
            Build::Many(_, cells) => cells(),
        }
    }
}

/// The workloads of the preset called `name`.
///
/// # Errors
///
/// If there is no such preset.
pub fn named(name: &str) -> Result<Vec<Workload>> {
    let is_named = |preset: &&Preset| preset.name.eq_ignore_ascii_case(name.trim());
    let preset = ALL.iter().find(is_named).with_context(|| {
        let names = Vec::from_iter(ALL.iter().map(|preset| preset.name)).join(", ");
        format!("there is no preset {name:?}: choose from {names}")
    })?;
    Ok(preset.workloads())
}

/// Keeps the workloads that any of `filters` matches. A filter such as `1k/zipf` matches a name that
/// has all of its parts, in any order. No filter keeps all.
///
/// # Errors
///
/// If a filter matches nothing.
pub fn select(mut workloads: Vec<Workload>, filters: &[String]) -> Result<Vec<Workload>> {
    let matches = |filter: &str, workload: &Workload| {
        let has = |part: &str| {
            workload
                .name
                .split('/')
                .any(|it| it.eq_ignore_ascii_case(part))
        };
        filter.split('/').all(has)
    };
    for filter in filters {
        let names = || {
            workloads
                .iter()
                .map(|it| &*it.name)
                .collect::<Vec<_>>()
                .join(", ")
        };
        ensure!(
            workloads.iter().any(|it| matches(filter, it)),
            "no cell matches {filter:?}: there are {}",
            names()
        );
    }
    workloads.retain(|it| filters.is_empty() || filters.iter().any(|filter| matches(filter, it)));
    Ok(workloads)
}

fn zipf(mix: &str) -> Pattern {
    let mix: Mix = mix.parse().expect("a preset's mix is well formed");
    Pattern {
        mix,
        ..Pattern::default()
    }
}

fn uniform(mix: &str) -> Pattern {
    Pattern {
        skew: 0.0,
        ..zipf(mix)
    }
}

fn drawn(name: &str, pattern: Pattern) -> Workload {
    Workload::new(name, Source::Pattern(pattern))
}

/// Those that keep every key come first, so that neighbours can share a filled map.
const GRID_MIXES: [(&str, &str); 4] = [
    ("read", "read=100"),
    ("overwrite", "read=50,insert=50"),
    ("mostly-read", "read=98,insert=1,remove=1"),
    ("churn", "read=20,insert=40,remove=40"),
];

fn grid() -> Vec<Workload> {
    let mut cells = Vec::new();
    for (size, keys) in [("1k", 1000), ("100k", 100_000), ("3m", 3_000_000)] {
        for (mix_name, mix) in GRID_MIXES {
            for (skew_name, skew) in [("uniform", 0.0), ("zipf", 0.99)] {
                let name = format!("{size}/{mix_name}/{skew_name}");
                cells.push(drawn(
                    &name,
                    Pattern {
                        keys,
                        skew,
                        ..zipf(mix)
                    },
                ));
            }
        }
    }
    cells
}

/// The grid's four mixes on 100,000 skewed keys, with one thing changed at a time.
fn off_grid() -> Vec<Workload> {
    type Change = fn(&mut Workload, &mut Pattern);
    let changes: [(&str, Change); 6] = [
        ("strings", |_, pattern| pattern.key_type = KeyType::String),
        ("256-bytes", |workload, _| workload.value_bytes = 256),
        ("hot-key", |_, pattern| pattern.keys = 1),
        ("1-thread", |workload, _| workload.threads = 1),
        ("8-threads", |workload, _| workload.threads = 8),
        ("64-threads", |workload, _| workload.threads = 64),
    ];
    let mut cells = Vec::new();
    for (case, change) in changes {
        for (mix_name, mix) in GRID_MIXES {
            let mut pattern = zipf(mix);
            let mut workload = drawn(&format!("{case}/{mix_name}"), pattern.clone());
            change(&mut workload, &mut pattern);
            cells.push(Workload {
                source: Source::Pattern(pattern),
                ..workload
            });
        }
    }
    for (size, keys) in [("100k", 100_000), ("2m", 2_000_000)] {
        cells.push(drawn(
            &format!("growing/{size}"),
            Pattern {
                keys,
                growing: true,
                ..uniform("insert=100")
            },
        ));
    }
    cells
}

fn sync_map() -> Vec<Workload> {
    SHAPES
        .iter()
        .map(|shape| Workload::new(shape.name(), Source::Shape(*shape)))
        .collect()
}
