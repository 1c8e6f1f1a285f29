//! Races a map of your own against gomap's and the peers, and writes the same reports.
//!
//! This file needs only `gomap-bench`, so it can be the `main.rs` of a new crate:
//!
//! ```text
//! cargo run --release -- report.html
//! ```

use std::collections::HashMap;
use std::error::Error;
use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard};
use std::{env, fs};

use gomap_bench::linearizability::Check;
use gomap_bench::{CommonHasher, Contender, Entrant, Race, maps, presets};

const STRIPES: usize = 64;

type Table = HashMap<u64, u64, CommonHasher>;

/// The map under test: a mutex around each of some tables.
struct Striped {
    hasher: CommonHasher,
    stripes: [Mutex<Table>; STRIPES],
}

impl Striped {
    fn with_capacity(capacity: usize) -> Self {
        let table = || Table::with_capacity_and_hasher(capacity / STRIPES, CommonHasher::default());
        Self {
            hasher: CommonHasher::default(),
            stripes: std::array::from_fn(|_| Mutex::new(table())),
        }
    }

    fn lock(&self, key: &u64) -> MutexGuard<'_, Table> {
        self.stripes[self.hasher.hash_one(key) as usize % STRIPES]
            .lock()
            .unwrap()
    }
}

impl Contender<u64, u64> for Striped {
    fn get(&self, key: &u64) -> Option<u64> {
        self.lock(key).get(key).copied()
    }

    fn insert(&self, key: u64, value: u64) -> Option<u64> {
        self.lock(&key).insert(key, value)
    }

    fn remove(&self, key: &u64) -> Option<u64> {
        self.lock(key).remove(key)
    }

    fn update(&self, key: &u64, change: impl Fn(&mut u64)) -> Option<u64> {
        let mut table = self.lock(key);
        let value = table.get_mut(key)?;
        change(value);
        Some(*value)
    }

    fn for_each(&self, mut visit: impl FnMut(&u64, &u64)) {
        for stripe in &self.stripes {
            stripe
                .lock()
                .unwrap()
                .iter()
                .for_each(|(key, value)| visit(key, value));
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    // A fast map is no use if it is wrong.
    let checked = Check::new(2_000).run(|_| Striped::with_capacity(0))?;
    println!("{checked}\n");

    let mut striped = Entrant::new("striped").with(Striped::with_capacity);
    striped.info.about = format!("{STRIPES} mutexes, each around a HashMap");
    let mut entrants = vec![striped];
    entrants.extend(maps::standard::<maps::Integers>());

    let page = env::args_os().nth(1);
    let mut race = Race::new("striped", entrants, presets::named("ycsb-f")?);
    if page.is_some() {
        race.add_survey();
    }
    let report = race.run()?;

    print!("{}", report.to_table());
    if let Some(page) = page {
        fs::write(page, report.to_html())?;
    }
    Ok(())
}
