//! The use of one session, and what its results say about the session and its credentials.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::Pool;
use super::gate::{Identity, Login};
use super::retry::timed_out;
use crate::connector::Session;
use crate::{Error, ErrorKind, Result};

/// A session in the pool.
pub(super) struct Slot {
    pub(super) session: Arc<dyn Session>,
    pub(super) identity: Option<Identity>,
    pub(super) leases: AtomicUsize,
    is_probe: AtomicBool,
    made: Instant,
    is_proven: AtomicBool,
}

impl Slot {
    pub(super) fn new(Login { session, identity, is_probe }: Login) -> Arc<Self> {
        Arc::new(Self {
            session,
            identity,
            leases: 0.into(),
            is_probe: is_probe.into(),
            made: Instant::now(),
            is_proven: false.into(),
        })
    }

    /// Whether one request is trying the credentials for all. One that has gone on for `timeout`
    /// is a long upload, which the others cannot wait for.
    pub(super) fn is_probing(&self, timeout: Duration) -> bool {
        self.is_probe.load(SeqCst) && self.made.elapsed() < timeout
    }
}

/// One operation's, reader's or upload's share of a session.
pub(crate) struct Lease {
    pool: Arc<Pool>,
    pub(super) slot: Option<Arc<Slot>>,
}

impl Lease {
    pub(super) fn new(pool: &Arc<Pool>, slot: &Arc<Slot>) -> Self {
        slot.leases.fetch_add(1, SeqCst);
        Self { pool: Arc::clone(pool), slot: Some(Arc::clone(slot)) }
    }

    /// The lease for a reader or upload to keep. A reply that has begun needs no credentials, so
    /// it does not keep them from being wiped.
    pub(super) fn kept(self) -> Self {
        match self.slot.as_ref().is_some_and(|slot| slot.identity.is_some()) {
            true => Self { pool: Arc::clone(&self.pool), slot: None },
            false => self,
        }
    }

    /// Makes one attempt at `work`, which uses this lease's session.
    pub(crate) async fn run<T>(
        &self,
        timeout: Duration,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let finished = tokio::time::timeout(timeout, work).await;
        self.pool.progress.fetch_add(1, SeqCst);
        let Some(slot) = &self.slot else {
            return finished.unwrap_or_else(|_| Err(timed_out(timeout)));
        };
        match (finished, &slot.identity) {
            (Ok(result), Some(identity)) => self.judge(slot, identity, result),
            (Ok(result), None) => {
                if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unauthenticated) {
                    self.pool.retire(slot);
                }
                result
            }
            (Err(_), identity) => {
                if identity.is_none() {
                    self.pool.retire(slot);
                }
                Err(timed_out(timeout))
            }
        }
    }

    /// Like `run`, for the next step of a stream. A refusal here ends only this session, and the
    /// next login shows whether there are newer credentials.
    pub(crate) async fn carry_on<T>(
        &self,
        timeout: Duration,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.run(timeout, work).await.map_err(|error| match error.kind() {
            ErrorKind::Unauthenticated => error.with_kind(ErrorKind::Temporary),
            _ => error,
        })
    }

    /// Where every request is a login, learns from `result` whether the credentials work.
    fn judge<T>(&self, slot: &Arc<Slot>, identity: &Identity, result: Result<T>) -> Result<T> {
        let has_expired = || identity.credentials.is_expired_at(SystemTime::now());
        let result = result.map_err(|error: Error| match error.kind() {
            ErrorKind::PermissionDenied if has_expired() => {
                identity.explain(error.with_kind(ErrorKind::Unauthenticated))
            }
            _ => identity.explain(error),
        });
        match result.as_ref().err() {
            Some(error) if error.kind() == ErrorKind::Unauthenticated => {
                // Told before the slot goes, so that the next login cannot get the same value.
                self.pool.retire_with(slot, || self.pool.gate.record_refusal(identity, error));
            }
            Some(error)
                if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {}
            _ => {
                if !slot.is_proven.swap(true, SeqCst) && self.pool.holds(slot) {
                    self.pool.gate.record_acceptance(identity);
                    slot.is_probe.store(false, SeqCst);
                    self.pool.changed.notify_waiters();
                }
            }
        }
        result
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(slot) = &self.slot {
            slot.leases.fetch_sub(1, SeqCst);
            self.pool.changed.notify_waiters();
        }
    }
}
