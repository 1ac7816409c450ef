//! Purges are tasks, which any replica takes over.

use dp_testkit::Proxy;
use serde_json::{Value, json};

use crate::harness::*;

const FOLDER: &str = "warehouse/sales/doomed";

fn newest_task(admin: &Client) -> Value {
    admin.get(&format!("{API}/catalogs/lake/tasks")).ok()["tasks"][0].clone()
}

fn at_folder() -> Value {
    json!({"location": format!("s3://lake/{FOLDER}")})
}

fn create_with_files(stores: &Stores, admin: &Client) {
    admin.create_table("t", at_folder()).ok();
    (0..5).for_each(|number| stores.minio.put(&format!("{FOLDER}/data/{number}"), "rows"));
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn a_purge_finishes_although_its_replica_is_killed_or_stopped() {
    let stores = Stores::start();
    let s3 = Proxy::start(stores.minio.port());
    let Lake { mut server, .. } =
        stores.lake(json!({"s3-endpoint": format!("http://127.0.0.1:{}", s3.port())}));
    let stop = |server: &mut Server| {
        server.terminate();
        assert!(server.wait().success());
    };
    for end in [Server::kill, stop] {
        let admin = server.admin();
        create_with_files(&stores, &admin);
        s3.stall();
        let purging = admin.clone();
        std::thread::spawn(move || {
            purging.try_send("DELETE", &table_path("t?purgeRequested=true"), "")
        });
        eventually(|| newest_task(&admin)["state"] == "running");

        let successor = server.launch.start();
        let admin = successor.admin();
        admin.create_table("u", at_folder()).fails(400, "another table");
        end(&mut server);
        assert_eq!(stores.minio.keys(FOLDER).len(), 6);
        s3.drop_connections();
        s3.resume();

        eventually(|| newest_task(&admin)["state"] == "done");
        assert_eq!(stores.minio.keys(FOLDER), [""; 0]);
        let records = admin.audit("object=lake.sales.t&limit=2");
        assert_eq!([&records[1]["action"], &records[0]["action"]], ["purge", "purged"]);
        server = successor;
    }
    server.admin().create_table("u", at_folder()).ok();
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn a_purge_that_the_store_refuses_shows_why_and_is_tried_again_until_it_gives_up() {
    let stores = Stores::start();
    let Lake { admin, server: _server, .. } = stores.lake(json!({}));
    for (attempts, state, action, files) in
        [(1, "done", "purged", 0), (99, "failed", "purge-failed", 6)]
    {
        create_with_files(&stores, &admin);
        stores.minio.remove_user(CATALOG_KEY.0);
        admin.purge("t").ok();
        eventually(|| newest_task(&admin)["error"].is_string());
        if state == "done" {
            stores.minio.add_user(CATALOG_KEY.0, CATALOG_KEY.1);
        }
        stores.postgres.sql(&format!(
            "UPDATE dp_tasks SET attempts = {attempts}, due_at = 0 WHERE ended_at IS NULL"
        ));
        eventually(|| newest_task(&admin)["state"] == state);
        assert_eq!(admin.audit("object=lake.sales.t&limit=1")[0]["action"], action);
        assert_eq!(stores.minio.keys(FOLDER).len(), files);
    }
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn a_purge_that_a_forced_drop_of_its_catalog_ends_is_audited_as_failed() {
    let stores = Stores::start();
    let Lake { admin, server: _server, .. } = stores.lake(json!({}));
    create_with_files(&stores, &admin);
    stores.minio.remove_user(CATALOG_KEY.0);
    admin.purge("t").ok();
    let catalog = format!("{API}/catalogs/lake");
    admin.send("PATCH", &catalog, r#"{"inUse": false}"#).ok();
    admin.delete(&catalog).fails(409, "has not ended");
    admin.delete(&format!("{catalog}?force=true")).ok();
    let records = admin.audit("object=lake.sales.t&limit=2");
    assert_eq!(records[0]["action"], "purge-failed");
    assert_eq!(records[1]["detail"], at_folder()["location"]);
}
