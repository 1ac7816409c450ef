//! A name service of two addresses, which lead to the real NameNode or play one that is not active.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use dp_fs::{Connection, Settings};
use dp_fs_hdfs::{FileSystem, HdfsFileSystem};
use dp_testkit::{Direction, HdfsCluster, Proxy, pattern};
use tempfile::TempDir;

use super::Folder;
use crate::scripted::name_node::{NameNode, Reply, STANDBY};
use crate::support::{dead_port, eventually, name_service};

async fn connect(folder: &Folder, config: &TempDir, settings: Settings) -> Connection {
    let hdfs = HdfsFileSystem::new("hdfs://pair").with_config_dir(config.path());
    let hdfs = hdfs.with_root(&folder.root).with_username("alice").with_settings(settings);
    hdfs.open().await.expect("a login")
}

#[tokio::test]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn a_first_name_node_that_is_dead_silent_or_not_active_is_passed_over() {
    let folder = Folder::new().await;
    let (_bound, dead) = dead_port();
    let observer = Reply::Exception("org.apache.hadoop.ipc.ObserverRetryOnActiveException");
    let scripted = [Reply::Silence, STANDBY, observer]
        .map(|reply| NameNode::start(move |_| reply.clone()).server.port);
    for first in scripted.into_iter().chain([dead]) {
        let config = name_service([first, folder.cluster.port()]);
        let connection = connect(&folder, &config, Settings::default().with_retries(0)).await;
        connection.put("file", first.to_string()).await.unwrap();
        assert_eq!(connection.read_bytes("file").await.unwrap(), first.to_string());
    }
}

#[tokio::test]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn an_upload_and_its_connection_survive_a_failover() {
    let folder = Folder::new().await;
    let (real, active) = (folder.cluster.port(), Arc::new(AtomicUsize::new(0)));
    let pair = [0, 1].map(|own| {
        let active = Arc::clone(&active);
        NameNode::start(
            move |_| if active.load(SeqCst) == own { Reply::Forward(real) } else { STANDBY },
        )
    });
    let config = name_service(pair.each_ref().map(|name_node| name_node.server.port));
    let connection = connect(&folder, &config, Settings::default()).await;
    let bytes = pattern(1, HdfsCluster::BLOCK_SIZE + 3_000_000);
    let mut upload = connection.create("file").await.unwrap();
    upload.write_all(&bytes[..3_000_000]).await.unwrap();
    eventually("a block is begun", async || !folder.sizes().await.is_empty()).await;

    active.store(1, SeqCst);
    upload.write_all(&bytes[3_000_000..]).await.unwrap();
    upload.commit().await.unwrap();
    assert!(connection.read_bytes("file").await.unwrap() == bytes);
    assert_eq!(pair.each_ref().map(|name_node| name_node.count("rename2")), [0, 1]);
}

#[tokio::test]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn a_write_whose_replies_are_cut_at_any_point_is_repeated() {
    let folder = Folder::new().await;
    let proxy = Proxy::start(folder.cluster.port());
    let hdfs = folder.through(proxy.port()).with_username("alice");
    let connection = hdfs.open().await.unwrap();
    connection.put("file", "first").await.unwrap();
    let before = proxy.forwarded(Direction::ToClient);
    connection.put("file", "again").await.unwrap();
    let replies = proxy.forwarded(Direction::ToClient) - before;

    for (cuts, point) in (0..replies - 100).step_by(40).enumerate() {
        proxy.cut_after(Direction::ToClient, point);
        connection.put("file", format!("{point:05}")).await.unwrap();
        assert_eq!(connection.read_bytes("file").await.unwrap(), format!("{point:05}"));
        assert_eq!((proxy.faults(), folder.sizes().await), (cuts + 1, vec![5]));
    }
}
