//! When a cached value is fresh, due for a refresh, stale or unusable.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::handles::Handles;
use crate::{Clock, Credentials, SystemClock};

#[derive(Clone)]
pub(super) struct Policy {
    pub(super) expiry_skew: Duration,
    pub(super) time_to_live: Option<Duration>,
    pub(super) time_to_live_without_expiry: Option<Duration>,
    pub(super) timeout: Duration,
    pub(super) clock: Arc<dyn Clock>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            expiry_skew: Duration::from_secs(300),
            time_to_live: None,
            time_to_live_without_expiry: None,
            timeout: Duration::from_secs(30),
            clock: Arc::new(SystemClock),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Age {
    Fresh,
    /// Served while a fetch runs in the background.
    Due,
    /// Served only while the source fails.
    Stale,
    Expired,
}

#[derive(Clone)]
pub(super) struct Entry {
    handles: Handles,
    fetched_at: SystemTime,
    due_at: Option<SystemTime>,
    stale_at: Option<SystemTime>,
}

impl Entry {
    pub(super) fn new(credentials: &Credentials, policy: &Policy) -> Self {
        let now = policy.clock.now();
        let expiry = credentials.expires_on();
        let due_at = expiry.map(|expiry| {
            let lifetime = expiry.duration_since(now).unwrap_or_default();
            expiry - policy.expiry_skew.min(lifetime / 2)
        });
        let time_to_live =
            policy.time_to_live.or(policy.time_to_live_without_expiry.filter(|_| expiry.is_none()));
        let stale_at = time_to_live.and_then(|time_to_live| now.checked_add(time_to_live));
        Self { handles: Handles::of(credentials), fetched_at: now, due_at, stale_at }
    }

    pub(super) fn credentials(&self) -> &Arc<Credentials> {
        self.handles.for_this_thread()
    }

    pub(super) fn made_stale(&self) -> Self {
        Self { stale_at: Some(self.fetched_at), ..self.clone() }
    }

    pub(super) fn age(&self, now: SystemTime) -> Age {
        let reached = |time: Option<SystemTime>| time.is_some_and(|time| time <= now);
        // A clock that was set back must not stretch the time to live.
        let clock_set_back = self.stale_at.is_some() && now < self.fetched_at;
        if self.credentials().is_expired_at(now) {
            Age::Expired
        } else if reached(self.stale_at) || clock_set_back {
            Age::Stale
        } else if reached(self.due_at) {
            Age::Due
        } else {
            Age::Fresh
        }
    }
}
