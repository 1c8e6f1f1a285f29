//! Why room could not be made.

use std::alloc::{Layout, handle_alloc_error};
use std::fmt;

/// The error of [`Map::try_reserve`](crate::Map::try_reserve).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TryReserveError {
    /// The size does not fit in the address space.
    CapacityOverflow,
    /// The allocator refused.
    AllocError {
        /// What was asked for.
        layout: Layout,
    },
}

impl TryReserveError {
    /// Fails as std's collections do.
    #[cold]
    pub(crate) fn fail(self) -> ! {
        match self {
            Self::CapacityOverflow => panic!("{self}"),
            Self::AllocError { layout } => handle_alloc_error(layout),
        }
    }
}

impl fmt::Display for TryReserveError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CapacityOverflow => f.write_str("map capacity overflow"),
            Self::AllocError { layout } => {
                write!(f, "could not allocate {} bytes for a map", layout.size())
            }
        }
    }
}

impl std::error::Error for TryReserveError {}
