//! What users build, and how it logs in.

use std::fmt;
use std::sync::Arc;

use dp_fs::connector::{Authentication, Connector, Session, Setup};
use dp_fs::security::Credentials;
use dp_fs::{Connection, FileSystem, Result, async_trait};

use crate::session::ShelfSession;
use crate::shelf::Shelf;

/// The files of a shelf, which takes a `token`.
pub struct ShelfFileSystem {
    shelf: Shelf,
    setup: Setup,
}

impl ShelfFileSystem {
    pub(crate) fn new(shelf: Shelf) -> Self {
        Self { shelf, setup: Setup::default() }
    }

    dp_fs::setup_methods!();
}

#[async_trait]
impl FileSystem for ShelfFileSystem {
    async fn open(&self) -> Result<Connection> {
        self.setup.open(self.shelf.clone()).await
    }
}

#[async_trait]
impl Connector for Shelf {
    fn address(&self) -> String {
        "shelf://".to_owned()
    }

    fn authentication(&self) -> Authentication {
        Authentication::PerRequest
    }

    async fn login(&self, credentials: &Credentials) -> Result<Arc<dyn Session>> {
        credentials.require(Credentials::TOKEN)?;
        // The copy is wiped when the session ends.
        Ok(Arc::new(ShelfSession { shelf: self.clone(), credentials: credentials.copy() }))
    }
}

impl fmt::Debug for ShelfFileSystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShelfFileSystem").field("setup", &self.setup).finish_non_exhaustive()
    }
}
