//! Listing a folder.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Instant, SystemTime};

use bytes::BytesMut;
use dp_fs::connector::{Listed, More, Page};
use dp_fs::{Error, ErrorKind, FilePath, Metadata, Result};
use futures::{StreamExt, stream};

use crate::error::broken;
use crate::listing::{self, Item, Kind};
use crate::reply::{Reply, without_line_end};
use crate::session::FtpSession;
use crate::transfer::{Transfer, confirmed};

pub(crate) const LONGEST_LINE: usize = 8 * 1024;
const MOST_LINES: usize = 1_000_000;
const MOST_BYTES: usize = 128 * 1024 * 1024;
/// How Pure-FTPd names an upload that it has not finished with.
const SERVERS_DRAFTS: [&[u8]; 2] = [b".pureftpd-upload.", b".pureftpd-rename."];
const BUFFER_SIZE: usize = 64 * 1024;
/// A smaller listing is read whole, and frees its session before the caller sees an entry.
const BATCH_SIZE: usize = 1000;
/// If this many repeats of a listing end abruptly too, that is the server's habit and no cut.
const MOST_REPEATS: usize = 4;

pub(crate) async fn first_page(session: &FtpSession, folder: &FilePath) -> Result<Page> {
    let items = Items::open(session, folder).await?;
    let mut lister = Lister { items, folder: folder.clone(), incomplete: Vec::new(), links: None };
    let entries = lister.next_batch().await?;
    if lister.is_done() {
        return Ok(Page { entries, more: More::Done });
    }
    let batches = stream::try_unfold(lister, |mut lister| async move {
        if lister.is_done() {
            return Ok(None);
        }
        Ok(Some((lister.next_batch().await?, lister)))
    });
    Ok(Page { entries, more: More::Stream(batches.boxed()) })
}

pub(crate) async fn has_entries(session: &FtpSession, folder: &FilePath) -> Result<bool> {
    Ok(Items::open(session, folder).await?.search(|_| true).await?.is_some())
}

/// Describes a file on a server that has neither `MLST` nor `SIZE`.
pub(crate) async fn find_in_parent(
    session: &FtpSession,
    path: &FilePath,
) -> Result<Option<Metadata>> {
    if session.enter(&path.parent().unwrap_or_default()).await?.is_err() {
        return Ok(None);
    }
    let name = path.name().unwrap_or_default().as_bytes();
    match Items::of_current_folder(session).await?.search(|item| item.name == name).await? {
        Some(item) => Ok(Some(item.with_exact_time(session.modified(path).await?).metadata())),
        None => Ok(None),
    }
}

/// Turns items into entries, and asks for what a listing leaves out.
struct Lister {
    items: Items,
    folder: FilePath,
    /// These wait for the end of the transfer, until which the server takes no commands.
    incomplete: Vec<Item>,
    /// The names that `LIST` shows as links, once it has been asked.
    links: Option<HashSet<Vec<u8>>>,
}

impl Lister {
    fn is_done(&self) -> bool {
        self.items.transfer.is_none() && self.incomplete.is_empty()
    }

    async fn next_batch(&mut self) -> Result<Vec<Listed>> {
        let (started, patience) = (Instant::now(), self.items.session.settings.timeout / 4);
        let mut batch = Vec::new();
        while batch.len() < BATCH_SIZE && started.elapsed() < patience {
            match self.items.next().await? {
                Some(item) if SERVERS_DRAFTS.iter().any(|draft| item.name.starts_with(draft)) => {}
                Some(item) if item.is_complete() && !self.may_be_linked_folder(&item) => {
                    let metadata = item.metadata();
                    batch.push(Listed::new(item.name, metadata));
                }
                Some(item) => self.incomplete.push(item),
                None => match self.incomplete.pop() {
                    Some(item) => batch.push(self.complete(item).await?),
                    None => break,
                },
            }
        }
        Ok(batch)
    }

    /// pyftpdlib's `MLSD` calls a link to a folder a folder, and a recursive delete would enter it.
    fn may_be_linked_folder(&self, item: &Item) -> bool {
        item.kind == Kind::Folder && self.items.command == Items::WITH_FACTS
    }

