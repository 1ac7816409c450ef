mod copy;
mod feed;
mod files;
mod objects;
mod part_size;
mod span;

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use bytes::{Bytes, BytesMut};
use tokio::io::AsyncWrite;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, PollSender};

pub(crate) use self::copy::copy_in_parts;
use self::feed::{Feed, Message};
pub(crate) use self::span::{FileSpan, SourceFile};
use crate::{Connection, Error, ErrorKind, FilePath, Result, WriteOptions, Written};

/// A file up to this size is written to a file server in one repeatable step.
pub(crate) const SMALL_FILE: usize = 1024 * 1024;
/// Small writes are gathered up to this size.
const BUFFER_SIZE: usize = 256 * 1024;
/// A chunk of this size is worth passing on without a copy.
const LARGE_CHUNK: usize = 64 * 1024;

/// What the task that stores an upload works on.
struct Job {
    connection: Connection,
    path: FilePath,
    options: WriteOptions,
}

/// A file that is being written, and that nobody sees until [`commit`](Self::commit).
///
/// Dropping it, an error or a kill leaves the old file as it was. It is also an [`AsyncWrite`],
/// whose `shutdown` does **not** publish, since encoders call that unasked.
#[must_use = "only `commit` publishes an upload"]
pub struct Upload {
    path: FilePath,
    buffer: BytesMut,
    messages: PollSender<Message>,
    task: JoinHandle<Result<Written>>,
    outcome: Option<Result<Written>>,
    abandoned: CancellationToken,
    /// A write failed or was cancelled, so the bytes have a gap.
    is_torn: bool,
    awaits_commit: bool,
}

impl Upload {
    /// A `file` is all that the upload is to hold, and needs a service that takes parts.
    pub(crate) fn start(
        connection: &Connection,
        path: &FilePath,
        options: WriteOptions,
        file: Option<FileSpan>,
    ) -> Result<Self> {
        let job = Job { connection: connection.clone(), path: connection.locate(path), options };
        connection.check_can_write(path, !job.options.if_absent)?;
        if job.options.if_version.is_some() && !connection.capabilities().conditional_replace {
            let refusal = "this file system cannot replace a file only if it is a given version";
            return Err(Error::new(ErrorKind::Unsupported, refusal));
        }
        let (sender, receiver) = mpsc::channel(2);
        let abandoned = connection.closing().child_token();
        let mut feed = Feed::new(receiver, abandoned.clone(), file);
        // A task of its own keeps sending while the caller waits for input, and outlives a drop.
        let shown = path.clone();
        let task = connection.tidying().spawn(async move {
            let stored = match job.connection.part_rules() {
                Some(rules) => Box::pin(objects::store(&job, &mut feed, rules)).await,
                None => Box::pin(files::store(&job, &mut feed)).await,
            };
            stored.map_err(|error| job.connection.blame(error, "write", shown))
        });
        Ok(Self {
            path: path.clone(),
            buffer: BytesMut::new(),
            messages: PollSender::new(sender),
            task,
            outcome: None,
            abandoned,
            is_torn: false,
            awaits_commit: false,
        })
    }

    /// Appends a copy of `bytes`.
    pub async fn write_all(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        let was_torn = std::mem::replace(&mut self.is_torn, true);
        let mut rest = bytes.as_ref();
        while !rest.is_empty() {
            rest = &rest[poll_fn(|context| self.poll_buffer(context, rest)).await?..];
        }
        self.is_torn = was_torn;
        Ok(())
    }

    /// Appends `bytes`, without copying a large chunk.
    pub async fn send(&mut self, bytes: Bytes) -> Result<()> {
        if bytes.len() < LARGE_CHUNK {
            return self.write_all(bytes).await;
        }
        let was_torn = std::mem::replace(&mut self.is_torn, true);
        self.pass_on(Message::Bytes(bytes)).await?;
        self.is_torn = was_torn;
        Ok(())
    }

    /// Publishes the file, whole. Nothing else does.
    pub async fn commit(mut self) -> Result<Written> {
        self.awaits_commit = false;
        if self.is_torn {
            self.abandoned.cancel();
            return Err(match poll_fn(|context| self.poll_outcome(context)).await {
                Err(error) if error.kind() != ErrorKind::Closed => error,
                _ => Error::new(ErrorKind::Closed, "a write failed or was cancelled")
                    .during("write", &self.path),
            });
        }
        self.pass_on(Message::Commit).await?;
        poll_fn(|context| self.poll_outcome(context)).await
    }

    /// Discards the upload, and waits until its data is removed. A drop does not wait.
    pub async fn abort(mut self) {
        self.awaits_commit = false;
        self.abandoned.cancel();
        let _ = poll_fn(|context| self.poll_outcome(context)).await;
    }

    async fn pass_on(&mut self, message: Message) -> Result<()> {
        poll_fn(|context| self.poll_empty_buffer(context)).await?;
        let mut message = Some(message);
        poll_fn(|context| self.poll_send(context, |_| message.take().expect("it is sent once")))
            .await
    }

    fn poll_buffer(&mut self, context: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize>> {
        if self.buffer.len() == BUFFER_SIZE {
            ready!(self.poll_empty_buffer(context))?;
        }
        let taken = bytes.len().min(BUFFER_SIZE - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..taken]);
        Poll::Ready(Ok(taken))
    }

    fn poll_empty_buffer(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        if self.buffer.is_empty() {
            return Poll::Ready(Ok(()));
        }
        self.poll_send(context, |upload| Message::Bytes(upload.buffer.split().freeze()))
    }

    fn poll_send(
        &mut self,
        context: &mut Context<'_>,
        message: impl FnOnce(&mut Self) -> Message,
    ) -> Poll<Result<()>> {
        if ready!(self.messages.poll_reserve(context)).is_ok() {
            let message = message(self);
            if self.messages.send_item(message).is_ok() {
                return Poll::Ready(Ok(()));
            }
        }
        // The task has stopped listening, and its outcome says why.
        self.poll_outcome(context).map(|outcome| Err(outcome.err().unwrap_or_else(Error::closed)))
    }

    fn poll_outcome(&mut self, context: &mut Context<'_>) -> Poll<Result<Written>> {
        let outcome = match self.outcome.take() {
            Some(outcome) => outcome,
            None => ready!(Pin::new(&mut self.task).poll(context))
                .unwrap_or_else(|_| Err(Error::new(ErrorKind::Other, "the upload was interrupted")))
                .map_err(|error| error.during("write", &self.path)),
        };
        Poll::Ready(self.outcome.insert(outcome).clone())
    }
}

impl AsyncWrite for Upload {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_buffer(context, bytes).map_err(Into::into)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_empty_buffer(context).map_err(Into::into)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.awaits_commit = true;
        self.poll_flush(context)
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if self.awaits_commit {
            tracing::warn!(
                "the upload to {} was shut down but never committed, so it is discarded",
                self.path
            );
        }
        self.abandoned.cancel();
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upload").field("path", &self.path).finish_non_exhaustive()
    }
}
