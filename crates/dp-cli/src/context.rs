//! What every command shares: the global options, the configuration and the open connections.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use dp_fs::{Connection, FilePath, FileSystem, LocalFileSystem};
use dp_transfer::{Location, Place, StateFolder};
use tokio::sync::broadcast;

use crate::args::Common;
use crate::config::Config;
use crate::failure::Failure;
use crate::output::progress::{Progress, Verb};
use crate::remotes::{local, url};
use crate::signals::Signal;

pub(crate) struct Context {
    pub(crate) common: Common,
    /// The job that is run has logged in before, so a refused login is waited out.
    pub(crate) has_worked: Cell<bool>,
    /// A command that listens here ends by itself after a signal. Any other is dropped.
    pub(crate) signals: broadcast::Sender<Signal>,
    progress: OnceCell<Arc<Progress>>,
    config: OnceCell<Config>,
    /// One for each remote, so that both ends of a transfer within it share their logins.
    connections: RefCell<HashMap<String, Rc<tokio::sync::OnceCell<Connection>>>>,
}

/// A location that has been checked, and not yet connected to.
pub(crate) struct Target {
    key: String,
    label: String,
    file_system: Arc<dyn FileSystem>,
    path: FilePath,
    names_a_folder: bool,
}

impl Context {
    pub(crate) fn new(common: Common) -> Self {
        let (has_worked, progress, config, connections) = Default::default();
        Self {
            common,
            has_worked,
            signals: broadcast::Sender::new(8),
            progress,
            config,
            connections,
        }
    }

    pub(crate) fn signals(&self) -> broadcast::Receiver<Signal> {
        self.signals.subscribe()
    }

    pub(crate) fn state_folder(&self) -> StateFolder {
        let named = self.common.state_dir.as_ref().filter(|path| !path.is_empty());
        named.map(StateFolder::at).unwrap_or_default()
    }

    pub(crate) fn start_progress(&self, verb: Verb, dry_run: bool) -> Arc<Progress> {
        let start = || Arc::new(Progress::start(verb, dry_run, &self.common));
        Arc::clone(self.progress.get_or_init(start))
    }

    pub(crate) fn progress(&self) -> Option<&Progress> {
        self.progress.get().map(|progress| &**progress)
    }

    pub(crate) fn has_transferred(&self) -> bool {
        self.progress().is_some_and(Progress::has_transferred)
    }

    pub(crate) fn config(&self) -> Result<&Config, Failure> {
        if let Some(config) = self.config.get() {
            return Ok(config);
        }
        let config = Config::load(self.common.config.as_deref())?;
        Ok(self.config.get_or_init(|| config))
    }

    pub(crate) fn prepare(&self, location: &Location) -> Result<Target, Failure> {
        let parse = |path: &str| FilePath::parse(path).map_err(Failure::usage);
        let (key, file_system, path): (String, Arc<dyn FileSystem>, FilePath) = match location {
            Location::Stream => return Err(Failure::usage("`-` is only for `cp`")),
            Location::Local(path) => {
                let (top, path) = local::split(path)?;
                (
                    format!("local {}", top.display()),
                    Arc::new(LocalFileSystem::new(top).with_inline_writes()),
                    path,
                )
            }
            Location::Remote { name, path } => {
                let config = self.config()?;
                let remote = config.remote(name)?;
                let built = match self.has_worked.get() {
                    true => remote.known_to_work().build(&config.registry),
                    false => remote.build(&config.registry),
                };
                (
                    format!("remote {name}"),
                    built.map_err(|error| error.during("use the remote", name))?,
                    parse(path)?,
                )
            }
            Location::Url(address) => {
                let (remote, registry) = url::remote(address)?;
                let remote = if self.has_worked.get() { remote.known_to_work() } else { remote };
                (
                    format!("{:?}", (&address.scheme, &remote)),
                    remote.build(&registry)?,
                    parse(&url::path(address))?,
                )
            }
        };
        Ok(Target {
            key,
            label: label(location),
            file_system,
            path,
            names_a_folder: location.names_a_folder(),
        })
    }

    pub(crate) async fn connect(&self, target: Target) -> Result<Place, Failure> {
        let slot = Rc::clone(self.connections.borrow_mut().entry(target.key).or_default());
        let place =
            Place::new(slot.get_or_try_init(|| target.file_system.open()).await?, target.path)?;
        place.connection.set_label(target.label);
        Ok(if target.names_a_folder { place.as_folder() } else { place })
    }

    pub(crate) async fn open(&self, location: &Location) -> Result<Place, Failure> {
        self.connect(self.prepare(location)?).await
    }

    pub(crate) async fn close(&self) {
        let slots = self.connections.take();
        futures::future::join_all(
            slots.values().filter_map(|slot| slot.get()).map(Connection::close),
        )
        .await;
    }
}

/// What stands in front of a path in messages.
fn label(location: &Location) -> String {
    match location {
        Location::Remote { name, .. } => format!("{name}:"),
        Location::Url(url) => format!("{}://{}/", url.scheme, url.host),
        Location::Local(_) | Location::Stream => String::new(),
    }
}
