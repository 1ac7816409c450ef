use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use dp_security::{
    CachingCredentialsResolver, Clock, Credentials, CredentialsError, CredentialsResolver,
    ManualClock, Resolution, SuppliedCredentialsResolver,
};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

const FETCH_TIME: Duration = Duration::from_millis(100);

/// A slow store whose token is the number of the fetch.
#[derive(Debug)]
struct Store {
    clock: ManualClock,
    lifetime: Option<Duration>,
    fetches: AtomicUsize,
    down: AtomicBool,
}

impl Store {
    fn leasing(seconds: impl Into<Option<u64>>) -> Arc<Self> {
        let (clock, lifetime) =
            (ManualClock::at(SystemTime::now()), seconds.into().map(Duration::from_secs));
        Arc::new(Self { clock, lifetime, fetches: 0.into(), down: false.into() })
    }

    fn cache(self: &Arc<Self>) -> CachingCredentialsResolver {
        CachingCredentialsResolver::new(self.clone()).with_clock(self.clock.clone())
    }

    fn pass(&self, seconds: u64) {
        self.clock.advance(Duration::from_secs(seconds));
    }
}

impl CredentialsResolver for Store {
    fn resolve(&self) -> Resolution<'_> {
        Resolution::new(async {
            let number = self.fetches.fetch_add(1, SeqCst) + 1;
            sleep(FETCH_TIME).await;
            if self.down.load(SeqCst) {
                return Err(CredentialsError::failed("store is down"));
            }
            let expiry = self.lifetime.map(|lifetime| self.clock.now() + lifetime);
            Ok(Credentials::builder()
                .put("token", number.to_string())
                .expires_on(expiry)
                .build()
                .into())
        })
    }
}

async fn token(cache: &CachingCredentialsResolver) -> String {
    cache
        .resolve()
        .await
        .map_or_else(|error| error.to_string(), |found| found.get("token").unwrap().into())
}

