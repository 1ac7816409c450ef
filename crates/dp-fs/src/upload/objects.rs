//! Storing an upload in a service that publishes in one step: one request, or parts.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::task::{JoinError, JoinSet};

use super::feed::Feed;
use super::part_size::part_size;
use super::{FileSpan, Job};
use crate::budget::Reservation;
use crate::connector::{Content, Part, PartRules, Session, UploadState};
use crate::pool::outcome_unknown;
use crate::{ByteBudget, Connection, Error, ErrorKind, Result, Version, Written};

/// The chunks that a part from a local file has on their way at one time.
const FILE_PART_MEMORY: usize = 1024 * 1024;

pub(super) async fn store(job: &Job, feed: &mut Feed, rules: PartRules) -> Result<Written> {
    let Job { connection, path, options } = job;
    let (size, memory) = next_part(job, feed, rules, 0, 0)?;
    let hint = options.size_hint.and_then(|hint| usize::try_from(hint).ok());
    let reservation =
        connection.settings().budget.reserve(hint.map_or(memory, |hint| hint.min(memory)));
    let payload = feed.take_part(size).await?;
    if let Content::Memory(bytes) = &payload.0
        && feed.is_complete().await?
    {
        feed.unless_abandoned(approve(job)).await?;
        return put(job, feed, bytes).await;
    }

    let begin = || {
        connection
            .call()
            .run(|session| async move { session.storage().objects()?.begin(path, options).await })
    };
    let state = Arc::new(connection.with_parents(path, begin).await?);
    let mut parts =
        Parts { job, rules, state: Arc::clone(&state), sending: JoinSet::new(), last_sent: None };
    let stored = parts.send_all(feed, Part { index: 0, offset: 0, payload }, reservation).await;
    if stored.is_err() {
        parts.sending.shutdown().await;
        abort(job, &state).await;
    }
    stored
}

pub(super) async fn abort(Job { connection, path, .. }: &Job, state: &UploadState) {
    let aborted = connection
        .call()
        .run(|session| async move { session.storage().objects()?.abort(state).await });
    if let Err(error) = aborted.await {
        tracing::warn!(%error, "the parts of the unfinished upload to {path} could not be discarded");
    }
}

/// The size of the part at `index` and `offset`, and the memory that it takes.
fn next_part(
    job: &Job,
    feed: &Feed,
    rules: PartRules,
    index: u64,
    offset: u64,
) -> Result<(usize, usize)> {
    let size = part_size(rules, job.options.size_hint, index, offset)?;
    let from_file = usize::try_from(rules.file_part_size).unwrap_or(1 << 31);
    Ok(if feed.is_file() { (size.max(from_file), FILE_PART_MEMORY) } else { (size, size) })
}

/// The checks before the request that publishes.
pub(super) async fn approve(Job { connection, path, options }: &Job) -> Result<()> {
    // The server decides a race, but some let a conditional write create a file that is missing.
    if options.if_version.is_some()
        && connection.find_at(path).await?.and_then(|found| found.version) != options.if_version
    {
        return Err(ErrorKind::Changed.into());
    }
    options.run_last_check().await
}

async fn put(
    Job { connection, path, options }: &Job,
    feed: &Feed,
    bytes: &Bytes,
) -> Result<Written> {
    let put = || {
        let call = connection
            .call()
            .repeatable(!options.is_conditional())
            .timeout(connection.settings().timeout_to_send(bytes.len()));
        call.run(|session| async move {
            session.storage().objects()?.put(path, bytes.clone(), options).await
        })
    };
    publish(feed, bytes.len() as u64, None, connection.with_parents(path, put)).await
}

async fn publish(
    feed: &Feed,
    size: u64,
    carried: Option<&FileSpan>,
    request: impl Future<Output = Result<Option<Version>>>,
) -> Result<Written> {
    let doubt =
        |error| if carried.is_none_or(FileSpan::is_sent) { outcome_unknown(error) } else { error };
    let version = feed.unless_abandoned(async { Ok(request.await) }).await.map_err(doubt)??;
    Ok(Written { size, version })
}

/// A request that may carry a part.
struct Carrier<'a> {
    connection: &'a Connection,
    part: Option<&'a Part>,
    /// What the server is given for its own work.
    least_timeout: Duration,
    is_repeatable: bool,
}

