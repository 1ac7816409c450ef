//! The configuration files of a Hadoop cluster and its clients.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::HdfsCluster;
use crate::command::Run;
use crate::process::RunFolder;

const LOGGING: &str = "log4j.rootLogger=INFO,console
log4j.logger.BlockStateChange=WARN
log4j.logger.org.apache.hadoop.hdfs.server.namenode.FSNamesystem.audit=WARN
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
";

/// The text of a file such as `hdfs-site.xml` that holds `properties`.
pub fn hadoop_xml(properties: &[(&str, &str)]) -> String {
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
    let property = |(name, value): &(&str, &str)| {
        let (name, value) = (escaped(name), escaped(value));
        format!("<property><name>{name}</name><value>{value}</value></property>\n")
    };
    let properties: String = properties.iter().map(property).collect();
    format!("<configuration>\n{properties}</configuration>\n")
}

/// Writes what does not depend on a port.
pub(super) fn prepare(folder: &RunFolder) -> Result<()> {
    // The servers refuse to start without the folders of their web pages.
    for pages in ["hdfs", "datanode", "static"] {
        fs::create_dir_all(folder.join(Path::new("webapps").join(pages)))?;
    }
    let machine = Command::new("uname").arg("-n").run_for_text()?;
    folder.write("hosts", format!("127.0.0.1 localhost {machine}\n"))?;
    folder.write("log4j.properties", LOGGING)?;
    write_policy(folder, &[])
}

pub(super) fn write_core_site(folder: &RunFolder, name_node_port: u16) -> Result<()> {
    let properties = [
        ("fs.defaultFS", &*format!("hdfs://127.0.0.1:{name_node_port}")),
        ("hadoop.tmp.dir", &folder.join("data").display().to_string()),
        ("hadoop.security.authorization", "true"),
        // With no providers, it never asks the machine about a user.
        ("hadoop.security.group.mapping", "org.apache.hadoop.security.CompositeGroupsMapping"),
        ("hadoop.user.group.static.mapping.overrides", "alice=staff;bob=staff"),
    ];
    folder.write("core-site.xml", hadoop_xml(&properties)).map(drop)
}

pub(super) fn write_hdfs_site(
    folder: &RunFolder,
    data_node_name: &str,
    data_node_port: u16,
    demands_tokens: bool,
) -> Result<()> {
    const ANY_PORT: &str = "127.0.0.1:0";
    let properties = [
        ("dfs.block.access.token.enable", &*demands_tokens.to_string()),
        ("dfs.blocksize", &HdfsCluster::BLOCK_SIZE.to_string()),
        ("dfs.datanode.address", &format!("127.0.0.1:{data_node_port}")),
        ("dfs.datanode.hostname", data_node_name),
        ("dfs.datanode.http.address", ANY_PORT),
        ("dfs.datanode.ipc.address", ANY_PORT),
        ("dfs.heartbeat.interval", "1"),
        ("dfs.ls.limit", &HdfsCluster::PAGE_SIZE.to_string()),
        ("dfs.namenode.acls.enabled", "true"),
        ("dfs.namenode.datanode.registration.ip-hostname-check", "false"),
        ("dfs.namenode.http-address", ANY_PORT),
        ("dfs.namenode.replication.considerLoad", "false"),
        ("dfs.namenode.resource.du.reserved", "0"),
        ("dfs.namenode.safemode.extension", "0"),
        ("dfs.permissions.enabled", "true"),
        ("dfs.replication", "1"),
        ("dfs.webhdfs.enabled", "false"),
    ];
    folder.write("hdfs-site.xml", hadoop_xml(&properties)).map(drop)
}

pub(super) fn write_policy(folder: &RunFolder, refused_users: &[String]) -> Result<()> {
    let properties = [("security.client.protocol.acl.blocked", &*refused_users.join(","))];
    folder.write("hadoop-policy.xml", hadoop_xml(&properties)).map(drop)
}
