use std::time::Duration;

use dp_catalog_store::error::{Result, fail};

use crate::context::RequestContext;

const ATTEMPTS: u64 = 30;

/// Counts the tries of a change that other changes keep overtaking.
#[derive(Default)]
pub(super) struct Attempts(u64);

impl Attempts {
    /// Waits for the next try, or gives up with a fault that says that nothing landed.
    pub(super) async fn lost(&mut self, cx: RequestContext<'_>) -> Result<()> {
        cx.service.counters.lost_swaps.inc();
        self.0 += 1;
        if self.0 == ATTEMPTS {
            fail!(
                CommitFailed,
                "Cannot commit: other commits came first {ATTEMPTS} times; try again"
            );
        }
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..self.0 * 5))).await;
        Ok(())
    }
}
