//! An upload's bytes as the task that stores them receives them.

use bytes::{Bytes, BytesMut};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::FileSpan;
use crate::connector::{Content, Payload};
use crate::{Error, ErrorKind, Result};

pub(super) enum Message {
    Bytes(Bytes),
    Commit,
}

pub(super) struct Feed {
    messages: mpsc::Receiver<Message>,
    abandoned: CancellationToken,
    unread: Bytes,
    /// What is left of a local file that stands in for the bytes of messages.
    file: Option<FileSpan>,
    /// The memory of a part that has been sent.
    spare: BytesMut,
    is_committed: bool,
}

impl Feed {
    pub(super) fn new(
        messages: mpsc::Receiver<Message>,
        abandoned: CancellationToken,
        file: Option<FileSpan>,
    ) -> Self {
        Self {
            messages,
            file,
            abandoned,
            unread: Bytes::new(),
            spare: BytesMut::new(),
            is_committed: false,
        }
    }

    pub(super) fn is_file(&self) -> bool {
        self.file.is_some()
    }

    /// Whether all bytes have been taken and the upload is to be published. Waits until it knows.
    pub(super) async fn is_complete(&mut self) -> Result<bool> {
        if self.file.as_ref().is_some_and(|rest| rest.len() > 0) {
            return Ok(false);
        }
        while self.unread.is_empty() && !self.is_committed {
            match self.abandoned.run_until_cancelled(self.messages.recv()).await.flatten() {
                Some(Message::Bytes(bytes)) => self.unread = bytes,
                Some(Message::Commit) => self.is_committed = true,
                None => return Err(abandoned()),
            }
        }
        Ok(self.unread.is_empty())
    }

    /// Up to `limit` bytes as they come, or `None` once the upload is complete.
    pub(super) async fn next(&mut self, limit: usize) -> Result<Option<Bytes>> {
        Ok((!self.is_complete().await?).then(|| self.unread.split_to(limit.min(self.unread.len()))))
    }

    /// Exactly `size` bytes, or fewer if they are the last.
    pub(super) async fn take(&mut self, size: usize) -> Result<Bytes> {
        let first = self.next(size).await?.unwrap_or_default();
        if first.len() == size || self.is_complete().await? {
            return Ok(first);
        }
        let mut gathered = std::mem::take(&mut self.spare);
        gathered.clear();
        gathered.reserve(size);
        gathered.extend_from_slice(&first);
        while gathered.len() < size
            && let Some(bytes) = self.next(size - gathered.len()).await?
        {
            gathered.extend_from_slice(&bytes);
        }
        Ok(gathered.freeze())
    }

    /// Like [`take`](Self::take), but leaves the bytes of a file where they are.
    pub(super) async fn take_part(&mut self, size: usize) -> Result<Payload> {
        match &mut self.file {
            Some(rest) => Ok(Payload(Content::File(rest.take_part(size as u64)))),
            None => self.take(size).await.map(Payload::from),
        }
    }

    /// Has the next [`take`](Self::take) fill the memory of `sent`, which spares mapping new pages.
    pub(super) fn recycle(&mut self, sent: Bytes) {
        self.spare = sent.try_into_mut().unwrap_or_default();
    }

    pub(super) async fn unless_abandoned<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.abandoned.run_until_cancelled(work).await.unwrap_or_else(|| Err(abandoned()))
    }
}

fn abandoned() -> Error {
    Error::new(ErrorKind::Closed, "the upload was abandoned, or its connection closed")
}
