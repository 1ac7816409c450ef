//! What all requests of one replica share.

use std::sync::{Arc, Mutex};

use dp_config::ConfigFile;
use dp_security::CredentialsResolverRegistry;
use dp_vending::GrantCache;
use tokio_util::task::TaskTracker;

use crate::ServeOptions;
use crate::audit::AuditLog;
use crate::auth::Issuers;
use crate::catalog::{Catalog, MetadataCache};
use crate::error::Result;
use crate::http::Metrics;
use crate::known::Known;
use crate::memo::{Memo, lock};
use crate::secrets::{ServerKey, sha256};
use crate::setup::Setup;
use crate::store::Store;

const CACHED_GRANTS: usize = 20_000;
const OPEN_CATALOGS: usize = 256;

pub(crate) struct App {
    pub(crate) store: Store,
    pub(crate) key: ServerKey,
    pub(crate) admin_token_hash: String,
    pub(crate) admin_token_source: String,
    pub(crate) issuers: Issuers,
    pub(crate) resolvers: CredentialsResolverRegistry,
    pub(crate) audit: Arc<AuditLog>,
    pub(crate) metrics: Metrics,
    pub(crate) grants: GrantCache,
    pub(crate) files: Arc<MetadataCache>,
    /// By id, whatever the revision.
    pub(crate) catalogs: Memo<String, Arc<Catalog>>,
    /// The work that a shutdown waits for.
    pub(crate) tasks: TaskTracker,
    known: Mutex<Arc<Known>>,
}

impl App {
    pub(crate) async fn start(options: &ServeOptions) -> anyhow::Result<Self> {
        let (resolvers, issuers) =
            match options.config.as_ref().map(ConfigFile::read).transpose()? {
                Some(config) => (config.resolvers()?, Issuers::from_config(&config)?),
                None => Default::default(),
            };
        let Setup { db, admin_token, key } = Setup::of(options, &resolvers).await?;
        Ok(Self {
            store: Store::open(db.clone(), &key).await?,
            key,
            admin_token_hash: sha256(&admin_token.value),
            admin_token_source: admin_token.source,
            issuers,
            resolvers,
            audit: Arc::new(AuditLog::new(db.clone())),
            metrics: Metrics::default(),
            grants: GrantCache::new(CACHED_GRANTS),
            files: Arc::new(MetadataCache::new(usize::from(options.metadata_cache_mib) << 20)),
            catalogs: Memo::new(OPEN_CATALOGS),
            tasks: TaskTracker::new(),
            known: Mutex::new(Arc::new(Known::new(db, -1))),
        })
    }

    /// What may be believed now. This is the one read of the store that a warm request makes.
    pub(crate) async fn known(&self) -> Result<Arc<Known>> {
        let revision = self.store.revision().await?;
        let mut known = lock(&self.known);
        // A lower revision counts too, since a database may be restored from a backup.
        if known.revision != revision {
            *known = Arc::new(Known::new(self.store.db.clone(), revision));
        }
        Ok(Arc::clone(&known))
    }
}
