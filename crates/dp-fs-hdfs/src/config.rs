//! What the Hadoop configuration folder says about a cluster.

use std::path::Path;

use dp_fs::{Error, ErrorKind, Result};
use hadoop_native::config::Configuration;

use crate::address::Address;
use crate::includes;

const DEFAULT_PORT: u16 = 8020;

pub(crate) struct Config {
    pub(crate) hadoop: Configuration,
}

impl Config {
    /// Reads `folder`, or else the one that `HADOOP_CONF_DIR` or `HADOOP_HOME` names, if any.
    pub(crate) async fn load(folder: Option<&Path>) -> Result<Self> {
        let folder = folder.map(existing_folder).transpose()?;
        let read = move || {
            let included = includes::expanded(folder.as_deref().map(Path::new))?;
            Configuration::new(folder, included).map_err(|error| error.to_string())
        };
        let hadoop = (tokio::task::spawn_blocking(read).await)
            .unwrap_or_else(|error| Err(error.to_string()))
            .map_err(|error| invalid(format!("cannot read the Hadoop configuration: {error}")))?;
        if hadoop.security_enabled() {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "the Hadoop configuration asks for Kerberos, and only simple authentication is supported",
            )
            .with_advice("check `hadoop.security.authentication`, or set another `config-dir`"));
        }
        Ok(Self { hadoop })
    }

    /// Each NameNode that `address` may mean, as `host:port`.
    pub(crate) async fn name_nodes(&self, address: &Address) -> Result<Vec<String>> {
        let address = match (&address.host, self.hadoop.get("fs.defaultFS")) {
            (None, Some(default)) => &Address::parse(default)?,
            _ => address,
        };
        let host = address
            .host
            .as_deref()
            .ok_or_else(|| invalid("neither the URI nor `fs.defaultFS` names a host".to_owned()))?;
        let port = address.port.unwrap_or(DEFAULT_PORT);
        let members = if port == DEFAULT_PORT { self.members_of(host).await? } else { Vec::new() };
        Ok(if members.is_empty() { vec![format!("{host}:{port}")] } else { members })
    }

    /// The NameNodes of `service`, which has none unless it is a name service.
    async fn members_of(&self, service: &str) -> Result<Vec<String>> {
        let address_key = format!("dfs.namenode.rpc-address.{service}");
        let Some(ids) = self.hadoop.get(&format!("dfs.ha.namenodes.{service}")) else {
            return Ok(self.hadoop.get(&address_key).map(with_port).into_iter().collect());
        };
        let names_stand_for_several = self
            .hadoop
            .get_boolean(&format!("dfs.client.failover.resolve-needed.{service}"), false);
        let mut members = Vec::new();
        for id in ids.split(',').map(str::trim).filter(|id| !id.is_empty()) {
            let key = format!("{address_key}.{id}");
            let member = self.hadoop.get(&key).map(with_port);
            let member =
                member.ok_or_else(|| invalid(format!("the Hadoop configuration lacks `{key}`")))?;
            if names_stand_for_several {
                let found = tokio::net::lookup_host(&member).await.map_err(|error| {
                    Error::new(ErrorKind::Temporary, format_args!("{member}: {error}"))
                })?;
                members.extend(found.map(|socket| socket.to_string()));
            } else {
                members.push(member);
            }
        }
        Ok(members)
    }
}

/// The library takes a missing folder for an empty one.
fn existing_folder(folder: &Path) -> Result<String> {
    folder
        .to_str()
        .filter(|_| folder.is_dir())
        .map(str::to_owned)
        .ok_or_else(|| invalid(format!("`{}` is not a folder with a UTF-8 name", folder.display())))
}

fn with_port(name_node: &str) -> String {
    let name_node = name_node.trim();
    match name_node.contains(':') && !name_node.ends_with(']') {
        true => name_node.to_owned(),
        false => format!("{name_node}:{DEFAULT_PORT}"),
    }
}

pub(crate) fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
        .with_advice("`config-dir` names the folder with core-site.xml and hdfs-site.xml")
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn name_nodes(uri: &str) -> Result<Vec<String>> {
        let folder = tempfile::tempdir().unwrap();
        let properties = [
            ("fs.defaultFS", "hdfs://pair"),
            ("dfs.ha.namenodes.pair", "one, two,"),
            ("dfs.namenode.rpc-address.pair.one", " a:9000 "),
            ("dfs.namenode.rpc-address.pair.two", "b"),
            ("dfs.namenode.rpc-address.single", "[::1]"),
            ("dfs.ha.namenodes.broken", "one"),
            ("dfs.ha.namenodes.lookup", "one"),
            ("dfs.namenode.rpc-address.lookup.one", "127.0.0.1:9000"),
            ("dfs.client.failover.resolve-needed.lookup", "true"),
        ]
        .map(|(name, value)| {
            format!("<property><name>{name}</name><value>{value}</value></property>")
        });
        let xml = format!("<configuration>{}</configuration>", properties.concat());
        std::fs::write(folder.path().join("hdfs-site.xml"), xml).unwrap();
        let config = Config::load(Some(folder.path())).await?;
        config.name_nodes(&Address::parse(uri)?).await
    }

    #[tokio::test]
    async fn a_uri_means_a_name_service_or_else_a_host() {
        for (uri, expected) in [
            ("hdfs://pair", &["a:9000", "b:8020"][..]),
            ("hdfs://pair:8020/data", &["a:9000", "b:8020"]),
            ("hdfs:///", &["a:9000", "b:8020"]),
            ("hdfs://single", &["[::1]:8020"]),
            ("hdfs://lookup", &["127.0.0.1:9000"]),
            ("hdfs://pair:9000", &["pair:9000"]),
            ("hdfs://other", &["other:8020"]),
        ] {
            assert_eq!(name_nodes(uri).await.unwrap(), expected, "{uri}");
        }
        let error = name_nodes("hdfs://broken").await.unwrap_err().to_string();
        assert!(error.contains("lacks `dfs.namenode.rpc-address.broken.one`"), "{error}");
    }
}
