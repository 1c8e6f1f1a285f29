//! Measures the table from which Go's authors chose a load factor of 6.5.

use std::io::{Result, Write};

use console::style;
use foldhash::quality::FixedState;
use gomap_core::Map;
use gomap_core::map::BucketLayout;
use gomap_core::map::tophash::MIN_TOPHASH;

/// Enough buckets to bring the sampling error of the rarest figure under 1%.
const B: u8 = 20;
const BUCKETS: usize = 1 << B;

const COLUMNS: [&str; 4] = ["overflow %", "bytes/entry", "hit probes", "miss probes"];

/// Each load with its figures, as published in Go 1.23's `runtime/map.go`.
const PUBLISHED: [(f64, [f64; 4]); 9] = [
    (4.0, [2.13, 20.77, 3.00, 4.0]),
    (4.5, [4.05, 17.30, 3.25, 4.5]),
    (5.0, [6.85, 14.77, 3.50, 5.0]),
    (5.5, [10.55, 12.94, 3.75, 5.5]),
    (6.0, [15.27, 11.67, 4.00, 6.0]),
    (6.5, [20.90, 10.79, 4.25, 6.5]),
    (7.0, [27.14, 10.15, 4.50, 7.0]),
    (7.5, [34.03, 9.73, 4.75, 7.5]),
    (8.0, [41.10, 9.40, 5.00, 8.0]),
];

pub fn table(out: &mut impl Write, seed: u64) -> Result<()> {
    writeln!(
        out,
        "A u64 -> u64 map of 2^{B} buckets, held back from growing. Go's figures are in (brackets).\n"
    )?;
    let titles: String = COLUMNS.map(|title| format!("{title:>16}")).concat();
    writeln!(out, "{}", style(format!("load{titles}")).bold())?;

    let mut keys = fastrand::Rng::with_seed(seed);
    let mut map = Map::with_capacity_and_hasher(BUCKETS * 6, FixedState::with_seed(seed));
    let mut largest_difference = 0f64;
    for (load, published) in PUBLISHED {
        while (map.len() as f64) < load * BUCKETS as f64 {
            map.insert_without_growing(keys.u64(..), 0);
        }
        write!(out, "{load:>4.1}")?;
        for (ours, gos) in measure(&map).into_iter().zip(published) {
            write!(
                out,
                "{ours:>8.2}{}",
                style(format!("{:>8}", format!("({gos:.2})"))).dim()
            )?;
            largest_difference = largest_difference.max((ours / gos - 1.0).abs());
        }
        writeln!(out)?;
        out.flush()?;
    }
    writeln!(
        out,
        "\nThe largest difference from Go is {:.2}%.",
        100.0 * largest_difference
    )?;
    writeln!(
        out,
        "overflow %: overflow buckets for every 100 buckets of the array"
    )?;
    writeln!(
        out,
        "bytes/entry: beyond the key and value, not counting unused spare buckets"
    )?;
    writeln!(
        out,
        "probes: filled cells that a search passes, one at a time as Go does"
    )
}

fn measure(map: &Map<u64, u64, FixedState>) -> [f64; 4] {
    let (mut buckets, mut entries, mut hit_probes) = (0, 0, 0);
    for index in 0..BUCKETS {
        let chain = map.tophashes(index);
        let cells = chain.as_flattened().iter();
        let filled = cells.filter(|&&top| top >= MIN_TOPHASH).count();
        buckets += chain.len();
        entries += filled;
        // Finding the nth entry of a chain takes n probes.
        hit_probes += filled * (filled + 1) / 2;
    }
    let bytes = buckets * BucketLayout::of::<u64, u64>().size - entries * size_of::<(u64, u64)>();
    let ratio = |total: usize, over: usize| total as f64 / over as f64;
    [
        100.0 * ratio(buckets - BUCKETS, BUCKETS),
        ratio(bytes, entries),
        ratio(hit_probes, entries),
        ratio(entries, BUCKETS),
    ]
}
