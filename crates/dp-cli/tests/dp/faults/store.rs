//! A secret store that lags behind its server, or is down.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use dp_security::{Credentials, CredentialsError, CredentialsResolver, Resolution};

#[derive(Debug, Default)]
pub(super) struct Store {
    /// `None` while it is down.
    current: Mutex<Option<Arc<Credentials>>>,
    /// How often it was told that a server refused its value.
    pub(super) refusals: AtomicUsize,
    /// How often it was asked while it was down.
    pub(super) failures: AtomicUsize,
}

impl Store {
    pub(super) fn set(&self, credentials: Option<Credentials>) {
        *self.current.lock().unwrap() = credentials.map(Arc::new);
    }
}

impl CredentialsResolver for Store {
    fn resolve(&self) -> Resolution<'_> {
        Resolution::ready(self.current.lock().unwrap().clone().ok_or_else(|| {
            self.failures.fetch_add(1, SeqCst);
            CredentialsError::failed("the store is down")
        }))
    }

    fn rejected(&self, _: &Credentials) {
        self.refusals.fetch_add(1, SeqCst);
    }
}
