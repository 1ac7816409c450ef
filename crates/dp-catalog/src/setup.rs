//! From options to a database and the server's two secrets.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use dp_catalog_store::db::{Db, PostgresUrl, RotatingPool};
use dp_catalog_store::secrets::{ServerKey, random_secret};
use dp_security::{
    Credentials, CredentialsResolver, CredentialsResolverRegistry, Resolution, SharedResolver,
    StaticCredentialsResolver,
};
use etcetera::BaseStrategy;

use crate::options::ServeOptions;

const DATABASE_FILE: &str = "catalog.db";

pub(crate) struct Setup {
    pub(crate) db: Db,
    pub(crate) admin_token: Secret,
    pub(crate) key: ServerKey,
}

pub(crate) struct Secret {
    pub(crate) value: String,
    /// The variable or file that it came from.
    pub(crate) source: String,
}

impl Setup {
    pub(crate) async fn of(
        options: &ServeOptions,
        resolvers: &CredentialsResolverRegistry,
    ) -> Result<Self> {
        let folder = match options.database {
            Some(_) => None,
            None => Some(data_folder(options)?),
        };
        let place = |name: &str| folder.as_ref().map(|folder| folder.join(name));
        let is_first_start = place(DATABASE_FILE).is_none_or(|file| !file.exists());
        let token_file = options.admin_token_file.as_deref();
        let admin_token = secret("DP_CATALOG_ADMIN_TOKEN", token_file, place("admin-token"))?;
        // A new key could not read what an existing database holds.
        let own_key = place("encryption-key").filter(|file| is_first_start || file.exists());
        let key_file = options.encryption_key_file.as_deref();
        let encryption_key = secret("DP_CATALOG_ENCRYPTION_KEY", key_file, own_key)?;
        let key = ServerKey::derive(&encryption_key.value)?;

        let db = match (place(DATABASE_FILE), &options.database) {
            (Some(file), _) => {
                ensure!(
                    options.database_resolver.is_none(),
                    "--database-resolver needs --database"
                );
                create_private(&file, "")?;
                Db::sqlite(&file)
                    .await
                    .with_context(|| format!("cannot open {}", file.display()))?
            }
            (None, url) => {
                let (url, given) = PostgresUrl::from_operator(url.as_deref().unwrap_or_default())?;
                let login: SharedResolver = match &options.database_resolver {
                    Some(id) => Arc::new(WithFallback(resolvers.require(id)?, given)),
                    None => Arc::new(StaticCredentialsResolver::new(given)),
                };
                Db::Postgres(Arc::new(RotatingPool::connect(url, login).await?))
            }
        };
        Ok(Self { db, admin_token, key })
    }
}

fn data_folder(options: &ServeOptions) -> Result<PathBuf> {
    let folder = match &options.data_dir {
        Some(folder) => folder.clone(),
        None => {
            let user = etcetera::choose_base_strategy()
                .context("there is no home folder; set --data-dir")?;
            user.data_dir().join("dp-catalog")
        }
    };
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let created = builder.recursive(true).create(&folder);
    created.with_context(|| format!("cannot create {}; set --data-dir", folder.display()))?;
    Ok(folder)
}

/// From `file`, else from `variable`, else from `own`, which is generated if it is missing.
fn secret(variable: &str, file: Option<&Path>, own: Option<PathBuf>) -> Result<Secret> {
    let read = |file: &Path| {
        let text =
            fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()));
        text.map(|text| (text, file.display().to_string()))
    };
    let (text, source) = match (file, env::var(variable).ok().filter(|text| !text.is_empty()), own)
    {
        (Some(file), ..) => read(file)?,
        (None, Some(text), _) => (text, variable.to_owned()),
        (None, None, Some(own)) => {
            create_private(&own, &format!("{}\n", random_secret()?))?;
            read(&own)?
        }
        (None, None, None) => bail!(
            "set {variable} or {variable}_FILE. Every server that opens this database needs the \
             same value; for a new database, make one with `openssl rand -hex 32`"
        ),
    };
    let value = text.trim_start_matches('\u{feff}').trim();
    let is_plain = !value.is_empty() && value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    ensure!(is_plain, "{source} must hold one line of ASCII text");
    Ok(Secret { value: value.to_owned(), source })
}

/// Creates a file whole, that only its owner can read, unless it is there.
fn create_private(file: &Path, text: &str) -> Result<()> {
    if file.exists() {
        return Ok(());
    }
    let create = || {
        let mut staged = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        staged.write_all(text.as_bytes())?;
        staged.as_file().sync_all()?;
        match staged.persist_noclobber(file) {
            Err(refused) if refused.error.kind() != ErrorKind::AlreadyExists => Err(refused.error),
            _ => Ok(()),
        }
    };
    create().with_context(|| format!("cannot create {}", file.display()))
}

/// Lets a resolver supply the password alone, for the user in the URL.
#[derive(Debug)]
struct WithFallback(SharedResolver, Credentials);

impl CredentialsResolver for WithFallback {
    fn resolve(&self) -> Resolution<'_> {
        Resolution::new(async { Ok(Arc::new(self.0.resolve().await?.with_fallback(&self.1))) })
    }

    fn refresh(&self) {
        self.0.refresh();
    }
}