    async fn is_shown_as_link(&mut self, name: &[u8]) -> Result<bool> {
        if self.links.is_none() {
            let session = &self.items.session;
            let mut links = HashSet::new();
            let listed = async {
                session.enter(&self.folder).await?.map_err(|refusal| refusal.refusal())?;
                let mut items = Items::listed_by(session, Items::WITH_HIDDEN).await?;
                while let Some(item) = items.next().await? {
                    links.extend((item.kind == Kind::Link).then_some(item.name));
                }
                Result::<()>::Ok(())
            };
            // A server whose `LIST` cannot be had or read has only its `MLSD` to go by.
            if let Err(error) = listed.await
                && error.kind() == ErrorKind::Temporary
            {
                return Err(error);
            }
            self.links = Some(links);
        }
        Ok(self.links.as_ref().is_some_and(|links| links.contains(name)))
    }

    async fn complete(&mut self, item: Item) -> Result<Listed> {
        if self.may_be_linked_folder(&item) {
            let metadata = item.metadata().with_link(self.is_shown_as_link(&item.name).await?);
            return Ok(Listed::new(item.name, metadata));
        }
        let name = item.name.clone();
        let listed = item.metadata();
        let is_link = item.kind == Kind::Link;
        let metadata = match self.look_up(item).await {
            Err(error)
                if matches!(error.kind(), ErrorKind::InvalidName | ErrorKind::PermissionDenied) =>
            {
                None
            }
            found => found?,
        };
        Ok(Listed::new(name, metadata.unwrap_or(listed).with_link(is_link)))
    }

    async fn look_up(&self, item: Item) -> Result<Option<Metadata>> {
        let session = &self.items.session;
        let Ok(name) = str::from_utf8(&item.name) else { return Ok(None) };
        let path = self.folder.child(name)?;
        if item.kind == Kind::File && item.size.is_some() {
            return Ok(Some(item.with_exact_time(session.modified(&path).await?).metadata()));
        }
        session.find(&path).await
    }
}

/// The items of one listing, without the folder itself and its parent.
struct Items {
    session: FtpSession,
    command: &'static str,
    /// `None` once the server has confirmed the end.
    transfer: Option<Transfer>,
    buffer: BytesMut,
    lines: usize,
    bytes: usize,
}

impl Items {
    const WITH_FACTS: &str = "MLSD";
    /// Without the option, vsftpd and others leave out names that start with a dot.
    const WITH_HIDDEN: &str = "LIST -a";
    const PLAIN: &str = "LIST";

    /// Enters the folder first. That proves that it exists, where a listing may just be empty, and
    /// keeps its name out of `LIST`, which would take it for a pattern.
    async fn open(session: &FtpSession, folder: &FilePath) -> Result<Self> {
        match session.enter(folder).await? {
            Ok(_) => Self::of_current_folder(session).await,
            Err(refusal) => Err(session.explain(&refusal, folder, true).await),
        }
    }

    async fn of_current_folder(session: &FtpSession) -> Result<Self> {
        Self::listed_by(
            session,
            if session.features.has_facts { Self::WITH_FACTS } else { Self::WITH_HIDDEN },
        )
        .await
    }

    async fn listed_by(session: &FtpSession, command: &'static str) -> Result<Self> {
        let mut items = Self {
            session: session.clone(),
            command,
            transfer: None,
            buffer: BytesMut::new(),
            lines: 0,
            bytes: 0,
        };
        items.start().await?;
        Ok(items)
    }

    async fn start(&mut self) -> Result<()> {
        loop {
            let refusal = match self.session.start_transfer(self.command, 0).await? {
                Ok(transfer) => {
                    self.transfer = Some(transfer);
                    return Ok(());
                }
                Err(refusal) => refusal,
            };
            self.command = match self.command {
                Self::WITH_FACTS if refusal.is_unknown_command() => Self::WITH_HIDDEN,
                Self::WITH_HIDDEN if refusal.code >= 450 => Self::PLAIN,
                _ if refusal.mentions(&["no files found"]) => return Ok(()),
                _ => return Err(refusal.refusal()),
            };
        }
    }

