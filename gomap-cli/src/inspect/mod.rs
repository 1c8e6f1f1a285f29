//! `gomap inspect`: pictures of a real `Map`, taken through its inspection calls.

mod draw;
mod growth;
mod load_factor;
mod sample;
mod snapshot;
mod sync_map;
mod trace;

use std::io::{self, Write};

use anyhow::Result;
use clap::Subcommand;

use sample::Sample;

/// The arguments of `gomap inspect`.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    view: Option<View>,

    #[command(flatten)]
    sample: Sample,
}

#[derive(Subcommand)]
enum View {
    /// Draw the header and the buckets (the default)
    Draw(Sample),
    /// Trace a lookup
    Lookup {
        /// The key to look up
        key: String,
        #[command(flatten)]
        sample: Sample,
    },
    /// Trace a delete
    Delete {
        /// The key to delete
        key: String,
        #[command(flatten)]
        sample: Sample,
    },
    /// Range over the map several times, and show where each range starts
    Range(Sample),
    /// Insert more keys until the map doubles, and follow each cell to the new array
    Grow(Sample),
    /// Leave the chains full of holes, and follow the same-size growth that packs them
    SameSize {
        /// The hasher's seed
        #[arg(long, value_name = "N", default_value_t = 1)]
        seed: u64,
    },
    /// Measure Go's load-factor table on a map that is held back from growing
    LoadFactor {
        /// The seed of the hasher and the keys
        #[arg(long, value_name = "N", default_value_t = 1)]
        seed: u64,
    },
    /// Follow a key through a SyncMap: stored in dirty, promoted, deleted, expunged, stored again
    Sync,
}

/// Runs the command.
pub fn run(args: Args) -> Result<()> {
    let out = &mut io::BufWriter::new(io::stdout().lock());
    match args.view.unwrap_or(View::Draw(args.sample)) {
        View::Draw(sample) => draw::whole(out, &snapshot::Snapshot::of(&sample.build(12)?))?,
        View::Lookup { key, sample } => trace::lookup(out, &sample.build(12)?, &key)?,
        View::Delete { key, sample } => trace::delete(out, sample.build(12)?, &key)?,
        View::Range(sample) => trace::range(out, &sample.build(12)?)?,
        View::Grow(sample) => growth::doubling(out, sample.build(26)?)?,
        View::SameSize { seed } => growth::same_size(out, seed)?,
        View::LoadFactor { seed } => load_factor::table(out, seed)?,
        View::Sync => sync_map::life_of_a_key(out)?,
    }
    Ok(out.flush()?)
}
