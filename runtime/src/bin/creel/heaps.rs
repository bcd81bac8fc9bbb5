//! Keeps a server's memory level over a long run.

/// Has glibc keep only a few heaps. It must be called before any thread starts.
///
/// glibc would give each thread a heap, up to eight for each core. A session's work moves from
/// thread to thread, so over days each of those heaps would grow to hold its largest request.
pub fn limit() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // SAFETY: this only changes a setting of the allocator, and no other thread is using that.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, cores.min(4) as i32) };
    }
}
