//! The time and memory that a command takes.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use dp_testkit::servers_cpu_time;
use dp_testkit::tools::GNU_TIME;
use tempfile::NamedTempFile;

/// The exit code with which `timeout` says that it stopped its command.
const STOPPED: i32 = 124;

/// Times are in seconds.
#[derive(Debug, Clone, Copy)]
pub(super) struct Usage {
    pub(super) wall: f64,
    pub(super) cpu: f64,
    pub(super) server_cpu: f64,
    pub(super) peak_mib: f64,
}

impl Usage {
    /// The median of each figure.
    pub(super) fn median(runs: &[Self]) -> Self {
        Self {
            wall: median(runs.iter().map(|run| run.wall)),
            cpu: median(runs.iter().map(|run| run.cpu)),
            server_cpu: median(runs.iter().map(|run| run.server_cpu)),
            peak_mib: median(runs.iter().map(|run| run.peak_mib)),
        }
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} / {:.2} / {:.0}", self.wall, self.cpu, self.peak_mib)
    }
}

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

/// Runs `command` with only its own environment. `None` means that it was stopped at `limit`.
pub(super) fn measure(command: &Command, limit: Duration) -> Result<Option<Usage>> {
    let report = NamedTempFile::new()?;
    // A child of this process would inherit its peak memory, so a small one does the counting.
    let mut timed = Command::new(GNU_TIME.install()?.join("usr/bin/time"));
    timed
        .args(["--format=%U %S %M", "--output"])
        .arg(report.path())
        .args(["timeout", &limit.as_secs().to_string()])
        .arg(command.get_program())
        .args(command.get_args())
        .env_clear()
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .stdout(Stdio::null());
    let server_cpu_before = servers_cpu_time();
    let started = Instant::now();
    let output = timed.output()?;
    let wall = started.elapsed().as_secs_f64();
    let server_cpu = servers_cpu_time().saturating_sub(server_cpu_before).as_secs_f64();
    if output.status.code() == Some(STOPPED) {
        return Ok(None);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} failed:\n{complaint}", command.get_program().display());

    let report = fs::read_to_string(report.path())?;
    let figures = report.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    let [user, system, peak_kib] = *figures.first_chunk().context("time reported too little")?;
    Ok(Some(Usage { wall, cpu: user + system, server_cpu, peak_mib: peak_kib / 1024.0 }))
}

#[cfg(test)]
mod tests {
    use super::median;

    #[test]
    fn the_median_is_the_middle_or_between_the_two_middles() {
        assert_eq!(median([9.0, 1.0, 2.0]), 2.0);
        assert_eq!(median([9.0, 1.0, 2.0, 3.0]), 2.5);
    }
}
