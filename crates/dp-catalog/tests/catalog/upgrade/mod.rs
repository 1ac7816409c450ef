//! Databases that dp-catalog 0.1.0 wrote open whole.
//!
//! `0.1.0/` has a dump of each kind of database, and beside it that server's tokens, its warehouse
//! and what it answered last. The warehouse is `/proc/self/cwd/warehouse`, so it moves with the server.
//!
//! In `lake.sales`, `maker` owns everything, `reader` may select through a group, and `guest` may create.
//!
//! | Table | Its past |
//! |---|---|
//! | `orders` | `guest` may modify it. It was then renamed, and moved from the folder `orders` to `moved` |
//! | `pii` | It is denied to `reader` |
//! | `dropped`, `staged` | Dropped without a purge; staged and not committed |
//! | `purged` | The server was killed while it purged it. Three files are left |

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use aws_lc_rs::digest::{SHA256, digest};
use dp_testkit::Postgres;
use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};

use crate::harness::*;

const FOLDERS: &str = "file:///proc/self/cwd/warehouse/sales";
/// A claim that had a day left is to have time left whenever the test runs.
const KEEP_CLAIMS: &str =
    "UPDATE dp_relations SET expires_at = 32503680000000 WHERE expires_at IS NOT NULL;";

struct Upgraded {
    server: Server,
    recorded: Value,
}

impl Upgraded {
    fn start(launch: Launch, recorded: &str) -> Self {
        let recorded: Value = serde_json::from_str(recorded).unwrap();
        for (name, content) in recorded["files"].as_object().unwrap() {
            let file = launch.folder().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text(content)).unwrap();
        }
        let launch = launch.env("DP_CATALOG_ENCRYPTION_KEY", ENCRYPTION_KEY);
        Self { server: launch.args(&["--audit-days", "0"]).start(), recorded }
    }

    fn user(&self, name: &str) -> Client {
        self.server.client(self.recorded["tokens"][name].as_str().unwrap_or(ADMIN_TOKEN))
    }

    fn has_files_in(&self, folder: &str) -> bool {
        !files_in(&self.server.launch.folder().join("warehouse/sales").join(folder)).is_empty()
    }

    fn check(mut self) {
        self.answers_as_before();
        self.finishes_the_purge();
        // A second start finds the migrations done.
        self.server.kill();
        self.server = self.server.launch.start();
        self.answers_as_before();
        self.keeps_grants();
        self.keeps_claims();
        self.keeps_tokens();
    }

    fn answers_as_before(&self) {
        for answer in self.recorded["answers"].as_array().unwrap() {
            let now = self.user(text(&answer["user"])).get(text(&answer["path"])).ok();
            assert!(includes(&now, &answer["body"]), "{answer}\nis now {now}");
        }
        let (records, old) = (self.server.admin().audit("limit=1000"), &self.recorded["audit"]);
        let oldest = json!(records[records.len() - old.as_array().unwrap().len()..]);
        assert!(includes(&oldest, old), "{old}\nis now {oldest}");
    }

    fn finishes_the_purge(&self) {
        assert_eq!(self.user("maker").table_names(), ["orders", "pii"]);
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.has_files_in("purged") {
            assert!(Instant::now() < deadline, "the purge was not taken up");
            std::thread::sleep(Duration::from_millis(20));
        }
        assert!(["orders", "moved", "dropped"].iter().all(|folder| self.has_files_in(folder)));
    }

    fn keeps_grants(&self) {
        let [maker, reader, guest] = ["maker", "reader", "guest"].map(|name| self.user(name));
        guest.append("orders", 1).ok();
        reader.load("orders").ok();
        reader.append("orders", 2).fails(403, "reader");
        guest.load("pii").fails(403, "SELECT_TABLE");
        reader.load("pii").fails(403, "SELECT_TABLE");

        maker.rename("pii", "sales", "pii_backup").ok();
        maker.create_table("pii", json!({})).ok();
        for table in ["pii", "pii_backup"] {
            reader.load(table).fails(403, "SELECT_TABLE");
        }
        self.server.admin().revoke("reader", "table/lake.sales.pii", &["!SELECT_TABLE"]);
        reader.load("pii").ok();
    }

    fn keeps_claims(&self) {
        let (maker, guest) = (self.user("maker"), self.user("guest"));
        // These subfolders are empty, so only a claim can be in the way.
        for (folder, status) in [("orders", 400), ("moved", 400), ("staged", 400), ("dropped", 403)]
        {
            let location = format!("{FOLDERS}/{folder}/inside");
            guest.create_table("squatter", json!({"location": location})).fails(status, folder);
        }
        guest.create_table("neighbour", json!({"location": format!("{FOLDERS}/free")})).ok();
        maker.post(&table_path("staged"), commit_of_staged(&self.recorded["staged"])).ok();
        guest.register("restored", &self.recorded["dropped"], false).fails(403, "dropped");
        maker.register("restored", &self.recorded["dropped"], false).ok();
    }

    fn keeps_tokens(&self) {
        assert_eq!(self.user("revoked").load("orders").status, 401);
        self.user("issued-by-reader").load("orders").ok();
        let (admin, tokens) = (self.server.admin(), format!("{API}/users/reader/tokens"));
        let first = &admin.get(&tokens).ok()["tokens"][0];
        admin.delete(&format!("{tokens}/{}", text(&first["id"]))).ok();
        for user in ["reader", "issued-by-reader"] {
            assert_eq!(self.user(user).load("orders").status, 401, "{user}");
        }
        assert_eq!(admin.audit("action=revoke-token").len(), 2);
    }
}

