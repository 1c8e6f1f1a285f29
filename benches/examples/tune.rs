//! Races `ShardedMap` against the peers on the grid, and rebuilds quickly, for work on its speed.
//!
//! ```text
//! cargo run --release -p gomap-bench --no-default-features --example tune -- 1k/zipf 3m/read
//! ```
//!
//! Each argument keeps the cells that have all of its parts. The variables `MAPS`, `ROUNDS`, `MS`,
//! `BATCH`, `THREADS` and `PRESET` change the race. For other key and value types, shapes or
//! hashers, change `Compiled`, or use `gomap compare`.

use std::env;
use std::time::Duration;

use gomap_bench::{Measures, Race, Settings, maps, presets};

type Compiled = maps::Integers;

fn number(name: &str) -> anyhow::Result<Option<usize>> {
    Ok(env::var(name).ok().map(|text| text.parse()).transpose()?)
}

fn main() -> anyhow::Result<()> {
    let mut available = vec![maps::sharded::<Compiled>()];
    available.extend(maps::peers::<Compiled>());
    available.extend(maps::references::<Compiled>());
    let names = env::var("MAPS").unwrap_or_else(|_| "sharded,peers".to_owned());
    let entrants = maps::select(
        &available,
        &Vec::from_iter(names.split(',').map(str::to_owned)),
    )?;

    let preset = env::var("PRESET").unwrap_or_else(|_| "grid".to_owned());
    let cells = presets::select(
        presets::named(&preset)?,
        &Vec::from_iter(env::args().skip(1)),
    )?;
    let settings = Settings {
        batch: Vec::from_iter(number("BATCH")?),
        threads: Vec::from_iter(number("THREADS")?),
        ..Settings::default()
    };

    let mut race = Race::new(&preset, entrants, settings.apply(cells)?);
    race.measures = Measures::default();
    race.rounds = number("ROUNDS")?.unwrap_or(5);
    race.time = Duration::from_millis(number("MS")?.unwrap_or(25) as u64);
    print!("{}", race.run()?.to_table());
    Ok(())
}
