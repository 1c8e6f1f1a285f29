//! The share of each operation.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::engine::Op;
use crate::limits;

/// The smallest share that a tape of operations can hold, in percent.
const FINEST_SHARE: f64 = 0.001;

/// Percentages that add up to 100. Parses from `read=90,insert=10`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mix {
    /// Look a key up.
    pub read: f64,
    /// Insert or overwrite.
    pub insert: f64,
    /// Remove a key.
    pub remove: f64,
    /// Read, modify and write a present value, atomically.
    pub update: f64,
    /// Look a key up, and insert it on a miss.
    pub fetch: f64,
    /// Visit every entry.
    pub scan: f64,
}

impl Mix {
    pub(super) fn shares(&self) -> [(&'static str, Op, f64); 6] {
        [
            ("read", Op::Get, self.read),
            ("fetch", Op::Fetch, self.fetch),
            ("insert", Op::Insert, self.insert),
            ("remove", Op::Remove, self.remove),
            ("update", Op::Update, self.update),
            ("scan", Op::Scan, self.scan),
        ]
    }

    pub(super) fn validate(&self) -> Result<()> {
        for (name, _, share) in self.shares().into_iter().filter(|it| it.2 != 0.0) {
            limits::check(&format!("the mix's {name}"), share, FINEST_SHARE..=100.0)?;
        }
        let sum: f64 = self.shares().iter().map(|it| it.2).sum();
        let sum = (sum * 1e6).round() / 1e6;
        ensure!(sum == 100.0, "the mix adds up to {sum}, not 100 ({self})");
        Ok(())
    }

    /// The share of the keys that is present once inserts and removes have reached their balance.
    pub(super) fn steady_presence(&self) -> f64 {
        let adding = self.insert + self.fetch;
        if self.remove == 0.0 {
            1.0
        } else {
            adding / (adding + self.remove)
        }
    }
}

impl fmt::Display for Mix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let used = self.shares().into_iter().filter(|it| it.2 != 0.0);
        let parts: Vec<_> = used
            .map(|(name, _, share)| format!("{share}% {name}"))
            .collect();
        f.write_str(&parts.join(", "))
    }
}

impl FromStr for Mix {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut mix = Self::default();
        for part in text.split(',') {
            let (name, share) = part
                .split_once(['=', ':'])
                .with_context(|| format!("write the mix as read=90,insert=10, not {part:?}"))?;
            let name = name.trim().to_lowercase();
            let field = match name.as_str() {
                "read" => &mut mix.read,
                "insert" => &mut mix.insert,
                "remove" => &mut mix.remove,
                "update" => &mut mix.update,
                "fetch" => &mut mix.fetch,
                "scan" => &mut mix.scan,
                _ => bail!(
                    "the mix has no {name:?}: use read, insert, remove, update, fetch or scan"
                ),
            };
            ensure!(*field == 0.0, "the mix names {name} twice");
            let number = share.trim().trim_end_matches('%').parse();
            *field = number
                .ok()
                .with_context(|| format!("the mix's {name} is not a number: {share:?}"))?;
        }
        Ok(mix)
    }
}
