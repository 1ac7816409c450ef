use dp_testkit::{HdfsCluster, pattern};

use super::Folder;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Hadoop: cargo xtask test"]
async fn a_snapshot_stays_readable_while_and_after_its_file_grows() {
    let (folder, before) = (Folder::new().await, pattern(1, 1000));
    let connection = folder.connect("alice").await;
    connection.put("file", before.clone()).await.unwrap();
    HdfsCluster::shared().snapshot(&folder.root, "before");

    let mut appender = folder.superuser.append(&folder.path("file")).await.unwrap();
    appender.write_bytes(pattern(2, 1 << 20).into()).await.unwrap();
    assert_eq!(connection.read_bytes(".snapshot/before/file").await.unwrap(), before);
    appender.close().await.unwrap();
    assert_eq!(connection.read_bytes(".snapshot/before/file").await.unwrap(), before);
}
