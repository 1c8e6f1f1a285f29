//! Choosing maps by name.

use anyhow::{Result, bail};

use crate::{Entrant, Role};

/// Picks maps by name, or by `all`, `gomap`, `peers`, `std` or `go`. A map that is named twice is
/// raced against itself.
///
/// # Errors
///
/// If a name is unknown.
pub fn select(available: &[Entrant], names: &[String]) -> Result<Vec<Entrant>> {
    let mut chosen: Vec<Entrant> = Vec::new();
    let mut named = Vec::new();
    for name in names {
        let name = name.trim().to_lowercase();
        let matches = |entrant: &&Entrant| match (name.as_str(), entrant.info.role) {
            ("all", _)
            | ("gomap", Role::Gomap)
            | ("peers", Role::Peer)
            | ("std", Role::Std)
            | ("go", Role::Go) => true,
            _ => entrant.info.name.eq_ignore_ascii_case(&name),
        };
        if !available.iter().any(|entrant| matches(&entrant)) {
            let known: Vec<_> = available.iter().map(|it| it.info.name.as_str()).collect();
            bail!(
                "there is no map {name:?}: choose from {}, or all, gomap, peers or std",
                known.join(", ")
            );
        }
        let repeats = named.iter().filter(|it| **it == name).count();
        for mut entrant in available.iter().filter(matches).cloned() {
            if repeats > 0 {
                entrant.info.name += &format!("#{}", repeats + 1);
            }
            if chosen.iter().all(|it| it.info.name != entrant.info.name) {
                chosen.push(entrant);
            }
        }
        named.push(name);
    }
    Ok(chosen)
}
