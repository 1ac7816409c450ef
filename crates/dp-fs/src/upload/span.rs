//! Sending a local file in parts that stay on the disk.

use std::ops::Range;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, stream};
use tokio::sync::watch;

use crate::local::{OpenFile, blocking};
use crate::pool::{timed_out, within};
use crate::read::take_front;
use crate::{ByteBudget, Connection, Error, ErrorKind, FilePath, Result};

/// Small enough to stay in the processor's cache between two uses.
const CHUNK_SIZE: u64 = 256 * 1024;

/// A local file that a reader has opened.
pub(crate) struct SourceFile {
    pub(crate) file: OpenFile,
    pub(crate) connection: Connection,
    pub(crate) shown: FilePath,
}

/// A range of a local file.
#[derive(Clone)]
pub(crate) struct FileSpan {
    range: Range<u64>,
    part: Arc<PartOfFile>,
}

/// What a part and its slices share.
struct PartOfFile {
    source: Arc<SourceFile>,
    /// The bytes of the whole file that have been sent, each counted once.
    sent: watch::Sender<u64>,
    sent_up_to: AtomicU64,
    /// The highest offset that a request has begun at.
    resumed_at: AtomicU64,
    /// The number of the one stream that may go on. An HTTP library keeps sending a body whose
    /// request has been refused.
    stream: AtomicU64,
    reads: AtomicU64,
    failure: Mutex<Option<Error>>,
}

impl FileSpan {
    pub(crate) fn whole(source: SourceFile, sent: watch::Sender<u64>) -> Self {
        Self::part(0..source.file.size(), Arc::new(source), sent)
    }

    fn part(range: Range<u64>, source: Arc<SourceFile>, sent: watch::Sender<u64>) -> Self {
        let part = PartOfFile {
            source,
            sent,
            sent_up_to: range.start.into(),
            resumed_at: range.start.into(),
            stream: 0.into(),
            reads: 0.into(),
            failure: Mutex::default(),
        };
        Self { range, part: Arc::new(part) }
    }

    /// Splits off up to `size` bytes, as a part that is watched by itself.
    pub(super) fn take_part(&mut self, size: u64) -> Self {
        let PartOfFile { source, sent, .. } = &*self.part;
        Self::part(take_front(&mut self.range, size), Arc::clone(source), sent.clone())
    }

    pub(crate) fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub(crate) fn slice(&self, within: Range<u64>) -> Self {
        let start = self.range.start;
        Self { range: start + within.start..start + within.end, part: Arc::clone(&self.part) }
    }

    /// Grows whenever a request resumes well beyond the ones before it.
    pub(crate) fn steps_done(&self) -> u64 {
        self.part.resumed_at.load(SeqCst) / ByteBudget::PART_SIZE as u64
    }

    /// Whether the server may have the last byte.
    pub(crate) fn is_sent(&self) -> bool {
        self.part.sent_up_to.load(SeqCst) >= self.range.end
    }

    pub(crate) fn stream(&self) -> impl Stream<Item = Result<Bytes>> + Send + use<> {
        self.part.resumed_at.fetch_max(self.range.start, SeqCst);
        let number = self.part.end_stream();
        stream::try_unfold(self.clone(), move |Self { mut range, part }| async move {
            if range.is_empty() {
                return Ok(None);
            }
            let next = take_front(&mut range, CHUNK_SIZE);
            let chunk = part.read(move |file| file.read(next)).await?;
            let new = range.start.saturating_sub(part.sent_up_to.fetch_max(range.start, SeqCst));
            part.sent.send_modify(|sent| *sent += new);
            // Asked last, so that a stream which is ended while not `is_sent` stays short.
            match part.stream.load(SeqCst) == number {
                true => Ok(Some((chunk.into(), Self { range, part }))),
                false => Err(Error::new(ErrorKind::Temporary, "the request was given up")),
            }
        })
    }

    pub(crate) async fn digest<D: Send + 'static>(
        &self,
        mut digest: D,
        update: fn(&mut D, &[u8]),
    ) -> Result<D> {
        let mut rest = self.range.clone();
        while !rest.is_empty() {
            // A thread cannot be cancelled, so it is given only so much at a time.
            let mut trip = take_front(&mut rest, ByteBudget::PART_SIZE as u64);
            let take_in = move |file: &OpenFile| {
                while !trip.is_empty() {
                    update(&mut digest, &file.read(take_front(&mut trip, CHUNK_SIZE))?);
                }
                Ok(digest)
            };
            digest = self.part.read(take_in).await?;
        }
        Ok(digest)
    }

    /// Awaits a `request` that sends this part, until it has read nothing for `patience`, or for
    /// `final_patience` after the last byte. A part of any size must not hang for long.
    pub(super) async fn supervise<T>(
        &self,
        (patience, final_patience): (Duration, Duration),
        request: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let _attempt = Attempt(&self.part);
        let (mut request, mut reads, mut idle) = (pin!(request), 0, Duration::ZERO);
        let interval = patience / 8;
        while idle < if self.is_sent() { final_patience } else { patience } {
            if let Ok(outcome) = tokio::time::timeout(interval, &mut request).await {
                return outcome.map_err(|error| self.part.failure().take().unwrap_or(error));
            }
            let before = std::mem::replace(&mut reads, self.part.reads.load(SeqCst));
            idle = if reads == before { idle.saturating_add(interval) } else { Duration::ZERO };
        }
        Err(timed_out(idle))
    }
}

/// Ends the part's stream when it is dropped.
struct Attempt<'a>(&'a PartOfFile);

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.0.end_stream();
    }
}

impl PartOfFile {
    /// Returns the number of the next one.
    fn end_stream(&self) -> u64 {
        self.stream.fetch_add(1, SeqCst) + 1
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&OpenFile) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let SourceFile { connection, shown, .. } = &*self.source;
        let source = Arc::clone(&self.source);
        let timeout = connection.settings().timeout_to_send(ByteBudget::PART_SIZE);
        let work = within(timeout, blocking(move || work(&source.file)));
        let outcome = connection.perform("read", shown, work).await;
        self.reads.fetch_add(1, SeqCst);
        outcome.inspect_err(|error| *self.failure() = Some(error.clone()))
    }

    fn failure(&self) -> MutexGuard<'_, Option<Error>> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
