//! The two load generators, which both have 16 connections on two threads.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use dp_testkit::{Postgres, tools};
use tempfile::NamedTempFile;

use super::client::{Client, DELEGATION};
use super::tables::path_of;
use crate::cargo::output;

pub(super) const CONNECTIONS: usize = 16;

pub(super) struct Loads {
    pub(super) count: f64,
    pub(super) per_second: f64,
    pub(super) p99_ms: f64,
}

/// Loads `count` tables of a `family` in turn. Every reply must have metadata and credentials.
pub(super) fn wrk(client: &Client, family: &str, count: usize, seconds: u32) -> Result<Loads> {
    let (mut wrk, mut script) = (tools::wrk()?, NamedTempFile::new()?);
    script.write_all(include_bytes!("loads.lua"))?;
    wrk.args(["--threads=2", "--timeout=60", &format!("--connections={CONNECTIONS}")])
        .arg(format!("--duration={seconds}"))
        .args(["--header", &format!("Authorization: Bearer {}", client.token)])
        .args(["--header", &format!("{}: {}", DELEGATION.0, DELEGATION.1)])
        .arg("--script")
        .arg(script.path())
        .args([&client.url, "--", &path_of(family), &count.to_string()]);
    let report = output(&mut wrk)?;
    let figures = report.lines().last().unwrap_or_default().split('\t').map(str::parse);
    let figures = figures.collect::<Result<Vec<f64>, _>>().with_context(|| report.clone())?;
    let [count, failed, microseconds, p99] = *figures.first_chunk().context(report)?;
    ensure!(count > 0.0 && failed == 0.0, "{failed} of {count} loads failed or had no credentials");
    Ok(Loads { count, per_second: count / microseconds * 1e6, p99_ms: p99 / 1e3 })
}

/// Fills the database that [`pgbench`] reads.
pub(super) fn prepare_pgbench(postgres: &Postgres) -> Result<()> {
    postgres.create_database("pgbench");
    output(postgres.pgbench("pgbench").args(["--initialize", "--scale=10"])).map(drop)
}

/// Reads by primary key, a second.
pub(super) fn pgbench(postgres: &Postgres, seconds: u32) -> Result<f64> {
    let report = output(
        (postgres.pgbench("pgbench").args(["-S", "-M", "prepared", "--jobs=2"]))
            .args([format!("--client={CONNECTIONS}"), format!("--time={seconds}")]),
    )?;
    let rate = report.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next());
    Ok(rate.context("pgbench reported no rate")?.parse()?)
}
