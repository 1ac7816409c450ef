//! What a program does with a scene's subject.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use dp_config::{ConfigError, ConfigFile, Table};
use dp_fs::{FileSystem, FileSystemDefinition};
use dp_leak_tests::Scene;
use dp_security::CredentialsResolverRegistry;
use serde::Serialize;
use serde::de::DeserializeOwned;

const SECRETS: &str = "DP_TEST_SECRETS";

/// Runs the current test again in `scene`, and returns what it printed.
pub(crate) fn rerun_in(scene: &Scene) -> String {
    let secrets = scene.secrets.join("\n");
    let variables = scene.variables.iter().map(|(name, value)| (*name, value.as_str()));
    dp_testkit::rerun(&Vec::from_iter(variables.chain([(SECRETS, &*secrets)])))
}

/// The secrets of the scene that this process plays.
pub(crate) fn secrets() -> Vec<String> {
    env::var(SECRETS).unwrap().lines().map(str::to_owned).collect()
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

pub(crate) fn configuration() -> ConfigFile {
    ConfigFile::read(PathBuf::from(env::var_os("HOME").unwrap()).join("dp.toml")).unwrap()
}

pub(crate) struct Remote {
    pub(crate) file_system: Arc<dyn FileSystem>,
    /// The definition, as `Debug` and as JSON.
    pub(crate) shown: String,
}

type Parse = fn(&Table<'_>) -> Result<(Box<dyn FileSystemDefinition>, String), ConfigError>;

const TYPES: &[(&str, Parse)] = &[
    ("s3", parse::<dp_fs_s3::AmazonS3Definition>),
    ("sftp", parse::<dp_fs_sftp::SftpDefinition>),
    ("ftp", parse::<dp_fs_ftp::FtpDefinition>),
    ("hdfs", parse::<dp_fs_hdfs::HdfsDefinition>),
    ("dropbox", parse::<dp_fs_dropbox::DropBoxDefinition>),
    ("gdrive", parse::<dp_fs_gdrive::GoogleDriveDefinition>),
];

fn parse<T: FileSystemDefinition + Serialize + DeserializeOwned + 'static>(
    table: &Table<'_>,
) -> Result<(Box<dyn FileSystemDefinition>, String), ConfigError> {
    let definition: T = table.parse()?;
    let shown = format!("{definition:#?} {}", serde_json::to_string(&definition).unwrap());
    Ok((Box::new(definition), shown))
}

/// The subject, if it is a remote.
pub(crate) fn remote(file: &ConfigFile, registry: &CredentialsResolverRegistry) -> Option<Remote> {
    let mut table = file.tables("remotes").unwrap().pop()?;
    let (mut definition, shown) = table.take_type(TYPES).unwrap()(&table).unwrap();
    definition.anchor(file.folder());
    Some(Remote { file_system: definition.build(registry).unwrap(), shown })
}
