//! Times a cached resolve as a connector makes it, for `cargo xtask bench resolve`.
//!
//! Each line of output is a number of threads, then the nanoseconds a call took in each round.

use std::hint::black_box;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use dp_security::{
    CachingCredentialsResolver, Credentials, SharedResolver, StaticCredentialsResolver,
};

const CALLS: u32 = 4_000_000;
const ROUNDS: usize = 5;
const ACCESS_KEY: &str = "the-access-key";

fn main() {
    // With an expiry and a time to live, a hit makes every check that the cache has.
    let credentials = Credentials::builder()
        .put(Credentials::ACCESS_KEY, ACCESS_KEY)
        .put(Credentials::SECRET_KEY, "the-secret-key")
        .expires_on(SystemTime::now() + Duration::from_secs(3600))
        .build();
    let cache = CachingCredentialsResolver::new(StaticCredentialsResolver::new(credentials));
    let resolver: SharedResolver = Arc::new(cache.with_time_to_live(Duration::from_secs(600)));
    for threads in [1, 2] {
        let rounds = [(); ROUNDS].map(|()| format!("{:.1}", round(&resolver, threads)));
        println!("{threads} {}", rounds.join(" "));
    }
}

/// The nanoseconds for each of a thread's calls, from the first start of any to the last end.
fn round(resolver: &SharedResolver, threads: usize) -> f64 {
    let together = Barrier::new(threads);
    let caller = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        runtime.expect("a runtime starts").block_on(async {
            let first = resolver.resolve().await.expect("the source answers");
            assert_eq!(first.get(Credentials::ACCESS_KEY), Some(ACCESS_KEY));
            together.wait();
            let started = Instant::now();
            for _ in 0..CALLS {
                black_box(black_box(resolver).resolve().await.expect("the cache answers"));
            }
            started..Instant::now()
        })
    };
    let spans: Vec<_> = thread::scope(|scope| {
        let callers: Vec<_> = (0..threads).map(|_| scope.spawn(caller)).collect();
        callers.into_iter().map(|caller| caller.join().expect("no caller fails")).collect()
    });
    let lengths = spans.iter().flat_map(|a| spans.iter().map(|b| b.end.duration_since(a.start)));
    lengths.max().unwrap_or_default().as_secs_f64() * 1e9 / f64::from(CALLS)
}
