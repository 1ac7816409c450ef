//! Uploads. The request that publishes needs the turn to write. An upload that finds the turn free
//! sends its last bytes with that request; any other sends them at once and joins a batch. A long
//! request takes the turn only for its end.

use std::sync::Arc;

use dp_fs::connector::{Objects, Part, PartRules, Payload, UploadState};
use dp_fs::{ByteBudget, Bytes, FilePath, Result, Version, WriteOptions, async_trait};
use futures::StreamExt;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::{Mutex, oneshot};

use crate::entry::{File, Kind};
use crate::error::Answer;
use crate::session::DropBoxSession;
use crate::upload::{SHORT_REQUEST, Upload, lost};

/// The largest whole number of parts below Dropbox's 150 MiB for one request.
const LARGEST_REQUEST: u64 = 18 * ByteBudget::PART_SIZE as u64;
/// Enough to reach Dropbox's largest file, of 2 TiB, while parts stay small for long.
const MOST_PARTS: u64 = 100_000;

#[derive(Deserialize)]
struct Started {
    session_id: String,
}

impl DropBoxSession {
    async fn append(&self, upload: &mut Upload, part: &Part, close: bool) -> Answer<()> {
        loop {
            let (payload, content_hash) = upload.unsent(part).await?;
            let (length, chunks) = (payload.len(), payload.stream());
            let is_rest = upload.stored + length == part.end();
            let mut argument = json!({ "close": close && is_rest, "content_hash": content_hash });
            if upload.session_id.is_none() {
                let route = "files/upload_session/start";
                let started: Started = self.api.upload(route, &argument, length, chunks).await?;
                upload.session_id = Some(started.session_id);
            } else if length > 0 || close {
                argument["cursor"] = upload.cursor();
                let route = "files/upload_session/append_v2";
                match self.api.upload(route, &argument, length, chunks).await {
                    Ok(IgnoredAny) => {}
                    // An attempt whose reply was lost closed it. The commit checks its length.
                    Err(failure) if close && failure.has_tag("closed") => break,
                    Err(failure) => {
                        upload.resume(failure, part)?;
                        continue;
                    }
                }
            }
            if is_rest {
                break;
            }
            upload.stored += length;
        }
        (upload.stored, upload.is_closed) = (part.end(), close);
        Ok(())
    }

    /// Makes a request that publishes. For a short one, the caller has the turn.
    async fn commit(&self, route: &str, argument: &Value, payload: Payload) -> Answer<File> {
        let (length, mut sent) = (payload.len(), 0);
        let (hand_over, _turn) = oneshot::channel();
        let mut turn = (length > SHORT_REQUEST).then(|| (Arc::clone(&self.write_turn), hand_over));
        let chunks = payload.stream().then(move |chunk| {
            sent += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
            let turn = turn.take_if(|_| sent == length);
            async move {
                if let Some((turn, hand_over)) = turn {
                    let _ = hand_over.send(turn.lock_owned().await);
                }
                chunk
            }
        });
        self.api.upload(route, argument, length, chunks).await
    }

    /// Publishes with the rest of `last`. `None` means that the session stands elsewhere.
    async fn finish(&self, upload: &mut Upload, last: &Part) -> Answer<Option<File>> {
        let (payload, content_hash) = upload.unsent(last).await?;
        if upload.session_id.is_none() {
            let mut argument = upload.commit.clone();
            argument["content_hash"] = content_hash.into();
            return self.commit("files/upload", &argument, payload).await.map(Some);
        }
        let argument = json!({
            "cursor": upload.cursor(),
            "commit": upload.commit,
            "content_hash": content_hash,
        });
        upload.may_be_published = true;
        match self.commit("files/upload_session/finish", &argument, payload).await {
            Ok(file) => Ok(Some(file)),
            // Dropbox kept the bytes, so another try sends none.
            Err(failure) if failure.has_tag("path") => {
                upload.stored = last.end();
                Err(failure)
            }
            Err(failure) => upload.resume(failure, last).map(|()| None),
        }
    }

    async fn publish(&self, upload: &mut Upload, last: &Part) -> Answer<File> {
        while !upload.may_be_closed && upload.stored + upload.next_length(last) == last.end() {
            let is_short = upload.next_length(last) <= SHORT_REQUEST;
            // After a lost reply, only its ended session shows that a file which is there is ours.
            if !is_short && upload.if_absent && upload.session_id.is_none() {
                break;
            }
            let Ok(_turn) = is_short.then(|| self.write_turn.try_lock()).transpose() else { break };
            if let Some(file) = self.finish(upload, last).await? {
                return Ok(file);
            }
        }
        if !upload.is_closed {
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
        PartRules {
            max_parts: MOST_PARTS,
            max_part_size: LARGEST_REQUEST,
            file_part_size: LARGEST_REQUEST,
            concurrency: 1,
        }
    }

    async fn put(
        &self,
        path: &FilePath,
        bytes: Bytes,
        options: &WriteOptions,
    ) -> Result<Option<Version>> {
        let mut upload = Upload::new(path, options)?;
        let file =
            self.publish(&mut upload, &Part { index: 0, offset: 0, payload: bytes.into() }).await?;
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
