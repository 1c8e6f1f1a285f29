//! The racing programs, each written once for all four maps. `programs.go` is their twin.
//!
//! Nothing here lines the threads up: they meet, or not, as the scheduler has it.

use std::sync::LazyLock;
use std::thread;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use gomap_core::ConcurrentMap;

const WRITERS: usize = 11;
const KEYS: usize = 101;
const RANGES: usize = 1024;
const SQUARES: [(usize, usize); 3] = [(1, 1), (2, 4), (3, 9)];

static NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| (0..KEYS).map(|i| format!("test_{i}")).collect());

/// A program whose threads share one map.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Program {
    /// 11 threads each insert the keys test_0 to test_100
    Writes,
    /// One thread looks up those keys while another overwrites them
    Read,
    /// One thread ranges over {1:1, 2:4, 3:9} 1,024 times while another adds 1 to each value
    Iterate,
    /// One thread clones the map's contents while another overwrites them
    Clone,
    /// Two threads only range, which never faults
    Readers,
}

impl Program {
    /// What Go prints after `fatal error: ` when this program's threads meet.
    pub fn fault(self) -> Option<&'static str> {
        match self {
            Self::Writes => Some("concurrent map writes"),
            Self::Read => Some("concurrent map read and map write"),
            Self::Iterate => Some("concurrent map iteration and map write"),
            Self::Clone => Some("concurrent map clone and map write"),
            Self::Readers => None,
        }
    }

    /// Enough rounds to outlast dozens of time slices: on one core, threads meet only when
    /// one of them is preempted inside the map.
    pub fn default_rounds(self) -> u32 {
        match self {
            Self::Writes => 30_000,
            Self::Read | Self::Clone => 100_000,
            Self::Iterate => 10_000,
            Self::Readers => 200,
        }
    }

    /// Runs the program, checks what it left in the map, and says what that was.
    pub fn run<Named, Squares>(self, rounds: u32) -> Result<String>
    where
        Named: ConcurrentMap<&'static str, usize> + Default + Sync,
        Squares: ConcurrentMap<usize, usize> + Default + Sync,
    {
        match self {
            Self::Writes | Self::Read | Self::Clone => self.on_names(&Named::default(), rounds),
            Self::Iterate | Self::Readers => self.on_squares(&Squares::default(), rounds),
        }
    }

    fn on_names<M>(self, map: &M, rounds: u32) -> Result<String>
    where
        M: ConcurrentMap<&'static str, usize> + Sync,
    {
        let names = || NAMES.iter().map(String::as_str).zip(0..);
        let fill = || {
            for (name, number) in names() {
                map.insert(name, number);
            }
            Ok(())
        };
        let look_up = || {
            for (name, number) in names() {
                ensure!(map.get(&name) == Some(number), "{name} is lost or wrong");
            }
            Ok(())
        };
        let clone = || {
            ensure!(map.deep_clone().len() == KEYS, "a clone lost keys");
            Ok(())
        };

        if self == Self::Writes {
            let writers = (1..=WRITERS).map(|i| (format!("writer-{i}"), &fill as Round));
            together(rounds, writers)?;
        } else {
            let reader: Round = if self == Self::Read { &look_up } else { &clone };
            fill()?;
            together(rounds, [("reader", reader), ("writer", &fill)])?;
        }
        look_up()?;
        ensure!(map.len() == KEYS, "the map has {} keys", map.len());
        Ok(format!("all {KEYS} keys are right"))
    }

    fn on_squares<M>(self, map: &M, rounds: u32) -> Result<String>
    where
        M: ConcurrentMap<usize, usize> + Sync,
    {
        let walk = || {
            for _ in 0..RANGES {
                let sum: usize = map.iter().map(|(key, _)| key).sum();
                ensure!(sum == 1 + 2 + 3, "a range missed or repeated a key");
            }
            Ok(())
        };
        let add_one = || {
            for _ in 0..RANGES {
                for (key, value) in map.iter() {
                    map.insert(key, value + 1);
                }
            }
            Ok(())
        };

        map.insert_many(SQUARES);
        let (second, added): ((_, Round), _) = match self {
            Self::Iterate => (("writer", &add_one), rounds as usize * RANGES),
            _ => (("other-reader", &walk), 0),
        };
        together(rounds, [("reader", &walk as Round), second])?;
        for (key, square) in SQUARES {
            ensure!(map.get(&key) == Some(square + added), "key {key} is wrong");
        }
        Ok(format!("all {} keys are right", SQUARES.len()))
    }
}

type Round<'a> = &'a (dyn Fn() -> Result<()> + Sync);

/// Repeats each round on a named thread of its own.
fn together<'a>(
    rounds: u32,
    threads: impl IntoIterator<Item = (impl Into<String>, Round<'a>)>,
) -> Result<()> {
    thread::scope(|scope| {
        let mut running = Vec::new();
        for (name, round) in threads {
            let repeat = move || (0..rounds).try_for_each(|_| round());
            let builder = thread::Builder::new().name(name.into());
            running.push(builder.spawn_scoped(scope, repeat)?);
        }
        running
            .into_iter()
            .try_for_each(|thread| thread.join().expect("a racing thread panicked"))
    })
}
