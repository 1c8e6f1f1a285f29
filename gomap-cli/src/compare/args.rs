//! The flags of `gomap compare`.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gomap_bench::{Column, Goal, Hasher, KeyType, Mix, Separator, Settings, TraceOptions};

const EXAMPLES: &str = "\
Examples:
  gomap compare                                     a typical workload, in under 30 s
  gomap compare --preset cache --html report.html   a preset, with charts
  gomap compare --mix read=80,update=20 --keys 1000000 --skew 0 --threads 1,2,8
  gomap compare --trace access.log                  your own keys, one to a line
  zcat log.csv.gz | gomap compare --trace - --op-column verb --key-column 3
  gomap compare --workload service.toml --by latency --json run.json
  gomap compare --from run.json --html report.html  draw a saved run again
  gomap compare --preset grid --cells 1k/zipf --maps sharded,peers --hasher same,own";

const WORKLOAD: &str = "Workload (flags override a preset or a file)";
const TRACE: &str = "Trace (worked out from the first lines unless given)";
const RACE: &str = "Race";
const OUTPUT: &str = "Output";

/// Race concurrent maps on a workload or a trace, and recommend one.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// Start from a named workload, or set of workloads
    #[arg(long, value_name = "NAME", group = "source")]
    pub preset: Option<String>,
    /// Read the workload from a TOML file
    #[arg(long, value_name = "FILE", group = "source")]
    pub workload: Option<PathBuf>,
    /// Replay a log: one key a line, or CSV or TSV. `-` is standard input
    #[arg(long, value_name = "FILE", group = "source")]
    pub trace: Option<PathBuf>,
    /// Show a run that was saved as JSON, without racing
    #[arg(long, value_name = "FILE", group = "source", conflicts_with_all = ["WorkloadArgs", "RaceArgs"])]
    pub from: Option<PathBuf>,
    /// List the presets and the maps
    #[arg(long, exclusive = true)]
    pub list: bool,

    #[command(flatten, next_help_heading = WORKLOAD)]
    pub changes: WorkloadArgs,
    #[command(flatten, next_help_heading = TRACE)]
    pub layout: TraceArgs,
    #[command(flatten, next_help_heading = RACE)]
    pub race: RaceArgs,
    #[command(flatten, next_help_heading = OUTPUT)]
    pub output: OutputArgs,
}

#[derive(clap::Args)]
pub struct WorkloadArgs {
    /// Percentages of read, insert, remove, update, fetch and scan [default: read=90,insert=10]
    #[arg(long)]
    mix: Option<Mix>,
    /// How many keys [default: 100000]
    #[arg(long, value_name = "N")]
    keys: Option<usize>,
    /// The Zipf exponent of the keys' popularity; 0 is uniform [default: 0.99]
    #[arg(long, value_name = "S")]
    skew: Option<f64>,
    /// The share of reads that go to stored keys, from 0 to 1 [default: 1]
    #[arg(long, value_name = "SHARE")]
    hit_rate: Option<f64>,
    /// The type of the keys [default: integer, or as a trace has them]
    #[arg(long, value_name = "TYPE", ignore_case = true,
        value_parser = choice(&[("integer", KeyType::Integer), ("string", KeyType::String)]))]
    key_type: Option<KeyType>,
    /// The bytes of a value [default: 8]
    #[arg(long, value_name = "BYTES")]
    value_size: Option<usize>,
    /// Start empty with no capacity, and add a new key with each insert
    #[arg(long)]
    growing: bool,
    /// Start presized and filled [default]
    #[arg(long, conflicts_with = "growing")]
    presized: bool,
    /// Add a new key with each insert, and favour the newest keys
    #[arg(long)]
    latest: bool,
    /// Numbers of threads [default: all cores]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    threads: Vec<usize>,
    /// Operations in a batch; 1 is single calls [default: 1]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    batch: Vec<usize>,
    /// The same hasher for all maps, each map's own, or both [default: same]
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true,
        value_parser = choice(&[("same", Hasher::Same), ("own", Hasher::Own)]))]
    hasher: Vec<Hasher>,
    /// Keep only these workloads of a preset, such as `1k` or `3m/read/zipf`
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub cells: Vec<String>,
    /// The workload's name in reports
    #[arg(long)]
    pub name: Option<String>,
}