/// Whether `now` is `before`, but for fields that have been added.
fn includes(now: &Value, before: &Value) -> bool {
    match (now, before) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, before)| includes(&now[name], before))
        }
        (Value::Array(now), Value::Array(before)) => {
            now.len() == before.len() && now.iter().zip(before).all(|(a, b)| includes(a, b))
        }
        _ => now == before,
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[tokio::test]
async fn a_sqlite_database_of_the_first_release_opens_whole() {
    let launch = Launch::new();
    fs::create_dir(launch.folder().join("data")).unwrap();
    let file = launch.write("data/catalog.db", "");
    let options = SqliteConnectOptions::new().filename(file).foreign_keys(false);
    let mut database = options.connect().await.unwrap();
    let dump = [include_str!("0.1.0/sqlite.sql"), KEEP_CLAIMS].concat();
    sqlx::raw_sql(AssertSqlSafe(dump)).execute(&mut database).await.unwrap();
    database.close().await.unwrap();
    Upgraded::start(launch, include_str!("0.1.0/sqlite.json")).check();
}

#[test]
#[ignore = "needs PostgreSQL: cargo xtask test"]
fn a_postgresql_database_of_the_first_release_opens_whole() {
    let postgres = Postgres::start();
    postgres.sql(include_str!("0.1.0/postgres.sql"));
    postgres.sql(KEEP_CLAIMS);
    Upgraded::start(Launch::new().on_postgres(&postgres), include_str!("0.1.0/postgres.json"))
        .check();
}

#[test]
fn released_migrations_never_change() {
    let crates = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap();
    let checksums: BTreeSet<_> = crates
        .flat_map(|folder| files_in(&folder.unwrap().path().join("src")))
        .filter(|file| file.extension().is_some_and(|extension| extension == "sql"))
        .map(|file| hex::encode(digest(&SHA256, &fs::read(file).unwrap())))
        .collect();
    for (script, checksum) in [
        ("0001.sql", "93689d38dd3cf8213c90fce024057c7b2b4fc08e1b46831a02727cd9c28bfd22"),
        ("schema.sql", "4d372c8692088fca4d85d7b0bd23352695f0f196fa5db043b49cf08d2e518ee9"),
    ] {
        assert!(
            checksums.contains(checksum),
            "{script} is released: restore it, and add a migration"
        );
    }
}
