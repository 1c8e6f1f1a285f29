//! The machine and the build that a race ran on.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// The machine and the build that a race ran on. Each map's version is in its own entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    /// The processor's name.
    pub cpu: String,
    /// How many threads can run at once.
    pub cores: usize,
    /// The target triple.
    pub target: String,
    /// The compiler's version.
    pub compiler: String,
    /// The harness's version.
    pub gomap: String,
    /// Whether the build has debug assertions.
    pub debug_build: bool,
    /// When the race began, in seconds since 1970.
    pub unix_time: u64,
}

impl Environment {
    pub(super) fn here() -> Self {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let cpu = system.iter().flat_map(System::cpus).next();
        Self {
            cpu: cpu
                .map_or("unknown CPU", |cpu| cpu.brand().trim())
                .to_owned(),
            cores: crate::cores(),
            target: env!("GOMAP_TARGET").to_owned(),
            compiler: env!("GOMAP_COMPILER").to_owned(),
            gomap: env!("CARGO_PKG_VERSION").to_owned(),
            debug_build: cfg!(debug_assertions),
            unix_time: SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .map_or(0, |it| it.as_secs()),
        }
    }
}