impl Carrier<'_> {
    async fn run<T, F>(self, request: impl Fn(Arc<dyn Session>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let call = self.connection.call().repeatable(self.is_repeatable);
        let timeout =
            |bytes| self.connection.settings().timeout_to_send(bytes).max(self.least_timeout);
        match self.part.map(|part| &part.payload.0) {
            None => call.timeout(timeout(0)).run(request).await,
            Some(Content::Memory(bytes)) => call.timeout(timeout(bytes.len())).run(request).await,
            Some(Content::File(span)) => {
                let patience = self.connection.settings().timeout_to_send(ByteBudget::PART_SIZE);
                let patience = (patience, patience.max(self.least_timeout));
                let call = call.timeout(Duration::MAX).carrying(span);
                call.run(|session| span.supervise(patience, request(session))).await
            }
        }
    }
}

type Sent = Result<(Part, Reservation)>;

struct Parts<'a> {
    job: &'a Job,
    rules: PartRules,
    state: Arc<UploadState>,
    sending: JoinSet<Sent>,
    last_sent: Option<Part>,
}

impl Parts<'_> {
    async fn send_all(
        &mut self,
        feed: &mut Feed,
        mut part: Part,
        mut reservation: Reservation,
    ) -> Result<Written> {
        while !feed.is_complete().await? {
            let (index, offset) = (part.index + 1, part.end());
            feed.unless_abandoned(self.send(part, reservation)).await?;
            let (size, memory) = next_part(self.job, feed, self.rules, index, offset)?;
            reservation = feed.unless_abandoned(self.make_room(memory)).await?;
            if let Some(Content::Memory(sent)) = self.last_sent.take().map(|sent| sent.payload.0) {
                feed.recycle(sent);
            }
            part = Part { index, offset, payload: feed.take_part(size).await? };
        }

        let size = part.end();
        let mut last = None;
        if self.rules.concurrency > 1 {
            feed.unless_abandoned(self.send(part, reservation)).await?;
        } else {
            last = Some(part);
        }
        feed.unless_abandoned(self.wait_until_at_most(0)).await?;
        feed.unless_abandoned(approve(self.job)).await?;

        let Job { connection, options, .. } = self.job;
        let (state, last) = (&*self.state, last.as_ref());
        let carrier = Carrier {
            connection,
            part: last,
            least_timeout: connection.settings().timeout_to_process(size),
            is_repeatable: !options.is_conditional(),
        };
        let request = carrier.run(|session| async move {
            session.storage().objects()?.complete(state, last, size).await
        });
        publish(feed, size, last.and_then(|last| last.payload.file()), request).await
    }

    async fn send(&mut self, part: Part, reservation: Reservation) -> Result<()> {
        self.wait_until_at_most(self.rules.concurrency.saturating_sub(1)).await?;
        let (connection, state) = (self.job.connection.clone(), Arc::clone(&self.state));
        self.sending.spawn(async move {
            let (connection, state, sent) = (&connection, &*state, &part);
            Carrier {
                connection,
                part: Some(sent),
                least_timeout: Duration::ZERO,
                is_repeatable: true,
            }
            .run(|session| async move { session.storage().objects()?.put_part(state, sent).await })
            .await?;
            Ok((part, reservation))
        });
        Ok(())
    }

    /// Reserves memory for the next part, waiting for our own parts while the budget is short.
    async fn make_room(&mut self, size: usize) -> Result<Reservation> {
        let budget = &self.job.connection.settings().budget;
        while let Some(sent) = self.sending.try_join_next() {
            self.note(sent)?;
        }
        loop {
            if let Some(reservation) = budget.try_reserve(size) {
                return Ok(reservation);
            }
            let Some(sent) = self.sending.join_next().await else {
                return Ok(budget.reserve(size));
            };
            let freed = self.note(sent)?;
            // Our last part's memory is passed on, so that no other transfer takes it in between.
            if self.sending.is_empty() {
                return Ok(freed.resized(size));
            }
        }
    }

    async fn wait_until_at_most(&mut self, parts: usize) -> Result<()> {
        while self.sending.len() > parts
            && let Some(sent) = self.sending.join_next().await
        {
            self.note(sent)?;
        }
        Ok(())
    }

    fn note(&mut self, sent: Result<Sent, JoinError>) -> Result<Reservation> {
        let interrupted = |_| Error::new(ErrorKind::Other, "sending a part was interrupted");
        let (part, reservation) = sent.map_err(interrupted)??;
        self.last_sent = Some(part);
        Ok(reservation)
    }
}
