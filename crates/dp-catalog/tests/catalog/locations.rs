//! No request makes a table reach files that are not its own.

use std::fs;
use std::sync::Barrier;

use serde_json::{Value, json};

use crate::harness::*;

const PATH_PROPERTIES: [&str; 4] = [
    "write.data.path",
    "write.metadata.path",
    "write.object-storage.path",
    "write.folder-storage.path",
];

/// Tries `location` through every request that can name one. `own` is a table of the user's.
#[track_caller]
fn refused_everywhere(user: &Client, location: &str, status: u16, saying: &str) {
    let mut metadata = user.load("own").ok()["metadata"].clone();
    metadata["location"] = json!(location);
    let mut replies = vec![
        user.create_table("new", json!({"location": location})),
        user.create_table("new", json!({"location": location, "stage-create": true})),
        user.post(&table_path("new"), commit_of_staged(&metadata)),
        user.commit("own", set_location(location)),
        user.transaction(&[("own", json!({"updates": set_location(location)}))]),
    ];
    for key in PATH_PROPERTIES {
        replies.push(user.create_table("new", json!({"properties": {key: location}})));
        replies.push(user.commit("own", set_property(key, location)));
    }
    // A file that the user may register, and that names the location.
    let pointer = json!(format!(
        "{}.forged.metadata.json",
        text(&user.load("own").ok()["metadata-location"])
    ));
    fs::write(on_disk(&pointer), metadata.to_string()).unwrap();
    replies.push(user.register("own", &pointer, true));
    for (index, reply) in replies.into_iter().enumerate() {
        assert!(
            reply.status == status && reply.text.contains(saying),
            "{location}, way {index}: {reply:?}"
        );
    }
    assert!(!user.table_names().contains(&"new".to_owned()));
}

/// A lake with the admin's table `victim`, and a user who has created the table `own`.
fn scene() -> (Lake, Client, Value) {
    let lake = Lake::local();
    let location = format!("{}/sales/group/victim", lake.warehouse);
    let victim = lake.admin.create_table("victim", json!({"location": location})).ok();
    let user = lake.user("user", &["CREATE_TABLE"]);
    user.create_table("own", json!({})).ok();
    (lake, user, victim)
}

fn plant(location: &str) {
    let folder = json!(location);
    fs::create_dir_all(on_disk(&folder)).unwrap();
    fs::write(on_disk(&folder).join("file"), "theirs").unwrap();
}

#[test]
fn characters_that_could_widen_a_policy_are_refused() {
    let (lake, user, _) = scene();
    for name in ["*", "a?", "${aws:userid}", "a%2Fb", "a/../group/victim", "a//b", "a//"] {
        refused_everywhere(
            &user,
            &format!("{}/sales/{name}", lake.warehouse),
            400,
            "may not contain",
        );
    }
}

#[test]
fn a_location_that_overlaps_another_table_is_refused_for_everybody() {
    let (lake, user, _) = scene();
    let short = lake.warehouse.replace("file://", "file:");
    for client in [&user, &lake.admin] {
        for path in ["group/victim", "group/victim/", "group/victim/data", "group"] {
            refused_everywhere(
                client,
                &format!("{short}/sales/{path}"),
                400,
                "location of another table",
            );
        }
    }
    for sibling in ["victim2", "victi", "victim-", "victim0"] {
        user.create_table(sibling, json!({"location": format!("{short}/sales/group/{sibling}")}))
            .ok();
    }
}

#[test]
fn claims_hold_across_catalogs() {
    let (lake, _, victim) = scene();
    let properties = json!({"catalog-backend": "embedded", "warehouse": lake.warehouse});
    lake.admin.create_catalog("twin", properties).ok();
    lake.admin.post("/iceberg/v1/twin/namespaces", json!({"namespace": ["x"]})).ok();
    let request = new_table("t", json!({"location": victim["metadata"]["location"]}));
    lake.admin
        .post("/iceberg/v1/twin/namespaces/x/tables", request)
        .fails(400, "location of another table");

    let inner = format!("{}/sales/nest/warehouse", lake.warehouse);
    lake.admin
        .create_catalog("inner", json!({"catalog-backend": "embedded", "warehouse": inner}))
        .ok();
    refused_everywhere(
        &lake.admin,
        &format!("{}/sales/nest", lake.warehouse),
        400,
        "or a warehouse",
    );
}

#[test]
fn nobody_leaves_the_warehouse_or_claims_a_namespace() {
    let (lake, user, _) = scene();
    let warehouse = &lake.warehouse;
    lake.admin.create_namespace(&["sales", "eu", "north"]).ok();
    for client in [&user, &lake.admin] {
        for location in
            [format!("{warehouse}2/t"), warehouse.clone(), "s3://lake/warehouse/t".to_owned()]
        {
            refused_everywhere(client, &location, 400, "not inside the catalog's warehouse");
        }
        for folder in ["sales", "sales/eu", "sales/eu/north"] {
            refused_everywhere(
                client,
                &format!("{warehouse}/{folder}"),
                400,
                "folder of a namespace",
            );
        }
    }
    user.create_table("us", json!({"location": format!("{warehouse}/sales/us")})).ok();
    lake.admin.create_namespace(&["sales", "us"]).fails(400, "belongs to a table");
}

