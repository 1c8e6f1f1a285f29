//! Two threads grow each map from empty, as it comes out of the box. Every run is a fresh process,
//! so that each page it touches is new to it.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Result, bail, ensure};
use gomap_bench::Contender;
use gomap_bench::maps::Adapter;
use gomap_sharded::ShardedMap;

use crate::ROUNDS;
use crate::common::{Pauses, STRETCHES, floor, resident_bytes, slowest_steps, turns};

const MAPS: [&str; 4] = ["sharded", "dashmap", "papaya", "scc"];
/// Two threads that touch as many fresh pages as `sharded`: at once, and over as long as it took.
const FLOORS: [&str; 2] = ["floor (no map)", "floor, as long"];
/// Memory is weighed at this many sizes, evenly spaced from a tenth of the keys to all of them.
const SIZES: u64 = 37;

pub fn pauses(keys: u64) -> Result<()> {
    let mut pauses = [const { Vec::new() }; MAPS.len() + FLOORS.len()];
    for at in turns(MAPS.len(), ROUNDS) {
        let numbers = in_fresh_process("pause", MAPS[at], keys)?;
        let [ref stretches @ .., bytes, micros] = numbers[..] else {
            bail!("a run gave {numbers:?}")
        };
        pauses[at].push(stretches.to_vec());
        if at == 0 {
            for (floor, micros) in pauses[MAPS.len()..].iter_mut().zip([0, micros]) {
                // A map's earlier arrays add up to the size of its last.
                floor.push(in_fresh_process("floor", &micros.to_string(), 2 * bytes)?);
            }
        }
    }
    println!("Two threads growing to {keys} u64 pairs, {ROUNDS} times: the slowest insert\n");
    println!(
        "{:<16}{:>16}{:>16}{:>28}",
        "µs", "best run", "median run", "best run of each stretch"
    );
    for (name, runs) in MAPS.iter().chain(&FLOORS).zip(&pauses) {
        let mut slowest = Vec::from_iter(runs.iter().filter_map(|run| run.iter().max()));
        slowest.sort_unstable();
        let best_in = |stretch| runs.iter().map(|run| run[stretch]).min();
        let recurring = (0..STRETCHES).filter_map(best_in).max();
        println!(
            "{name:<16}{:>16}{:>16}{:>28}",
            slowest[0] / 1000,
            slowest[ROUNDS / 2] / 1000,
            recurring.unwrap_or(0) / 1000
        );
    }
    println!();
    Ok(())
}

pub fn memory(keys: u64) -> Result<()> {
    println!("Resident bytes a u64 pair, averaged over {SIZES} sizes up to {keys}\n");
    for map in MAPS {
        let weights = in_fresh_process("weigh", map, keys)?;
        let per_pair = weights
            .iter()
            .zip(sizes(keys))
            .map(|(bytes, size)| *bytes as f64 / size as f64);
        println!("{map:<16}{:>12.1}", per_pair.sum::<f64>() / SIZES as f64);
    }
    let empty = ShardedMap::<u64, u64>::new();
    println!(
        "\nAn empty ShardedMap takes {} bytes.\n",
        size_of_val(&empty) + empty.allocated_bytes()
    );
    Ok(())
}

fn sizes(keys: u64) -> impl Iterator<Item = u64> {
    (0..SIZES).map(move |step| keys / 10 + (keys - keys / 10) * step / (SIZES - 1))
}

fn in_fresh_process(what: &str, map: &str, size: u64) -> Result<Vec<u64>> {
    let run = Command::new(env::current_exe()?)
        .args(["--alone", what, map, &size.to_string()])
        .output()?;
    ensure!(
        run.status.success(),
        "{map}: {}",
        String::from_utf8_lossy(&run.stderr)
    );
    Ok(serde_json::from_slice(&run.stdout)?)
}

/// For the floor, `map` is the microseconds to take.
pub fn alone(what: &str, map: &str, size: u64) -> Result<()> {
    let numbers = match map {
        micros if what == "floor" => {
            let time = Duration::from_micros(micros.parse()?);
            on_two_threads(|_| floor(size as usize / 2, time)).to_vec()
        }
        "sharded" => grow(what, size, Adapter(ShardedMap::new()))?,
        "dashmap" => grow(what, size, dashmap::DashMap::new())?,
        "papaya" => grow(what, size, papaya::HashMap::new())?,
        "scc" => grow(what, size, scc::HashMap::new())?,
        _ => bail!("there is no map {map:?}"),
    };
    println!("{numbers:?}");
    Ok(())
}

/// For `weigh`, the bytes at each size. Otherwise the slowest insert of each stretch, the bytes at
/// the end, and the microseconds in all.
fn grow(what: &str, keys: u64, map: impl Contender<u64, u64> + Sync) -> Result<Vec<u64>> {
    let before = resident_bytes()?;
    let stops = if what == "weigh" {
        Vec::from_iter(sizes(keys))
    } else {
        vec![keys]
    };
    let (mut numbers, mut done, start) = (Vec::new(), 0, Instant::now());
    for stop in stops {
        let slowest = on_two_threads(|thread| {
            slowest_steps((stop - done + 1 - thread) / 2, |step| {
                let index = done + 2 * step + thread;
                map.insert(index.wrapping_mul(0x9e37_79b9_7f4a_7c15), index);
            })
        });
        done = stop;
        numbers.extend(slowest.into_iter().filter(|_| what != "weigh"));
        numbers.push(resident_bytes()?.saturating_sub(before));
    }
    numbers.extend((what != "weigh").then(|| start.elapsed().as_micros() as u64));
    let mut count = 0;
    map.for_each(|_, _| count += 1);
    ensure!(count == keys, "the map lost keys");
    // The process ends here, and freeing some maps takes longer than filling them.
    std::mem::forget(map);
    Ok(numbers)
}

/// The longer of the two threads' pauses in each stretch.
fn on_two_threads(work: impl Fn(u64) -> Pauses + Sync) -> Pauses {
    thread::scope(|threads| {
        let other = threads.spawn(|| work(1));
        let (here, there) = (work(0), other.join().expect("the other thread finishes"));
        std::array::from_fn(|stretch| here[stretch].max(there[stretch]))
    })
}
