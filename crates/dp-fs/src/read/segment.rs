//! One range of one version of a file, read to its end across broken connections.

use std::ops::Range;

use bytes::Bytes;

use crate::connector::{Body, ReadRequest};
use crate::error::allow;
use crate::pool::{Faults, Lease};
use crate::{ByteRange, Connection, Error, ErrorKind, FilePath, Metadata, Result, Versions};

/// The version of a file that a reader is bound to.
#[derive(Clone)]
pub(super) struct Source {
    pub(super) connection: Connection,
    pub(super) path: FilePath,
    pub(super) metadata: Metadata,
}

pub(super) struct Segment {
    source: Source,
    remaining: Range<u64>,
    reply: Option<Reply>,
    is_finished: bool,
}

pub(super) struct Reply {
    pub(super) body: Box<dyn Body>,
    pub(super) lease: Lease,
    /// The offset at which the body ends, which may be past the segment's end.
    pub(super) end: u64,
}

impl Segment {
    pub(super) fn new(source: Source, range: Range<u64>, reply: Option<Reply>) -> Self {
        Self { source, remaining: range, reply, is_finished: false }
    }

    /// Ends it within `length` more bytes, and returns the range that it gives up.
    pub(super) fn end_after(&mut self, length: u64) -> Range<u64> {
        let kept = take_front(&mut self.remaining, length);
        std::mem::replace(&mut self.remaining, kept)
    }

    /// The next bytes. The last ones are held back until the file is known not to have changed.
    pub(super) async fn chunk(&mut self) -> Result<Option<Bytes>> {
        if self.is_finished {
            return Ok(None);
        }
        let chunk =
            if self.remaining.is_empty() { None } else { Some(self.receive_or_resume().await?) };
        if self.remaining.is_empty() {
            self.finish().await?;
            self.is_finished = true;
        }
        Ok(chunk)
    }

    async fn receive_or_resume(&mut self) -> Result<Bytes> {
        let mut faults = Faults::default();
        loop {
            let mut reply = match self.reply.take() {
                Some(reply) => reply,
                None => self.request().await?,
            };
            match self.receive(&mut reply).await {
                Ok(chunk) => {
                    self.reply = Some(reply);
                    return Ok(chunk);
                }
                // With no version, nothing would show that a new reply is of the same file.
                Err(error) if self.source.metadata.version.is_none() => return Err(error),
                Err(error) => {
                    drop(reply);
                    faults.absorb(error, self.source.connection.pool()).await?;
                }
            }
        }
    }

    async fn receive(&mut self, reply: &mut Reply) -> Result<Bytes> {
        let body = &mut reply.body;
        let mut chunk = (reply.lease.carry_on(self.source.connection.settings().timeout, async {
            loop {
                match body.chunk().await? {
                    Some(chunk) if chunk.is_empty() => tokio::task::yield_now().await,
                    Some(chunk) => return Ok(chunk),
                    None => {
                        return Err(Error::new(
                            ErrorKind::Temporary,
                            "the data ended before its announced size",
                        ));
                    }
                }
            }
        }))
        .await?;
        if chunk.len() as u64 > reply.end - self.remaining.start {
            return Err(match self.source.is_weak() {
                true => ErrorKind::Changed.into(),
                false => {
                    Error::new(ErrorKind::Corrupt, "the server sent more bytes than it announced")
                }
            });
        }
        chunk.truncate(
            usize::try_from(self.remaining.end - self.remaining.start).unwrap_or(usize::MAX),
        );
        self.remaining.start += chunk.len() as u64;
        Ok(chunk)
    }

    async fn request(&mut self) -> Result<Reply> {
        let Source { connection, path, metadata } = &self.source;
        // A weak version is looked up again, where a strong one is asked for by name.
        let known = (!self.source.is_weak()).then_some(metadata);
        let request = ReadRequest { range: &ByteRange::Bounded(self.remaining.clone()), known };
        let opened = connection
            .call()
            .hold(|session| async move { session.read(path, request).await })
            .await;
        match allow(ErrorKind::NotFound, opened)? {
            Some((download, lease)) if !download.metadata.differs_from(metadata) => {
                Ok(Reply { body: download.body, lease, end: self.remaining.end })
            }
            _ => Err(ErrorKind::Changed.into()),
        }
    }

    async fn finish(&mut self) -> Result<()> {
        let Source { connection, path, metadata } = &self.source;
        let mut now = None;
        if let Some(reply) = self.reply.take().filter(|reply| reply.end == self.remaining.end) {
            // Every byte is here, so a connection that breaks now has cost nothing.
            let finished =
                reply.lease.carry_on(connection.settings().timeout, reply.body.finish()).await;
            now = allow(ErrorKind::Temporary, finished)?.flatten();
        }
        if !self.source.is_weak() {
            return Ok(());
        }
        if now.is_none() {
            now = connection.find_at(path).await?;
        }
        if now.is_some_and(|now| !now.differs_from(metadata)) {
            Ok(())
        } else {
            Err(ErrorKind::Changed.into())
        }
    }
}

impl Source {
    pub(super) fn is_weak(&self) -> bool {
        self.connection.capabilities().versions == Versions::Weak
    }
}

pub(crate) fn take_front(range: &mut Range<u64>, length: u64) -> Range<u64> {
    let front = range.start..range.start.saturating_add(length).min(range.end);
    range.start = front.end;
    front
}
