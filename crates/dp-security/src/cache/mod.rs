mod entry;
mod handles;
mod store;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use self::entry::Policy;
use self::store::Store;
use crate::{Clock, Credentials, CredentialsResolver, Resolution};

/// Keeps another resolver's answer until it nears expiry, a time to live ends, or
/// [`refresh`](CredentialsResolver::refresh) is called.
///
/// - Any number of callers share one fetch, and its failure too. The fetch goes on if they are
///   cancelled.
/// - Within the expiry skew, callers get the cached value while a fetch runs in the background.
/// - While the source fails, the old value is served until its true expiry, unless a server
///   [`rejected`](CredentialsResolver::rejected) it. Failed fetches are 1 to 30 seconds apart.
pub struct CachingCredentialsResolver {
    store: Arc<Store>,
    policy: Policy,
}

impl CachingCredentialsResolver {
    /// Caches `source`. Credentials with no expiry are kept until refreshed or rejected.
    pub fn new(source: impl CredentialsResolver + 'static) -> Self {
        Self { store: Arc::new(Store::new(Box::new(source))), policy: Policy::default() }
    }

    /// Caches a secret store: as [`new`](Self::new), but credentials with no expiry are kept
    /// for five minutes.
    pub fn for_store(source: impl CredentialsResolver + 'static) -> Self {
        let mut cache = Self::new(source);
        cache.policy.time_to_live_without_expiry = Some(Duration::from_secs(300));
        cache
    }

    /// How long before expiry to fetch again. The default is five minutes. It is capped at half
    /// of the credentials' lifetime, so that short leases are cached too.
    #[doc(alias = "setExpirySkewMilliseconds")]
    #[must_use]
    pub fn with_expiry_skew(mut self, skew: Duration) -> Self {
        self.policy.expiry_skew = skew;
        self
    }

    /// The longest time to keep any credentials while the source answers.
    #[must_use]
    pub fn with_time_to_live(mut self, time_to_live: Duration) -> Self {
        self.policy.time_to_live = Some(time_to_live);
        self
    }

    /// How long one fetch may take. The default is 30 seconds.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.policy.timeout = timeout;
        self
    }

    /// Judges expiry and back-off by `clock`.
    #[must_use]
    pub fn with_clock(mut self, clock: impl Clock + 'static) -> Self {
        self.policy.clock = Arc::new(clock);
        self
    }
}

impl CredentialsResolver for CachingCredentialsResolver {
    fn resolve(&self) -> Resolution<'_> {
        match self.store.fresh(self.policy.clock.now()) {
            Some(credentials) => Resolution::ready(Ok(credentials)),
            None => Resolution::new(self.store.resolve(&self.policy)),
        }
    }

    fn refresh(&self) {
        self.store.source.refresh();
        self.store.mark_stale();
    }

    fn is_rotating(&self) -> bool {
        self.store.source.is_rotating()
    }

    fn rejected(&self, used: &Credentials) {
        self.store.source.rejected(used);
        self.store.forget(used);
    }
}

impl fmt::Debug for CachingCredentialsResolver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CachingCredentialsResolver").field(&self.store.source).finish()
    }
}
