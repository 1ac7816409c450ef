//! Tables through Iceberg REST.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_table_is_created_committed_to_renamed_and_dropped() {
    let Lake { admin, warehouse, server: _server } = Lake::local();
    let created = admin.create_table("orders", json!({})).ok();
    let location = text(&created["metadata"]["location"]);
    assert!(location.starts_with(&format!("{warehouse}/sales/orders-")), "{location}");
    assert!(
        text(&created["metadata-location"]).starts_with(&format!("{location}/metadata/00000-"))
    );
    admin.create_table("orders", json!({})).fails(409, "Table already exists: sales.orders");

    let committed = admin.append("orders", 7).ok();
    assert!(
        text(&committed["metadata-location"]).starts_with(&format!("{location}/metadata/00001-"))
    );
    assert_eq!(committed["metadata"]["current-snapshot-id"], 7);
    assert_eq!(
        committed["metadata"]["metadata-log"][0]["metadata-file"],
        created["metadata-location"]
    );

    admin.create_table("other", json!({})).ok();
    admin.rename("orders", "sales", "other").fails(409, "Table already exists");
    admin.rename("orders", "nowhere", "x").fails(404, "Namespace does not exist: nowhere");
    admin.rename("orders", "sales", "bookings").ok();
    admin.load("orders").fails(404, "Table does not exist: sales.orders");
    assert_eq!(admin.load("bookings").ok()["metadata"], committed["metadata"]);
    assert_eq!(admin.send("HEAD", &table_path("bookings"), "").status, 204);
    assert_eq!(admin.table_names(), ["bookings", "other"]);

    admin.delete(&table_path("bookings")).ok();
    assert_eq!(admin.send("HEAD", &table_path("bookings"), "").status, 404);
    admin.delete(&table_path("bookings")).fails(404, "NoSuchTableException");
    assert!(on_disk(&committed["metadata-location"]).exists());
}

#[test]
fn a_staged_table_is_invisible_until_its_creator_commits_it() {
    let lake = Lake::local();
    let (maker, rival) =
        (lake.user("maker", &["CREATE_TABLE"]), lake.user("rival", &["CREATE_TABLE"]));
    let staged = maker.create_table("orders", json!({"stage-create": true})).ok();
    assert!(staged["metadata-location"].is_null());
    lake.admin.load("orders").fails(404, "does not exist");
    maker.get(&format!("{}/credentials", table_path("orders"))).ok();
    rival.get(&format!("{}/credentials", table_path("orders"))).fails(404, "does not exist");

    let commit = commit_of_staged(&staged["metadata"]);
    rival.post(&table_path("orders"), commit.clone()).fails(400, "location of another table");
    lake.user("writer", &["MODIFY_TABLE"])
        .post(&table_path("orders"), commit.clone())
        .fails(403, "CREATE_TABLE");
    // An engine writes data before it commits.
    std::fs::create_dir_all(on_disk(&staged["metadata"]["location"])).unwrap();
    std::fs::write(on_disk(&staged["metadata"]["location"]).join("data.parquet"), "rows").unwrap();
    let created = maker.post(&table_path("orders"), commit.clone()).ok();
    assert_eq!(created["metadata"]["table-uuid"], staged["metadata"]["table-uuid"]);
    assert_eq!(
        lake.admin.get(&format!("{API}/owners/table/lake.sales.orders")).ok()["owner"]["name"],
        "maker"
    );
    maker
        .post(&table_path("orders"), commit)
        .fails(409, "Requirement failed: table already exists");
}

