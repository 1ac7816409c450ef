mod read;
mod session;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use dp_security::CredentialsResolverRegistry;
use serde::{Deserialize, Serialize};

use self::session::LocalSession;
use crate::connector::Setup;
use crate::{Connection, Error, ErrorKind, FileSystem, FileSystemDefinition, Result, Settings};

/// The files under one local folder.
#[derive(Debug, Clone)]
pub struct LocalFileSystem {
    root: PathBuf,
    setup: Setup,
}

impl LocalFileSystem {
    /// Starts every path at `root`, which is created when something is first written.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), setup: Setup::default() }
    }

    /// Sets timeouts, retries and the memory budget.
    #[must_use]
    pub fn with_settings(mut self, settings: Settings) -> Self {
        self.setup.set_settings(settings);
        self
    }
}

#[async_trait]
impl FileSystem for LocalFileSystem {
    async fn open(&self) -> Result<Connection> {
        // Made absolute now, so that a later change of the working folder does not move it.
        self.setup
            .open(LocalSession { root: std::path::absolute(Path::new(".").join(&self.root))? })
            .await
    }
}

/// A [`LocalFileSystem`] as plain data.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LocalDefinition {
    /// The folder at which paths start.
    pub root: PathBuf,
}

impl FileSystemDefinition for LocalDefinition {
    fn build(&self, _: &CredentialsResolverRegistry) -> Result<Arc<dyn FileSystem>> {
        Ok(Arc::new(LocalFileSystem::new(&self.root)))
    }

    fn anchor(&mut self, folder: &Path) {
        self.root = dp_security::anchored(folder, &self.root);
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    joined(tokio::task::spawn_blocking(work)).await
}

async fn joined<T>(work: tokio::task::JoinHandle<Result<T>>) -> Result<T> {
    work.await.map_err(|_| Error::new(ErrorKind::Other, "the file operation was interrupted"))?
}
