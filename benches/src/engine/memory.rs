//! Memory, as the operating system counts it. A counting allocator would miss mapped arrays.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The resident size of this process, once the allocator has given back what it can.
pub fn resident_bytes() -> Option<u64> {
    trim_heap();
    let pid = sysinfo::get_current_pid().ok()?;
    let mut system = System::new().ok()?;
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
    Some(system.process(pid)?.memory())
}

/// The memory of this machine or container, if it is known.
pub(super) fn total_bytes() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let total = system
        .cgroup_limits()
        .map_or(system.total_memory(), |it| it.total_memory);
    (total > 0).then_some(total)
}

/// Without this, a map that reuses freed pages would seem to weigh nothing.
#[allow(unsafe_code)]
fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` has no preconditions, is thread-safe and touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}
