//! Tests against Hadoop's own NameNode and DataNode.

mod conformance;
mod data_nodes;
mod files;
mod name_services;
mod snapshots;
mod users;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use dp_fs::Connection;
use dp_fs_hdfs::{FileSystem, HdfsFileSystem};
use dp_testkit::HdfsCluster;
use hdfs_native::{Client, ClientBuilder};

use crate::support::at_port;

fn unique(prefix: &str) -> String {
    static GIVEN: AtomicUsize = AtomicUsize::new(0);
    format!("{prefix}{}", GIVEN.fetch_add(1, SeqCst))
}

/// One test's folder on the shared cluster, in which anyone may write.
struct Folder {
    cluster: &'static HdfsCluster,
    root: String,
    superuser: Client,
}

impl Folder {
    async fn new() -> Self {
        let (cluster, root) = (HdfsCluster::shared(), unique("/test-"));
        let superuser = ClientBuilder::new()
            .with_url(cluster.uri())
            .with_config_dir(cluster.config_dir().to_string_lossy())
            .with_user(HdfsCluster::SUPERUSER)
            .build()
            .expect("a client");
        superuser.mkdirs(&root, 0o777, false).await.expect("a new folder");
        superuser.set_permission(&root, 0o777).await.expect("an open folder");
        Self { cluster, root, superuser }
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root)
    }

    /// The folder as seen through `port`, which leads to the NameNode.
    fn through(&self, port: u16) -> HdfsFileSystem {
        at_port(port).with_root(&self.root)
    }

    fn file_system(&self) -> HdfsFileSystem {
        self.through(self.cluster.port())
    }

    async fn connect(&self, user: &str) -> Connection {
        self.file_system().with_username(user).open().await.expect("a login")
    }

    /// Its owner, group and mode, as `alice:staff 640`.
    async fn access(&self, name: &str) -> String {
        let status = self.superuser.get_file_info(&self.path(name)).await.expect("a file");
        format!("{}:{} {:o}", status.owner, status.group, status.permission & 0o777)
    }

    /// The sizes of all that is in it, hidden files included, in the order of their names.
    async fn sizes(&self) -> Vec<usize> {
        let listed = self.superuser.list_status(&self.root, false).await.expect("a listing");
        listed.iter().map(|status| status.length).collect()
    }
}
