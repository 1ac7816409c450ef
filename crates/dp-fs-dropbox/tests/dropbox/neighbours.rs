//! Other clients that write to a folder while we remove it.

use dp_fs::ErrorKind;
use dp_testkit::stand_in::checks::assert_fails;
use dp_testkit::stand_in::{Fault, Service};

use crate::Remote;

async fn paths(remote: &Remote) -> Vec<String> {
    let entries = remote.connect().await.list_recursive("").entries().await.expect("a listing");
    entries.iter().map(|entry| entry.path.to_string()).collect()
}

#[tokio::test]
async fn a_file_that_arrives_just_before_the_delete_stays() {
    let remote = Remote::start();
    let connection = remote.connect().await;
    connection.mkdir("folder").await.unwrap();
    remote.server.interpose("delete_v2", |dropbox| dropbox.put("folder/late", "theirs"));
    connection.remove_directory("folder").await.unwrap();
    assert_eq!(paths(&remote).await, ["folder", "folder/late"]);
}

#[tokio::test]
async fn a_file_that_arrives_just_after_the_look_is_put_back() {
    for fault in [Fault::Pass, Fault::LoseReply] {
        let remote = Remote::start();
        let connection = remote.connect().await;
        connection.mkdir("folder").await.unwrap();
        remote.server.interpose("move_v2", |dropbox| dropbox.put("folder/late", "theirs"));
        remote.server.inject("move_v2", [fault]);
        assert_fails(connection.remove_directory("folder").await, ErrorKind::DirectoryNotEmpty, "");
        assert_eq!(paths(&remote).await, ["folder", "folder/late"]);
    }
}

#[tokio::test]
async fn what_an_interrupted_removal_set_aside_joins_the_folders_new_files() {
    let remote = Remote::start();
    let connection = remote.connect().await;
    connection.mkdir("folder").await.unwrap();
    remote.server.interpose("move_v2", |dropbox| dropbox.put("folder/late", "theirs"));
    remote.server.inject("move_v2", [Fault::Pass, Fault::Stall]);
    tokio::select! {
        () = remote.server.has_seen("move_v2", 2) => {}
        removed = connection.remove_directory("folder") => panic!("it stalls: {removed:?}"),
    }
    remote.server.state().put("folder/later", "theirs");
    assert_fails(connection.remove_directory("folder").await, ErrorKind::DirectoryNotEmpty, "");
    assert_eq!(paths(&remote).await, ["folder", "folder/late", "folder/later"]);
}
