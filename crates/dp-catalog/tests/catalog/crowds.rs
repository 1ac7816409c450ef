//! Requests that arrive together, and so share their queries and their audit batches.

use std::collections::BTreeSet;

use serde_json::json;

use crate::harness::*;

/// More than one query names, and more than one insert holds.
const TABLES: usize = 40;
const ROUNDS: usize = 5;

/// Loads every table at once, while others ask for what they may not have and do `meanwhile`.
fn each_gets_its_own_answer(lake: &Lake, meanwhile: impl Fn(&Client) + Sync) {
    let (reader, stranger) = (lake.user("reader", &["SELECT_TABLE"]), lake.user("stranger", &[]));
    let create = |number| {
        let name = format!("t{number}");
        (lake.admin.create_table(&name, json!({})).ok()["metadata"].take(), name)
    };
    let tables: Vec<_> = (0..TABLES).map(create).collect();
    std::thread::scope(|scope| {
        for (metadata, name) in &tables {
            let (reader, stranger, meanwhile) = (&reader, &stranger, &meanwhile);
            scope.spawn(move || {
                for _ in 0..ROUNDS {
                    assert_eq!(reader.load(name).ok()["metadata"], *metadata);
                    stranger.load(name).fails(403, name);
                    meanwhile(reader);
                }
            });
        }
    });

    let refusals = lake.admin.audit("user=stranger&action=refuse&limit=1000");
    let counted: u64 = refusals.iter().map(|record| record["count"].as_u64().unwrap()).sum();
    let objects: BTreeSet<_> = refusals.iter().map(|record| text(&record["object"])).collect();
    assert_eq!((counted as usize, objects.len()), (TABLES * ROUNDS, TABLES));
}

#[test]
fn loads_at_once_get_their_own_tables_and_records() {
    each_gets_its_own_answer(&Lake::local(), |reader| {
        reader.load("missing").fails(404, "sales.missing");
    });
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn postgres_minio_a_name_that_the_database_cannot_hold_fails_no_other_load() {
    let stores = Stores::start();
    stores.postgres.sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    let uri = format!("jdbc:postgresql://127.0.0.1:{}/latin", stores.postgres.port());
    each_gets_its_own_answer(&stores.lake(json!({"uri": uri})), |reader| {
        reader.load("%E8%A1%A8").fails(500, "its log has the cause");
    });
}
