//! The one routine that copies or moves a file, whatever its two ends are.

mod last_look;
mod rename;
mod same_place;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use self::last_look::{LastLook, Progress, TargetBefore};
use super::Connection;
use crate::error::allow;
use crate::upload::{self, SMALL_FILE};
use crate::{
    Attributes, Error, ErrorKind, FilePath, Metadata, ReadOptions, Result, Tags, Versions,
    WriteOptions,
};

/// A stream that broke on its way into a file server cannot be repeated, but it can be read again.
const ATTEMPTS: u32 = 3;

/// The way from one connection to another, or to itself. It remembers what it learns of the two,
/// so keep one for the files of a run.
#[derive(Debug)]
pub struct Route {
    source: Connection,
    target: Connection,
    /// Whether a folder of the source and one of the target are the same.
    same_folders: Mutex<HashMap<[FilePath; 2], Arc<OnceCell<bool>>>>,
    refuses_conditions: AtomicBool,
}

/// One file to copy or move along a [`Route`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Delivery {
    /// The file, on the source.
    pub from: FilePath,
    /// Where it goes, on the target.
    pub to: FilePath,
    /// What a listing said of it. If a file server's file has changed since, the delivery fails.
    pub known: Option<Metadata>,
    /// Fail with [`ErrorKind::AlreadyExists`] rather than replace a file.
    pub if_absent: bool,
    /// Make it a move. The source is deleted only once it was read to its real end, the target has
    /// confirmed all that it can keep of it, and its path still holds that version.
    pub deletes_source: bool,
    /// Let a move take a source that a program is seen to have open for writing.
    pub takes_open_file: bool,
}

/// How a [`Delivery`] ended, unless it failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivered {
    /// The target has the file.
    Published {
        /// Its real size.
        bytes: u64,
    },
    /// Another run or program dealt with the file first, so nothing was written.
    Overtaken,
}

impl Delivery {
    /// A copy that may replace `to`.
    pub fn new(from: FilePath, to: FilePath) -> Self {
        Self {
            from,
            to,
            known: None,
            if_absent: false,
            deletes_source: false,
            takes_open_file: false,
        }
    }
}

/// One try at a delivery.
struct Attempt<'a> {
    route: &'a Route,
    delivery: &'a Delivery,
    before: TargetBefore,
    progress: &'a Arc<Progress>,
    /// The write was made to depend on the target still being as it was.
    is_conditional: bool,
}

impl Route {
    /// The route from `source` to `target`.
    pub fn new(source: &Connection, target: &Connection) -> Self {
        Self {
            source: source.clone(),
            target: target.clone(),
            same_folders: Mutex::default(),
            refuses_conditions: false.into(),
        }
    }

    /// Delivers one file, and tells `sent` how many of its bytes have gone so far.
    ///
    /// Once `stop` has ended, it gives up with [`ErrorKind::Closed`]. A move whose copy is being
    /// published goes on to its end, so that the next run does not deliver it again.
    pub async fn deliver(
        &self,
        delivery: &Delivery,
        stop: impl Future<Output = ()>,
        sent: impl FnMut(u64) + Send,
    ) -> Result<Delivered> {
        let progress = Arc::default();
        let mut work = pin!(self.try_repeatedly(delivery, &progress, sent));
        tokio::select! {
            biased;
            ended = &mut work => ended,
            () = stop => match progress.is_publishing() {
                true => work.await,
                false => Err(Error::new(ErrorKind::Closed, "the transfer was stopped")),
            },
        }
    }

