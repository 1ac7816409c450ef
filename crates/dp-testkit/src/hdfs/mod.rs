//! HDFS: Hadoop's own NameNode and DataNodes, with permissions and ACLs switched on.

mod config;

use std::collections::BTreeMap;
use std::env;
use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::ffi::OsStrExt;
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
    /// The live ones, by their numbers.
    data_nodes: BTreeMap<usize, ServerProcess>,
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
            LazyLock::new(|| HdfsCluster::start("127.0.0.1", 1));
        CLUSTER.as_ref().expect("HDFS starts")
    }

    /// A cluster for one test, whose DataNode calls itself by the loopback address of a proxy.
    /// Only clients that set `dfs.client.use.datanode.hostname` go there.
    pub fn with_data_node_behind(proxy: Ipv4Addr) -> Self {
        Self::start(&proxy.to_string(), 1).expect("HDFS starts")
    }

    /// A cluster for one test, with DataNodes numbered from 0. Several demand block access tokens.
    pub fn with_data_nodes(count: usize) -> Self {
        Self::start("127.0.0.1", count).expect("HDFS starts")
    }

    fn start(data_node_name: &str, count: usize) -> Result<Self> {
        let launcher = HADOOP.installed()?.join(hadoop::LAUNCHER);
        let hadoop = Hadoop { launcher, folder: RunFolder::new(HADOOP.name())? };
        let folder = &hadoop.folder;
        config::prepare(folder)?;
        config::write_core_site(folder, 0)?;
        config::write_hdfs_site(folder, data_node_name, 0, count > 1)?;
        hadoop.command(NAME_NODE).args(["-format", "-nonInteractive"]).run()?;
        let name_node = ServerProcess::start(folder, "NameNode RPC up at", |port| {
            config::write_core_site(folder, port)?;
            Ok(hadoop.command(NAME_NODE))
        })?;
        let mut data_nodes = BTreeMap::new();
        for number in 0..count {
            let storage = format!("dfs.datanode.data.dir={}", hadoop.storage(number).display());
            let data_node =
                ServerProcess::start(folder, "Successfully sent block report", |port| {
                    config::write_hdfs_site(folder, data_node_name, port, count > 1)?;
                    let mut command = hadoop.command(DATA_NODE);
                    command.args(["-D", &storage]);
                    Ok(command)
                })?;
            data_nodes.insert(number, data_node);
        }
        hadoop.command(SHELL).args(["-chmod", "777", "/"]).run()?;
        Ok(Self { data_nodes, name_node, hadoop, refused_users: Mutex::default() })
    }

    /// The NameNode's port on `127.0.0.1`.
    pub fn port(&self) -> u16 {
        self.name_node.port()
    }

    /// The port on `127.0.0.1` at which the first DataNode sends and takes blocks.
    pub fn data_node_port(&self) -> u16 {
        self.data_nodes[&0].port()
    }

    /// Kills a DataNode, which the NameNode goes on offering for ten minutes.
    pub fn kill_data_node(&mut self, number: usize) {
        self.data_nodes.remove(&number).expect("a live DataNode");
    }

    /// The file of each replica, finished or not, with the number of the live DataNode that has it.
    pub fn replicas(&self) -> Vec<(usize, PathBuf)> {
        let mut unseen: Vec<_> =
            self.data_nodes.keys().map(|number| (*number, self.hadoop.storage(*number))).collect();
        let mut replicas = Vec::new();
        while let Some((number, path)) = unseen.pop() {
            let is_block =
                path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"blk_"));
            match fs::read_dir(&path) {
                Ok(entries) => unseen.extend(entries.flatten().map(|entry| (number, entry.path()))),
                Err(_) if is_block && path.extension().is_none() => replicas.push((number, path)),
                Err(_) => {}
            }
        }
        replicas
    }

    /// Kills the NameNode and the first DataNode, runs `meanwhile`, and starts them again with their ports and their files.
    pub fn restart(&mut self, meanwhile: impl FnOnce()) {
        let data_node = self.data_nodes.get_mut(&0).expect("a live DataNode");
        data_node.restart(|| self.name_node.restart(meanwhile));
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

    /// Takes a snapshot of `folder`, which then shows in its `.snapshot/NAME`.
    pub fn snapshot(&self, folder: &str, name: &str) {
        let allowed = self.hadoop.command(ADMIN).args(["-allowSnapshot", folder]).run();
        allowed.expect("snapshots are allowed");
        self.dfs(&["-createSnapshot", folder, name], b"");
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
    fn storage(&self, data_node: usize) -> PathBuf {
        self.folder.join(format!("data-node-{data_node}"))
    }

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