#[test]
fn a_transaction_lands_whole_or_not_at_all() {
    let Lake { admin, server: _server, .. } = Lake::local();
    let [a, b] =
        ["a", "b"].map(|name| admin.create_table(name, json!({})).ok()["metadata"].clone());
    let c = admin.create_table("c", json!({"stage-create": true})).ok()["metadata"].clone();
    admin.append("b", 1).ok();
    let stale = [("a", append(&a, 2)), ("c", commit_of_staged(&c)), ("b", append(&b, 2))];
    admin
        .transaction(&stale)
        .fails(409, "Requirement failed: branch main was created concurrently");
    assert_eq!(admin.load("a").ok()["metadata"], a);
    assert_eq!(admin.table_names(), ["a", "b"]);

    let b = admin.load("b").ok()["metadata"].clone();
    admin.transaction(&[("a", append(&a, 2)), ("a", append(&a, 3))]).fails(400, "twice");
    admin
        .transaction(&[("a", append(&a, 2)), ("c", commit_of_staged(&c)), ("b", append(&b, 2))])
        .ok();
    for (name, snapshot) in [("a", 2), ("b", 2), ("c", -1)] {
        assert_eq!(admin.load(name).ok()["metadata"]["current-snapshot-id"], snapshot);
    }
}

#[test]
fn a_gzipped_file_registers_and_loads_as_it_is_stored() {
    let Lake { admin, warehouse, server: _server } = Lake::local();
    let mut metadata =
        admin.create_table("model", json!({"stage-create": true})).ok()["metadata"].clone();
    metadata["location"] = json!(format!("{warehouse}/imported"));
    metadata["from-the-future"] = json!({"kept": [1, 2]});
    let pointer = json!(format!("{warehouse}/imported/metadata/00041-x.gz.metadata.json"));
    admin.register("orders", &pointer, false).fails(400, "Failed to open input stream");

    std::fs::create_dir_all(on_disk(&pointer).parent().unwrap()).unwrap();
    let file = std::fs::File::create(on_disk(&pointer)).unwrap();
    serde_json::to_writer_pretty(
        flate2::write::GzEncoder::new(file, Default::default()),
        &metadata,
    )
    .unwrap();
    admin.register("orders", &pointer, false).ok();
    assert_eq!(admin.load("orders").ok()["metadata"], metadata);
    let committed = admin.append("orders", 1).ok();
    assert!(text(&committed["metadata-location"]).contains("/imported/metadata/00042-"));
    assert_eq!(committed["metadata"]["from-the-future"], metadata["from-the-future"]);

    let left = admin.post(&format!("{}/unregister", table_path("orders")), json!({})).ok();
    assert_eq!(left, committed);
    assert!(admin.table_names().is_empty());
}

#[test]
fn a_tag_saves_a_load_but_never_one_that_vends() {
    let Lake { admin, server: _server, .. } = Lake::local();
    admin.create_table("orders", json!({})).ok();
    admin.append("orders", 1).ok();
    let cached = admin.with_header("If-None-Match", &admin.load("orders").etag.unwrap());
    assert_eq!(cached.load("orders").status, 304);
    assert_eq!(cached.vending().load("orders").status, 200);
    assert_eq!(cached.load("orders?snapshots=refs").status, 200);

    admin.append("orders", 2).ok();
    assert_eq!(cached.load("orders").ok()["metadata"]["snapshots"].as_array().unwrap().len(), 2);
    let named = admin.load("orders?snapshots=refs").ok();
    assert_eq!(named["metadata"]["snapshots"].as_array().unwrap().len(), 1);
    assert_eq!(named["metadata"]["snapshots"][0]["snapshot-id"], 2);
}

#[test]
fn old_metadata_files_are_deleted_only_on_request() {
    let Lake { admin, server: _server, .. } = Lake::local();
    for (name, deletes, files) in [("keeps", "false", 4), ("deletes", "true", 2)] {
        let properties = json!({
            "write.metadata.previous-versions-max": "1",
            "write.metadata.delete-after-commit.enabled": deletes,
        });
        let created = admin.create_table(name, json!({"properties": properties})).ok();
        (1..=3).for_each(|id| drop(admin.append(name, id).ok()));
        let folder = on_disk(&created["metadata-location"]).parent().unwrap();
        assert_eq!(folder.read_dir().unwrap().count(), files);
    }
}

#[test]
fn a_commit_that_changes_nothing_writes_nothing() {
    let Lake { admin, server: _server, .. } = Lake::local();
    let created = admin.create_table("orders", json!({"properties": {"a": "b"}})).ok();
    assert_eq!(
        admin.commit("orders", set_property("a", "b")).ok()["metadata-location"],
        created["metadata-location"]
    );
    admin.commit("orders", json!([{"action": "levitate"}])).fails(400, "expected one of");
    admin
        .post(&format!("{}/metrics", table_path("orders")), json!({"report-type": "scan-report"}))
        .ok();
}

