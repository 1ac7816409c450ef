//! Storing an upload on a server whose files grow in plain sight: a hidden sibling, then a rename.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

use super::feed::Feed;
use super::{Job, SMALL_FILE};
use crate::connector::{CreateRequest, FileWriter, Session, write_whole};
use crate::{Error, ErrorKind, FilePath, Metadata, Result, Written, staging};

/// The most bytes that one timed write carries.
const WRITE_SIZE: usize = 512 * 1024;

pub(super) async fn store(job: &Job, feed: &mut Feed) -> Result<Written> {
    let Job { connection, path, options } = job;
    let in_place = connection.settings().writes_in_place;
    let draft = Draft {
        job,
        request: CreateRequest {
            replaces: (!in_place && !options.if_absent).then_some(path),
            exclusive: in_place && options.if_absent,
            options,
        },
        attempts: Mutex::default(),
    };

    let mut keeps_latest = false;
    let stored = async {
        let written = draft.fill(feed).await?;
        if !in_place {
            // The last moment to give up: the renames, once begun, run to their end.
            feed.unless_abandoned(options.run_last_check()).await?;
            let staged = draft.latest_path();
            let renamed = connection.rename_at(&staged, path, !options.if_absent).await;
            // While an old file is set aside, this one shows that it was never replaced.
            keeps_latest = renamed.is_err() && may_have_set_aside(job, &staged).await;
            renamed.map_err(advise_in_place)?;
        }
        Ok(written)
    };
    let written: Result<Written> = stored.await;
    draft.delete_leftovers(written.is_ok() || keeps_latest).await;
    if written.is_ok() && options.durable {
        let folder = &staging::split_target(path)?.0;
        connection
            .call()
            .run(|session| async move { session.storage().files()?.sync_directory(folder).await })
            .await?;
    }
    written
}

async fn may_have_set_aside(Job { connection, path, options }: &Job, staged: &FilePath) -> bool {
    if options.if_absent || connection.capabilities().atomic_replace {
        return false;
    }
    let Ok(aside) = staging::set_aside_for(staged, path) else { return false };
    connection.find_at(&aside).await.map_or_else(|error| !error.is_refusal(), |it| it.is_some())
}

fn advise_in_place(error: Error) -> Error {
    match error.kind() {
        ErrorKind::PermissionDenied | ErrorKind::Unsupported => error.with_advice(
            "the data was written but could not be renamed; for a drop folder that forbids renaming, set `danger-write-in-place`",
        ),
        _ => error,
    }
}

/// The file that takes the bytes.
struct Draft<'a> {
    job: &'a Job,
    request: CreateRequest<'a>,
    /// The files that may be ours, the latest last.
    attempts: Mutex<Vec<Attempt>>,
}

struct Attempt {
    path: FilePath,
    was_created: bool,
}

impl Draft<'_> {
    async fn fill(&self, feed: &mut Feed) -> Result<Written> {
        let head = feed.take(SMALL_FILE).await?;
        let (size, stored) = match feed.is_complete().await? {
            true => (head.len() as u64, self.write_whole(&head).await?),
            false => self.stream(head, feed).await?,
        };
        match stored {
            Some(stored) if stored.size != size => Err(Error::new(
                ErrorKind::Corrupt,
                format_args!("the server holds {} of the {size} bytes that were sent", stored.size),
            )),
            _ => Ok(Written { size, version: stored.and_then(|stored| stored.version) }),
        }
    }

    /// A small file is still in memory, so all of its writing can be repeated after a fault.
    async fn write_whole(&self, bytes: &Bytes) -> Result<Option<Metadata>> {
        let connection = &self.job.connection;
        let write = || {
            connection.call().timeout(connection.settings().timeout_to_send(bytes.len())).run(
                |session| async move {
                    if connection.settings().writes_in_place {
                        return write_whole(self.create(&*session).await?, bytes.clone()).await;
                    }
                    let files = session.storage().files()?;
                    self.stage(
                        |path| async move { files.put(&path, self.request, bytes.clone()).await },
                    )
                    .await
                },
            )
        };
        connection.with_parents(&self.job.path, write).await
    }

    async fn stream(&self, head: Bytes, feed: &mut Feed) -> Result<(u64, Option<Metadata>)> {
        let (connection, settings) = (&self.job.connection, self.job.connection.settings());
        let create =
            || connection.call().hold(|session| async move { self.create(&*session).await });
        let (mut writer, lease) = connection.with_parents(&self.job.path, create).await?;
        let (mut size, mut next) = (0, Some(head));
        while let Some(bytes) = next {
            size += bytes.len() as u64;
            feed.unless_abandoned(lease.carry_on(
                settings.timeout_to_send(WRITE_SIZE.max(bytes.len())),
                writer.write(bytes),
            ))
            .await?;
            next = feed.next(WRITE_SIZE).await?;
        }
        let stored = feed
            .unless_abandoned(lease.carry_on(settings.timeout_to_process(size), writer.finish()))
            .await?;
        Ok((size, stored))
    }

    async fn create(&self, session: &dyn Session) -> Result<Box<dyn FileWriter>> {
        let (files, Job { connection, path, .. }) = (session.storage().files()?, self.job);
        if connection.settings().writes_in_place {
            // On a repeat, the file that exists is our own.
            let exclusive = self.request.exclusive && self.attempts().is_empty();
            let writer = files.create(path, CreateRequest { exclusive, ..self.request }).await?;
            *self.attempts() = vec![Attempt { path: path.clone(), was_created: true }];
            return Ok(writer);
        }
        self.stage(|path| async move { files.create(&path, self.request).await }).await
    }

    /// Has `create` make a file under a hidden name, and remembers that.
    async fn stage<T, F>(&self, create: impl FnOnce(FilePath) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        // A request that we gave up on may yet arrive and empty its file, so no name is used twice.
        let path = staging::staged_beside(&self.job.path)?;
        // A hidden name is ours even if the reply to its creation is lost.
        self.attempts().push(Attempt { path: path.clone(), was_created: false });
        let created = create(path.clone()).await;
        let is_possible = |error: &Error| error.kind() != ErrorKind::NotFound;
        let mut attempts = self.attempts();
        attempts.pop();
        if created.as_ref().err().is_none_or(is_possible) {
            attempts.push(Attempt { path, was_created: created.is_ok() });
        }
        created
    }

    fn latest_path(&self) -> FilePath {
        self.attempts().last().map_or(&self.job.path, |latest| &latest.path).clone()
    }

    async fn delete_leftovers(&self, keeps_latest: bool) {
        let mut attempts = std::mem::take(&mut *self.attempts());
        attempts.pop_if(|_| keeps_latest);
        let delete = |Attempt { path, was_created }| async move {
            if let Err(error) = self.job.connection.delete_at(&path).await
                && was_created
            {
                tracing::warn!(%error, "the unfinished file {path} could not be deleted");
            }
        };
        futures::future::join_all(attempts.into_iter().map(delete)).await;
    }

    fn attempts(&self) -> MutexGuard<'_, Vec<Attempt>> {
        self.attempts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
