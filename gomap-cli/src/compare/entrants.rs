//! Which maps join the race.

use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gomap_bench::maps::{self, AllTypes};
use gomap_bench::{Entrant, go};

use super::{Args, Display};

pub fn built_in() -> Vec<Entrant> {
    let mut maps = maps::standard::<AllTypes>();
    maps.extend(maps::references::<AllTypes>());
    maps
}

pub fn chosen(args: &Args, display: &Display) -> Result<Vec<Entrant>> {
    let flags = &args.race;
    let tidy = |name: &String| name.trim().to_lowercase();
    let mut names = Vec::from_iter(flags.maps.iter().map(tidy));
    let names_go = names
        .iter()
        .any(|name| name.starts_with("go") && name != "gomap");
    let wants_go = names_go || names.is_empty() || names.iter().any(|name| name == "all");
    if names.is_empty() {
        names.extend(["gomap", "std", "peers", "plain-shards"].map(str::to_owned));
        if args
            .preset
            .as_ref()
            .is_some_and(|name| tidy(name) == "grid")
        {
            names.push("unshared".to_owned());
        }
    }

    let mut go_maps: Vec<Entrant> = Vec::new();
    let mut add = |go: &Path| {
        display.status("building the Go program");
        for map in display.uninterrupted(|| go::entrants(go))? {
            let name = &map.info.name;
            ensure!(
                go_maps.iter().all(|it| it.info.name != *name),
                "an earlier one already gives {name}: name each release of Go once"
            );
            go_maps.push(map);
        }
        Ok(())
    };
    for go in &flags.go {
        add(go).with_context(|| format!("cannot use --go {}", go.display()))?;
    }
    if flags.go.is_empty()
        && !flags.no_go
        && wants_go
        && let Err(error) = add(Path::new("go"))
    {
        if names_go {
            return Err(error.context("cannot run go from the PATH: name it with --go"));
        }
        if error.downcast_ref().map(io::Error::kind) != Some(ErrorKind::NotFound) {
            display.say(&format!(
                "warning: Go sits this out, as the go on the PATH failed: {error:#}"
            ));
        }
    }
    if !go_maps.is_empty() && !names_go {
        names.push("go".to_owned());
    }
    maps::select(&[built_in(), go_maps].concat(), &names)
}
