//! A multipart upload, as one stream that takes the parts in the order in which they were put.

use std::fmt;
use std::pin::pin;

use dp_fs::{ErrorKind, Upload, async_trait};
use futures::FutureExt;
use futures::future::{Either, select};
use object_store::path::Path;
use object_store::{
    MultipartUpload, PutMultipartOptions, PutPayload, PutResult, Result, UploadPart,
};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use crate::ConnectionStore;
use crate::describe::file_at;
use crate::error::convert;

pub(crate) struct Multipart {
    store: ConnectionStore,
    location: Path,
    /// `None` once the upload is completed or aborted.
    writer: Option<Writer>,
    is_published: bool,
}

/// A task that owns the upload, so that parts can be awaited in any order, or never.
struct Writer {
    /// Unbounded since `put_part` cannot wait. Its future does, which holds the caller back.
    parts: mpsc::UnboundedSender<Part>,
    /// Dropping it discards the upload.
    keep_going: oneshot::Sender<()>,
    task: JoinHandle<dp_fs::Result<Upload>>,
}

struct Part {
    payload: PutPayload,
    taken: oneshot::Sender<dp_fs::Result<()>>,
}

impl ConnectionStore {
    pub(crate) async fn start_multipart(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Multipart> {
        self.refuse_attributes(&options.attributes)?;
        let upload = async { self.connection.create(file_at(location)?).await };
        let upload = upload.await.map_err(|error| convert(error, location))?;
        let ((parts, queue), (keep_going, stopped)) =
            (mpsc::unbounded_channel(), oneshot::channel());
        let task = tokio::spawn(write_until_stopped(upload, queue, stopped));
        Ok(Multipart {
            store: self.clone(),
            location: location.clone(),
            writer: Some(Writer { parts, keep_going, task }),
            is_published: false,
        })
    }
}

#[async_trait]
impl MultipartUpload for Multipart {
    fn put_part(&mut self, payload: PutPayload) -> UploadPart {
        let (taken, outcome) = oneshot::channel();
        if let Some(writer) = &self.writer {
            // A part that nobody receives is dropped, and its future reports that.
            let _ = writer.parts.send(Part { payload, taken });
        }
        let location = self.location.clone();
        outcome
            .map(move |outcome| {
                outcome.unwrap_or_else(|_| Err(ended())).map_err(|error| convert(error, &location))
            })
            .boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        let writer = self.writer.take();
        let committed = async {
            let Writer { parts, keep_going: _keep_going, task } = writer.ok_or_else(ended)?;
            drop(parts);
            task.await.map_err(|_| ended())??.commit().await
        };
        let written = committed.await.map_err(|error| convert(error, &self.location))?;
        self.is_published = true;
        Ok(self.store.put_result(&written))
    }

    /// It succeeds after a failed `complete` too, since `WriteMultipart` would otherwise report
    /// this error in place of that one.
    async fn abort(&mut self) -> Result<()> {
        if let Some(Writer { parts: _parts, keep_going, task }) = self.writer.take() {
            drop(keep_going);
            let _ = task.await;
        }
        if self.is_published { Err(convert(ended(), &self.location)) } else { Ok(()) }
    }
}

impl fmt::Debug for Multipart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Multipart").field("location", &self.location).finish_non_exhaustive()
    }
}

/// Hands the upload back, uncommitted, once it holds every part.
async fn write_until_stopped(
    mut upload: Upload,
    queue: mpsc::UnboundedReceiver<Part>,
    stopped: oneshot::Receiver<()>,
) -> dp_fs::Result<Upload> {
    let written = match select(stopped, pin!(write_parts(&mut upload, queue))).await {
        Either::Left(_) => Err(ended()),
        Either::Right((written, _)) => written,
    };
    match written {
        Ok(()) => Ok(upload),
        Err(error) => {
            upload.abort().await;
            Err(error)
        }
    }
}

/// After a failure, each later part gets the same error.
async fn write_parts(
    upload: &mut Upload,
    mut queue: mpsc::UnboundedReceiver<Part>,
) -> dp_fs::Result<()> {
    let mut outcome = Ok(());
    while let Some(Part { payload, taken }) = queue.recv().await {
        for bytes in payload {
            if outcome.is_ok() {
                outcome = upload.send(bytes).await;
            }
        }
        let _ = taken.send(outcome.clone());
    }
    outcome
}

fn ended() -> dp_fs::Error {
    dp_fs::Error::new(ErrorKind::Closed, "the upload was already completed, aborted or dropped")
}
