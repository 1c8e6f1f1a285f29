//! Steps through a growth, one write at a time.

use std::io::{Result, Write};

use super::draw;
use super::sample::{self, Names, SampleMap, hash_of};
use super::snapshot::{CELLS, Chain, Snapshot, chain_for};

/// Both arrays are drawn after every write up to this B, and beyond it after the first and last.
const LARGEST_REDRAWN_B: u8 = 4;

pub fn doubling(out: &mut impl Write, mut map: SampleMap) -> Result<()> {
    let mut names = Names::default();
    while map.header().growing || map.len() < map.capacity().max(CELLS) {
        names.insert_next(&mut map);
    }
    writeln!(
        out,
        "Filled to {} entries, the map is at its load limit: the next new key doubles it.\n",
        map.len()
    )?;
    follow(out, map, names)
}

pub fn same_size(out: &mut impl Write, seed: u64) -> Result<()> {
    let mut map = sample::empty(26, seed);
    let mut names = Names::default();
    let buckets = 1 << map.header().b;
    for bucket in 0..buckets {
        let in_bucket = |hash| hash % buckets == bucket;
        let keys: Vec<_> = (0..=CELLS)
            .map(|_| names.insert_next_where(&mut map, in_bucket))
            .collect();
        for key in keys.chunks(3).flat_map(|three| &three[..2]) {
            map.remove(key);
        }
    }
    writeln!(
        out,
        "Each bucket took 9 keys and lost 6. Overflow buckets stay linked, so noverflow"
    )?;
    writeln!(
        out,
        "has reached 2^B: the next new key starts a growth at the same size.\n"
    )?;
    follow(out, map, names)
}

/// Inserts new keys until the growth that the first of them starts has ended.
fn follow(out: &mut impl Write, mut map: SampleMap, mut names: Names) -> Result<()> {
    let first = Snapshot::of(&map);
    draw::arrays(out, &first)?;
    let mut old = first.current;
    let mut marked = Vec::new();
    for write in 1.. {
        let key = names.insert_next(&mut map);
        let after = Snapshot::of(&map);
        draw::title(out, &format!("Write {write}: insert {key:?}"))?;
        evacuations(out, &map, &old, &after)?;
        if let Some(place) =
            chain_for(&after.current, hash_of(&map, &key)).and_then(|chain| chain.find(&key))
        {
            writeln!(out, "  put {key:?} in {place}\n")?;
        }
        let has_ended = !after.header.growing;
        if write == 1 || has_ended || after.header.b <= LARGEST_REDRAWN_B {
            draw::arrays(out, &after)?;
        } else {
            draw::header(out, &after.header)?;
        }
        if has_ended {
            writeln!(out, "\nThe growth has ended, and the old array is freed.")?;
            return draw::legend(out, marked.iter().chain(&old).chain(&after.current));
        }
        marked = std::mem::replace(&mut old, after.old);
    }
    Ok(())
}

/// Tells where each entry of the `old` array went in the write that led to `after`.
pub fn evacuations(
    out: &mut impl Write,
    map: &SampleMap,
    old: &[Chain],
    after: &Snapshot,
) -> Result<()> {
    let is_done = |chain: &Chain| after.old.get(chain.index).is_none_or(Chain::is_evacuated);
    let bit = old.len().ilog2();
    for chain in old
        .iter()
        .filter(|chain| !chain.is_evacuated() && is_done(chain))
    {
        writeln!(out, "  evacuate old bucket {}", chain.index)?;
        for (key, from) in chain.keys() {
            let hash = hash_of(map, key);
            let to = chain_for(&after.current, hash).and_then(|chain| chain.find(key));
            let to = to.expect("an evacuated key is in the current array");
            let reason = match (old.len() == after.current.len(), hash >> bit & 1) {
                (true, _) => "same size, so X:".into(),
                (false, 0) => format!("hash bit {bit} is 0, so X:"),
                (false, _) => format!("hash bit {bit} is 1, so Y:"),
            };
            writeln!(
                out,
                "    {} {:<8} {reason} {to}",
                from.cell(),
                format!("{key:?}")
            )?;
        }
    }
    Ok(())
}
