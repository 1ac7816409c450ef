//! Views through Iceberg REST.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_view_is_created_replaced_renamed_dropped_and_registered() {
    let Lake { admin, server: _server, .. } = Lake::local();
    let (views, view) = (format!("{SALES}/views"), format!("{SALES}/views/recent"));
    let created = admin.post(&views, new_view("recent", "SELECT 1")).ok();
    assert_eq!(admin.get(&view).ok(), created);
    let replace = |uuid| {
        json!({
            "requirements": [{"type": "assert-view-uuid", "uuid": uuid}],
            "updates": [
                {"action": "add-view-version", "view-version": view_version("SELECT 2")},
                {"action": "set-current-view-version", "view-version-id": -1},
            ],
        })
    };
    admin.post(&view, replace("other")).fails(409, "Requirement failed: view UUID does not match");
    let replaced = admin.post(&view, replace(text(&created["metadata"]["view-uuid"]))).ok();
    assert_eq!(replaced["metadata"]["current-version-id"], 2);
    assert_eq!(replaced["metadata"]["versions"][1]["representations"][0]["sql"], "SELECT 2");

    let [source, destination] =
        ["recent", "latest"].map(|name| json!({"namespace": ["sales"], "name": name}));
    admin
        .post(
            &format!("{REST}/views/rename"),
            json!({"source": source, "destination": destination}),
        )
        .ok();
    assert_eq!(names(&admin.get(&views).ok()["identifiers"]), ["latest"]);
    admin.delete(&format!("{views}/latest")).ok();
    admin.get(&format!("{views}/latest")).fails(404, "View does not exist: sales.latest");

    let pointer = &replaced["metadata-location"];
    admin.register("recent", pointer, false).fails(400, "describes a view, not a table");
    admin
        .post(
            &format!("{SALES}/register-view"),
            json!({"name": "recent", "metadata-location": pointer}),
        )
        .ok();
    assert_eq!(admin.send("HEAD", &view, "").status, 204);
}

#[test]
fn tables_and_views_share_names_but_not_routes() {
    let Lake { admin, server: _server, .. } = Lake::local();
    let table = admin.create_table("orders", json!({})).ok();
    admin.post(&format!("{SALES}/views"), new_view("recent", "SELECT 1")).ok();
    admin
        .create_table("recent", json!({}))
        .fails(409, "View with same name already exists: sales.recent");
    admin
        .post(&format!("{SALES}/views"), new_view("orders", ""))
        .fails(409, "Table with same name already exists");
    admin.load("recent").fails(404, "NoSuchTableException");
    admin.delete(&format!("{SALES}/views/orders")).fails(404, "NoSuchViewException");
    assert_eq!(admin.table_names(), ["orders"]);
    let inside = merged(new_view("v", ""), json!({"location": table["metadata"]["location"]}));
    admin.post(&format!("{SALES}/views"), inside).fails(400, "location of another table");
}

#[test]
fn views_have_privileges_of_their_own() {
    let lake = Lake::local();
    let (maker, reader) = (
        lake.user("maker", &["CREATE_VIEW"]),
        lake.user("reader", &["CREATE_TABLE", "MODIFY_TABLE"]),
    );
    let (views, view) = (format!("{SALES}/views"), format!("{SALES}/views/recent"));
    reader.post(&views, new_view("recent", "SELECT 1")).fails(403, "CREATE_VIEW");
    maker.post(&views, new_view("recent", "SELECT 1")).ok();
    reader.get(&view).fails(403, "SELECT_VIEW");
    assert_eq!(reader.get(&views).ok()["identifiers"], json!([]));
    maker.grant("reader", "view/lake.sales.recent", &["SELECT_VIEW"]);
    reader.get(&view).ok();
    reader.post(&view, json!({"updates": set_property("a", "b")})).fails(403, "does not own");
    reader.delete(&view).fails(403, "does not own");
    maker.post(&view, json!({"updates": set_property("a", "b")})).ok();
}

#[test]
fn two_texts_for_one_dialect_are_an_illegal_argument() {
    let (lake, mut view) = (Lake::local(), new_view("v", "SELECT 1"));
    let texts = view["view-version"]["representations"].as_array_mut().unwrap();
    texts.push(texts[0].clone());
    let refusal = lake.admin.post(&format!("{SALES}/views"), view).fails(400, "multiple queries");
    assert_eq!(refusal["error"]["type"], "IllegalArgumentException");
}