#[tokio::test(flavor = "multi_thread")]
async fn ten_thousand_callers_cause_one_fetch_whether_it_succeeds_or_fails() {
    for (down, expected) in [(false, "1"), (true, "store is down")] {
        let store = Store::leasing(None);
        store.down.store(down, SeqCst);
        let cache = Arc::new(store.cache());
        let callers =
            (0..10_000).map(|_| cache.clone()).map(|cache| async move { token(&cache).await });
        assert_eq!(callers.collect::<JoinSet<_>>().join_all().await, vec![expected; 10_000]);
        assert_eq!(store.fetches.load(SeqCst), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fetch_survives_its_first_caller() {
    let cache = Store::leasing(None).cache();
    assert!(timeout(FETCH_TIME / 2, cache.resolve()).await.is_err());
    assert_eq!(token(&cache).await, "1");
}

#[test]
fn a_fetch_lost_with_its_runtime_is_started_again() {
    let runtime = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap()
    };
    let cache = Store::leasing(None).cache();
    runtime().block_on(async { timeout(FETCH_TIME / 2, cache.resolve()).await.unwrap_err() });
    assert_eq!(runtime().block_on(token(&cache)), "2");
}

#[tokio::test(start_paused = true)]
async fn it_refreshes_ahead_of_expiry_without_stalling_callers() {
    // The skew is five minutes for the long lease, and half the lifetime for the short one.
    for (lifetime, due) in [(3600, 3300), (60, 30)] {
        let store = Store::leasing(lifetime);
        let cache = store.cache();
        token(&cache).await;
        store.pass(due - 1);
        assert_eq!(token(&cache).await, "1");
        sleep(FETCH_TIME * 2).await;
        assert_eq!(store.fetches.load(SeqCst), 1);

        store.pass(1);
        let asked = Instant::now();
        assert_eq!((token(&cache).await, asked.elapsed()), ("1".into(), Duration::ZERO));
        sleep(FETCH_TIME * 2).await;
        assert_eq!(token(&cache).await, "2");
    }
}

#[tokio::test(start_paused = true)]
async fn a_time_to_live_or_a_refresh_ends_the_entry() {
    let store = Store::leasing(None);
    let cache = store.cache().with_time_to_live(Duration::from_secs(10));
    token(&cache).await;
    store.pass(9);
    assert_eq!(token(&cache).await, "1");
    store.pass(1);
    assert_eq!(token(&cache).await, "2");
    cache.refresh();
    assert_eq!(token(&cache).await, "3");
    store.clock.set(store.clock.now() - Duration::from_secs(3600));
    assert_eq!(token(&cache).await, "4");
}

#[tokio::test(start_paused = true)]
async fn a_store_is_cached_for_five_minutes_only_where_it_reports_no_expiry() {
    for (lifetime, later) in [(None, "2"), (Some(3600), "1")] {
        let store = Store::leasing(lifetime);
        let cache =
            CachingCredentialsResolver::for_store(store.clone()).with_clock(store.clock.clone());
        token(&cache).await;
        store.pass(299);
        assert_eq!(token(&cache).await, "1");
        store.pass(1);
        assert_eq!(token(&cache).await, later);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refresh_does_not_settle_for_a_fetch_begun_before_it() {
    let cache = Store::leasing(None).cache();
    timeout(FETCH_TIME / 2, cache.resolve()).await.unwrap_err();
    cache.refresh();
    assert_eq!(token(&cache).await, "2");
    assert_eq!(token(&cache).await, "2");
}

#[tokio::test(start_paused = true)]
async fn the_old_value_is_served_through_an_outage_until_true_expiry() {
    let store = Store::leasing(600);
    let cache = store.cache().with_time_to_live(Duration::from_secs(10));
    token(&cache).await;
    store.down.store(true, SeqCst);
    for seconds in [10, 589] {
        store.pass(seconds);
        assert_eq!(token(&cache).await, "1");
    }
    store.pass(1);
    assert_eq!(token(&cache).await, "store is down");
}

#[tokio::test(start_paused = true)]
async fn a_rejection_drops_only_the_value_that_was_used() {
    let store = Store::leasing(None);
    let cache = store.cache();
    let first = cache.resolve().await.unwrap();
    cache.rejected(&first);
    let second = cache.resolve().await.unwrap();
    cache.rejected(&first);
    assert_eq!(token(&cache).await, "2");

    store.down.store(true, SeqCst);
    cache.rejected(&second);
    assert_eq!(token(&cache).await, "store is down");
}

#[tokio::test(start_paused = true)]
async fn failures_back_off() {
    let store = Store::leasing(None);
    store.down.store(true, SeqCst);
    let cache = store.cache();
    let mut fetched_at = Vec::new();
    for second in 0..100 {
        token(&cache).await;
        if store.fetches.swap(0, SeqCst) > 0 {
            fetched_at.push(second);
        }
        store.pass(1);
    }
    assert_eq!(fetched_at, [0, 1, 3, 7, 15, 31, 61, 91]);
}

#[tokio::test(start_paused = true)]
async fn a_source_that_hangs_or_panics_is_a_failure() {
    let hangs = CachingCredentialsResolver::new(SuppliedCredentialsResolver::from_async(
        std::future::pending,
    ));
    assert_eq!(token(&hangs).await, "the resolver gave no answer within 30s");

    let panics =
        SuppliedCredentialsResolver::from_async(|| async { panic!("expected by the test") });
    assert_eq!(token(&CachingCredentialsResolver::new(panics)).await, "the resolver panicked");
}

#[tokio::test(start_paused = true)]
async fn a_hit_allocates_nothing() {
    let cache = Store::leasing(3600).cache();
    token(&cache).await;
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    let allocations = allocation_counter::measure(|| {
        assert!(std::pin::pin!(cache.resolve()).poll(&mut context).is_ready());
    });
    assert_eq!(allocations.count_total, 0);
}

#[tokio::test(start_paused = true)]
async fn threads_share_the_cached_secret_but_not_a_reference_count() {
    let cache = Store::leasing(3600).cache();
    token(&cache).await;
    let hit = || {
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        match std::pin::pin!(cache.resolve()).poll(&mut context) {
            std::task::Poll::Ready(credentials) => credentials.unwrap(),
            std::task::Poll::Pending => panic!("a hit does not wait"),
        }
    };
    let hits: Vec<_> =
        (0..8).map(|_| std::thread::scope(|scope| scope.spawn(hit).join().unwrap())).collect();
    let secret = |index: usize| hits[index].get(Credentials::TOKEN).unwrap().as_ptr();
    assert!((1..hits.len()).all(|index| secret(index) == secret(0)));
    assert!(hits.iter().any(|other| !Arc::ptr_eq(other, &hits[0])));
}