#[test]
fn a_table_whose_file_is_gone_can_still_be_dropped() {
    let Lake { admin, mut server, .. } = Lake::local();
    let created = admin.create_table("orders", json!({})).ok();
    std::fs::remove_file(on_disk(&created["metadata-location"])).unwrap();
    server = server.launch.start();
    server.admin().load("orders").fails(404, "Failed to open input stream for file");
    server.admin().purge("orders").ok();
    assert!(server.admin().table_names().is_empty());
}

#[test]
fn pages_hold_what_the_user_may_see_and_name_nothing_else() {
    let lake = Lake::local();
    let reader = lake.user("reader", &["SELECT_TABLE"]);
    for name in ["a", "b", "c", "d", "e", "f"] {
        lake.admin.create_table(name, json!({})).ok();
    }
    for hidden in ["b", "c"] {
        lake.admin.grant("reader", &format!("table/lake.sales.{hidden}"), &["!SELECT_TABLE"]);
    }
    let page = |token: &str| reader.get(&format!("{SALES}/tables?pageSize=2&pageToken={token}"));
    let first = page("").ok();
    let second = page(text(&first["next-page-token"])).ok();
    assert_eq!(
        [names(&first["identifiers"]), names(&second["identifiers"])],
        [["a", "d"], ["e", "f"]]
    );
    assert!(second["next-page-token"].is_null());
    assert_eq!(reader.table_names(), ["a", "d", "e", "f"]);
    page("*").fails(400, "pageToken");
    reader.get(&format!("{SALES}/tables?pageSize=0")).fails(400, "pageSize");
}

#[test]
fn registering_is_audited_and_another_tables_file_ends_the_grants() {
    let lake = Lake::local();
    let (admin, reader) = (&lake.admin, lake.user("reader", &[]));
    let [own, other] = ["t", "other"].map(|name| admin.create_table(name, json!({})).ok());
    admin.delete(&table_path("other")).ok();
    admin.grant("reader", "table/lake.sales.t", &["SELECT_TABLE"]);
    admin.register("t", &own["metadata-location"], true).ok();
    reader.load("t").ok();
    admin.register("t", &other["metadata-location"], true).ok();
    reader.load("t").fails(403, "SELECT_TABLE");

    let [own, other] = [&own, &other].map(|table| text(&table["metadata-location"]));
    let records = admin.audit("action=register&object=lake.sales.t");
    assert_eq!(
        records.iter().map(|record| text(&record["detail"])).collect::<Vec<_>>(),
        [
            format!("{other}, overwriting {own} and ending its owner and grants"),
            format!("{own}, overwriting {own}"),
        ]
    );
}

#[test]
fn long_lists_of_removals_are_applied_in_time() {
    let Lake { admin, server: _server, .. } = Lake::local();
    admin.create_table("t", json!({})).ok();
    let schema = |id: i32| {
        let field = json!({"id": id, "name": "c", "required": false, "type": "int"});
        json!({"action": "add-schema", "schema": {"type": "struct", "fields": [field]}})
    };
    let mut updates: Vec<_> = (2..1002).map(schema).collect();
    // Were the first quadratic, the time for updates would be over before the second.
    let ids: Vec<_> = (2..250_000).rev().collect();
    updates.push(json!({"action": "remove-schemas", "schema-ids": ids}));
    updates.push(json!({"action": "remove-schemas", "schema-ids": [1]}));
    let committed = admin.commit("t", json!(updates)).ok();
    assert_eq!(committed["metadata"]["schemas"].as_array().unwrap().len(), 1);

    for id in 1..=3 {
        admin.append("t", id).ok();
    }
    let removal = |id| json!({"action": "remove-snapshots", "snapshot-ids": [id]});
    let expired = admin.commit("t", json!([removal(1), removal(2)])).ok();
    assert_eq!(expired["metadata"]["snapshots"][0]["snapshot-id"], 3);
}
