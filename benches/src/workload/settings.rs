//! Changes to a workload, from the command line or from a TOML file.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use super::{Hasher, Mix, Source, Workload, presets};
use crate::data::KeyType;
use crate::limits;
use crate::text::printable;

/// The newest version of the workload file that this release reads.
const FORMAT_VERSION: u32 = 1;

/// Changes to a workload. What is not set stays as it is. See [`Pattern`](super::Pattern) and
/// [`Workload`] for the meaning of each. A list gives one workload for each of its items.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Settings {
    /// The version of the file's format. 1 if absent.
    pub format_version: Option<u32>,
    pub name: Option<String>,
    /// The preset to start from, in a file.
    pub preset: Option<String>,
    pub mix: Option<Mix>,
    pub keys: Option<usize>,
    pub skew: Option<f64>,
    pub hit_rate: Option<f64>,
    pub key_type: Option<KeyType>,
    pub value_size: Option<usize>,
    pub growing: Option<bool>,
    pub latest: Option<bool>,
    #[serde(deserialize_with = "one_or_many")]
    pub threads: Vec<usize>,
    #[serde(deserialize_with = "one_or_many")]
    pub batch: Vec<usize>,
    #[serde(deserialize_with = "one_or_many")]
    pub hasher: Vec<Hasher>,
}

fn one_or_many<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de>,
{
    use serde::de::Error;
    let items = match toml::Value::deserialize(deserializer)? {
        toml::Value::Array(items) if items.is_empty() => {
            return Err(Error::custom("the list is empty"));
        }
        toml::Value::Array(items) => items,
        item => vec![item],
    };
    items
        .into_iter()
        .map(|item| {
            item.try_into()
                .map_err(|error| Error::custom(error.message()))
        })
        .collect()
}

impl Settings {
    /// Reads a workload file.
    ///
    /// # Errors
    ///
    /// Gives the line and the cause.
    pub fn from_toml(text: &str) -> Result<Self> {
        let locate = |error: toml::de::Error| {
            let before = &text[..error.span().map_or(0, |span| span.start)];
            let index = before.matches('\n').count();
            let line: String = text
                .lines()
                .nth(index)
                .unwrap_or_default()
                .trim()
                .chars()
                .take(60)
                .collect();
            anyhow!(printable(&format!(
                "line {} ({line}): {}",
                index + 1,
                error.message().trim().replace('\n', ", ")
            )))
        };
        let table: toml::Table = text.parse().map_err(locate)?;
        ensure!(!table.is_empty(), "it sets nothing");
        // Before the fields, which a newer format may have changed.
        if let Some(version) = table
            .get("format_version")
            .and_then(toml::Value::as_integer)
        {
            limits::check_format_version(version, FORMAT_VERSION)?;
        }
        toml::from_str(text).map_err(locate)
    }

    /// The workloads that a file describes: its preset, or the default one, with its changes.
    ///
    /// # Errors
    ///
    /// As for [`apply`](Self::apply), or if there is no such preset.
    pub fn workloads(&self) -> Result<Vec<Workload>> {
        self.apply(presets::named(self.preset.as_deref().unwrap_or("default"))?)
    }

    /// Changes each workload, and checks it.
    ///
    /// # Errors
    ///
    /// Names the setting that is out of bounds, or that does not apply.
    pub fn apply(&self, mut workloads: Vec<Workload>) -> Result<Vec<Workload>> {
        // One workload may be here at several numbers of threads. A set keeps its cells' names.
        let is_one = workloads.iter().all(|it| it.name == workloads[0].name);
        for workload in &mut workloads {
            if is_one && let Some(name) = &self.name {
                workload.name.clone_from(name);
            }
            self.change(workload)
                .with_context(|| format!("workload {:?}", workload.name))?;
        }
        let workloads = vary(workloads, &self.threads, |it| &mut it.threads)?;
        let workloads = vary(workloads, &self.batch, |it| &mut it.batch)?;
        let workloads = vary(workloads, &self.hasher, |it| &mut it.hasher)?;
        workloads.iter().try_for_each(Workload::validate)?;
        Ok(workloads)
    }

    fn change(&self, workload: &mut Workload) -> Result<()> {
        workload.value_bytes = self.value_size.unwrap_or(workload.value_bytes);
        let key_type = workload.key_type();
        let Source::Pattern(pattern) = &mut workload.source else {
            let set = [
                ("a mix", self.mix.is_some()),
                ("a number of keys", self.keys.is_some()),
                ("a skew", self.skew.is_some()),
                ("a hit rate", self.hit_rate.is_some()),
                ("a key type", self.key_type.is_some_and(|it| it != key_type)),
                ("growing or presized", self.growing.is_some()),
                ("latest", self.latest.is_some()),
            ];
            match set.iter().find(|(_, set)| *set) {
                Some((setting, _)) => {
                    bail!("{setting} does not apply, because its operations are fixed")
                }
                None => return Ok(()),
            }
        };
        pattern.mix = self.mix.unwrap_or(pattern.mix);
        pattern.keys = self.keys.unwrap_or(pattern.keys);
        pattern.skew = self.skew.unwrap_or(pattern.skew);
        pattern.hit_rate = self.hit_rate.unwrap_or(pattern.hit_rate);
        pattern.key_type = self.key_type.unwrap_or(pattern.key_type);
        pattern.growing = self.growing.unwrap_or(pattern.growing);
        pattern.latest = self.latest.unwrap_or(pattern.latest);
        Ok(())
    }
}

/// All the workloads once for each value, or as they are if there is no value.
fn vary<T: Copy + PartialEq>(
    workloads: Vec<Workload>,
    values: &[T],
    field: fn(&mut Workload) -> &mut T,
) -> Result<Vec<Workload>> {
    if values.is_empty() {
        return Ok(workloads);
    }
    // A file's list gives workloads that differ in this field alone, and a flag overrides it.
    let mut varied: Vec<Workload> = Vec::new();
    let identity = |it: &Workload| (it.threads, it.batch, it.hasher);
    for &value in values {
        for mut workload in workloads.iter().cloned() {
            *field(&mut workload) = value;
            if !varied
                .iter()
                .any(|it| identity(it) == identity(&workload) && it.name == workload.name)
            {
                varied.push(workload);
            }
            ensure!(
                varied.len() <= limits::WORKLOADS,
                "that makes over {} workloads",
                limits::WORKLOADS
            );
        }
    }
    Ok(varied)
}
