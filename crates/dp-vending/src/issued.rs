//! A grant as the cache keeps it: by the ten thousand, and so with its keys in one piece.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use dp_security::Credentials;
use zeroize::Zeroizing;

use crate::{Grant, Provider};

const KEYS: [&str; 3] =
    [Credentials::ACCESS_KEY, Credentials::SECRET_KEY, Credentials::SESSION_TOKEN];

pub(crate) struct Issued {
    provider: Provider,
    /// The values of [`KEYS`], end to end.
    values: Zeroizing<Box<str>>,
    lengths: [Option<usize>; KEYS.len()],
    asked_at: SystemTime,
    expires_at: Option<SystemTime>,
    pub(crate) reported: AtomicBool,
}

impl Issued {
    pub(crate) fn new(grant: &Grant, asked_at: SystemTime) -> Self {
        let values = KEYS.map(|key| grant.credentials.get(key));
        Self {
            provider: grant.provider,
            values: Zeroizing::new(values.map(Option::unwrap_or_default).concat().into()),
            lengths: values.map(|value| value.map(str::len)),
            asked_at,
            expires_at: grant.expires_at(),
            reported: false.into(),
        }
    }

    pub(crate) fn grant(&self) -> Grant {
        let (mut keys, mut rest) = (Credentials::builder(), &**self.values);
        for (key, length) in KEYS.into_iter().zip(self.lengths) {
            if let Some((value, after)) = length.map(|length| rest.split_at(length)) {
                (keys, rest) = (keys.put(key, value), after);
            }
        }
        let credentials = Arc::new(keys.expires_on(self.expires_at).build());
        Grant { provider: self.provider, credentials }
    }

    pub(crate) fn has_half_its_lifetime(&self, now: SystemTime) -> bool {
        self.expires_at.is_none_or(|expiry| {
            let lifetime = expiry.duration_since(self.asked_at).unwrap_or_default();
            // After the clock was set back, the grant's age is unknown.
            now.duration_since(self.asked_at).is_ok_and(|age| age < lifetime / 2)
        })
    }
}

impl fmt::Debug for Issued {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Issued").finish_non_exhaustive()
    }
}
