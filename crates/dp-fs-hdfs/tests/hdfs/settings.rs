//! URIs, definitions, the configuration folder, and which user a connection is.

use std::path::Path;

use dp_fs::{ErrorKind, FilePath, FileSystemDefinition, Settings};
use dp_fs_conformance::SecretStore;
use dp_fs_hdfs::{FileSystem, HdfsDefinition, HdfsFileSystem};
use dp_security::{Credentials, CredentialsResolverRegistry};
use hdfs_native::{SerializedFormat, Token};
use serde_json::json;

use crate::scripted::Cluster;
use crate::scripted::requests::Create;
use crate::support::{as_child, at_port, child_input, config_dir, name_service};

/// The one user that the NameNode has heard from.
fn only_user(cluster: &Cluster) -> String {
    let mut users: Vec<_> = cluster.name_node.calls().into_iter().map(|call| call.user).collect();
    users.dedup();
    assert_eq!(users.len(), 1, "{users:?}");
    users.remove(0)
}

async fn read_file(hdfs: &dyn FileSystem) {
    hdfs.open().await.expect("a login").read_bytes("file").await.expect("the file");
}

#[tokio::test]
async fn the_resolved_user_comes_before_the_connectors_own() {
    for (key, expected) in [("username", "resolved"), ("password", "own")] {
        let cluster = Cluster::well_behaved();
        let resolver = SecretStore::holding(Credentials::of([(key, "resolved")]));
        let hdfs = at_port(cluster.name_node.server.port).with_username("own");
        read_file(&hdfs.with_resolver(resolver)).await;
        assert_eq!(only_user(&cluster), expected);
    }
}

#[tokio::test]
async fn an_empty_user_is_refused() {
    let cluster = Cluster::well_behaved();
    let error = at_port(cluster.name_node.server.port).with_username("").open().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ResolverFailed);
    assert!(cluster.name_node.calls().is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn the_environment_supplies_only_what_is_not_set() {
    if let Some(user) = child_input() {
        let hdfs = HdfsFileSystem::new("hdfs:///");
        return read_file(&if user.is_empty() { hdfs } else { hdfs.with_username(user) }).await;
    }
    let system_user = std::process::Command::new("id").arg("-un").output().unwrap().stdout;
    let system_user = String::from_utf8(system_user).unwrap();
    for (own, variable, expected) in [
        ("own", Some("other"), "own"),
        ("", Some("other"), "other"),
        ("", None, system_user.trim()),
    ] {
        let cluster = Cluster::well_behaved();
        let port = cluster.name_node.server.port;
        let config = name_service([port; 2]);
        // A client that offered one of these tokens would be turned away by the scripted NameNode.
        let (token_file, mut tokens) =
            (config.path().join("tokens"), hdfs_native::Credentials::new());
        for service in [format!("127.0.0.1:{port}"), "ha-hdfs:pair".to_owned()] {
            tokens.add_token(
                &service,
                Token::new(vec![], vec![1], "HDFS_DELEGATION_TOKEN", &service),
            );
        }
        tokens.write_token_file(&token_file, SerializedFormat::Writable).unwrap();

        let child = as_child("settings::the_environment_supplies_only_what_is_not_set", own)
            .env("HADOOP_CONF_DIR", config.path())
            .env("HADOOP_TOKEN_FILE_LOCATION", token_file)
            .env_remove("HADOOP_USER_NAME")
            .envs(variable.map(|user| ("HADOOP_USER_NAME", user)))
            .output()
            .unwrap();
        assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr));
        assert_eq!(only_user(&cluster), expected);
    }
}

#[tokio::test]
async fn a_uri_may_give_a_user_and_a_folder() {
    let (cluster, config) = (Cluster::well_behaved(), config_dir(&[]));
    let uri = format!("hdfs://j%C3%B6rg@127.0.0.1:{}/data/a%20b", cluster.name_node.server.port);
    let hdfs = HdfsFileSystem::new(uri).with_config_dir(config.path()).with_root("root");
    assert!(!hdfs.open().await.unwrap().exists("/x").await.unwrap());
    assert_eq!(only_user(&cluster), "jörg");
    assert_eq!(cluster.name_node.calls().last().unwrap().path, "/data/a b/root/x");
}

#[tokio::test]
async fn one_cluster_is_recognized_under_two_uris() {
    let (one, other) = (Cluster::well_behaved(), Cluster::well_behaved());
    let config = name_service([one.name_node.server.port; 2]);
    let by_name = HdfsFileSystem::new("hdfs://pair/data").with_config_dir(config.path());
    let by_name = by_name.open().await.unwrap();
    for (cluster, folder, expected) in
        [(&one, "data", true), (&one, "dat", false), (&other, "data", false)]
    {
        let by_port = cluster.connect(Settings::default()).await;
        let within = by_name.is_known_within(&FilePath::ROOT, &by_port, &folder.parse().unwrap());
        assert_eq!(within, expected, "{folder}");
    }
}

#[tokio::test]
async fn an_unusable_uri_is_refused_and_not_repeated() {
    let config = config_dir(&[]);
    for uri in [
        "hdfs://etl:hunter2@127.0.0.1:8020",
        "hdfs://etl:hunter2/@127.0.0.1",
        "hdfs://127.0.0.1/?password=hunter2",
        "webhdfs://127.0.0.1:9870",
        "127.0.0.1:8020",
        "hdfs:///",
    ] {
        let hdfs = HdfsFileSystem::new(uri).with_config_dir(config.path());
        let error = hdfs.open().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
        assert!(!format!("{hdfs:?} {error} {error:?}").contains("hunter2"));
    }
}

