//! Other clients that change a folder while we work in it.

use std::time::Duration;

use dp_fs::ErrorKind;
use dp_testkit::pattern;
use dp_testkit::stand_in::checks::{THREE_PARTS, assert_fails};
use dp_testkit::stand_in::{Drive, Fault, Service};
use futures::future::try_join_all;
use serde_json::json;

use crate::Remote;

#[tokio::test]
async fn a_permanent_rmdir_spares_what_is_in_the_trash() {
    let remote = Remote::start().with(&json!({ "danger-delete-permanently": true }));
    remote.server.state().put("folder/file", "x");
    let [file, folder] =
        ["folder/file", "folder"].map(|path| remote.server.state().id_of(path).unwrap());
    remote.server.state().trash(&file);
    let removed = remote.connect().await.remove_directory("folder").await;
    assert_fails(removed, ErrorKind::DirectoryNotEmpty, "trash");
    assert_eq!(
        [file, folder].map(|id| remote.server.state().is_trashed(&id)),
        [Some(true), Some(false)]
    );
}

#[tokio::test]
async fn a_file_that_arrives_as_its_folder_is_removed_stays() {
    for (is_permanent, fault) in
        [(false, Fault::Pass), (false, Fault::LoseReply), (true, Fault::Pass)]
    {
        let remote = Remote::start().with(&json!({ "danger-delete-permanently": is_permanent }));
        let connection = remote.connect().await;
        connection.mkdir("folder").await.unwrap();
        remote.server.interpose("update", |drive| drive.put("folder/late", "theirs"));
        remote.server.inject("update", [fault]);
        assert_fails(connection.remove_directory("folder").await, ErrorKind::DirectoryNotEmpty, "");
        assert_eq!(remote.server.state().get("folder/late").unwrap(), b"theirs");
    }
}

fn files_called(remote: &Remote, name: &str) -> usize {
    let drive = remote.server.state();
    drive.ids_in(&drive.id_of("").expect("the top"), name).len()
}

#[tokio::test]
async fn a_name_that_is_taken_during_a_write_ends_with_one_file() {
    let remote = Remote::start();
    let connection = remote.connect().await;
    let take = |route, name| {
        remote.server.interpose(route, move |drive: &mut Drive| drive.put(name, "theirs"))
    };
    take("upload", "small");
    connection.put("small", "ours").await.unwrap();
    take("upload_last", "large");
    connection.put("large", pattern(1, THREE_PARTS)).await.unwrap();
    take("copy", "copy");
    connection.copy("small", "copy").await.unwrap();
    connection.put("source", "ours").await.unwrap();
    take("update", "renamed");
    connection.rename("source", "renamed").await.unwrap();
    take("upload", "retried");
    remote.server.inject("search", [Fault::Pass, Fault::Disconnect]);
    connection.put("retried", "ours").await.unwrap();
    let names = ["small", "large", "copy", "renamed", "retried"];
    assert_eq!(names.map(|name| files_called(&remote, name)), [1; 5]);
}

#[tokio::test]
async fn a_write_gives_way_to_a_document_that_took_its_name() {
    let remote = Remote::start();
    remote.server.interpose("upload", |drive| drop(drive.add_native("name", "document", b"text")));
    assert_fails(
        remote.connect().await.put("name", "x").await,
        ErrorKind::Other,
        "Google document",
    );
    assert_eq!(files_called(&remote, "name"), 1);
    assert_eq!(remote.server.state().get("name").unwrap(), b"text");
}

#[tokio::test]
async fn separate_clients_that_write_the_same_names_leave_no_twins() {
    let remote = Remote::start();
    remote.server.set_latency(Duration::from_millis(20));
    let names = ["a", "b", "c", "d"];
    let write_all = async |_| {
        let connection = remote.connect().await;
        try_join_all(names.map(|name| connection.put(name, name))).await
    };
    try_join_all((0..3).map(write_all)).await.unwrap();
    assert_eq!(names.map(|name| files_called(&remote, name)), [1; 4]);
}

#[tokio::test]
async fn a_folder_that_another_client_moved_is_left_alone() {
    let remote = Remote::start();
    let connection = remote.connect().await;
    connection.put("inbox/first", "x").await.unwrap();
    let inbox = remote.server.state().id_of("inbox").unwrap();
    remote.server.state().rename(&inbox, "taken");
    // A folder's place is trusted for this long.
    tokio::time::sleep(Duration::from_secs(1)).await;
    connection.delete("inbox/first").await.unwrap();
    connection.put("inbox/second", "x").await.unwrap();
    let exists = |path| remote.server.state().get(path).is_some();
    assert_eq!(["taken/first", "taken/second", "inbox/second"].map(exists), [true, false, true]);
}

#[tokio::test]
async fn nothing_is_trashed_for_a_twin_that_has_left() {
    let remote = Remote::start();
    let connection = remote.connect().await;
    connection.put("source", "ours").await.unwrap();
    remote.server.interpose("update", |drive| {
        // Creation times are told apart to the millisecond.
        std::thread::sleep(Duration::from_millis(2));
        drive.put("name", "theirs");
    });
    remote.server.interpose("get", |drive| {
        let theirs = drive.ids_in(&drive.id_of("").unwrap(), "name").pop().unwrap();
        drive.rename(&theirs, "elsewhere");
    });
    connection.rename("source", "name").await.unwrap();
    assert_eq!(remote.server.state().get("name").unwrap(), b"ours");
    assert_eq!(remote.server.state().get("elsewhere").unwrap(), b"theirs");
}
