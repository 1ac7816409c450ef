//! An upload's bytes as the task that stores them receives them.

use bytes::{Bytes, BytesMut};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{Error, ErrorKind, Result};

pub(super) enum Message {
    Bytes(Bytes),
    Commit,
}

pub(super) struct Feed {
    messages: mpsc::Receiver<Message>,
    abandoned: CancellationToken,
    unread: Bytes,
    /// The memory of a part that has been sent.
    spare: BytesMut,
    is_committed: bool,
}

impl Feed {
    pub(super) fn new(messages: mpsc::Receiver<Message>, abandoned: CancellationToken) -> Self {
        Self {
            messages,
            abandoned,
            unread: Bytes::new(),
            spare: BytesMut::new(),
            is_committed: false,
        }
    }

    /// Whether all bytes have been taken and the upload is to be published. Waits until it knows.
    pub(super) async fn is_complete(&mut self) -> Result<bool> {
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
