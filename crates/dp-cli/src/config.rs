//! The configuration file: resolvers, remotes and jobs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dp_config::{ConfigError, ConfigFile, Table, unknown};
use dp_security::{CredentialsResolverRegistry, SharedResolver, anchored};
use dp_transfer::{Job, Location};
use etcetera::BaseStrategy;

use crate::failure::Failure;
use crate::remotes::{self, Remote};

pub(crate) struct Config {
    /// The file, or where it would be.
    origin: String,
    /// What tells the file from any other.
    pub(crate) identity: PathBuf,
    pub(crate) registry: CredentialsResolverRegistry,
    pub(crate) remotes: BTreeMap<String, Box<dyn Remote>>,
    jobs: BTreeMap<String, Job>,
}

impl Config {
    /// Never looks in the current folder, since a resolver can run a command.
    pub(crate) fn load(given: Option<&Path>) -> Result<Self, Failure> {
        let usual = etcetera::choose_base_strategy()
            .ok()
            .map(|folders| folders.config_dir().join("dp").join("dp.toml"));
        match given.or(usual
            .as_deref()
            .filter(|path| path.is_absolute() && path.try_exists().unwrap_or(true)))
        {
            Some(path) => Ok(Self::read(&ConfigFile::read(path)?)?),
            None => {
                let usual = usual.unwrap_or_else(|| PathBuf::from("dp.toml"));
                let origin = format!(
                    "there is no {}; name a file with --config or DP_CONFIG",
                    usual.display()
                );
                Ok(Self {
                    origin,
                    identity: usual,
                    registry: Default::default(),
                    remotes: BTreeMap::new(),
                    jobs: BTreeMap::new(),
                })
            }
        }
    }

    fn read(file: &ConfigFile) -> Result<Self, ConfigError> {
        let origin = format!("in {}", file.path().display());
        let mut config = Self {
            origin,
            identity: std::path::absolute(file.path()).unwrap_or_default(),
            registry: file.resolvers()?,
            remotes: BTreeMap::new(),
            jobs: BTreeMap::new(),
        };
        for mut table in file.tables("remotes")? {
            let remote = config.read_remote(&mut table, file)?;
            config.remotes.insert(table.name().to_owned(), remote);
        }
        for table in file.tables("jobs")? {
            config.jobs.insert(table.name().to_owned(), config.read_job(&table, file)?);
        }
        Ok(config)
    }

    fn read_remote(
        &self,
        table: &mut Table<'_>,
        file: &ConfigFile,
    ) -> Result<Box<dyn Remote>, ConfigError> {
        if table.name().is_empty() || table.name().contains([':', '/', '\\']) {
            return Err(table.error("", "a remote's name cannot be empty or hold `:` or a slash"));
        }
        let mut remote = table.take_type(remotes::TYPES)?(table)?;
        remote.anchor(file.folder());
        remote.default_token_file(&|| token_file(file, table.name()));
        match remote.resolver_id() {
            Some(id) if self.registry.get(id).is_none() => {
                Err(table.error("resolver", self.unknown_resolver(id)))
            }
            _ => Ok(remote),
        }
    }

    fn read_job(&self, table: &Table<'_>, file: &ConfigFile) -> Result<Job, ConfigError> {
        let mut job: Job = table.parse()?;
        for (key, location) in [("from", &mut job.from), ("to", &mut job.to)] {
            match location {
                Location::Local(path) => *path = anchored(file.folder(), path),
                Location::Remote { name, .. } if !self.remotes.contains_key(name) => {
                    return Err(table.error(key, unknown("remote", name, names(&self.remotes))));
                }
                _ => {}
            }
        }
        Ok(job)
    }

    pub(crate) fn remote(&self, name: &str) -> Result<&dyn Remote, Failure> {
        let found = self.remotes.get(name).map(|remote| &**remote);
        found.ok_or_else(|| self.missing(unknown("remote", name, names(&self.remotes))))
    }

    pub(crate) fn job(&self, name: &str) -> Result<&Job, Failure> {
        self.jobs.get(name).ok_or_else(|| self.missing(unknown("job", name, names(&self.jobs))))
    }

    pub(crate) fn resolver(&self, id: &str) -> Result<SharedResolver, Failure> {
        self.registry.get(id).ok_or_else(|| self.missing(self.unknown_resolver(id)))
    }

    pub(crate) fn missing(&self, what: String) -> Failure {
        Failure::usage(format_args!("{what} ({})", self.origin))
    }

    fn unknown_resolver(&self, id: &str) -> String {
        unknown("resolver", id, self.registry.ids().iter().map(String::as_str))
    }
}

fn names<T>(named: &BTreeMap<String, T>) -> impl Iterator<Item = &str> {
    named.keys().map(String::as_str)
}

/// Away from the configuration, which may be in git, and apart for each configuration file, since
/// two can give one name to different accounts.
fn token_file(file: &ConfigFile, remote: &str) -> Option<PathBuf> {
    let mut path = etcetera::choose_base_strategy().ok()?.data_dir().join("dp").join("tokens");
    let config = file.folder().canonicalize().ok()?.join(file.path().file_name()?);
    path.extend(config.components().filter(|part| matches!(part, std::path::Component::Normal(_))));
    Some(path.join(format!("{remote}.json")))
}