#[derive(clap::Args)]
#[group(requires = "trace", conflicts_with_all = ["preset", "workload", "from"])]
pub struct TraceArgs {
    /// The column of keys: its name, or its number from 1
    #[arg(long, value_name = "COLUMN")]
    key_column: Option<Column>,
    /// The column of operations. Without one, each key is looked up and inserted on a miss
    #[arg(long, value_name = "COLUMN")]
    op_column: Option<Column>,
    /// What separates columns: a punctuation mark, tab, space or none
    #[arg(long, visible_alias = "delimiter", value_name = "MARK")]
    separator: Option<Separator>,
    /// The first line is a header
    #[arg(long)]
    header: bool,
    /// Every line is an access
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// Insert every key before the replay, for a log that starts on a warm map
    #[arg(long)]
    preload: bool,
}

#[derive(clap::Args)]
pub struct RaceArgs {
    /// The maps to race, or all, gomap, peers, std or go. Name one twice to race it against itself
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub maps: Vec<String>,
    /// Times that each map runs each workload [default: 9, or 5 if they are many or long]
    #[arg(long, value_name = "N")]
    pub rounds: Option<usize>,
    /// Milliseconds of one run [default: 60, or 30 with several workloads]
    #[arg(long, value_name = "MS")]
    pub time: Option<u64>,
    /// Decides the keys and the operations [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// What to measure [default: all, or only throughput with over 4 workloads]
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true, value_parser = goal())]
    pub measure: Vec<Goal>,
    /// A go command, 1.23 or later, whose maps join in. May be repeated [default: the one on the PATH]
    #[arg(long, value_name = "PATH")]
    pub go: Vec<PathBuf>,
    /// Leave Go out, even if it is on the PATH
    #[arg(long, conflicts_with = "go")]
    pub no_go: bool,
}

#[derive(clap::Args)]
pub struct OutputArgs {
    /// What to recommend by; latency is the 99.9th percentile [default: throughput]
    #[arg(long, value_name = "GOAL", ignore_case = true, value_parser = goal())]
    pub by: Option<Goal>,
    /// What to print
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Table)]
    pub format: Format,
    /// Also write a page with charts, which works offline. Runs some more workloads for them
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Also save everything as JSON, for --from
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Also save the results as CSV
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

/// Parses one of the library's enums, which know nothing of clap.
fn choice<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(name, _)| *name)).map(|text| {
        let chosen = choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&text));
        chosen.expect("clap has checked the name").1
    })
}

fn goal() -> impl TypedValueParser<Value = Goal> {
    choice(&[
        ("throughput", Goal::Throughput),
        ("latency", Goal::Latency),
        ("memory", Goal::Memory),
    ])
}

/// A pair of flags such as `--header` and `--no-header`.
fn either(yes: bool, no: bool) -> Option<bool> {
    (yes || no).then_some(yes)
}

impl Args {
    pub fn settings(&self) -> Settings {
        let flags = &self.changes;
        Settings {
            name: flags.name.clone(),
            mix: flags.mix,
            keys: flags.keys,
            skew: flags.skew,
            hit_rate: flags.hit_rate,
            key_type: flags.key_type,
            value_size: flags.value_size,
            growing: either(flags.growing, flags.presized),
            latest: flags.latest.then_some(true),
            threads: flags.threads.clone(),
            batch: flags.batch.clone(),
            hasher: flags.hasher.clone(),
            ..Settings::default()
        }
    }

    pub fn trace_options(&self) -> TraceOptions {
        let flags = &self.layout;
        TraceOptions {
            key_column: flags.key_column.clone(),
            op_column: flags.op_column.clone(),
            separator: flags.separator,
            header: either(flags.header, flags.no_header),
            key_type: self.changes.key_type,
            preload: flags.preload,
            ..TraceOptions::default()
        }
    }
}
