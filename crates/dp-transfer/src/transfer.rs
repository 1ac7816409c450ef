use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, LazyLock};

use dp_fs::{ByteBudget, Error, ErrorKind, FilePath, Metadata, Result, Route};
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::collisions::{Twins, first_of_their_twins};
use crate::file::FileTask;
use crate::filter::Filter;
use crate::line::Line;
use crate::plan::Plan;
use crate::run::{Run, unless_stopped};
use crate::settle::Settling;
use crate::state::Lock;
use crate::workers::Workers;
use crate::{
    Action, Event, Observer, Options, Outcome, Place, StateFolder, Summary, Wait, prune, tidy,
};

/// A copy, move or sync, which can be run any number of times.
///
/// A file goes to the target path, or into it if that is a folder. A tree's contents go into the
/// target folder. Parents are created.
#[derive(Clone)]
#[must_use = "a transfer does nothing until it is run"]
pub struct Transfer {
    pub(crate) action: Action,
    pub(crate) source: Place,
    pub(crate) target: Place,
    pub(crate) options: Options,
    observer: Arc<dyn Observer>,
    state: StateFolder,
}

impl Transfer {
    /// A transfer with the default options.
    pub fn new(action: Action, source: Place, target: Place) -> Self {
        Self {
            action,
            source,
            target,
            options: Options::default(),
            observer: Arc::new(|_: Event<'_>| {}),
            state: StateFolder::default(),
        }
    }

    /// Sets the options.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Tells `observer` of each step.
    pub fn with_observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer, ..self }
    }

    /// Keeps its lock in `state` instead of the [usual folder](StateFolder::default).
    pub fn with_state_folder(self, state: StateFolder) -> Self {
        Self { state, ..self }
    }

    /// Runs the transfer, after any other on this machine that has the same ends.
    ///
    /// An error means that nothing was changed; a file that fails is in the summary. Dropping the
    /// future abandons the uploads in flight.
    pub async fn run(&self) -> Result<Summary> {
        self.run_until(std::future::pending()).await
    }

    /// Like [`run`](Self::run), but gives up once `stop` has ended.
    ///
    /// A move whose copy is being published still deletes its source, so the next run repeats
    /// nothing. The other files count as untried, and a sync deletes nothing more.
    pub async fn run_until(&self, stop: impl Future<Output = ()>) -> Result<Summary> {
        let token = CancellationToken::new();
        let mut work = Box::pin(self.perform(&token));
        tokio::select! {
            biased;
            () = stop => token.cancel(),
            ended = &mut work => return ended,
        }
        work.await
    }

    async fn perform(&self, stop: &CancellationToken) -> Result<Summary> {
        if self.action != Action::Sync && (self.options.delete || self.options.checksum) {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                "`delete` and `checksum` are for a sync",
            ));
        }
        let filter = Filter::new(&self.options)?;
        let route = Route::new(&self.source.connection, &self.target.connection);
        let _lock = unless_stopped(stop, async { Ok(self.lock().await) }).await?;
        let mut plan = unless_stopped(stop, self.plan(&filter, &route)).await?;
        let run = self.shared_by_files(route, stop);
        let mut summary = Summary::default();
        let observer = &*self.observer;
        for error in plan.source.failures.drain(..).chain(plan.target.failures.drain(..)) {
            summary.record(observer, &FilePath::ROOT, Outcome::Failed(error));
        }
        if !self.options.dry_run {
            let tidy = tidy::tidy(&self.target.connection, self.folders_to_tidy(&plan));
            stop.run_until_cancelled(tidy).await;
        }

        self.transfer_files(&plan, &filter, run, &mut summary).await;
        let conclude = async {
            if summary.untried == 0 && !self.options.dry_run {
                self.create_empty_folders(&plan, &mut summary).await;
            }
            if self.options.delete && summary.failures.is_empty() {
                prune::prune(&plan, &filter, self.options.dry_run, observer, &mut summary).await;
            }
        };
        stop.run_until_cancelled(conclude).await;
        Ok(summary)
    }

    async fn lock(&self) -> Option<Lock> {
        if self.options.dry_run {
            return None;
        }
        let ends = [&self.source, &self.target].map(|end| end.connection.identify(&end.path));
        let waiting = || self.observer.observe(Event::Waiting(Wait::OtherRun));
        self.state.lock([&ends[0], &ends[1]], waiting).await
    }

    /// A sync has seen where leftovers are. Otherwise they are looked for where this run writes.
    fn folders_to_tidy(&self, plan: &Plan) -> BTreeSet<FilePath> {
        if (self.action == Action::Sync && plan.single_target.is_none())
            || !self.target.connection.capabilities().real_directories
        {
            return plan.target.untidy.clone();
        }
        plan.source
            .files
            .keys()
            .filter_map(|name| plan.target_top.path.join(name).parent())
            .collect()
    }

    async fn transfer_files(&self, plan: &Plan, filter: &Filter, run: Run, summary: &mut Summary) {
        let observer = &*self.observer;
        let (young, files): (Vec<_>, Vec<_>) =
            plan.source.files.iter().partition(|(_, file)| filter.is_too_young(file));
        observer.observe(Event::Planned {
            files: plan.source.files.len() as u64,
            bytes: files.iter().map(|(_, file)| file.size).sum(),
        });
        young.into_iter().for_each(|(name, _)| summary.record(observer, name, Outcome::Skipped));

        let listed = LazyLock::new(|| Twins::among(plan.target.files.keys(), &self.target));
        let task = |(name, metadata): (&FilePath, &Metadata)| {
            let existing = plan.target.files.get(name).cloned();
            let in_the_way = existing.is_none().then(|| plan.target.in_the_way(name)).flatten();
            FileTask {
                name: name.clone(),
                source: plan.source_top.join(name),
                metadata: metadata.clone(),
                target: plan.single_target.clone().unwrap_or_else(|| plan.target_top.join(name)),
                is_listed_in_another_case: existing.is_none() && !listed.before(name).is_empty(),
                existing,
                in_the_way: in_the_way.map(|(name, found)| (name.clone(), found.clone())),
                reported: 0,
                watch: None,
            }
        };
        let mut workers = Workers::new(run, self.parallelism(), summary);
        let twins =
            LazyLock::new(|| Twins::among(files.iter().map(|(name, _)| *name), &self.target));
        let (first, later): (Vec<_>, Vec<_>) = {
            let mut is_first = first_of_their_twins(&self.target);
            files.iter().copied().partition(|(name, _)| is_first(name))
        };
        // A link has to be read before the file that it points to has moved away.
        let (links, plain): (Vec<_>, Vec<_>) =
            first.into_iter().partition(|(_, file)| self.action == Action::Move && file.is_link);
        for group in [links, plain] {
            workers.finish().await;
            for file in group {
                workers.start(task(file)).await;
            }
        }
        // Only once its twin is written can the target show whether it tells the two apart.
        for file @ (name, _) in later {
            workers.finish().await;
            let collides = |twin| {
                let message = format!("the target takes it for the same file as `{twin}`");
                plan.target_top.join(name).error("write", ErrorKind::InvalidName, &message)
            };
            match twins
                .colliding(name, &plan.target_top)
                .await
                .and_then(|twin| twin.map(collides).map_or(Ok(()), Err))
            {
                Ok(()) => workers.start(task(file)).await,
                Err(error) => workers.record(name, Outcome::Failed(error)),
            }
        }
        workers.finish().await;
    }

    fn shared_by_files(&self, route: Route, stop: &CancellationToken) -> Run {
        let budget = self
            .target
            .connection
            .settings()
            .budget
            .limit()
            .clamp(ByteBudget::PART_SIZE, Semaphore::MAX_PERMITS);
        let timeout = |end: &Place| end.connection.settings().timeout;
        Run {
            action: self.action,
            options: self.options.clone(),
            observer: Arc::clone(&self.observer),
            route,
            settling: Settling::of(self.action, &self.options, &self.source),
            listed_at: Instant::now(),
            memory: Semaphore::new(budget),
            line: Line::new(timeout(&self.source).min(timeout(&self.target))),
            stop: stop.clone(),
            is_losing_files: false.into(),
        }
    }

    fn parallelism(&self) -> usize {
        let (source, target) = (&self.source.connection, &self.target.connection);
        let useful = source.capabilities().concurrency.min(target.capabilities().concurrency);
        let wanted = self.options.parallel.map_or(useful, usize::from);
        // Within one pool a file holds two sessions, and readers alone must not take them all.
        if source.is_clone_of(target) { wanted.min(useful / 2).max(1) } else { wanted.max(1) }
    }

    async fn create_empty_folders(&self, plan: &Plan, summary: &mut Summary) {
        if plan.single_target.is_some() || !self.target.connection.capabilities().real_directories {
            return;
        }
        let names = plan.source.files.keys().chain(&plan.source.folders);
        let occupied: BTreeSet<FilePath> =
            names.flat_map(|name| std::iter::successors(name.parent(), FilePath::parent)).collect();
        for folder in plan.source.folders.iter().chain([&FilePath::ROOT]) {
            if !occupied.contains(folder)
                && !plan.target.folders.contains(folder)
                && let Err(error) =
                    self.target.connection.mkdir(plan.target_top.path.join(folder)).await
            {
                summary.record(&*self.observer, folder, Outcome::Failed(error));
            }
        }
    }
}

impl fmt::Debug for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { action, source, target, .. } = self;
        f.debug_struct("Transfer")
            .field("action", action)
            .field("source", source)
            .field("target", target)
            .finish_non_exhaustive()
    }
}
