//! Copying or moving one file.

use std::sync::Arc;

use dp_fs::{
    ByteBudget, EntryKind, Error, ErrorKind, FilePath, Metadata, ReadOptions, Result, Versions,
    WriteOptions, Written,
};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{Action, Event, Observer, Options, Outcome, Place, aliases, compare};

/// The core cannot repeat a stream that broke on its way into a file server, but we can reread it.
const ATTEMPTS: u32 = 3;

/// What the files of one run share.
pub(crate) struct Run {
    pub(crate) action: Action,
    pub(crate) options: Options,
    pub(crate) observer: Arc<dyn Observer>,
    /// Admits as many files as the byte budget has a part for.
    pub(crate) memory: Semaphore,
}

pub(crate) struct FileTask {
    /// The path below the top of the transfer.
    pub(crate) name: FilePath,
    pub(crate) source: Place,
    pub(crate) metadata: Metadata,
    pub(crate) target: Place,
    /// What a listing of the target showed under this name.
    pub(crate) existing: Option<Metadata>,
    pub(crate) is_listed_in_another_case: bool,
    /// What that listing showed in place of a folder above it.
    pub(crate) in_the_way: Option<(FilePath, Metadata)>,
    /// The bytes that the observer has been told of.
    pub(crate) reported: u64,
}

impl FileTask {
    pub(crate) async fn perform(mut self, run: &Run) -> (FilePath, Outcome) {
        let outcome = match self.transfer(run).await {
            Ok(outcome) => outcome,
            Err(error) if run.options.no_clobber && error.kind() == ErrorKind::AlreadyExists => {
                Outcome::Skipped
            }
            Err(error) => Outcome::Failed(error),
        };
        let rest = self.metadata.size.saturating_sub(self.reported);
        run.observer.observe(if matches!(outcome, Outcome::Transferred { .. }) {
            Event::Progressed(rest)
        } else {
            Event::Spared(rest)
        });
        (self.name, outcome)
    }

    async fn transfer(&mut self, run: &Run) -> Result<Outcome> {
        let refuse = |message| {
            self.source
                .error("copy", ErrorKind::Unsupported, message)
                .with_advice("exclude it, or copy it by itself")
        };
        match self.metadata.kind {
            EntryKind::File => {}
            EntryKind::Directory => {
                return Err(refuse("it is a link to a folder, which is not followed"));
            }
            EntryKind::Other => return Err(refuse("it is a dangling link, a device or a pipe")),
        }
        let is_within_one_server = self.source.connection.is_clone_of(&self.target.connection);
        if run.action == Action::Move && !self.metadata.is_size_known && !is_within_one_server {
            return Err(refuse(
                "only an export of it can be read, so a move would lose the original",
            ));
        }
        if !self.is_needed(run).await? {
            return Ok(Outcome::Skipped);
        }
        if run.options.dry_run {
            return Ok(Outcome::Transferred { bytes: self.metadata.size });
        }
        if is_within_one_server {
            // A file server cannot copy by itself, so this too is a stream.
            let is_streamed = self.source.connection.capabilities().real_directories;
            let mut attempts = 1;
            while let Err(error) = Box::pin(self.within_one_server(run)).await {
                let may_pass = error.kind() == ErrorKind::Temporary && run.action != Action::Move;
                if !may_pass || !is_streamed || attempts == ATTEMPTS {
                    return Err(error);
                }
                attempts += 1;
            }
            return Ok(Outcome::Transferred { bytes: self.metadata.size });
        }

        if run.action == Action::Move {
            Box::pin(aliases::refuse_same_file(&self.source, &self.target)).await?;
        }
        let _admitted = self.admit(run).await;
        let mut attempts = 1;
        let (read, written) = loop {
            match Box::pin(self.stream(run)).await {
                Err(error)
                    if error.kind() == ErrorKind::Temporary
                        && self.reported > 0
                        && attempts < ATTEMPTS =>
                {
                    attempts += 1
                }
                streamed => break streamed?,
            }
        };
        if run.action == Action::Move {
            Box::pin(self.delete_source(&read, &written)).await?;
        }
        Ok(Outcome::Transferred { bytes: written.size })
    }

