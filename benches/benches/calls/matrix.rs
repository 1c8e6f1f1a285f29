//! The cases: which calls of which maps meet which data.

use std::cell::{LazyCell, OnceCell};
use std::fmt;
use std::hash::RandomState as SipHash;

use gomap_bench::{CommonHasher as Same, Inline256, Key, Value};
use gomap_checked::CheckedMap;
use gomap_core::{Map, RacyMap};
use gomap_sharded::ShardedMap;
use gomap_sync::SyncMap;

use crate::calls::{Calls, Sample, Stage};
use crate::command;
use crate::data::{self, Data};
use crate::maps::scc::Scc;
use crate::maps::tables::{Hashbrown, Locked};
use crate::maps::{Subject, basic, dashmap, papaya, scc, shared, tables};

/// An unoptimised build only checks that the sides agree, which needs no million.
const LARGE: usize = if cfg!(debug_assertions) {
    5_000
} else {
    1_000_000
};

/// What is timed on a large map of data other than random integers.
const AT_LARGE: [&str; 3] = ["view", "insert", "for_each"];

#[derive(Clone, Copy)]
pub enum Plan {
    /// Every call at every size on random integers, and the basic calls on other data.
    Everything,
    /// Every call on every kind of data, at one size.
    Size(usize),
}

pub struct Case {
    pub map: &'static str,
    pub call: &'static str,
    pub data: &'static str,
    pub entries: usize,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/", self.map, self.call)?;
        write!(f, "{}/{}", self.data, self.entries)
    }
}

/// One contender in a case. Nothing is built until its first sample.
pub struct Side<'a> {
    pub name: &'static str,
    pub sample: Box<dyn FnMut() -> Sample + 'a>,
}

/// Runs or skips a case. Its sides are gomap, then the nearest peer with the same hasher, then any
/// further peers that have the call.
pub type Runner<'a> = dyn FnMut(&Case, &mut [Side<'_>]) + 'a;

type Lazy<'a, K, V> = LazyCell<Data<K, V>, &'a dyn Fn() -> Data<K, V>>;

/// A map of any type, with its calls.
trait Contestant<K, V> {
    fn calls(&self, entries: usize) -> Vec<&'static str>;
    fn side<'a>(&'a self, call: &str, data: &'a Lazy<'_, K, V>) -> Option<Side<'a>>;
}

struct Entered<M, K, V> {
    name: &'static str,
    calls: Calls<M, K, V>,
    full: OnceCell<M>,
}

impl<K: Key, V: Value, M: Subject<K, V>> Contestant<K, V> for Entered<M, K, V> {
    fn calls(&self, entries: usize) -> Vec<&'static str> {
        let calls = self.calls.0.iter();
        let possible = calls.filter(|call| entries > 0 || !call.needs_entries);
        possible.map(|call| call.name).collect()
    }

    fn side<'a>(&'a self, name: &str, data: &'a Lazy<'_, K, V>) -> Option<Side<'a>> {
        let call = self.calls.0.iter().find(|call| call.name == name)?;
        let mut scratch = None;
        let sample = move || {
            let fill = || M::filled(&data.entries, Default::default());
            (call.timer)(Stage {
                data,
                full: self.full.get_or_init(fill),
                scratch: &mut scratch,
            })
        };
        Some(Side {
            name: self.name,
            sample: Box::new(sample),
        })
    }
}

/// One of gomap's maps, then its peers.
type Contest<K, V> = Vec<Box<dyn Contestant<K, V>>>;

fn enter<K: Key, V: Value, M: Subject<K, V>>(
    name: &'static str,
    calls: Calls<M, K, V>,
) -> Box<dyn Contestant<K, V>> {
    let full = OnceCell::new();
    Box::new(Entered { name, calls, full })
}

fn every_call() -> [Contest<u64, u64>; 5] {
    let rwlock = || enter("rwlock", tables::rwlock::<Same>());
    let rwlock_sip = || enter("rwlock-sip", tables::rwlock::<SipHash>());
    [
        vec![
            enter("map", tables::map()),
            enter("hashbrown", tables::hashbrown()),
        ],
        vec![enter("racy", shared::racy()), rwlock(), rwlock_sip()],
        vec![enter("checked", shared::checked()), rwlock(), rwlock_sip()],
        vec![
            enter("sharded", shared::sharded()),
            enter("dashmap", dashmap::calls::<Same>()),
            enter("dashmap-sip", dashmap::calls::<SipHash>()),
            enter("scc", scc::calls()),
        ],
        vec![
            enter("sync", shared::sync()),
            enter("papaya", papaya::calls::<Same>()),
            enter("papaya-sip", papaya::calls::<SipHash>()),
        ],
    ]
}

fn basic_calls<K: Key, V: Value>() -> [Contest<K, V>; 5] {
    macro_rules! contest {
        ($($name:literal: $map:ty),*) => { vec![$(enter($name, basic::<K, V, $map>())),*] };
    }
    [
        contest!("map": Map<K, V>, "hashbrown": Hashbrown<K, V>),
        contest!("racy": RacyMap<K, V>, "rwlock": Locked<K, V>),
        contest!("checked": CheckedMap<K, V>, "rwlock": Locked<K, V>),
        contest!(
            "sharded": ShardedMap<K, V>,
            "dashmap": ::dashmap::DashMap<K, V, Same>,
            "scc": Scc<K, V>
        ),
        contest!("sync": SyncMap<K, V>, "papaya": ::papaya::HashMap<K, V, Same>),
    ]
}

/// Shows each case of the plan to `run`.
pub fn visit(plan: Plan, run: &mut Runner<'_>) {
    let sizes = match plan {
        Plan::Everything => vec![0, 8, 1000, LARGE],
        Plan::Size(entries) => vec![entries],
    };
    for entries in sizes {
        contests("random", data::random, entries, every_call(), run);
        if entries == 0 {
            continue;
        }
        let run: &mut Runner<'_> = &mut |case, sides| {
            let is_spared = matches!(plan, Plan::Everything) && entries == LARGE;
            if !is_spared || AT_LARGE.contains(&case.call) {
                run(case, sides);
            }
        };
        let (integers, strings) = (basic_calls::<u64, u64>, basic_calls::<String, u64>);
        let large_values = basic_calls::<u64, Inline256>();
        contests("sequential", data::sequential, entries, integers(), run);
        contests("strided", data::strided, entries, integers(), run);
        contests("short-keys", data::short_string, entries, strings(), run);
        contests("long-keys", data::long_string, entries, strings(), run);
        contests("large-values", data::random, entries, large_values, run);
    }
    command::visit(plan, run);
}

fn contests<K: Key, V: Value>(
    kind: &'static str,
    key: fn(u64) -> K,
    entries: usize,
    contests: [Contest<K, V>; 5],
    run: &mut Runner<'_>,
) {
    let make = || Data::new(entries, key);
    let data: Lazy<'_, K, V> = LazyCell::new(&make);
    for contest in contests {
        for call in contest[0].calls(entries) {
            let sides = Vec::from_iter(contest.iter().map(|map| map.side(call, &data)));
            assert!(sides[1].is_some(), "the nearest peer lacks {call}");
            let mut sides = Vec::from_iter(sides.into_iter().flatten());
            let case = Case {
                map: sides[0].name,
                call,
                data: kind,
                entries,
            };
            run(&case, &mut sides);
        }
    }
}
