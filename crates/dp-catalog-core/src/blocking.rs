//! Keeps long computations from stalling the other requests of their thread.

/// Up to here, handing the thread's other tasks over costs more than it saves.
const LIGHT_BYTES: usize = 32 << 10;

/// Runs `work`, which goes through this many bytes of JSON.
pub fn compute<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes <= LIGHT_BYTES { work() } else { tokio::task::block_in_place(work) }
}
