//! Follows a lookup, a delete and a range through the buckets.

use std::collections::HashMap;
use std::io::{Result, Write};

use gomap_core::map::tophash::{self, EMPTY_ONE, EMPTY_REST};

use super::sample::{SampleMap, hash_of};
use super::snapshot::{CELLS, Chain, Place, Snapshot, chain_for};
use super::{draw, growth};

pub fn lookup(out: &mut impl Write, map: &SampleMap, key: &str) -> Result<()> {
    let snapshot = Snapshot::of(map);
    draw::header(out, &snapshot.header)?;
    draw::title(out, &format!("Look up {key:?}"))?;
    let chain = search(out, &snapshot, key, hash_of(map, key))?;
    match map.get(key) {
        Some(value) => writeln!(out, "  result: {value:?}\n")?,
        None => writeln!(out, "  result: absent\n")?,
    }
    draw::chain(out, chain, chain.find(key).map(|place| place.at))?;
    draw::legend(out, [chain])
}

pub fn delete(out: &mut impl Write, mut map: SampleMap, key: &str) -> Result<()> {
    let start = Snapshot::of(&map);
    draw::header(out, &start.header)?;
    draw::title(out, &format!("Delete {key:?}"))?;

    // Every write begins with the same share of a growth, so an entry that is left unused
    // shows the map between a delete's evacuations and its search.
    let mut twin = map.clone();
    drop(twin.entry(key.into()));
    let before = Snapshot::of(&twin);
    if start.header.growing {
        growth::evacuations(out, &map, &start.old, &before)?;
    }

    let hash = hash_of(&map, key);
    let chain_before = search(out, &before, key, hash)?;
    let removed = map.remove(key);
    let after = Snapshot::of(&map);
    let chain = &after.current[chain_before.index];
    let place = chain_before.find(key);
    if let Some((place, value)) = place.as_ref().zip(removed) {
        let mark = match chain.cells[place.at].tophash {
            EMPTY_ONE => "emptyOne, since an entry follows it",
            _ => "emptyRest, with any holes just before it, since no entry follows",
        };
        writeln!(
            out,
            "  mark {} {mark}\n  result: removed {value:?}",
            place.cell()
        )?;
    } else {
        writeln!(out, "  result: absent")?;
    }

    let focus = place.map(|place| place.at);
    draw::title(out, "Before")?;
    draw::chain(out, chain_before, focus)?;
    draw::title(out, "After")?;
    draw::header(out, &after.header)?;
    draw::chain(out, chain, focus)?;
    draw::legend(out, [chain_before, chain])
}

/// Tells each step of the search for `key`, and returns the chain that it went through.
fn search<'a>(
    out: &mut impl Write,
    snapshot: &'a Snapshot,
    key: &str,
    hash: u64,
) -> Result<&'a Chain> {
    let top = tophash::of(hash);
    let mut chain = chain_for(&snapshot.current, hash).expect("B = 0 is one bucket");
    writeln!(out, "  hash {hash:016x}, so the tophash is {top:02x}")?;
    match usize::from(snapshot.header.b) {
        0 => writeln!(out, "  B is 0, so there is only bucket 0")?,
        b => writeln!(
            out,
            "  its low B bits, {0:0b$b}, pick bucket {0}",
            chain.index
        )?,
    }
    match chain_for(&snapshot.old, hash) {
        Some(old) if old.is_evacuated() => {
            writeln!(out, "  {} has been evacuated, so ignore it", old.name())?
        }
        Some(old) => {
            writeln!(
                out,
                "  {} has not been evacuated, so search there instead",
                old.name()
            )?;
            chain = old;
        }
        None => {}
    }

    for (depth, bucket) in chain.cells.chunks(CELLS).enumerate() {
        if depth > 0 {
            writeln!(
                out,
                "  no emptyRest yet, so follow the link to overflow {depth}"
            )?;
        }
        let cells = bucket.iter().zip(depth * CELLS..);
        let matches: Vec<_> = cells.filter(|(cell, _)| cell.tophash == top).collect();
        writeln!(
            out,
            "  compare all 8 tophashes with {top:02x} at once: {} equal",
            matches.len()
        )?;
        for (cell, at) in matches {
            let (name, stored) = (Place { chain, at }.cell(), cell.key().unwrap_or_default());
            if stored == key {
                writeln!(out, "  {name} holds {stored:?}: found")?;
                return Ok(chain);
            }
            writeln!(
                out,
                "  {name} holds {stored:?}: another key with the same tophash"
            )?;
        }
        if bucket[CELLS - 1].tophash == EMPTY_REST {
            writeln!(out, "  the bucket ends in emptyRest, so stop")?;
            return Ok(chain);
        }
    }
    writeln!(out, "  there is no further overflow bucket, so stop")?;
    Ok(chain)
}

pub fn range(out: &mut impl Write, map: &SampleMap) -> Result<()> {
    let snapshot = Snapshot::of(map);
    draw::whole(out, &snapshot)?;
    let places: HashMap<_, _> = snapshot.chains().flat_map(Chain::keys).collect();
    for number in 1..=4 {
        let keys: Vec<&str> = map.keys().map(String::as_str).collect();
        let Some(first) = keys.first() else {
            return writeln!(out, "\nThe map is empty, so a range yields nothing.");
        };
        draw::title(out, &format!("Range {number} starts at {}", places[first]))?;
        writeln!(out, "  {}", keys.join(" ").escape_debug())?;
    }
    Ok(())
}
