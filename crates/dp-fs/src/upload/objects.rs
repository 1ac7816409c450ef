//! Storing an upload in a service that publishes in one step: one request, or parts.

use std::sync::Arc;

use bytes::Bytes;
use tokio::task::{JoinError, JoinSet};

use super::Job;
use super::feed::Feed;
use super::part_size::part_size;
use crate::budget::Reservation;
use crate::connector::{Part, PartRules, UploadState};
use crate::pool::outcome_unknown;
use crate::{Error, ErrorKind, Result, Version, Written};

pub(super) async fn store(job: &Job, feed: &mut Feed, rules: PartRules) -> Result<Written> {
    let Job { connection, path, options } = job;
    let size = part_size(rules, options.size_hint, 0, 0)?;
    let expected = options
        .size_hint
        .and_then(|hint| usize::try_from(hint).ok())
        .map_or(size, |hint| hint.min(size));
    let reservation = connection.settings().budget.reserve(expected);
    let bytes = feed.take(size).await?;
    if feed.is_complete().await? {
        feed.unless_abandoned(check_version(job)).await?;
        return put(job, feed, bytes).await;
    }

    let begin = || {
        connection
            .call()
            .run(|session| async move { session.storage().objects()?.begin(path, options).await })
    };
    let state = Arc::new(connection.with_parents(path, begin).await?);
    let mut parts = Parts {
        job,
        rules,
        state: Arc::clone(&state),
        sending: JoinSet::new(),
        last_sent: Bytes::new(),
    };
    let stored = parts.send_all(feed, Part { index: 0, offset: 0, bytes }, reservation).await;
    if stored.is_err() {
        parts.sending.shutdown().await;
        let state = &*state;
        let aborted = connection
            .call()
            .run(|session| async move { session.storage().objects()?.abort(state).await });
        if let Err(error) = aborted.await {
            tracing::warn!(%error, "the parts of the unfinished upload to {path} could not be discarded");
        }
    }
    stored
}

/// The server decides a race, but some let a conditional write create a file that is missing.
async fn check_version(Job { connection, path, options }: &Job) -> Result<()> {
    if options.if_version.is_none() {
        return Ok(());
    }
    let found = connection.find_at(path).await?.and_then(|found| found.version);
    if found == options.if_version { Ok(()) } else { Err(ErrorKind::Changed.into()) }
}

async fn put(
    Job { connection, path, options }: &Job,
    feed: &Feed,
    bytes: Bytes,
) -> Result<Written> {
    let bytes = &bytes;
    let put = || {
        let call = connection
            .call()
            .repeatable(!options.is_conditional())
            .timeout(connection.settings().timeout_to_send(bytes.len()));
        call.run(|session| async move {
            session.storage().objects()?.put(path, bytes.clone(), options).await
        })
    };
    publish(feed, bytes.len() as u64, connection.with_parents(path, put)).await
}

async fn publish(
    feed: &Feed,
    size: u64,
    request: impl Future<Output = Result<Option<Version>>>,
) -> Result<Written> {
    let version =
        feed.unless_abandoned(async { Ok(request.await) }).await.map_err(outcome_unknown)??;
    Ok(Written { size, version })
}

type Sent = Result<(Bytes, Reservation)>;

struct Parts<'a> {
    job: &'a Job,
    rules: PartRules,
    state: Arc<UploadState>,
    sending: JoinSet<Sent>,
    last_sent: Bytes,
}

impl Parts<'_> {
    async fn send_all(
        &mut self,
        feed: &mut Feed,
        mut part: Part,
        mut reservation: Reservation,
    ) -> Result<Written> {
        while !feed.is_complete().await? {
            let (index, offset) = (part.index + 1, part.offset + part.bytes.len() as u64);
            feed.unless_abandoned(self.send(part, reservation)).await?;
            let size = part_size(self.rules, self.job.options.size_hint, index, offset)?;
            reservation = feed.unless_abandoned(self.make_room(size)).await?;
            feed.recycle(std::mem::take(&mut self.last_sent));
            part = Part { index, offset, bytes: feed.take(size).await? };
        }

        let size = part.offset + part.bytes.len() as u64;
        let mut last = None;
        if self.rules.concurrency > 1 {
            feed.unless_abandoned(self.send(part, reservation)).await?;
        } else {
            last = Some(part);
        }
        feed.unless_abandoned(self.wait_until_at_most(0)).await?;
        feed.unless_abandoned(check_version(self.job)).await?;

        let Job { connection, options, .. } = self.job;
        let (settings, state, last) = (connection.settings(), &*self.state, last.as_ref());
        let timeout = settings
            .timeout_to_process(size)
            .max(settings.timeout_to_send(last.map_or(0, |last| last.bytes.len())));
        let call = connection.call().repeatable(!options.is_conditional()).timeout(timeout);
        publish(
            feed,
            size,
            call.run(|session| async move {
                session.storage().objects()?.complete(state, last, size).await
            }),
        )
        .await
    }

    async fn send(&mut self, part: Part, reservation: Reservation) -> Result<()> {
        self.wait_until_at_most(self.rules.concurrency.saturating_sub(1)).await?;
        let (connection, state) = (self.job.connection.clone(), Arc::clone(&self.state));
        self.sending.spawn(async move {
            let (state, part) = (&*state, &part);
            let call =
                connection.call().timeout(connection.settings().timeout_to_send(part.bytes.len()));
            call.run(
                |session| async move { session.storage().objects()?.put_part(state, part).await },
            )
            .await?;
            Ok((part.bytes.clone(), reservation))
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
        let (bytes, reservation) = sent.map_err(interrupted)??;
        self.last_sent = bytes;
        Ok(reservation)
    }
}
