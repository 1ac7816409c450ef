use std::any::Any;
use std::fmt;
use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;

use super::Payload;
use crate::{Error, ErrorKind, FilePath, Metadata, Result, Version, WriteOptions};

/// How a server stores data, which decides how the core keeps half files out of sight.
#[derive(Clone, Copy)]
pub enum Storage<'a> {
    /// Bytes are visible as they arrive, so the core writes a hidden sibling and renames it.
    Files(&'a dyn Files),
    /// The service itself publishes an upload in one step.
    Objects(&'a dyn Objects),
}

impl<'a> Storage<'a> {
    pub(crate) fn files(self) -> Result<&'a dyn Files> {
        match self {
            Self::Files(files) => Ok(files),
            Self::Objects(_) => Err(ErrorKind::Unsupported.into()),
        }
    }

    pub(crate) fn objects(self) -> Result<&'a dyn Objects> {
        match self {
            Self::Objects(objects) => Ok(objects),
            Self::Files(_) => Err(ErrorKind::Unsupported.into()),
        }
    }
}

/// Writing to a server whose files grow in plain sight.
#[async_trait]
pub trait Files: Send + Sync {
    /// Creates or empties `path`. A missing parent is `NotFound`.
    async fn create(
        &self,
        path: &FilePath,
        request: CreateRequest<'_>,
    ) -> Result<Box<dyn FileWriter>>;

    /// Creates `path` and gives it all its `bytes`, which some can do in fewer steps.
    async fn put(
        &self,
        path: &FilePath,
        request: CreateRequest<'_>,
        bytes: Bytes,
    ) -> Result<Option<Metadata>> {
        write_whole(self.create(path, request).await?, bytes).await
    }

    /// Makes the names in `directory` survive a power cut, where the server can be told to.
    async fn sync_directory(&self, directory: &FilePath) -> Result<()> {
        let _ = directory;
        Ok(())
    }
}

/// How to create a file.
#[derive(Debug, Clone, Copy)]
pub struct CreateRequest<'a> {
    /// The file that this one will be renamed over. If it exists, the new file takes its
    /// permissions, so that a replace never widens access.
    pub replaces: Option<&'a FilePath>,
    /// Fail with `AlreadyExists` if the file exists.
    pub exclusive: bool,
    /// The time and durability to apply when the file is finished.
    pub options: &'a WriteOptions,
}

/// The mode for a replacement that cannot keep its file's group. People then move between "group"
/// and "other", so both get only what both had.
pub fn mode_for_another_group(mode: u32) -> u32 {
    let shared = mode & (mode >> 3) & 0o7;
    (mode & 0o700) | (shared << 3) | shared
}

/// A file that is being written. The core may drop it at any point, and then deletes the file.
#[async_trait]
pub trait FileWriter: Send {
    /// Appends `bytes`. It may return before the server confirms them, within a bounded window.
    async fn write(&mut self, bytes: Bytes) -> Result<()>;

    /// Waits until the server has confirmed every byte and closed the file. Returns the file's
    /// metadata if the server tells it, and the core then checks the size.
    async fn finish(self: Box<Self>) -> Result<Option<Metadata>>;
}

pub(crate) async fn write_whole(
    mut writer: Box<dyn FileWriter>,
    bytes: Bytes,
) -> Result<Option<Metadata>> {
    if !bytes.is_empty() {
        writer.write(bytes).await?;
    }
    writer.finish().await
}

/// Writing to a service that publishes an upload in one step.
///
/// Any call may be repeated after a lost reply, and on another session than the one that began
/// the upload.
#[async_trait]
pub trait Objects: Send + Sync {
    /// The service's limits on parts.
    fn part_rules(&self) -> PartRules;

    /// Publishes a file that is in memory and fits in one part.
    async fn put(
        &self,
        path: &FilePath,
        bytes: Bytes,
        options: &WriteOptions,
    ) -> Result<Option<Version>>;

    /// Begins an upload in parts, of which there may be only one.
    async fn begin(&self, path: &FilePath, options: &WriteOptions) -> Result<UploadState>;

    /// Sends a part, and publishes nothing.
    async fn put_part(&self, upload: &UploadState, part: &Part) -> Result<()>;

    /// Publishes the upload, whose parts come to `size` bytes. Where parts go one at a time, the
    /// last one comes here instead of to [`put_part`](Self::put_part).
    async fn complete(
        &self,
        upload: &UploadState,
        last: Option<&Part>,
        size: u64,
    ) -> Result<Option<Version>>;

    /// Discards the upload.
    async fn abort(&self, upload: &UploadState) -> Result<()>;

    /// Begins an upload whose `size` bytes the store fetches from another of its objects, for a
    /// copy that one request cannot make. Also returns the size of its parts.
    async fn begin_copy(
        &self,
        path: &FilePath,
        size: u64,
        options: &WriteOptions,
    ) -> Result<(UploadState, u64)> {
        let _ = (path, size, options);
        Err(ErrorKind::Unsupported.into())
    }

    /// Has the store fetch a part of such an upload.
    async fn copy_part(&self, upload: &UploadState, part: &CopiedPart<'_>) -> Result<()> {
        let _ = (upload, part);
        Err(ErrorKind::Unsupported.into())
    }
}

/// One piece of a copy within a store.
#[derive(Debug, Clone)]
pub struct CopiedPart<'a> {
    /// Its position, counted from 0.
    pub index: u64,
    /// The object that is copied.
    pub from: &'a FilePath,
    /// The version of it. Any other is `Changed`.
    pub source: &'a Metadata,
    /// The bytes of it.
    pub range: Range<u64>,
}

/// A service's limits on parts. Every part but the last is a multiple of
/// [`ByteBudget::PART_SIZE`](crate::ByteBudget::PART_SIZE).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PartRules {
    /// The most parts in one upload.
    pub max_parts: u64,
    /// The most bytes in one part.
    pub max_part_size: u64,
    /// The best size for a part that is sent straight from a local file, and so takes no memory.
    pub file_part_size: u64,
    /// How many parts may be under way at once. With 1 they are sent in order.
    pub concurrency: usize,
}

/// One piece of an upload. It is never empty.
#[derive(Debug, Clone)]
pub struct Part {
    /// Its position, counted from 0.
    pub index: u64,
    /// The offset of its first byte.
    pub offset: u64,
    /// Its bytes.
    pub payload: Payload,
}

impl Part {
    /// The offset that follows its last byte.
    pub fn end(&self) -> u64 {
        self.offset + self.payload.len()
    }
}

/// Whatever a connector must remember about an upload, such as its id.
pub struct UploadState(Box<dyn Any + Send + Sync>);

impl UploadState {
    /// Keeps `state`.
    pub fn new(state: impl Any + Send + Sync) -> Self {
        Self(Box::new(state))
    }

    /// The state that [`new`](Self::new) was given.
    pub fn get<T: Any>(&self) -> Result<&T> {
        self.0
            .downcast_ref()
            .ok_or_else(|| Error::new(ErrorKind::Other, "the upload is another connector's"))
    }
}

impl fmt::Debug for Storage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Files(_) => "Files",
            Self::Objects(_) => "Objects",
        })
    }
}

impl fmt::Debug for UploadState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UploadState").finish_non_exhaustive()
    }
}