    async fn admit<'a>(&self, run: &'a Run) -> Option<SemaphorePermit<'a>> {
        run.memory
            .acquire_many(self.metadata.size.min(ByteBudget::PART_SIZE as u64) as u32)
            .await
            .ok()
    }

    async fn is_needed(&self, run: &Run) -> Result<bool> {
        if run.options.no_clobber {
            return Ok(self.existing.is_none() && self.target.find().await?.is_none());
        }
        if run.action != Action::Sync {
            return Ok(true);
        }
        let existing = match &self.in_the_way {
            // The listing did not enter this link.
            Some((_, link)) if link.is_directory() && !run.options.delete => {
                self.target.find().await?
            }
            // What lies behind it may be deleted under its other name.
            Some((name, link)) if link.is_directory() => {
                let message =
                    format!("`{name}` is a link in the target, which `delete` does not follow");
                return Err(self
                    .target
                    .error("write", ErrorKind::NotADirectory, &message)
                    .with_advice("delete the link, or exclude it"));
            }
            Some((name, _)) if self.target.connection.capabilities().real_directories => {
                let message =
                    format!("`{name}` is a file in the target and a folder in the source");
                return Err(self
                    .target
                    .error("write", ErrorKind::NotADirectory, &message)
                    .with_advice("delete it from the target"));
            }
            _ if self.existing.is_none() && self.is_listed_in_another_case => {
                self.target.find().await?
            }
            _ => self.existing.clone(),
        };
        if let Some(existing) = &existing
            && compare::is_current(
                (&self.source, &self.metadata),
                (&self.target, existing),
                run.options.checksum,
            )
            .await?
        {
            return Ok(false);
        }
        compare::let_time_settle(&self.source, &self.metadata, &self.target).await;
        Ok(true)
    }

    /// A renamed link points elsewhere, or replaces the very file that it points to. Only a listing
    /// shows a link, and not every one does, so a source that is just like its target counts too.
    async fn may_be_link(&self) -> Result<bool> {
        if self.metadata.is_link || !self.source.connection.capabilities().real_directories {
            return Ok(self.metadata.is_link);
        }
        let Some(there) = self.target.find_if_allowed().await? else { return Ok(false) };
        Ok(self.source.find().await?.is_some_and(|here| !here.differs_from(&there)))
    }

    async fn within_one_server(&self, run: &Run) -> Result<()> {
        let (connection, from, to) =
            (&self.source.connection, &self.source.path, &self.target.path);
        let renames = run.action == Action::Move && !self.may_be_link().await?;
        if run.action == Action::Move && !renames {
            aliases::refuse_same_file(&self.source, &self.target).await?;
        }
        let is_on_server = renames || !connection.capabilities().real_directories;
        let _admitted = if is_on_server { None } else { self.admit(run).await };
        match (renames, self.target.can_refuse_clobbering(&run.options)) {
            (true, true) => connection.rename_if_absent(from, to).await,
            (true, false) => connection.rename(from, to).await,
            (false, true) => connection.copy_if_absent(from, to).await,
            (false, false) => connection.copy(from, to).await,
        }?;
        if run.action == Action::Move && !renames { connection.delete(from).await } else { Ok(()) }
    }

    /// Returns what was read and what was written.
    async fn stream(&mut self, run: &Run) -> Result<(Metadata, Written)> {
        // An object that was replaced since the listing is whole. A file that changed may not be.
        let reading = match self.source.connection.capabilities().versions {
            Versions::Weak => ReadOptions::new().known(self.metadata.clone()),
            Versions::Strong => ReadOptions::new(),
        };
        let reader = self.source.connection.read_with(&self.source.path, reading).await?;
        let read = reader.metadata().clone();
        let mut writing = WriteOptions::like(&read);
        writing.if_absent = self.target.can_refuse_clobbering(&run.options);
        writing.durable = run.action == Action::Move;

        let reported = &mut self.reported;
        let progress = |sent: u64| {
            run.observer.observe(Event::Progressed(sent.saturating_sub(*reported)));
            *reported = sent.max(*reported);
        };
        let written = self.target.connection.put_from(&self.target.path, reader, writing, progress);
        Ok((read, written.await?))
    }

    async fn delete_source(&self, read: &Metadata, written: &Written) -> Result<()> {
        let kept = |error: Error| error.with_advice("the source was not deleted");
        // A key that may only write has the confirmation of its write to go by.
        let copy = match self.target.find().await {
            Err(error)
                if error.kind() == ErrorKind::PermissionDenied && written.version.is_some() =>
            {
                None
            }
            found => Some(found.map_err(kept)?),
        };
        if copy.is_some_and(|copy| copy.is_none_or(|copy| copy.size != read.size)) {
            return Err(kept(self.target.error(
                "verify",
                ErrorKind::Corrupt,
                "the copy is missing or has another size",
            )));
        }
        match self.source.find().await.map_err(kept)? {
            Some(now) if now.differs_from(read) => {
                Err(kept(self.source.blame("move", ErrorKind::Changed)))
            }
            _ => self.source.connection.delete(&self.source.path).await,
        }
    }
}
