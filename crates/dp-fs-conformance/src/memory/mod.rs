//! A file server in memory, for faults that no real server shows on demand.

mod session;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use dp_fs::connector::{Authentication, Connector, Session, Setup};
use dp_fs::security::{Credentials, SharedResolver};
use dp_fs::{Connection, Error, ErrorKind, FilePath, FileSystem, Result, Settings, async_trait};

use self::session::MemorySession;
use crate::{Fixture, LockoutFixture, RotatingFixture};

/// When a script is asked about an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// An error now keeps the operation from happening.
    Before,
    /// An error now loses the reply to an operation that has happened.
    After,
}

type Script = Arc<dyn Fn(Moment, &str) -> Result<()> + Send + Sync>;

/// A server of the plainest kind: a password, one operation at a time on each session, times in
/// whole seconds, and no rename over an existing file. Clones are the same server.
#[derive(Clone, Default)]
pub struct MemoryServer(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// By the path as the server compares it.
    nodes: BTreeMap<String, Node>,
    ignores_case: bool,
    script: Option<Script>,
    /// It is also the password, and sessions of an earlier one have ended.
    rotations: usize,
    successful_logins: usize,
    failed_logins: usize,
}

#[derive(Clone)]
struct Node {
    name: String,
    /// `None` for a folder.
    content: Option<Arc<Mutex<Vec<u8>>>>,
    modified: SystemTime,
}

impl MemoryServer {
    /// A server that takes names which differ only in case for one.
    pub fn ignoring_case() -> Self {
        Self(Arc::new(Mutex::new(State { ignores_case: true, ..State::default() })))
    }

    /// Asks `script` before and after each operation, which it gets as text: `rename a b`.
    pub fn script(&self, script: impl Fn(Moment, &str) -> Result<()> + Send + Sync + 'static) {
        self.state().script = Some(Arc::new(script));
    }

    /// The name of every file, hidden ones too, in order of their paths.
    pub fn file_names(&self) -> Vec<String> {
        self.state()
            .nodes
            .values()
            .filter(|node| node.content.is_some())
            .map(|node| node.name.clone())
            .collect()
    }

    /// Puts a new file in an existing folder, as another program would. No script is asked.
    pub fn write(&self, name: &str, content: &str) {
        let path = FilePath::parse(name).unwrap();
        let file = Node::new(&path, Some(Arc::new(Mutex::new(content.into()))), None);
        let mut state = self.state();
        state.remove(&path);
        state.add(&path, file).unwrap();
    }

    /// Removes a file, as another program would. No script is asked.
    pub fn remove(&self, path: &str) {
        self.state().remove(&FilePath::parse(path).unwrap());
    }

    /// Logs in with the first password and short back-offs.
    pub async fn connect(&self) -> Connection {
        let settings = Settings::default().with_retries(2).with_timeout(Duration::from_secs(10));
        self.file_system(crate::SecretStore::holding(self.credentials()), settings)
            .open()
            .await
            .unwrap()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn perform<T>(
        &self,
        operation: String,
        work: impl FnOnce(&mut State) -> Result<T>,
    ) -> Result<T> {
        let script = self.state().script.clone();
        let ask = |moment| script.as_ref().map_or(Ok(()), |script| script(moment, &operation));
        ask(Moment::Before)?;
        let done = work(&mut self.state())?;
        ask(Moment::After).map(|()| done)
    }
}

fn password(rotations: usize) -> Credentials {
    Credentials::of([(Credentials::PASSWORD, format!("password-{rotations}"))])
}

#[async_trait]
impl Connector for MemoryServer {
    fn address(&self) -> String {
        "memory".to_owned()
    }

    fn authentication(&self) -> Authentication {
        Authentication::AtLogin { max_sessions: 4, operations_per_session: 1 }
    }

    async fn login(&self, credentials: &Credentials) -> Result<Arc<dyn Session>> {
        let given = credentials.require(Credentials::PASSWORD)?;
        self.perform("login".to_owned(), |state| {
            if !credentials.has_same_secrets(&password(state.rotations)) {
                state.failed_logins += 1;
                return Err(Error::new(
                    ErrorKind::Unauthenticated,
                    format_args!("{given} is not the password"),
                ));
            }
            state.successful_logins += 1;
            Ok(Arc::new(MemorySession { server: self.clone(), rotations: state.rotations })
                as Arc<dyn Session>)
        })
    }
}

#[derive(Debug)]
struct MemoryFileSystem(MemoryServer, Setup);

#[async_trait]
impl FileSystem for MemoryFileSystem {
    async fn open(&self) -> Result<Connection> {
        self.1.open(self.0.clone()).await
    }
}

impl Fixture for MemoryServer {
    fn file_system(&self, resolver: SharedResolver, settings: Settings) -> Arc<dyn FileSystem> {
        let mut setup = Setup::default();
        setup.set_resolver(resolver);
        setup.set_settings(settings);
        Arc::new(MemoryFileSystem(self.clone(), setup))
    }

    fn credentials(&self) -> Credentials {
        password(0)
    }

    fn page_size(&self) -> usize {
        10
    }
}

#[async_trait]
impl RotatingFixture for MemoryServer {
    async fn rotate(&self) -> Credentials {
        let mut state = self.state();
        state.rotations += 1;
        password(state.rotations)
    }

    fn wrong_credentials(&self, secret: &str) -> Credentials {
        Credentials::of([(Credentials::PASSWORD, secret)])
    }
}

impl LockoutFixture for MemoryServer {
    fn successful_logins(&self) -> usize {
        self.state().successful_logins
    }

    fn failed_logins(&self) -> usize {
        self.state().failed_logins
    }
}

impl fmt::Debug for MemoryServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryServer").finish_non_exhaustive()
    }
}
