//! `gomap compare`: race the maps on a workload, and recommend one.

mod args;
mod entrants;
mod input;
mod output;
mod progress;

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use gomap_bench::{Entrant, Goal, Measures, Race, Report, presets};

pub use self::args::Args;
use self::args::Format;
use self::output::Destination;
pub use self::progress::Display;

type Render = fn(&Report) -> String;

pub fn run(args: Args) -> Result<()> {
    if args.list {
        return list();
    }
    let display = Display::new()?;
    let files: [(_, Render); 3] = [
        (&args.output.json, Report::to_json),
        (&args.output.csv, Report::to_csv),
        (&args.output.html, Report::to_html),
    ];
    // Before the race, so that a bad path costs no wait.
    let mut taken: Vec<_> = [&args.trace, &args.workload, &args.from]
        .into_iter()
        .flatten()
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    let mut destinations = Vec::new();
    for (path, render) in files {
        if let Some(path) = path {
            destinations.push((
                display.uninterrupted(|| Destination::check(path, &mut taken))?,
                render,
            ));
        }
    }

    let report = match &args.from {
        Some(path) => input::saved_report(path, args.output.by)?,
        None => display.run(&race(&args, &display)?)?,
    };

    // A file that fails does not keep the others, or the table, from the user.
    let saved: Vec<_> = destinations
        .iter()
        .map(|(to, render)| display.uninterrupted(|| to.write(&render(&report))))
        .collect();
    let printed = print(&report, args.output.format);
    saved.into_iter().collect::<Result<()>>().and(printed)
}

fn print(report: &Report, format: Format) -> Result<()> {
    let text = match format {
        Format::Table => return Ok(io::stdout().write_all(report.to_table().as_bytes())?),
        Format::Json => report.to_json(),
        Format::Csv => report.to_csv(),
    };
    report
        .remarks()
        .iter()
        .for_each(|remark| crate::complain(remark));
    Ok(io::stdout().write_all(text.as_bytes())?)
}

fn race(args: &Args, display: &Display) -> Result<Race> {
    let flags = &args.race;
    let entrants = entrants::chosen(args, display)?;
    let (name, workloads) = input::workloads(args, display)?;
    let mut race = Race::new(&name, entrants, workloads);
    race.rounds = flags.rounds.unwrap_or(race.rounds);
    race.time = flags.time.map_or(race.time, Duration::from_millis);
    race.seed = flags.seed.unwrap_or(race.seed);
    race.goal = args.output.by.unwrap_or_default();
    if !flags.measure.is_empty() {
        race.measures = Measures {
            latency: flags.measure.contains(&Goal::Latency),
            memory: flags.measure.contains(&Goal::Memory),
        };
    }
    if args.output.html.is_some() {
        race.add_survey();
    }
    Ok(race)
}

fn list() -> Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "Presets, for --preset:")?;
    for preset in presets::ALL {
        writeln!(out, "  {:<14}{}", preset.name, preset.about())?;
    }
    writeln!(out, "\nMaps, for --maps:")?;
    for Entrant { info, .. } in entrants::built_in() {
        writeln!(out, "  {:<14}{}", info.name, info.about)?;
    }
    writeln!(
        out,
        "  {:<14}Go's RWMutex around a map, and its sync.Map, if Go is installed",
        "go"
    )?;
    Ok(())
}