    async fn try_repeatedly(
        &self,
        delivery: &Delivery,
        progress: &Arc<Progress>,
        mut sent: impl FnMut(u64) + Send,
    ) -> Result<Delivered> {
        let to = &delivery.to;
        let checked = self.target.check_can_write(to, !delivery.if_absent);
        checked.map_err(|error| self.target.blame(error, "write", to))?;
        if let Some(bytes) = Box::pin(self.rename(delivery, progress)).await? {
            return Ok(Delivered::Published { bytes });
        }
        let (mut attempts, mut earlier_failure) = (0, None::<Error>);
        let (read, bytes) = loop {
            attempts += 1;
            let before = Box::pin(self.look_at_target(delivery)).await?;
            let mut attempt =
                Attempt { route: self, delivery, before, progress, is_conditional: false };
            let mut has_sent = false;
            let mut tell = |bytes| {
                has_sent = true;
                sent(bytes);
            };
            let error = match Box::pin(attempt.publish(&mut tell)).await {
                Ok(published) => break published,
                Err(_) if progress.is_overtaken() => return Ok(Delivered::Overtaken),
                Err(error) => error,
            };
            match (error.kind(), earlier_failure) {
                (ErrorKind::NotFound, Some(earlier)) if !has_sent => {
                    return match earlier.kind() {
                        ErrorKind::AlreadyExists | ErrorKind::Changed => Ok(Delivered::Overtaken),
                        _ => Err(earlier),
                    };
                }
                _ if attempts == ATTEMPTS => return Err(error),
                // A file that has changed must settle again, where an object is whole at once.
                (ErrorKind::Changed, _)
                    if error.operation() != Some("write") && !self.source.stores_objects() =>
                {
                    return Err(error);
                }
                (ErrorKind::Temporary, _) if has_sent => {}
                (ErrorKind::Unsupported, _) if attempt.is_conditional => {
                    self.refuses_conditions.store(true, Relaxed)
                }
                (ErrorKind::AlreadyExists | ErrorKind::Changed | ErrorKind::OutcomeUnknown, _)
                    if attempt.is_conditional => {}
                _ => return Err(error),
            }
            earlier_failure = Some(error);
        };
        if delivery.deletes_source {
            let deleted = Box::pin(self.delete_source(delivery, &read)).await;
            deleted.map_err(|error| error.with_advice("it was copied, and is not deleted"))?;
        }
        Ok(Delivered::Published { bytes })
    }

    async fn look_at_target(&self, delivery: &Delivery) -> Result<TargetBefore> {
        if !delivery.deletes_source {
            return Ok(TargetBefore::Unknown);
        }
        let before = TargetBefore::of(&self.target, &delivery.to).await?;
        if let TargetBefore::Present(found) = &before {
            self.refuse_same_file(delivery, found).await?;
        }
        Ok(before)
    }

    /// Some stores accept what they cannot keep. A copy that a consumer has taken, or that we may
    /// not see, has only its confirmation to go by.
    async fn ignored_attribute(
        &self,
        copy: &FilePath,
        wanted: &Attributes,
    ) -> Option<&'static str> {
        if wanted.storage_class.is_some()
            && let Some(kept) = self.target.stat(copy).await.ok()?.attributes
            && kept.storage_class != wanted.storage_class
        {
            return Some("storage class");
        }
        (wanted.tags == Tags::Unread && self.target.tags(copy).await.ok()?.is_empty())
            .then_some("tags")
    }

    async fn delete_source(&self, delivery: &Delivery, read: &Metadata) -> Result<()> {
        if let Some(wanted) = &read.attributes
            && self.target.capabilities().keeps_attributes
            && let Some(lost) = self.ignored_attribute(&delivery.to, wanted).await
        {
            let error =
                Error::new(ErrorKind::Unsupported, format!("the target did not keep its {lost}"));
            return Err(self.source.blame(error, "move", &delivery.from));
        }
        // Cancelling must not leave the file under a hidden name.
        let deleted = self.source.clone().delete_source(delivery.clone(), read.clone());
        self.source.perform("delete", &delivery.from, self.source.run_to_its_end(deleted)).await
    }
}

