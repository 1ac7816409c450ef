//! Two servers on one database.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::*;
use crate::locations::{race_for_a_folder, race_with_a_namespace};

/// Both start at once, on an empty database.
fn two_replicas(stores: &Stores) -> (Lake, Server) {
    std::thread::scope(|scope| {
        let second = scope.spawn(|| stores.launch().start());
        (stores.lake(json!({})), second.join().unwrap())
    })
}

#[derive(Default)]
struct Outcomes {
    acknowledged: BTreeSet<i64>,
    conflicts: BTreeSet<i64>,
    unknown: BTreeSet<i64>,
}

/// Commits until ten are acknowledged, and turns to `spare` when `client` gets no answer.
fn write(writer: i64, mut client: Client, spare: &Client, outcomes: &Mutex<Outcomes>) {
    let (mut id, mut landed) = (writer * 1_000_000, 0);
    while landed < 10 {
        id += 1;
        let reply = client
            .try_send("GET", &table_path("orders"), "")
            .ok()
            .filter(|loaded| !loaded.json.is_null())
            .and_then(|loaded| {
                // Half assert nothing, so that only the server's own retry keeps them from being lost.
                let commit = match writer % 4 < 2 {
                    true => append(&loaded.ok()["metadata"], id),
                    false => json!({"updates": set_property(&id.to_string(), "")}),
                };
                client
                    .try_send("POST", &table_path("orders"), &commit.to_string())
                    .ok()
                    .filter(|reply| !reply.json.is_null())
            });
        let mut outcomes = outcomes.lock().unwrap();
        match reply {
            Some(reply) if reply.status == 409 => outcomes.conflicts.insert(id),
            Some(reply) => {
                reply.ok();
                landed += 1;
                outcomes.acknowledged.insert(id)
            }
            None => {
                assert_ne!(client.url, spare.url, "the surviving replica answers");
                client = spare.clone();
                outcomes.unknown.insert(id)
            }
        };
    }
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn sixteen_writers_lose_no_commit_when_a_replica_is_killed() {
    let stores = Stores::start();
    let (lake, mut doomed) = two_replicas(&stores);
    let maker = lake.user("maker", &["CREATE_TABLE"]);
    maker.create_table("orders", json!({})).ok();
    let (clients, outcomes) =
        ([maker.clone(), doomed.client(&maker.token)], Mutex::new(Outcomes::default()));
    std::thread::scope(|scope| {
        for writer in 1..=16 {
            let (client, spare, outcomes) =
                (clients[writer as usize % 2].clone(), &maker, &outcomes);
            scope.spawn(move || write(writer, client, spare, outcomes));
        }
        let deadline = Instant::now() + Duration::from_secs(120);
        while outcomes.lock().unwrap().acknowledged.len() < 60 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        doomed.kill();
    });

    let Outcomes { acknowledged, conflicts, unknown } = outcomes.into_inner().unwrap();
    let metadata = &maker.load("orders").ok()["metadata"];
    let snapshots = metadata["snapshots"].as_array().unwrap();
    let mut in_table: BTreeSet<_> =
        snapshots.iter().map(|s| s["snapshot-id"].as_i64().unwrap()).collect();
    in_table.extend(
        metadata["properties"]
            .as_object()
            .unwrap()
            .keys()
            .filter_map(|key| key.parse::<i64>().ok()),
    );
    assert_eq!(acknowledged.len(), 160);
    assert!(!conflicts.is_empty() && !unknown.is_empty());
    assert_eq!(&in_table - &unknown, acknowledged);
    assert!(in_table.is_disjoint(&conflicts));
    assert!(
        snapshots.windows(2).all(|pair| pair[1]["parent-snapshot-id"] == pair[0]["snapshot-id"])
    );
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn every_change_shows_on_the_next_request_to_the_other_replica() {
    let stores = Stores::start();
    let (lake, second) = two_replicas(&stores);
    let (admin, user) = (&lake.admin, second.client(&lake.user("user", &[]).token).vending());
    admin.create_table("orders", json!({})).ok();
    for snapshot in 1..=5 {
        admin.grant("user", "table/lake.sales.orders", &["SELECT_TABLE"]);
        user.load("orders").ok();
        admin.append("orders", snapshot).ok();
        assert_eq!(user.load("orders").ok()["metadata"]["current-snapshot-id"], snapshot);
        admin.revoke("user", "table/lake.sales.orders", &["SELECT_TABLE"]);
        user.load("orders").fails(403, "SELECT_TABLE");
    }
    admin.grant("user", "table/lake.sales.orders", &["SELECT_TABLE"]);
    user.load("orders").ok();
    admin.rename("orders", "sales", "old").ok();
    user.load("orders").fails(404, "does not exist");
    admin.create_table("orders", json!({})).ok();
    user.load("orders").fails(403, "SELECT_TABLE");
    user.load("old").ok();
    admin.alter_catalog("lake", json!({"credential-providers": null})).ok();
    user.load("old").fails(400, "No credential provider");
    admin.delete(&format!("{API}/users/user")).ok();
    user.load("old").fails(401, "revoked");

    let clients: Vec<_> = [admin.clone(), second.admin()].into_iter().cycle().take(12).collect();
    for round in 0..5 {
        assert_eq!(race_for_a_folder(&clients, &lake.warehouse, round), 1);
        let name = format!("r{round}");
        assert_eq!(race_with_a_namespace(&clients[0], &clients[1], &lake.warehouse, &name), 1);
    }
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn a_warm_load_costs_two_reads_and_a_failed_commit_is_no_conflict() {
    let stores = Stores::start();
    let (lake, postgres) = (stores.lake(json!({})), &stores.postgres);
    let user = lake.user("user", &["CREATE_TABLE"]).vending();
    let [a, b] = ["a", "b"].map(|name| user.create_table(name, json!({})).ok()["metadata"].clone());

    // Any other read would find no table, or be refused by MinIO.
    user.load("a").ok();
    let rename = |pattern: &str, new_name: &str| {
        postgres.sql(&postgres.sql(&format!(
            "SELECT string_agg(format('ALTER TABLE %I RENAME TO %I', tablename, {new_name}), ';') \
             FROM pg_tables WHERE tablename LIKE '{pattern}' AND tablename NOT IN ('dp_revisions', 'dp_tasks')"
        )))
    };
    rename("dp\\_%", "'x' || tablename");
    stores.minio.remove_user(CATALOG_KEY.0);
    assert_eq!(user.load("a").ok()["metadata"], a);
    rename("xdp\\_%", "substr(tablename, 2)");
    stores.minio.add_user(CATALOG_KEY.0, CATALOG_KEY.1);

    // The second swap of a transaction fails, and then its COMMIT does.
    postgres.sql_in(
        "iceberg",
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END'",
    );
    for (timing, exception) in
        [("IMMEDIATE", "ServiceFailureException"), ("DEFERRED", "CommitStateUnknownException")]
    {
        let trigger = format!(
            "CREATE CONSTRAINT TRIGGER refuse AFTER UPDATE ON iceberg_tables DEFERRABLE INITIALLY {timing} \
             FOR EACH ROW WHEN (NEW.table_name = 'b') EXECUTE FUNCTION refuse()"
        );
        postgres.sql_in("iceberg", &trigger);
        user.transaction(&[("a", append(&a, 1)), ("b", append(&b, 1))]).fails(500, exception);
        assert_eq!(user.load("a").ok()["metadata"], a);
        postgres.sql_in("iceberg", "DROP TRIGGER refuse ON iceberg_tables");
    }
    // Where the outcome was unknown, the new file had to stay.
    assert_eq!(stores.minio.keys("warehouse/sales/a-").len(), 2);
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn a_table_keeps_its_grants_while_it_is_renamed_loaded_and_committed_to_at_once() {
    let stores = Stores::start();
    let (lake, second) = two_replicas(&stores);
    lake.admin.create_table("a", json!({})).ok();
    let (writer, denied) = (lake.user("writer", &[]), lake.user("denied", &["SELECT_TABLE"]));
    lake.admin.grant("writer", "table/lake.sales.a", &["MODIFY_TABLE"]);
    lake.admin.grant("denied", "table/lake.sales.a", &["!SELECT_TABLE"]);
    let (writer, denied) = (second.client(&writer.token).vending(), second.client(&denied.token));

    std::thread::scope(|scope| {
        let renames = scope.spawn(|| {
            for (from, to) in [("a", "b"), ("b", "a")].into_iter().cycle().take(40) {
                lake.admin.rename(from, "sales", to).ok();
            }
        });
        for step in (0..).take_while(|_| !renames.is_finished()) {
            let name = ["a", "b"][step % 2];
            let commit = set_property("step", &step.to_string());
            for reply in [writer.load(name), writer.commit(name, commit)] {
                assert!(matches!(reply.status, 200 | 404), "{reply:?}");
            }
            assert!(matches!(denied.load(name).status, 403 | 404));
        }
    });
    writer.load("a").ok();
    assert_eq!(stores.postgres.sql("SELECT name, state FROM dp_relations").trim(), "a|live");
}
