//! A local folder and a server behind its proxy, with a connection to each.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use dp_fs::{Bytes, Connection, Error, FileSystem, LocalFileSystem};
use dp_security::CredentialsResolverRegistry;
use dp_testkit::FaultProxy;
use dp_transfer::{Action, Event, Observer, Options, Place, Transfer, copy_stream};
use serde_json::json;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::files::write_tree;
use super::job::{Form, Job, Sides};
use super::servers::Server;
use super::store::Store;
use crate::harness::tree;

/// Far more than all the retries of one transfer take.
const HUNG_AFTER: Duration = Duration::from_secs(300);
const PIPE_CHUNK: usize = 100_000;

pub(super) struct Rig<S> {
    pub(super) client: Client,
    pub(super) runtime: Runtime,
    pub(super) store: Arc<Store>,
    pub(super) proxy: FaultProxy,
    pub(super) server: S,
    local: TempDir,
}

/// A connection to each side.
#[derive(Clone)]
pub(super) struct Client([Connection; 2]);

/// Every error of a transfer, which has succeeded if there is none.
pub(super) type Errors = Vec<Error>;

impl<S: Server> Rig<S> {
    pub(super) fn start(timeout: Duration, retries: u32) -> Self {
        Self::start_in(&std::env::temp_dir(), timeout, retries)
    }

    /// The local side is a new folder in `parent`.
    pub(super) fn start_in(parent: &Path, timeout: Duration, retries: u32) -> Self {
        let (proxy, local) = (FaultProxy::start(), tempfile::tempdir_in(parent).unwrap());
        let (server, store) = (S::start(&proxy), Arc::<Store>::default());
        store.set(Some(server.rotate()));
        let registry = CredentialsResolverRegistry::new();
        registry.register("login", Arc::clone(&store));
        let timeout = humantime::format_duration(timeout).to_string();
        let fields = json!({ "resolver": "login", "timeout": timeout, "retries": retries });
        let (remote, runtime) = (server.file_system(&registry, &fields), Runtime::new().unwrap());
        let client = runtime.block_on(async {
            let mut opened = remote.open().await;
            // A server that has only just started may be slower than a short timeout.
            for _ in 0..10 {
                if opened.is_err() {
                    opened = remote.open().await;
                }
            }
            let local = LocalFileSystem::new(local.path());
            Client([local.open().await.unwrap(), opened.unwrap()])
        });
        Self { client, runtime, store, proxy, server, local }
    }

    pub(super) fn local(&self, path: &str) -> PathBuf {
        self.local.path().join(path)
    }

    /// Puts the files of `jobs` below `folder` on both sides.
    pub(super) fn prepare<'a>(&self, folder: &str, jobs: impl IntoIterator<Item = &'a Job>) {
        let mut sides = Sides::default();
        jobs.into_iter().for_each(|job| job.prepare(&mut sides));
        write_tree(&self.local(folder), &sides[0]);
        self.server.store(folder, &sides[1]);
    }

    /// What is below `folder` on both sides, as seen without any connector.
    pub(super) fn look<'a>(&self, folder: &str, jobs: impl IntoIterator<Item = &'a Job>) -> Sides {
        let paths = |job: &'a Job| (0..job.files.len()).flat_map(move |index| job.paths(index));
        let expected: Vec<_> = jobs.into_iter().flat_map(paths).collect();
        [tree(&self.local(folder)), self.server.fetch(folder, &expected)]
    }

    /// Runs one job to its end.
    pub(super) fn run(&self, folder: &str, job: &Job) -> Errors {
        let run = self.client.run(folder, job, Arc::new(|_: Event<'_>| {}));
        self.runtime.block_on(run).expect("the transfer ends")
    }

    /// Asserts that each job has left the right files, given whether it succeeded.
    #[track_caller]
    pub(super) fn assert_right(&self, folder: &str, jobs: &[(&Job, bool)]) -> Sides {
        let mut sides = self.look(folder, jobs.iter().map(|(job, _)| *job));
        for (job, has_succeeded) in jobs {
            assert_eq!(job.judge(*has_succeeded, &mut sides), [""; 0], "{job}");
        }
        sides
    }
}

impl Client {
    /// Runs `job` below `folder`. `None` means that it hung.
    pub(super) async fn run(
        &self,
        folder: &str,
        job: &Job,
        observer: Arc<dyn Observer>,
    ) -> Option<Errors> {
        let paths = if job.form == Form::Tree { job.folders() } else { job.paths(0) };
        let [source, target] = [0, 1].map(|end| {
            let connection = &self.0[job.sides[end] as usize];
            Place::new(connection, format!("{folder}/{}", paths[end])).unwrap()
        });
        let options = Options {
            recursive: job.form == Form::Tree,
            delete: job.form == Form::Tree && job.action == Action::Sync,
            no_clobber: job.form == Form::NewFile,
            settle: Some(Duration::ZERO),
            ..Options::default()
        };
        let run = async {
            if job.form == Form::Pipe {
                let bytes = job.files[0].bytes();
                let chunks = bytes.chunks(PIPE_CHUNK).map(Bytes::copy_from_slice).map(Ok);
                let chunks = futures::stream::iter(chunks.collect::<Vec<_>>());
                return copy_stream(chunks, &target, &options, &*observer).await;
            }
            let transfer = Transfer::new(job.action, source, target).with_options(options);
            transfer.with_observer(observer).run().await
        };
        let outcome = tokio::time::timeout(HUNG_AFTER, Box::pin(run)).await.ok()?;
        Some(outcome.map_or_else(|error| vec![error], |summary| summary.failures))
    }
}
