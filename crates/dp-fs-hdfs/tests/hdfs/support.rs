use std::net::Ipv4Addr;
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use dp_fs::{Bytes, Connection, ReadOptions, Settings};
use dp_fs_hdfs::HdfsFileSystem;
use dp_testkit::hadoop_xml;
use tempfile::TempDir;
use tokio::net::TcpSocket;

const CHILD_INPUT: &str = "DP_HDFS_TEST_CHILD";

/// A file system that reads no Hadoop configuration of this machine.
pub(crate) fn at_port(port: u16) -> HdfsFileSystem {
    let no_site_files = Path::new(env!("CARGO_MANIFEST_DIR"));
    HdfsFileSystem::new(format!("hdfs://127.0.0.1:{port}")).with_config_dir(no_site_files)
}

/// For a test that waits for a timeout.
pub(crate) fn impatient() -> Settings {
    Settings::default().with_timeout(Duration::from_secs(2)).with_retries(0)
}

/// For a test that waits out a silent DataNode, and must then succeed on a busy machine.
pub(crate) fn brisk() -> Settings {
    impatient().with_timeout(Duration::from_secs(10))
}

/// A port that refuses connections for as long as the socket lives.
pub(crate) fn dead_port() -> (TcpSocket, u16) {
    let socket = TcpSocket::new_v4().expect("a socket");
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).expect("a free port");
    let port = socket.local_addr().expect("an address").port();
    (socket, port)
}

pub(crate) fn config_dir(properties: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::fs::write(folder.path().join("hdfs-site.xml"), hadoop_xml(properties)).expect("a file");
    folder
}

/// A configuration whose default is the name service `pair`, which has no host of that name.
pub(crate) fn name_service(ports: [u16; 2]) -> TempDir {
    let [one, two] = ports.map(|port| format!("127.0.0.1:{port}"));
    config_dir(&[
        ("fs.defaultFS", "hdfs://pair"),
        ("dfs.ha.namenodes.pair", "one,two"),
        ("dfs.namenode.rpc-address.pair.one", &one),
        ("dfs.namenode.rpc-address.pair.two", &two),
    ])
}

/// Runs the test called `name` in another process, in which [`child_input`] is `input`.
pub(crate) fn as_child(name: &str, input: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().expect("the test binary"));
    command.args(["--exact", name, "--include-ignored", "--nocapture"]).env(CHILD_INPUT, input);
    command
}

pub(crate) fn child_input() -> Option<String> {
    std::env::var(CHILD_INPUT).ok()
}

pub(crate) async fn eventually(what: &str, condition: impl AsyncFn() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let outcome = tokio::time::timeout(Duration::from_secs(60), wait).await;
    assert!(outcome.is_ok(), "waited in vain until {what}");
}

/// Some bytes of the file called `file`.
pub(crate) async fn read_range(connection: &Connection, range: Range<u64>) -> dp_fs::Result<Bytes> {
    connection.read_with("file", ReadOptions::new().range(range)).await?.bytes().await
}
