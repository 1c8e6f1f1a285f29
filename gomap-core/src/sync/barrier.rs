//! A fence in two unequal halves. A [`light`] on one thread and a [`heavy`] on another order
//! memory as two `SeqCst` fences would, and all the cost is on the heavy side.

#[cfg(not(loom))]
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// Whether [`heavy`] works here. Without it, [`light`] orders nothing.
///
/// The first call registers the process with the kernel, which can take milliseconds.
#[inline]
pub fn is_available() -> bool {
    static AVAILABLE: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| cfg!(loom) || os::register());
    *AVAILABLE
}

/// Marks a point where a [`heavy`] may land.
#[inline(always)]
pub fn light() {
    #[cfg(not(loom))]
    compiler_fence(SeqCst);
    #[cfg(loom)]
    super::barrier_half();
}

/// Has the kernel run a full fence on each running thread of the process. Once it is available, it
/// fails only if a sandbox has forbidden the call since.
#[must_use]
pub fn heavy() -> bool {
    #[cfg(loom)]
    super::barrier_half();
    cfg!(loom) || os::fence_all_threads()
}

#[cfg(all(target_os = "linux", not(miri)))]
mod os {
    use rustix::io::Errno;
    use rustix::thread::{MembarrierCommand, membarrier};

    pub fn register() -> bool {
        membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
    }

    pub fn fence_all_threads() -> bool {
        loop {
            match membarrier(MembarrierCommand::PrivateExpedited) {
                Err(Errno::NOMEM) => std::thread::yield_now(),
                outcome => return outcome.is_ok(),
            }
        }
    }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
mod os {
    pub fn register() -> bool {
        false
    }

    pub fn fence_all_threads() -> bool {
        false
    }
}
