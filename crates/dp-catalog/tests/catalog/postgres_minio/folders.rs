//! Tables that have more than one folder.

use serde_json::{Value, json};

use super::vending::assert_denied;
use crate::harness::*;

fn prefixes(reply: &Value) -> Vec<&str> {
    let entries = reply["storage-credentials"].as_array().unwrap();
    entries.iter().map(|entry| text(&entry["prefix"])).collect()
}

fn set_read_only(user: &Client, table: &str, folders: &[&str]) -> Reply {
    let path = format!("{API}/objects/table/lake.sales.{table}/readOnlyLocations");
    user.put(&path, json!({"locations": folders}))
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn a_load_lists_keys_for_each_folder_and_a_refresh_for_one() {
    let stores = Stores::start();
    let lake = stores.lake(json!({}));
    let [old, new] = ["old", "new"].map(|name| format!("{}/sales/{name}", lake.warehouse));
    let (admin, data) = (lake.admin.vending(), "s3a://lake/warehouse/sales/data");
    admin.create_table("t", json!({"location": old, "properties": {"write.data.path": data}})).ok();
    admin.commit("t", set_location(&new)).ok();

    let loaded = admin.load("t").ok();
    assert_eq!(prefixes(&loaded), [&new, data, "s3://lake/warehouse/sales/data", &old]);
    assert_eq!(loaded["storage-credentials"][3]["config"], loaded["config"]);
    assert_eq!(prefixes(&admin.load("t/credentials").ok()), [&new]);
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn a_read_only_folder_is_read_and_never_written_claimed_or_purged() {
    let stores = Stores::start();
    let lake = stores.lake(json!({}));
    let (admin, user) = (&lake.admin, lake.user("user", &["CREATE_TABLE"]).vending());
    let [inside, outside] = ["s3://lake/warehouse/sales/source", "s3://lake/raw"];
    let files = ["warehouse/sales/source/1.parquet", "raw/1.parquet"];
    files.iter().for_each(|file| stores.minio.put(file, "rows"));
    user.create_table("t", json!({})).ok();
    let other = admin.create_table("other", json!({})).ok();
    admin
        .create_catalog(
            "pond",
            stores
                .properties(json!({"warehouse": "s3://lake/pond", "catalog-backend-name": "pond"})),
        )
        .ok();

    set_read_only(&user, "t", &[inside]).fails(403, "only the catalog's owner");
    set_read_only(admin, "t", &[text(&other["metadata"]["location"])])
        .fails(400, "location of a table");
    set_read_only(admin, "t", &["s3://lake/warehouse/sales"]).fails(400, "folder of a namespace");
    set_read_only(admin, "t", &["s3://lake/pond/x"]).fails(400, "another catalog");
    set_read_only(admin, "t", &["s3://lake/raw/*"]).fails(400, "may not contain");
    let heir = lake.user("heir", &[]);
    admin.set_owner("catalog/lake", "heir").ok();
    set_read_only(&heir, "t", &[outside]).fails(403, "entered the catalog's key");
    assert_denied(stores.s3(&user.load("t").ok()["config"]).get(files[0]));

    set_read_only(admin, "t", &[inside, outside]).ok();
    let loaded = user.load("t").ok();
    assert_eq!(prefixes(&loaded)[1..], [outside, inside]);
    let keys = stores.s3(&loaded["config"]);
    for file in files {
        assert_eq!(keys.get(file).unwrap().unwrap(), b"rows");
        assert_denied(keys.put(file, "changed"));
    }
    assert_eq!(keys.keys("raw/").unwrap(), [files[1]]);
    admin.commit("other", set_property("write.data.path", inside)).fails(400, "read-only folder");
    admin.create_namespace(&["sales", "source"]).fails(400, "read-only folder");
    let within = json!({"warehouse": "s3://lake/raw/pool", "catalog-backend-name": "pool"});
    admin.create_catalog("pool", stores.properties(within)).fails(400, "read-only folder");
    user.purge("t").ok();
    assert!(files.iter().all(|file| stores.minio.get(file).is_some()));
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn a_table_that_another_writer_puts_in_a_read_only_folder_is_restricted_and_ends_that_reading() {
    let stores = Stores::start();
    let lake = stores.lake(json!({}));
    let (admin, user) = (&lake.admin, lake.user("user", &["MODIFY_TABLE"]).vending());
    let metadata = admin.create_table("t", json!({})).ok()["metadata"].take();
    set_read_only(admin, "t", &["s3://lake/warehouse/sales/raw"]).ok();
    assert_eq!(prefixes(&user.load("t").ok()).len(), 2);

    let file = "warehouse/sales/raw/added/metadata/00000-a.metadata.json";
    let own = json!({"location": "s3://lake/warehouse/sales/raw/added", "table-uuid": uuid::Uuid::new_v4().to_string()});
    stores.minio.put(file, merged(metadata, own).to_string());
    stores.postgres.sql_in(
        "iceberg",
        &format!("INSERT INTO iceberg_tables VALUES ('jdbc', 'sales', 'added', 's3://lake/{file}', NULL, 'TABLE')"),
    );
    user.load("added").fails(403, "read-only folder");
    assert_denied(stores.s3(&user.load("t").ok()["config"]).get(file));
    let check = admin.check_storage("lake").ok();
    assert_eq!(names(&check["check"]["tables"]), ["lake.sales.added"]);
}
