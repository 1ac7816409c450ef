//! The catalog on PostgreSQL and MinIO: loads beside pgbench, freshness, commits and the start.

mod client;
mod generators;
mod rig;
mod tables;

use std::path::Path;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};

use self::generators::{CONNECTIONS, pgbench, prepare_pgbench, wrk};
use self::rig::{Rig, Server};
use self::tables::Table;
use super::measure::median;
use super::table::{print_head, print_row};

const ROUNDS: usize = 3;
/// The server writes its audit log this often, so each round pays for one batch.
const LOAD_SECONDS: u32 = 5;
const PGBENCH_SECONDS: u32 = 3;
const MANY_TABLES: usize = 10_000;
const MANY_SNAPSHOTS: i64 = 10_000;
const COMMITS_PER_TABLE: i64 = 50;
const LEAST_RATIO: f64 = 0.2;
const MOST_MIB: f64 = 64.0;
const LOAD_COLUMNS: [&str; 9] = [
    "Tables loaded",
    "Loads/s",
    "pgbench/s",
    "Ratio",
    "p99 ms",
    "CPU µs a load",
    "Peak MiB",
    "Of it, code",
    "Met: ratio, memory",
];

pub(super) fn run(server_binary: &Path) -> Result<()> {
    let rig = Rig::start(server_binary)?;
    prepare_pgbench(&rig.postgres)?;
    let server = rig.server()?;
    let admin = server.admin();
    let creates = rate(MANY_TABLES, |n| tables::create(&admin, &format!("many{n}"), 5))?;
    Table::create(&admin, "one0")?.append(&admin, 1..=10)?;
    drop(server);

    let title = format!("loadTable with authorization and vending, among {MANY_TABLES} tables");
    print_head(&title, &LOAD_COLUMNS);
    let server = rig.server()?;
    let reader = rig.reader(&server);
    reader.load("one0")?;
    compare_loads(&rig, &server, "one", 1)?;
    let first_loads = rate(MANY_TABLES, |n| reader.load(&format!("many{n}")).map(drop))?;
    compare_loads(&rig, &server, "many", MANY_TABLES)?;
    drop(server);

    print_head("The rest of the catalog", &["What", "Measured"]);
    print_row(&["Tables created", &format!("{creates:.0} a second")]);
    print_row(&["First loads, which ask S3 and STS", &format!("{first_loads:.0} a second")]);
    freshness(&rig)?;
    commits(&rig)?;
    long_history(&rig)?;
    starts(&rig)
}

/// Runs pgbench and the loads in turn, and prints their medians.
fn compare_loads(rig: &Rig, server: &Server, family: &str, count: usize) -> Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let (reads, cpu_before) = (pgbench(&rig.postgres, PGBENCH_SECONDS)?, server.cpu_time()?);
        let loads = wrk(&rig.reader(server), family, count, LOAD_SECONDS)?;
        let cpu = (server.cpu_time()? - cpu_before).as_secs_f64() * 1e6 / loads.count;
        rounds.push([loads.per_second, reads, loads.p99_ms, cpu]);
    }
    let [loads, reads, p99, cpu] = std::array::from_fn(|n| median(rounds.iter().map(|r| r[n])));
    let (ratio, peak) = (loads / reads, server.peak_mib()?);
    print_row(&[
        count.to_string(),
        format!("{loads:.0}"),
        format!("{reads:.0}"),
        format!("{ratio:.2}"),
        format!("{p99:.1}"),
        format!("{cpu:.0}"),
        format!("{peak:.1}"),
        format!("{:.1}", server.code_mib()?),
        [ratio >= LEAST_RATIO, peak <= MOST_MIB]
            .map(|met| if met { "yes" } else { "no" })
            .join(", "),
    ]);
    Ok(())
}