#[test]
fn only_the_catalogs_owner_leaves_the_namespace_or_takes_what_was_there() {
    let (lake, user, _) = scene();
    let [outside, occupied, dropped] = ["hr/t", "sales/occupied", "sales/dropped"]
        .map(|path| format!("{}/{path}", lake.warehouse));
    plant(&format!("{occupied}/deep"));
    lake.admin.create_table("dropped", json!({"location": dropped})).ok();
    lake.admin.delete(&table_path("dropped")).ok();
    fs::remove_dir_all(on_disk(&json!(dropped))).unwrap();

    refused_everywhere(&user, &outside, 403, "the namespace's folder");
    refused_everywhere(&user, &occupied, 403, "already holds files");
    refused_everywhere(&user, &dropped, 403, "a dropped table's location");
    lake.admin.set_owner("catalog/lake", "user").ok();
    for (name, location) in [("a", outside), ("b", occupied), ("c", dropped)] {
        user.create_table(name, json!({"location": location})).ok();
    }
}

#[test]
fn a_table_keeps_its_claims_through_moves_and_may_use_its_own_subfolders() {
    let (lake, user, _) = scene();
    let [first, second] =
        ["first", "second"].map(|name| format!("{}/sales/{name}", lake.warehouse));
    user.create_table("moves", json!({"location": first})).ok();
    for key in PATH_PROPERTIES {
        user.commit("moves", set_property(key, &format!("{first}/{key}"))).ok();
    }
    user.commit("moves", set_location(&second)).ok();
    refused_everywhere(&lake.admin, &first, 400, "location of another table");

    plant(&second);
    user.purge("moves").ok();
    assert!(!on_disk(&json!(first)).exists() && !on_disk(&json!(second)).exists());
    user.create_table("again", json!({"location": first})).ok();
}

#[test]
fn a_new_table_never_inherits_the_files_of_an_old_one() {
    let (_lake, user, _) = scene();
    let old = user.load("own").ok();
    user.delete(&table_path("own")).ok();
    assert_ne!(
        user.create_table("own", json!({})).ok()["metadata"]["location"],
        old["metadata"]["location"]
    );
}

#[test]
fn registering_is_for_the_last_owner_and_the_catalogs_owner() {
    let (lake, user, victim) = scene();
    let other = lake.user("other", &["CREATE_TABLE", "MODIFY_TABLE"]);
    let own = &user.load("own").ok()["metadata-location"];
    user.register("copy", &victim["metadata-location"], false)
        .fails(400, "location of another table");
    user.register("own", &victim["metadata-location"], true)
        .fails(400, "location of another table");
    lake.admin.register("copy", own, false).fails(400, "location of another table");
    other.register("own", own, true).fails(403, "does not own");
    user.register("own", own, false).fails(409, "already exists");
    // Refused before any read, so the answers tell nothing about the files.
    user.register(
        "x",
        &json!(format!("file://{}/data/admin-token", lake.server.launch.folder().display())),
        false,
    )
    .fails(400, "not inside");
    user.register("x", &json!(format!("{}/sales/no/such.json", lake.warehouse)), false)
        .fails(403, "only the catalog's owner");

    user.append("own", 1).ok();
    lake.admin.grant("other", "table/lake.sales.own", &["!MODIFY_TABLE"]);
    assert_eq!(user.register("own", own, true).ok()["metadata"]["current-snapshot-id"], -1);
    other.commit("own", json!([])).fails(403, "MODIFY_TABLE");

    user.delete(&table_path("own")).ok();
    other.register("back", own, false).fails(403, "the last owner");
    user.register("back", own, false).ok();
    user.append("back", 3).ok();
    user.register("twice", own, false).fails(400, "location of another table");
    user.purge("back").ok();
    assert!(!on_disk(own).exists());
}

#[test]
fn a_forged_metadata_file_changes_neither_identity_nor_claims() {
    let (mut lake, user, victim) = scene();
    let own = user.load("own").ok();
    let mut forged = victim["metadata"].clone();
    forged["properties"] = json!({"write.metadata.previous-versions-max": "1", "write.metadata.delete-after-commit.enabled": "true"});
    forged["metadata-log"] =
        json!([{"timestamp-ms": 1, "metadata-file": victim["metadata-location"]}]);
    fs::write(on_disk(&own["metadata-location"]), forged.to_string()).unwrap();
    lake.server = lake.server.launch.start();
    let user = lake.server.client(&user.token);

    let access = user.get(&format!("{API}/objects/table/lake.sales.own/access")).ok();
    assert_eq!(access["access"]["locations"], json!([own["metadata"]["location"]]));
    user.commit("own", set_property("a", "b")).fails(400, "location of another table");
    user.commit("own", set_location(text(&own["metadata"]["location"]))).ok();
    user.load("victim").fails(403, "SELECT_TABLE");
    user.purge("own").ok();
    assert!(on_disk(&victim["metadata-location"]).exists());
    assert!(!on_disk(&own["metadata"]["location"]).exists());
}

