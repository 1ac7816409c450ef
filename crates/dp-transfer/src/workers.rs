//! Running files in parallel, and stopping when nothing more can succeed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use dp_fs::{Error, ErrorKind, FilePath};
use futures::FutureExt;
use tokio::task::{JoinError, JoinSet};
use tokio::time::Instant;

use crate::file::{FileTask, Turn};
use crate::run::Run;
use crate::{Action, Outcome, Summary, vanished};

/// After this many files in a row have used up their retries, a server is taken to be down.
const OUTAGE_STREAK: u32 = 10;

pub(crate) struct Workers<'a> {
    run: Arc<Run>,
    limit: usize,
    running: JoinSet<Turn>,
    /// The files that have yet to settle, by the time of their next look.
    waiting: BTreeMap<(Instant, FilePath), Box<FileTask>>,
    vanished: Vec<FileTask>,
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
            waiting: BTreeMap::new(),
            vanished: Vec::new(),
            summary,
            temporary_streak: 0,
            login_failed: false,
        }
    }

    pub(crate) async fn start(&mut self, task: FileTask) {
        self.wait_until_at_most(self.limit - 1).await;
        if self.is_hopeless() {
            // A file that is still running may show that the server is back.
            self.wait_until_at_most(0).await;
        }
        if self.is_hopeless() {
            self.summary.untried += 1;
            return;
        }
        let run = Arc::clone(&self.run);
        let mut work = Box::pin(async move { task.take_turn(&run).await });
        // The listings settle most files of a sync, which takes less time than waking a thread.
        match (self.run.action == Action::Sync).then(|| (&mut work).now_or_never()).flatten() {
            Some(turn) => {
                self.note(Ok(turn));
                tokio::task::consume_budget().await;
            }
            None => drop(self.running.spawn(work)),
        }
    }

    /// Waits for every file, also those that have yet to settle.
    pub(crate) async fn finish(&mut self) {
        let stop = self.run.stop.clone();
        loop {
            let due = self.waiting.first_key_value().map(|((at, _), _)| *at);
            let due = due.map(|at| if self.is_hopeless() { Instant::now() } else { at });
            let next_look = tokio::time::sleep_until(due.unwrap_or_else(Instant::now));
            tokio::select! {
                Some(ended) = self.running.join_next() => self.note(ended),
                _ = stop.run_until_cancelled(next_look), if due.is_some() => {
                    if let Some((_, task)) = self.waiting.pop_first() {
                        self.start(*task).await;
                    }
                }
                else => break,
            }
        }
        let files = std::mem::take(&mut self.vanished);
        let count = files.len() as u64;
        match stop.run_until_cancelled(vanished::judge(files)).await {
            Some(outcomes) => outcomes.into_iter().for_each(|(name, it)| self.record(&name, it)),
            None => self.summary.untried += count,
        }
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
        self.login_failed
            || self.temporary_streak >= OUTAGE_STREAK
            || self.run.stop.is_cancelled()
            || self.run.is_losing_files.load(Relaxed)
    }

    fn note(&mut self, ended: Result<Turn, JoinError>) {
        match ended {
            Ok(Turn::Done(name, outcome)) => self.record(&name, outcome),
            Ok(Turn::Later(at, task)) => drop(self.waiting.insert((at, task.name.clone()), task)),
            Ok(Turn::Vanished(task)) => self.vanished.push(*task),
            Ok(Turn::Stopped) => self.summary.untried += 1,
            Err(_) => {
                let error = Error::new(ErrorKind::Other, "a file's transfer was interrupted");
                self.record(&FilePath::ROOT, Outcome::Failed(error));
            }
        }
    }

    async fn wait_until_at_most(&mut self, files: usize) {
        while self.running.len() > files
            && let Some(ended) = self.running.join_next().await
        {
            self.note(ended);
        }
    }
}
