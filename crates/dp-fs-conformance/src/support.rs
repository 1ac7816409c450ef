use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dp_fs::security::{Credentials, CredentialsResolver, Resolution};
use dp_fs::{
    Bytes, Connection, ErrorKind, FileSystem, Listing, LocalFileSystem, Reader, Result, Settings,
    WriteOptions, Written,
};
use tempfile::TempDir;
use tracing::subscriber::DefaultGuard;

use crate::Fixture;

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Runs one check. It uses one thread, so that a [`CapturedLog`] sees every task.
pub fn run(check: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        tokio::time::timeout(TIME_LIMIT, Box::pin(check)).await.expect("the check hung")
    });
}

/// A resolver whose value a test replaces, and which counts its fetches.
#[derive(Debug)]
pub struct SecretStore {
    current: Mutex<Arc<Credentials>>,
    fetches: AtomicUsize,
}

impl SecretStore {
    /// A store that holds `credentials`.
    pub fn holding(credentials: Credentials) -> Arc<Self> {
        Arc::new(Self { current: Mutex::new(credentials.into()), fetches: 0.into() })
    }

    /// Replaces the value.
    pub fn set(&self, credentials: Credentials) {
        *self.current.lock().unwrap() = credentials.into();
    }

    /// How often it has been asked.
    pub fn fetches(&self) -> usize {
        self.fetches.load(SeqCst)
    }
}

impl CredentialsResolver for SecretStore {
    fn resolve(&self) -> Resolution<'_> {
        self.fetches.fetch_add(1, SeqCst);
        Resolution::ready(Ok(self.current.lock().unwrap().clone()))
    }
}

/// Everything that this thread logs, at every level, while the value lives.
#[derive(Debug)]
pub struct CapturedLog {
    lines: Lines,
    _subscription: DefaultGuard,
}

#[derive(Debug, Clone, Default)]
struct Lines(Arc<Mutex<Vec<u8>>>);

impl CapturedLog {
    /// Starts capturing.
    pub fn start() -> Self {
        let lines = Lines::default();
        let sink = lines.clone();
        let subscriber = tracing_subscriber::fmt()
            .with_max_level(tracing::Level::TRACE)
            .with_writer(move || sink.clone());
        Self { lines, _subscription: tracing::subscriber::set_default(subscriber.finish()) }
    }

    /// What has been logged so far.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.lines.0.lock().unwrap()).into_owned()
    }
}

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A file on the local disk, from which a large upload is sent without being held in memory.
#[derive(Debug)]
pub struct LocalFile(TempDir);

impl LocalFile {
    pub(crate) const NAME: &str = "source";

    /// A new file that holds `bytes`.
    pub fn holding(bytes: &[u8]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(Self::NAME), bytes).unwrap();
        Self(folder)
    }

    /// Copies it to `path` of `target`.
    pub async fn send(&self, target: &Connection, path: &str) -> Result<Written> {
        target.put_from(path, self.reader().await, WriteOptions::new(), drop).await
    }

    /// A reader of all of it.
    pub async fn reader(&self) -> Reader {
        let disk = LocalFileSystem::new(self.0.path()).open().await.unwrap();
        disk.read(Self::NAME).await.unwrap()
    }

    pub(crate) fn grow(&self) {
        let mut file = File::options().append(true).open(self.0.path().join(Self::NAME)).unwrap();
        file.write_all(b"more").unwrap();
    }
}

/// Larger than two parts, and not a multiple of anything.
pub(crate) const SEVERAL_PARTS: usize = 2 * dp_fs::ByteBudget::PART_SIZE + 12_345;

pub(crate) async fn connect(fixture: &dyn Fixture) -> Connection {
    let resolver = SecretStore::holding(fixture.credentials());
    fixture.file_system(resolver, Settings::default()).open().await.unwrap()
}

pub(crate) fn noise(seed: u64, length: usize) -> Bytes {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes.into()
}

/// The sorted paths of a listing, with `/` after each folder.
pub(crate) async fn paths(listing: Listing) -> Vec<String> {
    let entries = listing.entries().await.unwrap();
    entries
        .iter()
        .map(|entry| {
            format!("{}{}", entry.path, if entry.metadata.is_directory() { "/" } else { "" })
        })
        .collect()
}

#[track_caller]
pub(crate) fn failure<T: Debug>(result: Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}

/// Compares without printing megabytes.
pub(crate) async fn assert_holds(connection: &Connection, path: &str, expected: impl AsRef<[u8]>) {
    let (found, expected) = (connection.read_bytes(path).await.unwrap(), expected.as_ref());
    assert!(
        found == expected,
        "{path:?} holds {} bytes that are not the expected {}",
        found.len(),
        expected.len()
    );
}
