//! The settings of the C library's allocator that the server depends on.

/// Keeps memory that was freed from piling up. With many threads, requests and replies that are long gone would otherwise
/// hold more than the budget.
///
/// Every block of over 2 MiB goes back to the kernel, where glibc would raise that bound to the largest block ever freed.
/// And there is one arena for each core in place of eight, since each keeps as much as it ever held.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "mallopt has no safe wrapper")]
pub fn limit_freed_memory() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from).try_into().unwrap_or(i32::MAX);
    // SAFETY: `mallopt` takes no pointer, and these settings change only where later blocks come from.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
        libc::mallopt(libc::M_ARENA_MAX, cores);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn limit_freed_memory() {}
