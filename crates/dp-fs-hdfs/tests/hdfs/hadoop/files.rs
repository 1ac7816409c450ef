//! Blocks, leases, and writers that do not finish.

use std::time::Duration;

use dp_fs::{ErrorKind, ReadOptions, WriteOptions};
use dp_fs_hdfs::{FileSystem, HdfsFileSystem};
use dp_testkit::{HdfsCluster, pattern};

use super::Folder;
use crate::scripted::name_node::{NameNode, Reply};
use crate::support::{as_child, child_input, eventually};

const BLOCK: usize = HdfsCluster::BLOCK_SIZE;

#[tokio::test]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn files_of_several_blocks_agree_with_hadoops_own_client() {
    let folder = Folder::new().await;
    let connection = folder.connect("alice").await;
    let bytes = pattern(1, 2 * BLOCK + 12_345);
    connection.put_with("ours", bytes.clone(), WriteOptions::new().durable()).await.unwrap();
    assert!(folder.cluster.dfs(&["-cat", &folder.path("ours")], &[]) == bytes);

    folder.cluster.dfs(&["-put", "-", &folder.path("theirs")], &bytes);
    for range in [0..bytes.len(), BLOCK - 1..BLOCK + 1, BLOCK..2 * BLOCK, 2 * BLOCK - 7..usize::MAX]
    {
        let options = ReadOptions::new().range(range.start as u64..range.end as u64);
        let found = connection.read_with("theirs", options).await.unwrap().bytes().await.unwrap();
        assert!(found == bytes[range.start..range.end.min(bytes.len())], "{range:?}");
    }
}

#[tokio::test]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn a_file_that_is_open_for_writing_is_neither_read_short_nor_taken() {
    let folder = Folder::new().await;
    let connection = folder.connect("alice").await;
    let options = hdfs_native::WriteOptions::default();
    let mut partner = folder.superuser.create(&folder.path("file"), options).await.unwrap();
    partner.write_bytes(pattern(2, 300_000).into()).await.unwrap();

    assert_eq!(connection.stat("file").await.unwrap().size, 0);
    let error = connection.read("file").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Changed);
    assert!(error.to_string().contains("still open for writing"), "{error}");
    let taken = connection.put_with("file", "ours", WriteOptions::new().if_absent()).await;
    assert_eq!(taken.unwrap_err().kind(), ErrorKind::AlreadyExists);

    partner.close().await.unwrap();
    assert!(connection.read_bytes("file").await.unwrap() == pattern(2, 300_000));
}

#[tokio::test]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn the_lease_of_a_long_write_is_renewed_and_that_of_an_abandoned_one_is_not() {
    let folder = Folder::new().await;
    let (port, bytes) = (folder.cluster.port(), pattern(3, 3_000_000));
    let start = async |name: &str| {
        let witness = NameNode::start(move |_| Reply::Forward(port));
        let hdfs = folder.through(witness.server.port).with_username("alice");
        let connection = hdfs.open().await.unwrap();
        let mut upload = connection.create(name).await.unwrap();
        upload.write_all(&bytes).await.unwrap();
        eventually("a block is begun", async || witness.count("addBlock") == 1).await;
        assert_eq!(folder.sizes().await.len(), 1);
        (witness, connection, upload)
    };
    let (abandoned, _still_connected, upload) = start("abandoned").await;
    drop(upload);
    eventually("its file is gone", async || folder.sizes().await.is_empty()).await;

    let (long, connection, mut upload) = start("long").await;
    eventually("the lease is renewed", async || long.count("renewLease") == 1).await;
    upload.write_all("the end").await.unwrap();
    upload.commit().await.unwrap();
    assert!(connection.read_bytes("long").await.unwrap() == [&bytes[..], b"the end"].concat());
    assert_eq!(abandoned.count("renewLease"), 0);
}

#[tokio::test]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn a_killed_upload_leaves_the_old_file() {
    if let Some(uri) = child_input() {
        let hdfs = HdfsFileSystem::new(uri).with_username("alice");
        let connection = hdfs.open().await.unwrap();
        let mut upload = connection.create("file").await.unwrap();
        upload.write_all(pattern(4, BLOCK + 3_000_000)).await.unwrap();
        return tokio::time::sleep(Duration::from_secs(90)).await;
    }
    let folder = Folder::new().await;
    let connection = folder.connect("alice").await;
    connection.put("file", "old").await.unwrap();
    let uri = folder.cluster.uri() + &folder.root;
    let mut child = as_child("hadoop::files::a_killed_upload_leaves_the_old_file", &uri)
        .env("HADOOP_CONF_DIR", folder.cluster.config_dir())
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually("a block is stored", async || folder.sizes().await == [BLOCK, 3]).await;
    child.kill().unwrap();
    child.wait().unwrap();

    assert_eq!(connection.read_bytes("file").await.unwrap(), "old");
    assert_eq!(connection.list("").entries().await.unwrap().len(), 1);
    let hidden = folder.superuser.list_status(&folder.root, false).await.unwrap().remove(0);
    assert_eq!(hidden.permission, 0o600);
    // The dead writer's lease holds neither the name nor the hidden file.
    connection.put("file", "newer").await.unwrap();
    connection.clean_up("", Duration::ZERO).await.unwrap();
    assert_eq!(folder.sizes().await, [5]);
}

#[tokio::test]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn names_and_paths_that_cannot_be_are_told_apart() {
    let folder = Folder::new().await;
    for user in ["alice", HdfsCluster::SUPERUSER] {
        let connection = folder.connect(user).await;
        connection.put("file", "x").await.unwrap();
        connection.mkdir("empty").await.unwrap();
        assert!(!connection.exists("file/a/b").await.unwrap());
        for (error, kind) in [
            (connection.put("n".repeat(256), "x").await.unwrap_err(), ErrorKind::InvalidName),
            (connection.rename("file", "a:b").await.unwrap_err(), ErrorKind::InvalidName),
            (connection.put(".snapshot", "x").await.unwrap_err(), ErrorKind::InvalidName),
            (connection.mkdir(".snapshot").await.unwrap_err(), ErrorKind::InvalidName),
            (connection.mkdir("file/a/b").await.unwrap_err(), ErrorKind::NotADirectory),
            (connection.delete("empty").await.unwrap_err(), ErrorKind::IsADirectory),
            (connection.rename("file", "empty").await.unwrap_err(), ErrorKind::IsADirectory),
            (connection.remove_directory("file").await.unwrap_err(), ErrorKind::NotADirectory),
        ] {
            assert_eq!(error.kind(), kind, "{user}: {error}");
        }
        assert_eq!(folder.sizes().await, [0, 1]);
    }
}

#[tokio::test]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn a_file_is_being_written_until_its_writer_closes_it() {
    let folder = Folder::new().await;
    let connection = folder.connect("alice").await;
    let mut writer = folder
        .superuser
        .create(&folder.path("file"), hdfs_native::WriteOptions::default())
        .await
        .unwrap();
    assert_eq!(connection.is_being_written("file").await.unwrap(), Some(true));
    writer.close().await.unwrap();
    assert_eq!(connection.is_being_written("file").await.unwrap(), Some(false));
    assert_eq!(connection.is_being_written("gone").await.unwrap_err().kind(), ErrorKind::NotFound);
}
