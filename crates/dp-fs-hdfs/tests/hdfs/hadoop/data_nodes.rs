//! Four real DataNodes that demand block tokens, and die one after another.

use std::fs;

use dp_fs::{Bytes, Connection, Settings, Upload};
use dp_fs_hdfs::FileSystem;
use dp_testkit::{HdfsCluster, pattern};

use crate::support::{at_port, config_dir, eventually};

const BLOCK: usize = HdfsCluster::BLOCK_SIZE;

async fn connect(cluster: &HdfsCluster, replication: &str, policy: &str) -> Connection {
    let config = config_dir(&[
        ("dfs.replication", replication),
        ("dfs.client.block.write.replace-datanode-on-failure.policy", policy),
    ]);
    let hdfs = at_port(cluster.port()).with_config_dir(config.path()).with_username("alice");
    hdfs.with_settings(Settings::default().with_retries(0)).open().await.expect("a login")
}

/// The live DataNodes that have a replica of exactly these bytes.
fn holders(cluster: &HdfsCluster, bytes: &[u8]) -> Vec<usize> {
    let mut replicas = cluster.replicas();
    replicas.retain(|(_, file)| fs::read(file).is_ok_and(|found| found == bytes));
    replicas.into_iter().map(|(data_node, _)| data_node).collect()
}

/// An upload whose first bytes are on `copies` DataNodes, and one of those.
async fn begin(
    (cluster, connection): (&HdfsCluster, &Connection),
    name: &str,
    first: Bytes,
    copies: usize,
) -> (Upload, usize) {
    let mut upload = connection.create(name).await.unwrap();
    upload.send(first.clone()).await.unwrap();
    eventually("the first bytes are stored", async || holders(cluster, &first).len() == copies)
        .await;
    (upload, holders(cluster, &first)[0])
}

#[tokio::test]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn uploads_and_reads_go_on_while_data_nodes_die() {
    const FIRST: usize = 2 * 1024 * 1024;
    let mut cluster = HdfsCluster::with_data_nodes(4);
    let [replaced, closed, shrunk] = [(1, BLOCK + 12_345), (2, FIRST), (3, BLOCK + 1)]
        .map(|(seed, size)| Bytes::from(pattern(seed, size)));

    // One dies in the middle of a block, and the fourth takes its place.
    let connection = connect(&cluster, "3", "ALWAYS").await;
    let (mut upload, holder) =
        begin((&cluster, &connection), "replaced", replaced.slice(..FIRST), 3).await;
    cluster.kill_data_node(holder);
    upload.send(replaced.slice(FIRST..)).await.unwrap();
    upload.commit().await.unwrap();
    assert_eq!(holders(&cluster, &replaced[..BLOCK]).len(), 3);
    assert_eq!(holders(&cluster, &replaced[BLOCK..]).len(), 3);

    // The NameNode still offers the dead one. Another dies when only the close is left to do.
    let connection = connect(&cluster, "4", "NEVER").await;
    let (upload, holder) = begin((&cluster, &connection), "closed", closed.clone(), 3).await;
    cluster.kill_data_node(holder);
    upload.commit().await.unwrap();

    // The last two share a block, and one finishes it alone.
    let connection = connect(&cluster, "2", "DEFAULT").await;
    let (mut upload, holder) =
        begin((&cluster, &connection), "shrunk", shrunk.slice(..FIRST), 2).await;
    cluster.kill_data_node(holder);
    upload.send(shrunk.slice(FIRST..)).await.unwrap();
    upload.commit().await.unwrap();

    let files = [("replaced", replaced), ("closed", closed), ("shrunk", shrunk)];
    for (name, bytes) in &files {
        assert!(connection.read_bytes(*name).await.unwrap() == bytes, "{name}");
    }
    let by_hadoop = cluster.dfs(&["-cat", "/replaced", "/closed", "/shrunk"], &[]);
    assert!(by_hadoop == files.map(|(_, bytes)| bytes).concat());
}
