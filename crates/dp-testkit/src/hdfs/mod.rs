//! HDFS: Hadoop's own NameNode and one DataNode, with permissions and ACLs switched on.

mod config;

use std::env;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use anyhow::Result;

use crate::command::Run;
use crate::net::lock;
use crate::process::{RunFolder, ServerProcess};
use crate::tools::{HADOOP, hadoop};
pub use config::hadoop_xml;

const NAME_NODE: &str = "org.apache.hadoop.hdfs.server.namenode.NameNode";
const DATA_NODE: &str = "org.apache.hadoop.hdfs.server.datanode.DataNode";
const SHELL: &str = "org.apache.hadoop.fs.FsShell";
const ADMIN: &str = "org.apache.hadoop.hdfs.tools.DFSAdmin";

/// An HDFS cluster on `127.0.0.1` with simple authentication, in whose top folder anyone may write.
///
/// `alice` and `bob` are in the group `staff`. Any other name is a user with no group.
#[derive(Debug)]
pub struct HdfsCluster {
    data_node: ServerProcess,
    name_node: ServerProcess,
    hadoop: Hadoop,
    refused_users: Mutex<Vec<String>>,
}

#[derive(Debug)]
struct Hadoop {
    launcher: PathBuf,
    folder: RunFolder,
}

impl HdfsCluster {
    /// The user whom no permission stops.
    pub const SUPERUSER: &str = "hdfs";
    /// The size of a block in bytes.
    pub const BLOCK_SIZE: usize = 8 * 1024 * 1024;
    /// The most entries on one page of a listing.
    pub const PAGE_SIZE: usize = 100;

    /// The one cluster of this process, since a start takes seconds. Give each test a folder of
    /// its own. The cluster stops when the process ends.
    pub fn shared() -> &'static Self {
        static CLUSTER: LazyLock<Result<HdfsCluster>> =
            LazyLock::new(|| HdfsCluster::start("127.0.0.1"));
        CLUSTER.as_ref().expect("HDFS starts")
    }

    /// A cluster for one test, whose DataNode calls itself by the loopback address of a proxy.
    /// Only clients that set `dfs.client.use.datanode.hostname` go there.
    pub fn with_data_node_behind(proxy: Ipv4Addr) -> Self {
        Self::start(&proxy.to_string()).expect("HDFS starts")
    }

    fn start(data_node_name: &str) -> Result<Self> {
        let launcher = HADOOP.installed()?.join(hadoop::LAUNCHER);
        let hadoop = Hadoop { launcher, folder: RunFolder::new(HADOOP.name())? };
        let folder = &hadoop.folder;
        config::prepare(folder)?;
        config::write_core_site(folder, 0)?;
        config::write_hdfs_site(folder, data_node_name, 0)?;
        hadoop.command(NAME_NODE).args(["-format", "-nonInteractive"]).run()?;
        let name_node = ServerProcess::start(folder, "NameNode RPC up at", |port| {
            config::write_core_site(folder, port)?;
            Ok(hadoop.command(NAME_NODE))
        })?;
        let data_node = ServerProcess::start(folder, "Successfully sent block report", |port| {
            config::write_hdfs_site(folder, data_node_name, port)?;
            Ok(hadoop.command(DATA_NODE))
        })?;
        hadoop.command(SHELL).args(["-chmod", "777", "/"]).run()?;
        Ok(Self { data_node, name_node, hadoop, refused_users: Mutex::default() })
    }

    /// The NameNode's port on `127.0.0.1`.
    pub fn port(&self) -> u16 {
        self.name_node.port()
    }

    /// The port on `127.0.0.1` at which the DataNode sends and takes blocks.
    pub fn data_node_port(&self) -> u16 {
        self.data_node.port()
    }

    /// Kills both nodes, runs `meanwhile`, and starts them again with their ports and their files.
    pub fn restart(&mut self, meanwhile: impl FnOnce()) {
        self.data_node.restart(|| self.name_node.restart(meanwhile));
    }

    /// The NameNode's address, as `hdfs://127.0.0.1:PORT`.
    pub fn uri(&self) -> String {
        format!("hdfs://127.0.0.1:{}", self.port())
    }

    /// The folder with the cluster's `core-site.xml` and `hdfs-site.xml`.
    pub fn config_dir(&self) -> &Path {
        self.hadoop.folder.path()
    }

    /// Runs Hadoop's own client, `hdfs dfs ARGUMENTS`, as the superuser, and returns its output.
    pub fn dfs(&self, arguments: &[&str], input: &[u8]) -> Vec<u8> {
        self.hadoop.command(SHELL).args(arguments).run_with_input(input).expect("hdfs dfs succeeds")
    }

    /// Makes the NameNode refuse `user`'s new connections from now on. Live ones stay.
    pub fn refuse_user(&self, user: &str) {
        let mut refused = lock(&self.refused_users);
        refused.push(user.to_owned());
        config::write_policy(&self.hadoop.folder, &refused).expect("the policy is written");
        self.hadoop.command(ADMIN).arg("-refreshServiceAcl").run().expect("the policy is loaded");
    }
}

impl Hadoop {
    fn command(&self, class: &str) -> Command {
        let mut command = Command::new(&self.launcher);
        command
            .arg(class)
            .current_dir(self.folder.path())
            .env_clear()
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HADOOP_USER_NAME", HdfsCluster::SUPERUSER);
        command
    }
}
