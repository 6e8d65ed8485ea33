//! The settings of the C library's allocator that the server depends on.

/// Has every block of over 2 MiB go back to the kernel when it is freed.
///
/// glibc otherwise raises that bound to the largest block ever freed, up to 32 MiB, and each of its arenas keeps such
/// blocks. With many threads, large requests and replies that are long gone would then hold more than the budget.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "mallopt has no safe wrapper")]
pub fn return_large_blocks() {
    // SAFETY: `mallopt` takes no pointer, and these two settings change only where later blocks come from.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn return_large_blocks() {}