#[tokio::test]
async fn a_bad_configuration_is_refused_before_any_connection() {
    let cluster = Cluster::well_behaved();
    let (kerberos, garbled) =
        (config_dir(&[("hadoop.security.authentication", "kerberos")]), config_dir(&[]));
    std::fs::write(garbled.path().join("core-site.xml"), "<configuration>").unwrap();
    for (folder, kind) in [
        (kerberos.path(), ErrorKind::Unsupported),
        (garbled.path(), ErrorKind::InvalidInput),
        (&garbled.path().join("absent"), ErrorKind::InvalidInput),
    ] {
        let hdfs = at_port(cluster.name_node.server.port).with_config_dir(folder);
        let error = hdfs.open().await.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains("`config-dir`"), "{error}");
    }
    assert!(cluster.name_node.calls().is_empty());
}

#[tokio::test]
async fn the_configuration_shapes_new_files() {
    const MIB: u64 = 1024 * 1024;
    let umask = "fs.permissions.umask-mode";
    for (property, expected) in [
        (("unrelated", "value"), (0o644, 1, MIB)),
        ((umask, "027"), (0o640, 1, MIB)),
        ((umask, "u=rwx,g=rwx,o="), (0o660, 1, MIB)),
        ((umask, "a=rwx,go-w,o-r,o+w"), (0o642, 1, MIB)),
        (("dfs.umaskmode", "0077"), (0o600, 1, MIB)),
        (("dfs.replication", " 3 "), (0o644, 3, MIB)),
        (("dfs.blocksize", "2G"), (0o644, 1, 2048 * MIB)),
        (("dfs.block.size", "4194304"), (0o644, 1, 4 * MIB)),
    ] {
        let cluster = Cluster::well_behaved();
        let connection = cluster.connect_with(Settings::default(), &[property]).await;
        connection.put("new", "bytes").await.unwrap();
        let file: Create = cluster.name_node.requests("create").remove(0);
        assert_eq!((file.mode.bits, file.replication, file.block_size), expected, "{property:?}");
    }
}

#[tokio::test]
async fn an_included_file_counts_at_its_place() {
    let cluster = Cluster::well_behaved();
    let config = config_dir(&[("dfs.replication", "3")]);
    let write = |name: &str, body: &str| {
        let top = r#"<configuration xmlns:xi="http://www.w3.org/2001/XInclude">"#;
        std::fs::write(config.path().join(name), format!("{top}{body}</configuration>")).unwrap();
    };
    let property =
        |name, value| format!("<property><name>{name}</name><value>{value}</value></property>");
    let umask = |value| property("fs.permissions.umask-mode", value);
    let optional = r#"<xi:include href="absent.xml"><xi:fallback/></xi:include>"#;
    write("core-site.xml", &format!(r#"{}<xi:include href="site.xml"/>{optional}"#, umask("022")));
    write("site.xml", &(umask("077") + &property("dfs.replication", "2")));
    let hdfs = at_port(cluster.name_node.server.port).with_config_dir(config.path());
    hdfs.open().await.unwrap().put("new", "bytes").await.unwrap();
    let file: Create = cluster.name_node.requests("create").remove(0);
    assert_eq!((file.mode.bits, file.replication), (0o600, 3));

    for target in ["absent.xml", "site.xml"] {
        write("site.xml", &format!(r#"<xi:include href="{target}"/>"#));
        let error = hdfs.open().await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.to_string().contains(target),
            "{error}"
        );
    }
}

#[tokio::test]
async fn an_unusable_property_is_named() {
    let cluster = Cluster::well_behaved();
    for (key, value) in [
        ("fs.permissions.umask-mode", "1777"),
        ("fs.permissions.umask-mode", "u=rwz"),
        ("dfs.blocksize", "99e"),
        ("dfs.blocksize", "1000"),
        ("dfs.replication", "many"),
        ("dfs.client.block.write.replace-datanode-on-failure.policy", "sometimes"),
    ] {
        let config = config_dir(&[(key, value)]);
        let hdfs = at_port(cluster.name_node.server.port).with_config_dir(config.path());
        let error = async { hdfs.open().await?.put("new", "bytes").await }.await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
        assert!(error.to_string().contains(key), "{error}");
    }
    assert_eq!(cluster.name_node.count("create"), 0);
}

#[tokio::test]
async fn a_definition_builds_the_file_system_that_it_describes() {
    for (resolver, expected) in [(None, "etl"), (Some("who"), "resolved")] {
        let cluster = Cluster::well_behaved();
        let config = name_service([cluster.name_node.server.port; 2]);
        let (parent, name) = (config.path().parent().unwrap(), config.path().file_name().unwrap());
        let text = json!({
            "uri": "hdfs://pair", "username": "etl", "config-dir": Path::new(name), "resolver": resolver
        });
        let mut definition: HdfsDefinition = serde_json::from_value(text).unwrap();
        let stored = serde_json::to_string(&definition).unwrap();
        assert_eq!(serde_json::from_str::<HdfsDefinition>(&stored).unwrap(), definition);

        definition.anchor(parent);
        let registry = CredentialsResolverRegistry::new();
        registry.register("who", SecretStore::holding(Credentials::of([("username", "resolved")])));
        read_file(&*definition.build(&registry).unwrap()).await;
        assert_eq!(only_user(&cluster), expected);
    }
}

#[test]
fn a_definition_cannot_hold_a_secret() {
    for text in [
        json!({"uri": "hdfs://etl:hunter2@namenode"}),
        json!({"uri": "hdfs://namenode", "password": "hunter2"}),
    ] {
        let error = serde_json::from_value::<HdfsDefinition>(text).unwrap_err();
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
}
