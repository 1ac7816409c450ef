use std::sync::Arc;
use std::time::Duration;

use dp_fs::connector::{Download, ListRequest, Page, ReadRequest, Session, Storage};
use dp_fs::http::Method;
use dp_fs::{Capabilities, Error, ErrorKind, FilePath, Metadata, Result, async_trait};
use serde_json::json;

use crate::api::{Api, DESCRIBED, FILES};
use crate::create::{Created, New};
use crate::file::{File, content_of};
use crate::login::Shared;
use crate::lookup::Missing;
use crate::write::drive_time;

pub(crate) struct DriveSession {
    pub(crate) api: Api,
    pub(crate) shared: Arc<Shared>,
}

impl DriveSession {
    pub(crate) fn metadata(&self, file: &File) -> Metadata {
        file.metadata(&self.shared.options.export_formats)
    }
}

#[async_trait]
impl Session for DriveSession {
    /// Versions are weak, since a download does not say which content it is of.
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            atomic_replace: true,
            case_sensitive: true,
            time_precision: Some(Duration::from_millis(1)),
            concurrency: 8,
            ..Capabilities::default()
        }
    }

    fn storage(&self) -> Storage<'_> {
        Storage::Objects(self)
    }

    async fn stat(&self, path: &FilePath) -> Result<Metadata> {
        match path.is_root() {
            true => self.fetch_top().await.map(|_| Metadata::directory()),
            false => Ok(self.metadata(&self.target(path).await?)),
        }
    }

    async fn list(&self, directory: &FilePath, request: ListRequest<'_>) -> Result<Page> {
        self.list_page(directory, request.cursor).await
    }

    async fn read(&self, path: &FilePath, request: ReadRequest<'_>) -> Result<Download> {
        self.download(path, request).await
    }

    async fn delete(&self, path: &FilePath) -> Result<()> {
        let (slot, file) = self.existing(path).await?;
        if file.is_folder() {
            return Err(ErrorKind::IsADirectory.into());
        }
        self.remove_file(&slot, &file.id).await
    }

    async fn create_directory(&self, path: &FilePath) -> Result<()> {
        self.folder(path, Missing::Create).await.map(drop)
    }

    async fn remove_directory(&self, path: &FilePath) -> Result<()> {
        if path.is_root() {
            return Err(Error::new(ErrorKind::InvalidInput, "the top of a drive always stays"));
        }
        let (slot, file) = self.existing(path).await?;
        self.remove_if_empty(&slot, &file.as_folder().ok_or(ErrorKind::NotADirectory)?).await
    }

    async fn rename(&self, from: &FilePath, to: &FilePath, _replace: bool) -> Result<()> {
        let (source, file) = self.existing(from).await?;
        if to.strip_prefix(from).is_some() {
            return Err(Error::new(ErrorKind::InvalidInput, "it cannot be moved into itself"));
        }
        let target = self.slot(to, Missing::Create).await?;
        let _turn = self.shared.slot_locks.hold(&target).await;
        if let Some(occupant) = self.occupant(&target).await? {
            crate::write::refuse_irreplaceable(&occupant)?;
            return Err(ErrorKind::AlreadyExists.into());
        }
        let parents = [
            ("addParents", target.parent.id.as_str()),
            ("removeParents", source.parent.id.as_str()),
        ];
        let query = if source.parent.id == target.parent.id { &[][..] } else { &parents };
        // Left out, the time would become that of the rename.
        let body = json!({ "name": target.name, "modifiedTime": file.modified_time });
        let moved = self.api.update(&file.id, query, &body).await;
        self.shared.folders.set(&source, None);
        if moved?.trashed {
            self.shared.folders.clear();
            return Err(Error::new(
                ErrorKind::Changed,
                "its new folder has just gone to the trash",
            )
            .with_advice("restore it from there"));
        }
        // The file has moved whatever comes of this, and a twin that stays is reported at its next use.
        if file.native_kind().is_none()
            && let Err(error) = self.keep_newest(&target).await
        {
            tracing::debug!(%error, "cannot look for a twin");
        }
        Ok(())
    }

    async fn copy(&self, from: &FilePath, source: &Metadata, to: &FilePath, _: bool) -> Result<()> {
        if !source.is_file() {
            return Err(ErrorKind::Unsupported.into());
        }
        let (original, md5) = match source.version.as_ref().and_then(content_of) {
            Some((id, md5)) => (id, Some(md5)),
            None => (self.target(from).await?.id, None),
        };
        let slot = self.slot(to, Missing::Create).await?;
        let _turn = self.shared.slot_locks.hold(&slot).await;
        // Only an upload replaces a file's content and keeps its id.
        let by_upload = || Err(ErrorKind::Unsupported.into());
        // A document takes no chosen id, so only a look shows whether it has been copied.
        let is_repeat = source.is_size_known && self.shared.new_ids.is_creating(&slot, New::File);
        if !is_repeat && self.occupant(&slot).await?.is_some() {
            return by_upload();
        }
        let (id, mut metadata) = self.new_item(&slot, New::File).await?;
        if let Some(fields) = metadata.as_object_mut() {
            fields.extend(drive_time(source.modified));
            // Google's own documents take no chosen id.
            fields.retain(|name, _| source.is_size_known || name != "id");
        }
        let request =
            self.api.request(Method::POST, &format!("{FILES}/{original}/copy"), &DESCRIBED);
        let answer = async { self.api.send_json(request, &metadata).await?.json().await }.await;
        match self.created((&slot, New::File, &id), answer).await? {
            // An earlier write's file. Its id stays unsettled, for the upload to find it by.
            Created::Earlier(file) if file.md5_checksum != md5 => return by_upload(),
            Created::Now(copy) | Created::Earlier(copy) if source.is_size_known => {
                self.leave_no_twin(&slot, &copy).await?
            }
            _ => {}
        }
        self.shared.new_ids.settle(&slot, New::File);
        Ok(())
    }
}
