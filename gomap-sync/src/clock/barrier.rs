//! A fence in two unequal halves. A [`light`] on one thread and a [`heavy`] on another order
//! memory as two `SeqCst` fences would, and all the cost is on the heavy side.

pub(super) use platform::*;

#[cfg(all(target_os = "linux", not(loom), not(miri)))]
mod platform {
    use std::sync::LazyLock;
    use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

    use rustix::thread::{MembarrierCommand, membarrier};

    pub fn is_available() -> bool {
        static REGISTERED: LazyLock<bool> =
            LazyLock::new(|| membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok());
        *REGISTERED
    }

    #[inline(always)]
    pub fn light() {
        compiler_fence(SeqCst);
    }

    /// Has the kernel run a full fence on each running thread of the process. It fails only if a
    /// sandbox has forbidden the call since it was registered.
    pub fn heavy() -> bool {
        membarrier(MembarrierCommand::PrivateExpedited).is_ok()
    }
}

#[cfg(not(any(all(target_os = "linux", not(miri)), loom)))]
mod platform {
    use gomap_core::shared::sync::atomic::{Ordering::SeqCst, fence};

    /// With a real fence a lease gains nothing over a pin.
    pub fn is_available() -> bool {
        false
    }

    pub fn light() {
        fence(SeqCst);
    }

    pub fn heavy() -> bool {
        fence(SeqCst);
        true
    }
}

#[cfg(loom)]
mod platform {
    pub use gomap_core::shared::sync::barrier_half as light;

    pub fn is_available() -> bool {
        true
    }

    pub fn heavy() -> bool {
        gomap_core::shared::sync::barrier_half();
        true
    }
}
