use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use dp_fs::connector::Setup;
use dp_fs::{Connection, FileSystem, Result, async_trait};
use dp_security::Credentials;

use crate::address::Address;
use crate::login::HdfsConnector;

/// An HDFS cluster with simple authentication.
///
/// A connection acts as the resolved `username`, or else as the one given to
/// [`with_username`](Self::with_username). With no credentials at all it acts as Hadoop's usual
/// user: `HADOOP_USER_NAME`, or else the operating system's.
#[derive(Debug, Clone)]
pub struct HdfsFileSystem {
    setup: Setup,
    address: Result<Address>,
    config_dir: Option<PathBuf>,
}

impl HdfsFileSystem {
    /// The cluster at `uri`: `hdfs://namenode:8020`, `hdfs://name-service`, or `hdfs:///` for the
    /// configuration's `fs.defaultFS`. Paths start at the URI's path.
    ///
    /// A URI that cannot be used is reported by [`open`](FileSystem::open).
    pub fn new(uri: impl AsRef<str>) -> Self {
        Self::from_parts(Setup::default(), Address::parse(uri.as_ref()), None)
    }

    pub(crate) fn from_parts(
        setup: Setup,
        address: Result<Address>,
        config_dir: Option<PathBuf>,
    ) -> Self {
        let username = address.as_ref().ok().and_then(|address| address.username.clone());
        username.into_iter().fold(Self { setup, address, config_dir }, Self::with_username)
    }

    dp_fs::setup_methods!();

    /// Sets the user for when no resolver supplies one.
    #[must_use]
    pub fn with_username(mut self, username: impl Into<String>) -> Self {
        self.setup.set_fallback(Credentials::USERNAME, username);
        self
    }

    /// Reads `core-site.xml` and `hdfs-site.xml` from `folder` at each login. The default is
    /// `HADOOP_CONF_DIR`, or else `etc/hadoop` in `HADOOP_HOME`.
    #[must_use]
    pub fn with_config_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { config_dir: Some(folder.into()), ..self }
    }
}

#[async_trait]
impl FileSystem for HdfsFileSystem {
    async fn open(&self) -> Result<Connection> {
        let connector = HdfsConnector {
            address: self.address.clone()?,
            config_dir: self.config_dir.clone(),
            timeout: self.setup.settings().timeout,
            cluster: OnceLock::new(),
            suspects: Arc::default(),
        };
        self.setup.open(connector).await
    }
}
