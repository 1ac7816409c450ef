//! The lines of one listing, and whether they are all of it.

use std::time::SystemTime;

use bytes::BytesMut;
use dp_fs::{Error, ErrorKind, FilePath, Result};

use super::repeats::Repeats;
use crate::error::broken;
use crate::listing::{self, Item};
use crate::reply::{Reply, without_line_end};
use crate::session::FtpSession;
use crate::transfer::{Transfer, confirmed};

pub(crate) const LONGEST_LINE: usize = 8 * 1024;
const MOST_LINES: usize = 1_000_000;
const MOST_BYTES: usize = 128 * 1024 * 1024;
const BUFFER_SIZE: usize = 64 * 1024;

/// The items of one listing, without the folder itself and its parent.
pub(super) struct Items {
    pub(super) session: FtpSession,
    pub(super) command: &'static str,
    /// `None` once the server has confirmed the end.
    pub(super) transfer: Option<Transfer>,
    buffer: BytesMut,
    /// Of the transfer under way.
    lines: usize,
    bytes: usize,
    repeats: Repeats,
}

impl Items {
    pub(super) const WITH_FACTS: &str = "MLSD";
    /// Without the option, vsftpd and others leave out names that start with a dot.
    pub(super) const WITH_HIDDEN: &str = "LIST -a";
    const PLAIN: &str = "LIST";

    /// Enters the folder first. That proves that it exists, where a listing may just be empty, and
    /// keeps its name out of `LIST`, which would take it for a pattern.
    pub(super) async fn open(session: &FtpSession, folder: &FilePath) -> Result<Self> {
        match session.enter(folder).await? {
            Ok(_) => Self::of_current_folder(session).await,
            Err(refusal) => Err(session.explain(&refusal, folder, true).await),
        }
    }

    pub(super) async fn of_current_folder(session: &FtpSession) -> Result<Self> {
        Self::listed_by(
            session,
            if session.features.has_facts { Self::WITH_FACTS } else { Self::WITH_HIDDEN },
        )
        .await
    }

    pub(super) async fn listed_by(session: &FtpSession, command: &'static str) -> Result<Self> {
        let mut items = Self {
            session: session.clone(),
            command,
            transfer: None,
            buffer: BytesMut::new(),
            lines: 0,
            bytes: 0,
            repeats: Repeats::default(),
        };
        items.start().await?;
        Ok(items)
    }

    async fn start(&mut self) -> Result<()> {
        loop {
            let refusal = match self.session.start_transfer(self.command, 0..0).await? {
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

    pub(super) async fn search(mut self, wanted: impl Fn(&Item) -> bool) -> Result<Option<Item>> {
        let mut found = None;
        // Read to the end, which keeps the session usable.
        while let Some(item) = self.next().await? {
            found = found.or(Some(item).filter(&wanted));
        }
        Ok(found)
    }

    pub(super) async fn next(&mut self) -> Result<Option<Item>> {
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
            if !item.is_self_or_parent() && self.repeats.is_new(&item.name) {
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
            if !transfer.data.receive(&mut self.buffer).await? {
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
            (transfer.data.has_ended_abruptly, transfer.stop_receiving().await?);
        let is_misread = may_have_misread && verdict.may_be_about_the_path();
        if !is_misread {
            check_whole(&confirmed(verdict)?)?;
        }
        if !self.buffer.is_empty() {
            return Err(broken("the listing was cut off"));
        }
        let lines = std::mem::take(&mut self.lines);
        self.bytes = 0;
        let may_be_cut = !is_misread && (has_ended_abruptly || self.session.tls.is_none());
        if may_be_cut && self.repeats.needs_another(lines, &self.session) {
            return self.start().await;
        }
        if may_have_misread && self.repeats.saw_nothing() {
            (self.command, self.repeats) = (Self::PLAIN, Repeats::default());
            self.start().await?;
        }
        Ok(())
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
