//! `gomap compare`: race the maps on a workload, and recommend one.

mod args;
mod input;
mod output;
mod progress;

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use gomap_bench::maps::{self, AllTypes};
use gomap_bench::{Entrant, Goal, Measures, Race, Report, go, presets};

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
    let entrants = entrants(args, display)?;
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

fn built_in() -> Vec<Entrant> {
    let mut maps = maps::standard::<AllTypes>();
    maps.extend(maps::references::<AllTypes>());
    maps
}

fn entrants(args: &Args, display: &Display) -> Result<Vec<Entrant>> {
    let flags = &args.race;
    let mut available = built_in();
    let mut names = flags.maps.clone();
    if names.is_empty() {
        names.extend(["gomap", "std", "peers", "plain-shards"].map(str::to_owned));
        if args
            .preset
            .as_ref()
            .is_some_and(|name| name.eq_ignore_ascii_case("grid"))
        {
            names.push("unshared".to_owned());
        }
    }
    let names_go = names
        .iter()
        .any(|name| name.to_lowercase().starts_with("go") && !name.eq_ignore_ascii_case("gomap"));
    let wants_go = flags.maps.is_empty()
        || names_go
        || names.iter().any(|name| name.eq_ignore_ascii_case("all"));

    let rust_maps = available.len();
    let build = |go: &Path| {
        display.status("building the Go program");
        display.uninterrupted(|| go::entrants(go))
    };
    for go in &flags.go {
        available.extend(build(go).with_context(|| format!("cannot use --go {}", go.display()))?);
    }
    if flags.go.is_empty() && !flags.no_go && wants_go {
        match build(Path::new("go")) {
            Ok(maps) => available.extend(maps),
            Err(error) if names_go => {
                return Err(error.context("cannot run go from the PATH: name it with --go"));
            }
            Err(error)
                if error
                    .downcast_ref::<io::Error>()
                    .is_some_and(|it| it.kind() == ErrorKind::NotFound) => {}
            Err(error) => display.say(&format!(
                "warning: Go sits this out, as the go on the PATH failed: {error:#}"
            )),
        }
    }
    if available.len() > rust_maps && !names_go {
        names.push("go".to_owned());
    }
    maps::select(&available, &names)
}

fn list() -> Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "Presets, for --preset:")?;
    for preset in presets::ALL {
        writeln!(out, "  {:<14}{}", preset.name, preset.about())?;
    }
    writeln!(out, "\nMaps, for --maps:")?;
    for Entrant { info, .. } in built_in() {
        writeln!(out, "  {:<14}{}", info.name, info.about)?;
    }
    writeln!(
        out,
        "  {:<14}Go's RWMutex around a map, and its sync.Map, if Go is installed",
        "go"
    )?;
    Ok(())
}
