//! Time limits, and pauses between attempts.

use std::io;
use std::time::Duration;

use tokio::time::Instant;

/// Short, since a NameNode usually hears of a new block within a few milliseconds.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
        Err(io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {limit:?}")))
    })
}

/// Pauses that grow, until a time is up.
pub(crate) struct Pauses {
    start: Instant,
    limit: Duration,
    next: Duration,
}

impl Pauses {
    pub(crate) fn lasting(limit: Duration) -> Self {
        Self { start: Instant::now(), limit, next: FIRST_PAUSE }
    }

    /// Pauses, or says at once that there is no time for another attempt.
    pub(crate) async fn take_one(&mut self) -> bool {
        if self.start.elapsed() + self.next > self.limit {
            return false;
        }
        tokio::time::sleep(self.next).await;
        self.next = LONGEST_PAUSE.min(self.next * 2);
        true
    }
}
