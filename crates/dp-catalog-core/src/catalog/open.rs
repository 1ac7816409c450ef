//! One version of one catalog at work: its backend, its storage and its vendor.

pub(crate) mod backend;
pub(crate) mod check;
mod claiming;
mod files;
mod holding;
mod identity;
mod layout;
pub(crate) mod properties;
mod publishing;
mod removal;
mod storage;
mod vending;
mod visit;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Weak};

use dp_security::{Credentials, SharedResolver, StaticCredentialsResolver};
use dp_vending::{Location, Vendor};
use tokio::sync::{Mutex, MutexGuard, OnceCell};

use self::backend::Backend;
pub(crate) use self::claiming::Bid;
pub(crate) use self::files::{MetadataCache, MetadataFile};
pub(crate) use self::identity::Found;
use self::properties::{BackendSettings, JdbcLogin, Properties, Settings};
pub(crate) use self::publishing::Landing;
use self::storage::Storage;
pub(crate) use self::visit::Visit;
use crate::app::App;
use crate::error::{Error, Fault, Result};
use crate::known::Known;
use crate::names::Ident;
use crate::store::catalogs::{self, CatalogRow};
use crate::store::{Entity, Kind, Store};

pub(crate) struct Catalog {
    pub(crate) id: String,
    /// Names this catalog and this version of its settings.
    pub(crate) version: String,
    pub(crate) settings: Settings,
    key_entered_by: Option<String>,
    app: Weak<App>,
    store: Store,
    files: Arc<MetadataCache>,
    vendor: Vendor,
    storage: Storage,
    jdbc_login: Option<SharedResolver>,
    backend: OnceCell<Backend>,
    turns: [Mutex<()>; 64],
}

impl Catalog {
    /// Checks what `settings` name on this server. It does no I/O.
    pub(crate) fn new(app: &Arc<App>, id: &str, settings: Settings) -> Result<Self> {
        let vendor = Vendor::new(settings.s3.clone(), &app.resolvers)?;
        let jdbc_login: Option<SharedResolver> = match &settings.backend {
            BackendSettings::Embedded => None,
            BackendSettings::Jdbc { login: JdbcLogin::Given(login), .. } => {
                Some(Arc::new(StaticCredentialsResolver::new(Credentials::copy(login))))
            }
            BackendSettings::Jdbc { login: JdbcLogin::Resolver(id), .. } => {
                Some(app.resolvers.get(id).ok_or_else(|| {
                    Fault::BadRequest.because(format_args!(
                        "`{}` must name one of the server's resolvers, which are: [{}]",
                        properties::JDBC_RESOLVER,
                        app.resolvers.ids().join(", ")
                    ))
                })?)
            }
        };
        Ok(Self {
            id: id.to_owned(),
            version: id.to_owned(),
            storage: Storage::new(&settings.warehouse, &settings.s3, vendor.key_resolver()),
            settings,
            key_entered_by: None,
            app: Arc::downgrade(app),
            store: app.store.clone(),
            files: Arc::clone(&app.files),
            vendor,
            jdbc_login,
            backend: OnceCell::new(),
            turns: std::array::from_fn(|_| Mutex::new(())),
        })
    }

    /// The stored catalog. Its connections last for as long as its version does.
    pub(crate) async fn open(app: &Arc<App>, known: &Known, entity: &Entity) -> Result<Arc<Self>> {
        let load = || async {
            let (row, properties) = stored(app, entity).await?;
            let version = format!("{}/{}", entity.id, row.version);
            if let Some(open) = app.catalogs.get(&entity.id).filter(|open| open.version == version)
            {
                return Ok(open);
            }
            let catalog = Self::new(app, &entity.id, Settings::parse(&properties)?)?;
            let catalog = Arc::new(Self { version, key_entered_by: row.key_entered_by, ..catalog });
            app.catalogs.put(entity.id.clone(), Arc::clone(&catalog));
            Ok(catalog)
        };
        known.catalogs.or_load(entity.id.clone(), load).await
    }

    /// The other catalogs whose warehouse overlaps `location`.
    async fn neighbours(&self, location: &Location) -> Result<Vec<Arc<Self>>> {
        let app = self.app.upgrade().ok_or_else(|| Error::internal("the server has stopped"))?;
        let mut neighbours = Vec::new();
        for entity in catalogs::sharing(&mut self.store.reader(), &self.id, location).await? {
            let opened = async {
                let catalog = Self::open(&app, &*app.known().await?, &entity).await?;
                catalog.backend().await?;
                Ok(catalog)
            };
            neighbours.push(Box::pin(opened).await.map_err(|error: Error| {
                tracing::warn!("the catalog {} cannot be opened: {error}", entity.name);
                Fault::Unavailable.because(format_args!(
                    "another catalog shares {location} and cannot be asked about it; the server's \
                     log names the catalog to mend or drop"
                ))
            })?);
        }
        Ok(neighbours)
    }

    pub(crate) fn warehouse(&self) -> &Location {
        &self.settings.warehouse
    }

    /// Queues this replica's commits to one table, which would otherwise undo each other's work.
    pub(crate) async fn turn(&self, ident: &Ident) -> MutexGuard<'_, ()> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(ident);
        self.turns[hash as usize % self.turns.len()].lock().await
    }

    /// Connects on first use, and again after a failure.
    pub(crate) async fn backend(&self) -> Result<&Backend> {
        let connect = || async {
            match (&self.settings.backend, &self.jdbc_login) {
                (BackendSettings::Jdbc { url, name, initialize, .. }, Some(login)) => {
                    Backend::jdbc(url.clone(), Arc::clone(login), name, *initialize).await
                }
                _ => Backend::embedded(self.store.db.clone(), &self.id).await,
            }
        };
        self.backend.get_or_try_init(|| Box::pin(connect())).await
    }
}

/// A catalog's row, and its properties with their secrets.
pub(crate) async fn stored(app: &App, entity: &Entity) -> Result<(CatalogRow, Properties)> {
    let row = catalogs::load(&mut app.store.reader(), &entity.id).await?;
    let row = row.ok_or_else(|| Error::not_found(Kind::Catalog, &entity.name))?;
    let properties = Properties::unseal(&app.key, &entity.id, &row.sealed_properties)?;
    Ok((row, properties))
}
