//! Where an upload stands, and what to send next.

use dp_fs::connector::{Part, Payload};
use dp_fs::{ByteBudget, Error, ErrorKind, FilePath, Result, Version, WriteOptions};
use serde_json::{Value, json};

use crate::content_hash::{Blocks, ContentHasher};
use crate::entry::File;
use crate::error::{Answer, Failure};
use crate::path::remote_below_root;

/// Up to this length, a request is cheap to repeat and to wait for.
pub(crate) const SHORT_REQUEST: u64 = ByteBudget::PART_SIZE as u64;

/// One file on its way. It outlives attempts and tokens.
pub(crate) struct Upload {
    pub(crate) path: String,
    pub(crate) commit: Value,
    pub(crate) if_absent: bool,
    pub(crate) session_id: Option<String>,
    /// How many bytes the session is known to hold.
    pub(crate) stored: u64,
    pub(crate) is_closed: bool,
    /// A request to close it went out, after which it may take no more bytes.
    pub(crate) may_be_closed: bool,
    /// A commit went out and no answer came.
    pub(crate) may_be_published: bool,
    hasher: ContentHasher,
    /// The end of the last part that a request was made for.
    hashed: u64,
}

impl Upload {
    pub(crate) fn new(path: &FilePath, options: &WriteOptions) -> Result<Self> {
        let path = remote_below_root(path)?;
        let mode = if options.if_absent { "add" } else { "overwrite" };
        // Without `strict_conflict`, a file with the same content would count as ours.
        let mut commit =
            json!({ "path": path, "mode": { ".tag": mode }, "strict_conflict": options.if_absent });
        if let Some(time) = options.modified.and_then(|time| jiff::Timestamp::try_from(time).ok()) {
            commit["client_modified"] = format!("{time:.0}").into();
        }
        Ok(Self {
            path,
            commit,
            if_absent: options.if_absent,
            session_id: None,
            stored: 0,
            is_closed: false,
            may_be_closed: false,
            may_be_published: false,
            hasher: ContentHasher::default(),
            hashed: 0,
        })
    }

    /// How much of `part` the next request carries. Dropbox keeps nothing of a broken request, so
    /// a part that has failed goes on in short ones.
    pub(crate) fn next_length(&self, part: &Part) -> u64 {
        let rest = part.end().saturating_sub(self.stored);
        if self.hashed == part.end() { rest.min(SHORT_REQUEST) } else { rest }
    }

    /// The next bytes of `part` that the session lacks, with their content hash.
    pub(crate) async fn unsent(&mut self, part: &Part) -> Result<(Payload, String)> {
        let skipped = self.stored.checked_sub(part.offset).filter(|_| self.stored <= part.end());
        let skipped = skipped.ok_or_else(lost)?;
        let payload = part.payload.slice(skipped..skipped + self.next_length(part));
        let blocks = Blocks::of(&payload).await?;
        // The first time a part is seen, none of it has been sent.
        if self.hashed == part.offset {
            self.hasher.add_blocks(&blocks);
            self.hashed = part.end();
        }
        Ok((payload, blocks.content_hash()))
    }

    pub(crate) fn cursor(&self) -> Value {
        json!({ "session_id": self.session_id, "offset": self.stored })
    }

    /// Moves on to where Dropbox says the session stands, or gives `failure` back.
    pub(crate) fn resume(&mut self, failure: Failure, part: &Part) -> Answer<()> {
        match failure.correct_offset() {
            Some(offset) if offset > self.stored && offset <= part.end() => self.stored = offset,
            Some(_) => return Err(lost().into()),
            None => return Err(failure),
        }
        Ok(())
    }

    pub(crate) fn is_content_of(&self, file: &File) -> bool {
        let ours = self.hasher.clone().finish();
        file.size == self.hashed && file.content_hash.as_ref().is_none_or(|theirs| *theirs == ours)
    }

    pub(crate) fn verified(&self, file: &File) -> Result<Option<Version>> {
        if !self.is_content_of(file) {
            return Err(Error::new(
                ErrorKind::Corrupt,
                "Dropbox stored other bytes than were sent",
            )
            .with_advice("write the file again; its version history has the one before"));
        }
        Ok(Some(file.version()))
    }
}

pub(crate) fn lost() -> Error {
    Error::new(ErrorKind::Other, "the upload session does not hold the bytes that were sent")
        .with_advice("write the file again")
}
