//! The server's memory under large bodies, unread replies and large loads, all at once.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::Path;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::client::Client;
use super::rig::Rig;
use super::tables::{self, LONG, LONG_REFS, MANY_SNAPSHOTS, path_of};
use super::timing::{joined, rate};
use crate::bench::table::{print_figure, print_target, print_targets_head};

const BODIES: usize = 64;
const BODY_BYTES: usize = 8 << 20;
const UNREAD: usize = 40;
const READERS: usize = 16;
/// Of each kind. With several, no single user's share of the memory is what bounds it.
const USERS: usize = 8;
const SMALL_TABLES: usize = 100;
const DURATION: Duration = Duration::from_secs(20);
/// After any answer but a success.
const PAUSE: Duration = Duration::from_millis(500);
const MOST_MIB: f64 = 256.0;

/// How often each status came.
type Statuses = BTreeMap<String, usize>;

pub(super) fn run(program: &Path) -> Result<()> {
    let rig = Rig::start(program)?;
    rig.long_table()?;
    let admin_server = rig.server()?;
    rate(SMALL_TABLES, |n| tables::create_small(&admin_server.admin(), &format!("small{n}")))?;
    drop(admin_server);
    let readers = rig.users("reader", READERS + 2 * USERS)?;
    let writers = rig.users("writer", USERS)?;

    let server = rig.server()?;
    let clients =
        |tokens: &[String]| Vec::from_iter(tokens.iter().map(|token| server.client(token)));
    let (readers, writers, bodies) = (clients(&readers), clients(&writers), bodies());
    let (readers, others) = readers.split_at(READERS);
    let (idlers, forbidden) = others.split_at(USERS);
    let (ordinary, end) = (rig.reader(&server), Instant::now() + DURATION);

    let unread =
        idlers.iter().cycle().take(UNREAD).map(|user| user.begin("GET", &path_of(LONG), 0));
    let unread = unread.collect::<io::Result<Vec<_>>>()?;
    let (sent, read, (loaded, slowest)) = thread::scope(|scope| {
        // Most come from writers, whose bodies the server cannot refuse unread.
        let senders = writers.iter().cycle().take(BODIES - USERS).chain(forbidden);
        let senders = Vec::from_iter(senders.zip(bodies.iter().cycle()).map(|(user, body)| {
            scope.spawn(move || repeat(end, |_| exchange(user, "POST", "small0", body)))
        }));
        let readers = Vec::from_iter(readers.iter().map(|user| {
            scope
                .spawn(move || repeat(end, |n| exchange(user, "GET", [LONG, LONG_REFS][n % 2], "")))
        }));
        let mut slowest = Duration::ZERO;
        let loaded = repeat(end, |n| {
            let started = Instant::now();
            let status = exchange(&ordinary, "GET", &format!("small{}", n % SMALL_TABLES), "");
            slowest = slowest.max(started.elapsed());
            status
        });
        (total(senders), total(readers), (loaded, slowest))
    });
    let peak = server.peak_mib()?;
    drop(unread);

    print_targets_head(&format!(
        "{BODIES} bodies of 8 MiB, {UNREAD} unread replies and {READERS} readers of \
         {MANY_SNAPSHOTS} snapshots"
    ));
    let most = format!("at most {MOST_MIB} MiB");
    print_target("Peak memory", &format!("{peak:.0} MiB"), &most, peak <= MOST_MIB);
    let all_loaded = loaded.keys().eq(["200"]);
    print_target("An ordinary user's loads", &describe(&loaded), "all 200", all_loaded);
    print_figure("The slowest of them", &format!("{} ms", slowest.as_millis()));
    print_figure("The large bodies", &describe(&sent));
    print_figure("The readers' loads", &describe(&read));
    Ok(())
}

/// Commits whose requirement fails. All but the last have so many values that parsing is costly.
fn bodies() -> [String; 4] {
    let commit = |update: String| {
        let never = r#"{"type":"assert-current-schema-id","current-schema-id":99}"#;
        let commit = format!(r#"{{"requirements":[{never}],"updates":[{update}]}}"#);
        " ".repeat(BODY_BYTES - commit.len()) + &commit
    };
    let room = BODY_BYTES - 200;
    let zeros = "0,".repeat(room / 2);
    let properties: String = (0..room / 13).map(|n| format!(r#""{n:07}":"","#)).collect();
    [
        format!("{zeros}0"),
        format!(r#"{{"action":"add-snapshot","snapshot":{{"unknown":[{zeros}0]}}}}"#),
        format!(r#"{{"action":"set-properties","updates":{{{properties}"last":""}}}}"#),
        format!(r#"{{"action":"set-properties","updates":{{"long":"{zeros}"}}}}"#),
    ]
    .map(commit)
}

/// Returns the status of a reply, which is read to its end and not kept.
fn exchange(user: &Client, method: &str, table: &str, body: &str) -> io::Result<String> {
    let mut stream = user.begin(method, &path_of(table), body.len())?;
    // The server may answer, and hang up, before it has the whole body.
    let is_sent = stream.write_all(body.as_bytes()).is_ok();
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start)?;
    let status = String::from_utf8_lossy(&start["HTTP/1.1 ".len()..]).into_owned();
    if is_sent && status == "200" {
        io::copy(&mut stream, &mut io::sink())?;
    }
    Ok(status)
}

fn repeat(end: Instant, mut request: impl FnMut(usize) -> io::Result<String>) -> Statuses {
    let mut statuses = Statuses::new();
    for number in (0..).take_while(|_| Instant::now() < end) {
        let status = request(number).unwrap_or_else(|error| error.kind().to_string());
        if status != "200" {
            thread::sleep(PAUSE);
        }
        *statuses.entry(status).or_default() += 1;
    }
    statuses
}

fn total(workers: Vec<ScopedJoinHandle<'_, Statuses>>) -> Statuses {
    let mut total = Statuses::new();
    for (status, count) in workers.into_iter().flat_map(joined) {
        *total.entry(status).or_default() += count;
    }
    total
}

fn describe(statuses: &Statuses) -> String {
    Vec::from_iter(statuses.iter().map(|(status, count)| format!("{count} × {status}"))).join(", ")
}
