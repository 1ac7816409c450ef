//! The service, with what only its HTTP side needs.

use std::sync::Arc;
use std::time::Duration;

use dp_catalog_core::auth::Issuers;
use dp_catalog_core::{Limits, Service};
use dp_config::ConfigFile;

use crate::metrics::Metrics;
use crate::options::ServeOptions;
use crate::setup::Setup;

pub(crate) struct App {
    pub(crate) service: Arc<Service>,
    pub(crate) metrics: Metrics,
    pub(crate) admin_token_source: String,
    pub(crate) request_timeout: Duration,
    /// The routes as `/v1/config` lists them.
    pub(crate) iceberg_endpoints: Vec<String>,
}

impl App {
    pub(crate) async fn start(
        options: &ServeOptions,
        iceberg_endpoints: Vec<String>,
    ) -> anyhow::Result<Self> {
        let (resolvers, issuers) =
            match options.config.as_ref().map(ConfigFile::read).transpose()? {
                Some(config) => (config.resolvers()?, Issuers::from_config(&config)?),
                None => Default::default(),
            };
        let Setup { db, admin_token, key } = Setup::of(options, &resolvers).await?;
        let limits = Limits {
            metadata_cache: usize::from(options.metadata_cache_mib) << 20,
            request_memory: usize::from(options.request_memory_mib) << 20,
        };
        let service =
            Service::open(db, key, &admin_token.value, issuers, resolvers, limits).await?;
        Ok(Self {
            metrics: Metrics::new(&service),
            service: Arc::new(service),
            admin_token_source: admin_token.source,
            request_timeout: Duration::from_secs(options.request_timeout.into()),
            iceberg_endpoints,
        })
    }
}