    async fn search(mut self, wanted: impl Fn(&Item) -> bool) -> Result<Option<Item>> {
        let mut found = None;
        // Read to the end, which keeps the session usable.
        while let Some(item) = self.next().await? {
            found = found.or(Some(item).filter(&wanted));
        }
        Ok(found)
    }

    async fn next(&mut self) -> Result<Option<Item>> {
        while let Some(line) = self.next_line().await? {
            let line = without_line_end(&line);
            let item = match self.command {
                _ if line.is_empty() => continue,
                Self::WITH_FACTS => listing::parse_facts(line),
                _ if line.starts_with(b"total ") => continue,
                _ => listing::parse_list_line(line, SystemTime::now()),
            };
            let item = item.ok_or_else(|| {
                let line = String::from_utf8_lossy(line);
                let fault =
                    format_args!("the listing has a line in an unknown format: {line:.200}");
                Error::new(ErrorKind::Other, fault)
            })?;
            if !item.is_self_or_parent() {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }

    async fn next_line(&mut self) -> Result<Option<BytesMut>> {
        while let Some(transfer) = &mut self.transfer {
            let end = self.buffer.iter().take(LONGEST_LINE).position(|&byte| byte == b'\n');
            if let Some(end) = end {
                self.lines += 1;
                self.bytes += end + 1;
                if self.lines > MOST_LINES || self.bytes > MOST_BYTES {
                    return Err(too_large("has more than a million lines or 128 MiB"));
                }
                return Ok(Some(self.buffer.split_to(end + 1)));
            }
            if self.buffer.len() >= LONGEST_LINE {
                return Err(too_large("has a line of more than 8 KiB"));
            }
            self.buffer.reserve(BUFFER_SIZE);
            if !transfer.receive(&mut self.buffer).await? {
                self.end().await?;
            }
        }
        Ok(None)
    }

    async fn end(&mut self) -> Result<()> {
        let Some(transfer) = self.transfer.take() else { return Ok(()) };
        // A server that knows no options looks for a file called `-a`, and finds none.
        let may_have_misread = self.command == Self::WITH_HIDDEN && self.lines == 0;
        let (has_ended_abruptly, verdict) =
            (transfer.has_ended_abruptly, transfer.stop_receiving().await?);
        let is_misread = may_have_misread && verdict.may_be_about_the_path();
        if !is_misread {
            check_whole(&confirmed(verdict)?)?;
        }
        if !self.buffer.is_empty()
            || (has_ended_abruptly && !is_misread && self.is_longer_when_repeated().await?)
        {
            return Err(broken("the listing was cut off"));
        }
        if may_have_misread {
            self.command = Self::PLAIN;
            self.start().await?;
        }
        Ok(())
    }

    /// A listing announces no size, and is confirmed once it is sent, whether or not it arrives.
    async fn is_longer_when_repeated(&self) -> Result<bool> {
        let lacks_close_notify = &self.session.lacks_close_notify;
        let mut buffer = BytesMut::with_capacity(BUFFER_SIZE);
        for _ in 0..if lacks_close_notify.load(Relaxed) { 1 } else { MOST_REPEATS } {
            let started = self.session.start_transfer(self.command, 0).await?;
            let (mut transfer, mut length) = (started.map_err(|refusal| refusal.refusal())?, 0);
            while transfer.receive(&mut buffer).await? {
                length += buffer.len();
                if length > self.bytes {
                    return Ok(true);
                }
                buffer.clear();
            }
            let is_whole = !transfer.has_ended_abruptly;
            confirmed(transfer.stop_receiving().await?)?;
            if is_whole {
                return Ok(false);
            }
        }
        lacks_close_notify.store(true, Relaxed);
        Ok(false)
    }
}

/// Two servers confirm a listing and add that it is not all.
fn check_whole(verdict: &Reply) -> Result<()> {
    if verdict.mentions(&["failed to open directory"]) {
        return Err(verdict.error(ErrorKind::PermissionDenied));
    }
    if verdict.mentions(&["truncated"]) {
        let advice = "split the folder, or raise the server's limit (Pure-FTPd's `LimitRecursion`)";
        return Err(verdict.error(ErrorKind::Other).with_advice(advice));
    }
    Ok(())
}

fn too_large(fault: &str) -> Error {
    Error::new(ErrorKind::Other, format_args!("the listing {fault}"))
}
