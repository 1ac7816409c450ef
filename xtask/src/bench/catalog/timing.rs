//! Times work that the benchmark's own threads do.

use std::thread::{self, ScopedJoinHandle};
use std::time::Instant;

use anyhow::Result;

use super::generators::CONNECTIONS;

pub(super) fn milliseconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    work().map(|()| started.elapsed().as_secs_f64() * 1e3)
}

/// Does `work` for each number below `count`, 16 at a time. Returns how many were done a second.
pub(super) fn rate(count: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<f64> {
    let share = |first| (first..count).step_by(CONNECTIONS).try_for_each(&work);
    let took = milliseconds(|| {
        thread::scope(|scope| {
            let workers: Vec<_> = (0..CONNECTIONS).map(|n| scope.spawn(move || share(n))).collect();
            workers.into_iter().try_for_each(joined)
        })
    })?;
    Ok(count as f64 / took * 1e3)
}

pub(super) fn joined<T>(worker: ScopedJoinHandle<'_, T>) -> T {
    worker.join().expect("no worker panics")
}
