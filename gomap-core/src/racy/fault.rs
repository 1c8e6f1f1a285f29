//! What a fault says, and how it ends the program.

use std::fmt;
use std::panic::Location;

use crate::sync::thread::Thread;

/// What a thread was doing to a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// An insert, a delete or a clear.
    Write,
    /// A lookup.
    Read,
    /// A step of a range.
    Iterate,
    /// A copy of the contents.
    Clone,
}

/// One side of a fault.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Access {
    /// What the thread was doing.
    pub kind: AccessKind,
    /// The thread.
    pub thread: Thread,
    /// The call that it was in.
    pub site: &'static Location<'static>,
}

/// Two accesses to a [`RacyMap`](super::RacyMap) that overlapped, at least one of them a write.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// The access that was under way.
    pub first: Access,
    /// The access that ran into it, and never touched the table.
    pub second: Access,
}

impl Fault {
    /// Go's words for this fault, such as `concurrent map writes`.
    #[must_use]
    pub fn message(&self) -> &'static str {
        let other = if self.first.kind == AccessKind::Write {
            &self.second
        } else {
            &self.first
        };
        match other.kind {
            AccessKind::Write => "concurrent map writes",
            AccessKind::Read => "concurrent map read and map write",
            AccessKind::Iterate => "concurrent map iteration and map write",
            AccessKind::Clone => "concurrent map clone and map write",
        }
    }

    /// Ends the process as Go does: no unwinding, and status 2.
    #[cfg(not(loom))]
    pub(super) fn throw(self) -> ! {
        use std::io::Write;

        // The lock is never released, so a second fault cannot add to the report.
        let mut stderr = std::io::stderr().lock();
        let _ = stderr.write_all(format!("fatal error: {self}\n").as_bytes());
        std::process::exit(2)
    }

    /// Fails the model.
    #[cfg(loom)]
    pub(super) fn throw(self) -> ! {
        panic!("fatal error: {self}")
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let doing = match self.kind {
            AccessKind::Write => "writing",
            AccessKind::Read => "reading",
            AccessKind::Iterate => "iterating",
            AccessKind::Clone => "cloning",
        };
        let name = self.thread.name().unwrap_or("<unnamed>");
        write!(
            f,
            "thread '{name}' ({:?}) was {doing} at {}",
            self.thread.id(),
            self.site
        )
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}\n\n  first:  {}\n  second: {}\n\n\
             A RacyMap, like Go's map, cannot be used while another thread writes to it.\n\
             Use gomap_sharded::ShardedMap instead, which has the same methods. CheckedMap\n\
             (one lock) and SyncMap (read-mostly) do too; `gomap compare` races them.",
            self.message(),
            self.first,
            self.second
        )
    }
}

impl std::error::Error for Fault {}
