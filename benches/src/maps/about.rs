//! What a report says about each built-in map: its version, its rank in a tie and the lines to paste.

use crate::{Entrant, Role};

// Cargo.toml pins these exactly, so that a report cannot name the wrong one.
pub(super) const DASHMAP: &str = "6.2.1";
pub(super) const PAPAYA: &str = "0.2.5";
pub(super) const SCC: &str = "3.9.9";
const GOMAP: &str = env!("CARGO_PKG_VERSION");

/// The built-in maps, from the simplest to use and to reason about.
const BY_COMPLEXITY: [&str; 10] = [
    "mutex",
    "rwlock",
    "checked",
    "dashmap",
    "dashmap-256",
    "sharded",
    "scc",
    "papaya",
    "scc-index",
    "sync",
];

pub(super) fn describe(name: &str, role: Role, about: String) -> Entrant {
    let mut entrant = Entrant::new(name);
    entrant.info.role = role;
    entrant.info.about = about;
    entrant.info.complexity = BY_COMPLEXITY
        .iter()
        .position(|&it| it == name)
        .map_or(u8::MAX, |it| it as u8);
    entrant
}

pub(super) fn ours(name: &str, map: &str) -> Entrant {
    let mut entrant = describe(name, Role::Gomap, format!("{map}, gomap {GOMAP}"));
    entrant.info.usage = format!(
        "// needs the crate gomap-{name}\nuse gomap_{name}::{{ConcurrentMap, {map}}};\nlet map: {map}<{{K}}, {{V}}> = {map}::new();"
    );
    entrant
}

/// `path` is the map's type, and `same` and `own` create it with each hasher.
pub(super) fn peer(name: &str, version: &str, path: &str, [same, own]: [&str; 2]) -> Entrant {
    let package = path.split("::").next().unwrap_or(path);
    let mut entrant = describe(name, Role::Peer, format!("{path}, {package} {version}"));
    entrant.info.usage = format!(
        "// cargo add {package} foldhash\nlet hasher = foldhash::fast::RandomState::default();\nlet map: {path}<{{K}}, {{V}}, _> = {path}::{same};"
    );
    entrant.info.usage_own_hasher =
        format!("// cargo add {package}\nlet map: {path}<{{K}}, {{V}}> = {path}::{own};");
    entrant
}

pub(super) const PLAIN: [&str; 2] = ["with_hasher(hasher)", "new()"];

pub(super) fn std_lock(name: &str, lock: &str) -> Entrant {
    let mut entrant = describe(name, Role::Std, format!("std's {lock} around its HashMap"));
    let imports = format!("use std::{{collections::HashMap, sync::{lock}}};");
    entrant.info.usage = format!(
        "// cargo add foldhash\n{imports}\nlet map = {lock}::new(HashMap::<{{K}}, {{V}}, foldhash::fast::RandomState>::default());"
    );
    entrant.info.usage_own_hasher =
        format!("{imports}\nlet map = {lock}::new(HashMap::<{{K}}, {{V}}>::new());");
    entrant
}

#[cfg(test)]
mod tests {
    #[test]
    fn reports_name_the_pinned_versions() {
        let manifest: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
        for (peer, version) in [
            ("dashmap", super::DASHMAP),
            ("papaya", super::PAPAYA),
            ("scc", super::SCC),
        ] {
            assert_eq!(
                manifest["dependencies"][peer]["version"].as_str(),
                Some(&*format!("={version}"))
            );
        }
    }
}