/// Changes a table and a grant through one server, and at once asks both, while both are busy.
fn freshness(rig: &Rig) -> Result<()> {
    let servers = [rig.server()?, rig.server()?];
    let (admin, writer) = (servers[0].admin(), rig.writer(&servers[0]));
    let table = Table::create(&admin, "fresh0")?;
    let token = admin.add_user("visitor", "SELECT_TABLE")?;
    let visitors = [&servers[1], &servers[0]].map(|server| server.client(&token));
    let rounds = thread::scope(|scope| {
        let busy = (servers.each_ref())
            .map(|server| scope.spawn(|| wrk(&rig.reader(server), "fresh", 1, LOAD_SECONDS)));
        let mut rounds = 0;
        while rounds == 0 || !busy.iter().any(|loads| loads.is_finished()) {
            rounds += 1;
            table.append(&writer, rounds..=rounds)?;
            visitors.iter().try_for_each(|visitor| table.require_snapshots(visitor, rounds))?;
            for (action, expected) in [("revoke", 403), ("grant", 200)] {
                admin.set_privilege("visitor", action, "SELECT_TABLE")?;
                for visitor in &visitors {
                    let status = visitor.try_load("fresh0")?.status_code;
                    ensure!(status == expected, "the load after a {action} gave {status}");
                }
            }
        }
        busy.into_iter()
            .try_for_each(|loads| loads.join().expect("wrk is waited for").map(drop))?;
        Ok(rounds)
    })?;
    let what = "A commit, a revoke and a grant show on the next request, on two busy servers";
    print_row(&[what, &format!("in each of {rounds} rounds")]);
    Ok(())
}

fn commits(rig: &Rig) -> Result<()> {
    let server = rig.server()?;
    let (admin, writer) = (server.admin(), rig.writer(&server));
    for writers in [1, CONNECTIONS] {
        let tables = (0..writers).map(|n| Table::create(&admin, &format!("commits{writers}_{n}")));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        let filled = rate(writers, |n| tables[n].append(&writer, 1..=COMMITS_PER_TABLE))?;
        tables.iter().try_for_each(|table| table.require_snapshots(&writer, COMMITS_PER_TABLE))?;
        print_row(&[
            format!("Commits, {writers} at a time, each writer to its own table"),
            format!("{:.0} a second", filled * COMMITS_PER_TABLE as f64),
        ]);
    }
    Ok(())
}

fn long_history(rig: &Rig) -> Result<()> {
    let server = rig.server()?;
    let table = Table::create(&server.admin(), "long0")?;
    table.fill(&server.admin(), &rig.minio, MANY_SNAPSHOTS)?;

    let server = rig.server()?;
    let (reader, writer) = (rig.reader(&server), rig.writer(&server));
    let megabytes = reader.load("long0")?.as_bytes().len() as f64 / 1e6;
    let loads = wrk(&reader, "long", 1, PGBENCH_SECONDS)?.per_second;
    print_row(&[
        format!("Loads of a table with {MANY_SNAPSHOTS} snapshots ({megabytes:.1} MB)"),
        format!("{loads:.0} a second, in {:.0} MiB", server.peak_mib()?),
    ]);
    let last = MANY_SNAPSHOTS + ROUNDS as i64;
    let times = (MANY_SNAPSHOTS + 1..=last).map(|n| milliseconds(|| table.append(&writer, n..=n)));
    let time = median(times.collect::<Result<Vec<_>>>()?);
    table.require_snapshots(&reader, last)?;
    print_row(&["A commit to it", &format!("{time:.0} ms, in {:.0} MiB", server.peak_mib()?)]);
    Ok(())
}

fn starts(rig: &Rig) -> Result<()> {
    let (mut ready, mut loaded) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let server = rig.server()?;
        let start = server.time_to_start.as_secs_f64() * 1e3;
        ready.push(start);
        loaded.push(start + milliseconds(|| rig.reader(&server).load("one0").map(drop))?);
    }
    print_row(&["The first start, until ready", &format!("{} ms", rig.first_start.as_millis())]);
    print_row(&["A start with all these tables, until ready", &format!("{:.0} ms", median(ready))]);
    print_row(&["The same, until a table is loaded", &format!("{:.0} ms", median(loaded))]);
    Ok(())
}

fn milliseconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    work().map(|()| started.elapsed().as_secs_f64() * 1e3)
}

/// Does `work` for each number below `count`, 16 at a time. Returns how many were done a second.
fn rate(count: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<f64> {
    let share = |first| (first..count).step_by(CONNECTIONS).try_for_each(&work);
    let took = milliseconds(|| {
        thread::scope(|scope| {
            let workers: Vec<_> = (0..CONNECTIONS).map(|n| scope.spawn(move || share(n))).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
        })
    })?;
    Ok(count as f64 / took * 1e3)
}