#[test]
fn purge_stays_in_the_tables_claims_and_honours_gc_enabled() {
    let (_lake, user, victim) = scene();
    let own = user.load("own").ok();
    let mut commit = append(&own["metadata"], 1);
    commit["updates"][0]["snapshot"]["manifest-list"] = victim["metadata-location"].clone();
    user.post(&table_path("own"), commit).ok();
    let link = on_disk(&own["metadata"]["location"]).join("link");
    std::os::unix::fs::symlink(on_disk(&victim["metadata"]["location"]), link).unwrap();

    user.commit("own", set_property("gc.enabled", "false")).ok();
    user.purge("own").fails(400, "gc.enabled");
    user.commit("own", set_property("gc.enabled", "true")).ok();
    user.purge("own").ok();
    assert!(on_disk(&victim["metadata-location"]).exists());
    assert!(!on_disk(&own["metadata"]["location"]).exists());
}

/// Has each client create a table at once, all in one line of folders, and counts the winners.
pub(crate) fn race_for_a_folder(clients: &[Client], folder: &str, round: usize) -> usize {
    let start = Barrier::new(clients.len());
    std::thread::scope(|scope| {
        let create = |(index, client): (usize, &Client)| {
            let location = format!("{folder}/race{round}{}", "/in".repeat(index % 3));
            let request = json!({"location": location, "stage-create": index % 4 == 3});
            start.wait();
            let reply = client.create_table(&format!("t{round}_{index}"), request);
            assert!(matches!(reply.status, 200 | 400), "{reply:?}");
            usize::from(reply.status == 200)
        };
        let racers: Vec<_> =
            clients.iter().enumerate().map(|racer| scope.spawn(move || create(racer))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).sum()
    })
}

#[test]
fn of_concurrent_claims_exactly_one_wins() {
    let lake = Lake::local();
    for round in 0..4 {
        assert_eq!(race_for_a_folder(&vec![lake.admin.clone(); 8], &lake.warehouse, round), 1);
    }
}

#[test]
fn namespaces_folders_are_kept_free_across_catalogs() {
    let (lake, ..) = scene();
    let properties = json!({"catalog-backend": "embedded", "warehouse": lake.warehouse});
    lake.admin.create_catalog("twin", properties).ok();
    lake.admin.post("/iceberg/v1/twin/namespaces", json!({"namespace": ["hr"]})).ok();
    refused_everywhere(
        &lake.admin,
        &format!("{}/hr", lake.warehouse),
        400,
        "folder of a namespace",
    );
}

/// Has `admin` create a namespace while `user` creates a table in its folder, and counts the winners.
pub(crate) fn race_with_a_namespace(
    admin: &Client,
    user: &Client,
    warehouse: &str,
    name: &str,
) -> usize {
    let start = Barrier::new(2);
    std::thread::scope(|scope| {
        let table = scope.spawn(|| {
            start.wait();
            user.create_table(name, json!({"location": format!("{warehouse}/sales/{name}")}))
        });
        start.wait();
        let replies = [admin.create_namespace(&["sales", name]), table.join().unwrap()];
        assert!(replies.iter().all(|reply| matches!(reply.status, 200 | 400)), "{replies:?}");
        replies.iter().filter(|reply| reply.status == 200).count()
    })
}

#[test]
fn of_a_namespace_and_a_table_in_its_folder_exactly_one_wins() {
    let (lake, user, _) = scene();
    for round in 0..20 {
        assert_eq!(
            race_with_a_namespace(&lake.admin, &user, &lake.warehouse, &format!("r{round}")),
            1
        );
    }
}

#[test]
fn a_dropped_tables_last_owner_may_use_its_folder_again() {
    let lake = Lake::local();
    let [owner, other] = ["owner", "other"].map(|name| lake.user(name, &["CREATE_TABLE"]));
    let location = format!("{}/sales/mine", lake.warehouse);
    for stages in [false, true] {
        let created =
            owner.create_table("t", json!({"location": location, "stage-create": stages})).ok();
        if stages {
            owner.post(&table_path("t"), commit_of_staged(&created["metadata"])).ok();
        }
        owner.delete(&table_path("t")).ok();
        other.create_table("t", json!({"location": location})).fails(403, "dropped table");
    }
    owner.create_table("t", json!({"location": location})).ok();
    owner.purge("t").ok();
    other.create_table("t", json!({"location": location})).ok();
}
