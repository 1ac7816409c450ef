//! An upload of several parts, which goes on from wherever Drive says it stands.

use dp_fs::connector::{Part, Payload};
use dp_fs::http::header::{CONTENT_RANGE, LOCATION, RANGE};
use dp_fs::http::{Method, Reply, StatusCode, Url, malformed, with_body};
use dp_fs::{Error, ErrorKind, Result, Version};
use md5::{Digest, Md5};
use serde_json::{Map, Value, json};

use crate::error::{again, refusal};
use crate::file::{File, Id};
use crate::session::DriveSession;
use crate::slot::Slot;
use crate::write::hashed;

/// One file on its way. It outlives attempts and tokens.
pub(crate) struct Resumable {
    slot: Slot,
    replaces: Option<Id>,
    metadata: Map<String, Value>,
    /// Anyone who has it can write the file, so it is never shown.
    session: Option<Url>,
    stored: u64,
    /// A request went out unanswered, so `stored` may be behind.
    is_unsure: bool,
    md5: Md5,
    hashed: u64,
}

impl Resumable {
    pub(crate) fn new(slot: Slot, replaces: Option<Id>, mut metadata: Map<String, Value>) -> Self {
        if replaces.is_none() {
            metadata.insert("name".into(), json!(slot.name));
            metadata.insert("parents".into(), json!([slot.parent.id]));
        }
        let md5 = Md5::new();
        Self {
            slot,
            replaces,
            metadata,
            session: None,
            stored: 0,
            is_unsure: false,
            md5,
            hashed: 0,
        }
    }

    /// What to send next of `part`. Nothing, where that asks how much Drive holds.
    fn unsent(&self, part: &Part) -> Result<Payload> {
        match self.stored.checked_sub(part.offset).filter(|_| self.stored <= part.end()) {
            Some(skipped) if self.is_unsure => Ok(part.payload.slice(skipped..skipped)),
            Some(skipped) => Ok(part.payload.slice(skipped..u64::MAX)),
            None => Err(lost("Drive holds other bytes of the upload than were sent")),
        }
    }
}

fn lost(why: &str) -> Error {
    Error::new(ErrorKind::Other, why).with_advice("write the file again")
}

/// How many bytes a reply of 308 acknowledges. With no `Range` it is none.
fn acknowledged(reply: &Reply) -> Result<u64> {
    let Some(range) = reply.header(RANGE) else { return Ok(0) };
    let last = range.strip_prefix("bytes=0-").and_then(|last| last.parse::<u64>().ok());
    last.and_then(|last| last.checked_add(1)).ok_or_else(|| malformed("its range makes no sense"))
}

impl DriveSession {
    pub(crate) async fn open_session(&self, upload: &mut Resumable) -> Result<Url> {
        if let Some(session) = &upload.session {
            return Ok(session.clone());
        }
        let request = self.upload_request(upload.replaces.as_ref(), "resumable");
        let reply = self.api.send_json(request, &upload.metadata.clone().into()).await;
        let reply = reply.map_err(|error| self.explain_missing(&upload.slot.parent, error))?;
        let session = reply.header(LOCATION).and_then(|url| Url::parse(url).ok());
        (upload.stored, upload.is_unsure) = (0, false);
        Ok(upload.session.insert(session.ok_or_else(|| malformed("it names no session"))?).clone())
    }

    /// Returns the file once `total` bytes are there.
    pub(crate) async fn send_part(
        &self,
        upload: &mut Resumable,
        part: &Part,
        total: Option<u64>,
    ) -> Result<Option<File>> {
        if upload.hashed == part.offset {
            upload.md5 = hashed(upload.md5.clone(), part.payload.clone()).await?;
            upload.hashed = part.end();
        }
        let session = self.open_session(upload).await?;
        let of = total.map_or("*".to_owned(), |total| total.to_string());
        loop {
            let (bytes, start, is_query) = (upload.unsent(part)?, upload.stored, upload.is_unsure);
            let range = match bytes.len() {
                0 if !is_query && total.is_none() => return Ok(None),
                0 => format!("bytes */{of}"),
                length => format!("bytes {start}-{}/{of}", start + length - 1),
            };
            upload.is_unsure = true;
            let request = self.api.request_to(Method::PUT, session.clone());
            let request =
                with_body(request.header(CONTENT_RANGE, range), bytes.len(), bytes.stream());
            let reply = self.api.client.send(request).await?;
            match reply.status() {
                StatusCode::PERMANENT_REDIRECT => {
                    (upload.stored, upload.is_unsure) = (acknowledged(&reply)?, false);
                    if upload.stored <= start && !is_query {
                        return Err(again("Drive kept none of the bytes"));
                    }
                }
                status if status.is_success() && total.is_some() => {
                    return reply.json().await.map(Some);
                }
                status if status.is_success() => return Err(lost("Drive ended the upload early")),
                // Only the first part is still at hand to start over with.
                StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::GONE => {
                    let ended = format!("the upload session has ended ({})", reply.status());
                    upload.session = upload.session.take().filter(|_| part.offset > 0);
                    return Err(if part.offset == 0 { again(&ended) } else { lost(&ended) });
                }
                _ => return Err(refusal(reply).await),
            }
        }
    }

    pub(crate) async fn send_last(
        &self,
        upload: &mut Resumable,
        last: Option<&Part>,
        size: u64,
    ) -> Result<Option<Version>> {
        let last = last.ok_or_else(|| lost("the upload has no last part"))?;
        let is_new = upload.replaces.is_none();
        let file = self.send_part(upload, last, Some(size)).await?;
        let file = file.ok_or_else(|| lost("Drive did not end the upload"))?;
        if file.trashed {
            self.shared.folders.clear();
            return Err(Error::new(
                ErrorKind::Changed,
                "it went to the trash while it was written",
            )
            .with_advice("write it again"));
        }
        let version = self.verified(&file, (size, upload.md5.clone()), is_new).await?;
        if is_new {
            let _turn = self.shared.slot_locks.hold(&upload.slot).await;
            self.leave_no_twin(&upload.slot, &file).await?;
        }
        Ok(version)
    }
}
