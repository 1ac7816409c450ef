//! Uploads. The request that publishes needs the turn to write. An upload that finds the turn free
//! sends its last bytes with that request; any other sends them at once and joins a batch.

use dp_fs::connector::{Objects, Part, PartRules, UploadState};
use dp_fs::{
    ByteBudget, Bytes, Error, ErrorKind, FilePath, Result, Version, WriteOptions, async_trait,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::content_hash::{Blocks, ContentHasher};
use crate::entry::{File, Kind};
use crate::error::{Answer, Failure};
use crate::path::remote_below_root;
use crate::session::DropBoxSession;

/// The largest whole number of parts below Dropbox's 150 MiB for one request.
const LARGEST_REQUEST: u64 = 18 * ByteBudget::PART_SIZE as u64;
/// Enough to reach Dropbox's largest file, of 2 TiB, while parts stay small for long.
const MOST_PARTS: u64 = 100_000;

/// One file on its way. It outlives attempts and tokens.
struct Upload {
    path: String,
    commit: Value,
    session_id: Option<String>,
    /// How many bytes the session is known to hold.
    stored: u64,
    is_closed: bool,
    /// A request to close it went out, after which it may take no more bytes.
    may_be_closed: bool,
    /// A commit went out and no answer came.
    may_be_published: bool,
    hasher: ContentHasher,
    hashed: u64,
}

#[derive(Deserialize)]
struct Started {
    session_id: String,
}

impl Upload {
    fn new(path: &FilePath, options: &WriteOptions) -> Result<Self> {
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
            session_id: None,
            stored: 0,
            is_closed: false,
            may_be_closed: false,
            may_be_published: false,
            hasher: ContentHasher::default(),
            hashed: 0,
        })
    }

    /// What the session lacks of `part`, with its content hash.
    async fn unsent(&mut self, part: &Part) -> Result<(Bytes, String)> {
        let skipped = self.stored.checked_sub(part.offset).and_then(|n| usize::try_from(n).ok());
        let bytes =
            part.bytes.slice(skipped.filter(|n| *n <= part.bytes.len()).ok_or_else(lost)?..);
        let blocks = Blocks::of(&bytes).await?;
        // The first time a part is seen, none of it has been sent.
        if self.hashed == part.offset {
            self.hasher.add_blocks(&blocks);
            self.hashed = end_of(part);
        }
        Ok((bytes, blocks.content_hash()))
    }

    fn cursor(&self) -> Value {
        json!({ "session_id": self.session_id, "offset": self.stored })
    }

    /// Moves on to where Dropbox says the session stands, or gives `failure` back.
    fn resume(&mut self, failure: Failure, part: &Part) -> Answer<()> {
        match failure.correct_offset() {
            Some(offset) if offset > self.stored && offset <= end_of(part) => self.stored = offset,
            Some(_) => return Err(lost().into()),
            None => return Err(failure),
        }
        Ok(())
    }

    fn is_content_of(&self, file: &File) -> bool {
        let ours = self.hasher.clone().finish();
        file.size == self.hashed && file.content_hash.as_ref().is_none_or(|theirs| *theirs == ours)
    }

    fn verified(&self, file: &File) -> Result<Option<Version>> {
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

fn end_of(part: &Part) -> u64 {
    part.offset + part.bytes.len() as u64
}

fn lost() -> Error {
    Error::new(ErrorKind::Other, "the upload session does not hold the bytes that were sent")
        .with_advice("write the file again")
}

impl DropBoxSession {
    async fn append(&self, upload: &mut Upload, part: &Part, close: bool) -> Answer<()> {
        loop {
            let (bytes, content_hash) = upload.unsent(part).await?;
            let mut argument = json!({ "close": close, "content_hash": content_hash });
            if upload.session_id.is_none() {
                let started: Started =
                    self.api.upload("files/upload_session/start", &argument, bytes).await?;
                upload.session_id = Some(started.session_id);
                break;
            }
            if bytes.is_empty() && !close {
                break;
            }
            argument["cursor"] = upload.cursor();
            match self.api.upload("files/upload_session/append_v2", &argument, bytes).await {
                Ok(IgnoredAny) => break,
                // An attempt whose reply was lost closed it. The commit checks its length.
                Err(failure) if close && failure.has_tag("closed") => break,
                Err(failure) => upload.resume(failure, part)?,
            }
        }
        (upload.stored, upload.is_closed) = (end_of(part), close);
        Ok(())
    }

    async fn finish(&self, upload: &mut Upload, last: &Part) -> Answer<File> {
        loop {
            let (bytes, content_hash) = upload.unsent(last).await?;
            let argument = json!({
                "cursor": upload.cursor(),
                "commit": upload.commit,
                "content_hash": content_hash,
            });
            upload.may_be_published = true;
            match self.api.upload("files/upload_session/finish", &argument, bytes).await {
                Ok(file) => return Ok(file),
                // Dropbox kept the bytes, so another try sends none.
                Err(failure) if failure.has_tag("path") => {
                    upload.stored = end_of(last);
                    return Err(failure);
                }
                Err(failure) => upload.resume(failure, last)?,
            }
        }
    }

    async fn publish(&self, upload: &mut Upload, last: &Part) -> Answer<File> {
        if !upload.is_closed {
            if !upload.may_be_closed
                && let Ok(_turn) = self.write_turn.try_lock()
            {
                if upload.session_id.is_some() {
                    return self.finish(upload, last).await;
                }
                let (bytes, content_hash) = upload.unsent(last).await?;
                let mut argument = upload.commit.clone();
                argument["content_hash"] = content_hash.into();
                return self.api.upload("files/upload", &argument, bytes).await;
            }
            upload.may_be_closed = true;
            self.append(upload, last, true).await?;
        }
        upload.may_be_published = true;
        let argument = json!({ "cursor": upload.cursor(), "commit": upload.commit });
        self.commit_in_batch(&upload.path, argument).await
    }
}

#[async_trait]
impl Objects for DropBoxSession {
    fn part_rules(&self) -> PartRules {
        PartRules { max_parts: MOST_PARTS, max_part_size: LARGEST_REQUEST, concurrency: 1 }
    }

    async fn put(
        &self,
        path: &FilePath,
        bytes: Bytes,
        options: &WriteOptions,
    ) -> Result<Option<Version>> {
        let mut upload = Upload::new(path, options)?;
        let file = self.publish(&mut upload, &Part { index: 0, offset: 0, bytes }).await?;
        upload.verified(&file)
    }

    /// Makes no request: the session starts with the first part.
    async fn begin(&self, path: &FilePath, options: &WriteOptions) -> Result<UploadState> {
        Ok(UploadState::new(Mutex::new(Upload::new(path, options)?)))
    }

    async fn put_part(&self, upload: &UploadState, part: &Part) -> Result<()> {
        let mut upload = upload.get::<Mutex<Upload>>()?.lock().await;
        Ok(self.append(&mut upload, part, false).await?)
    }

    async fn complete(
        &self,
        upload: &UploadState,
        last: Option<&Part>,
        _size: u64,
    ) -> Result<Option<Version>> {
        let mut upload = upload.get::<Mutex<Upload>>()?.lock().await;
        let last = last.ok_or_else(lost)?;
        let may_be_published = upload.may_be_published;
        let failure = match self.publish(&mut upload, last).await {
            Ok(file) => return upload.verified(&file),
            Err(failure) => failure,
        };
        // A session ends when it is published, so the file tells whether that happened.
        if may_be_published && (failure.has_tag("not_found") || failure.has_tag("closed")) {
            match self.entry(&upload.path).await.map(|entry| entry.kind) {
                Ok(Kind::File(file))
                    if file.content_hash.is_some() && upload.is_content_of(&file) =>
                {
                    return Ok(Some(file.version()));
                }
                Err(other) if !other.has_tag("not_found") => return Err(other.into()),
                _ => {}
            }
        }
        Err(failure.into())
    }

    /// Dropbox has no such call. A session that is left alone ends after seven days.
    async fn abort(&self, _: &UploadState) -> Result<()> {
        Ok(())
    }
}
