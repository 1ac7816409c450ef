//! Running files in parallel, and stopping when nothing more can succeed.

use std::sync::Arc;

use dp_fs::{Error, ErrorKind, FilePath};
use futures::FutureExt;
use tokio::task::JoinSet;

use crate::file::{FileTask, Run};
use crate::{Action, Outcome, Summary};

/// After this many files in a row have used up their retries, a server is taken to be down.
const OUTAGE_STREAK: u32 = 10;

pub(crate) struct Workers<'a> {
    run: Arc<Run>,
    limit: usize,
    running: JoinSet<(FilePath, Outcome)>,
    summary: &'a mut Summary,
    temporary_streak: u32,
    login_failed: bool,
}

impl<'a> Workers<'a> {
    pub(crate) fn new(run: Run, limit: usize, summary: &'a mut Summary) -> Self {
        Self {
            run: Arc::new(run),
            limit,
            running: JoinSet::new(),
            summary,
            temporary_streak: 0,
            login_failed: false,
        }
    }

    pub(crate) async fn start(&mut self, task: FileTask) {
        self.wait_until_at_most(self.limit - 1).await;
        if self.is_hopeless() {
            // A file that is still running may show that the server is back.
            self.finish().await;
        }
        if self.is_hopeless() {
            self.summary.untried += 1;
            return;
        }
        let run = Arc::clone(&self.run);
        let mut work = Box::pin(async move { task.perform(&run).await });
        // The listings settle most files of a sync, which takes less time than waking a thread.
        match (self.run.action == Action::Sync).then(|| (&mut work).now_or_never()).flatten() {
            Some((name, outcome)) => {
                self.record(&name, outcome);
                tokio::task::consume_budget().await;
            }
            None => drop(self.running.spawn(work)),
        }
    }

    pub(crate) async fn finish(&mut self) {
        self.wait_until_at_most(0).await;
    }

    pub(crate) fn record(&mut self, name: &FilePath, outcome: Outcome) {
        use ErrorKind::{Closed, ResolverFailed, Temporary, Unauthenticated, UntrustedServer};

        match &outcome {
            Outcome::Failed(error) if error.kind() == Temporary => self.temporary_streak += 1,
            Outcome::Failed(error) => {
                self.login_failed |= matches!(
                    error.kind(),
                    Unauthenticated | ResolverFailed | UntrustedServer | Closed
                );
            }
            _ => self.temporary_streak = 0,
        }
        self.summary.record(&*self.run.observer, name, outcome);
    }

    fn is_hopeless(&self) -> bool {
        self.login_failed || self.temporary_streak >= OUTAGE_STREAK
    }

    async fn wait_until_at_most(&mut self, files: usize) {
        while self.running.len() > files
            && let Some(ended) = self.running.join_next().await
        {
            let interrupted = |_| {
                (
                    FilePath::ROOT,
                    Outcome::Failed(Error::new(
                        ErrorKind::Other,
                        "a file's transfer was interrupted",
                    )),
                )
            };
            let (name, outcome) = ended.unwrap_or_else(interrupted);
            self.record(&name, outcome);
        }
    }
}