impl Attempt<'_> {
    /// Returns the version that was read, and its real size.
    async fn publish(&mut self, sent: &mut (impl FnMut(u64) + Send)) -> Result<(Metadata, u64)> {
        let (Route { source, target, .. }, Delivery { from, to, .. }) = (self.route, self.delivery);
        // An object that was replaced since the listing is whole. A file that changed may not be.
        let is_weak = source.capabilities().versions == Versions::Weak;
        let mut known = self.delivery.known.clone().filter(|_| is_weak);
        if source.is_clone_of(target) {
            let found = source.stat(from).await?;
            let copied = self.copy_on_server(&found, known.as_ref());
            match allow(ErrorKind::Unsupported, source.perform("copy", from, copied).await)? {
                Some(()) => return Ok((found.clone(), found.size)),
                None => known = Some(found),
            }
        }
        if self.delivery.deletes_source && known.as_ref().is_some_and(|it| !it.is_size_known) {
            let message = "only an export of it can be read, so a move would lose the original";
            let refusal = Error::new(ErrorKind::Unsupported, message);
            return Err(source.blame(refusal.with_advice("exclude it, or copy it"), "move", from));
        }
        let reading = known.into_iter().fold(ReadOptions::new(), ReadOptions::known);
        let reader = source.read_with(from, reading).await?;
        let read = reader.metadata().clone();
        let options = self.write_options(&read);
        Ok((read, target.put_from(to, reader, options, sent).await?.size))
    }

    async fn copy_on_server(&mut self, found: &Metadata, known: Option<&Metadata>) -> Result<()> {
        if found.is_directory() {
            return Err(Error::from(ErrorKind::IsADirectory)
                .with_advice("copy or move its files one by one"));
        }
        if known.is_some_and(|known| known.differs_from(found)) {
            return Err(ErrorKind::Changed.into());
        }
        let (connection, Delivery { from, to, if_absent, .. }) =
            (&self.route.source, self.delivery);
        let (source, target) = (&connection.locate(from), &connection.locate(to));
        let in_one_request = || {
            let timeout = connection.settings().timeout_to_process(found.size);
            let call = connection.call().repeatable(!if_absent).timeout(timeout);
            call.run(|session| async move { session.copy(source, found, target, !if_absent).await })
        };
        self.progress.set_publishing(self.delivery.deletes_source);
        let copied = connection.with_parents(target, in_one_request).await;
        if allow(ErrorKind::Unsupported, copied)?.is_some() {
            return Ok(());
        }
        self.progress.set_publishing(false);
        if !connection.capabilities().keeps_attributes {
            return Err(ErrorKind::Unsupported.into());
        }
        let mut options = self.write_options(found);
        options.attributes =
            connection.attributes_of(from, found, options.needs_all_attributes).await?;
        upload::copy_in_parts(connection, source, found, target, options).await
    }

    fn write_options(&mut self, read: &Metadata) -> WriteOptions {
        let Self { route: Route { source, target, refuses_conditions, .. }, delivery, .. } = *self;
        let mut options = WriteOptions::like(read);
        options.if_absent = delivery.if_absent;
        options.durable = delivery.deletes_source;
        options.needs_all_attributes = delivery.deletes_source;

        // The request that publishes an object can take long, and another run may publish meanwhile.
        let capabilities = target.capabilities();
        if !delivery.if_absent && target.stores_objects() && !refuses_conditions.load(Relaxed) {
            match &self.before {
                TargetBefore::Absent => options.if_absent = capabilities.atomic_create,
                TargetBefore::Present(found) if capabilities.conditional_replace => {
                    options.if_version = found.version.clone()
                }
                _ => {}
            }
            self.is_conditional = options.is_conditional();
        }
        // A small copy is published as soon as it is read, so it is spared one more request.
        if delivery.deletes_source || read.size > SMALL_FILE as u64 {
            let look = Arc::new(LastLook {
                source: source.clone(),
                target: target.clone(),
                delivery: delivery.clone(),
                read: read.clone(),
                before: self.before.clone(),
                progress: Arc::clone(self.progress),
            });
            options = options.last_check(move || Arc::clone(&look).approve());
        }
        options
    }
}
