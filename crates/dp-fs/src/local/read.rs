//! Describing and reading local files. Functions that are not `async` block.

use std::any::Any;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;

use super::blocking;
use super::session::missing_below_a_file;
use crate::connector::{Body, Download, StreamBody};
use crate::{ByteRange, Error, ErrorKind, Metadata, Result};

const READ_SIZE: u64 = 512 * 1024;

pub(super) fn describe(metadata: &fs::Metadata) -> Metadata {
    let described = match metadata.file_type() {
        kind if kind.is_file() => Metadata::file(metadata.len()),
        kind if kind.is_dir() => Metadata::directory(),
        _ => Metadata::other(),
    };
    let described = described.with_modified(metadata.modified().ok()).with_weak_version();
    // A replacement of the same size and time still has another inode.
    #[cfg(unix)]
    let described = {
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        let version =
            described.version.as_ref().map(|weak| crate::Version::new(format!("{inode:x}-{weak}")));
        described
            .with_version(version)
            .with_mode(Some(std::os::unix::fs::MetadataExt::mode(metadata)))
    };
    described
}

pub(super) fn open(path: &Path, range: &ByteRange) -> Result<Download> {
    // Asked first, since opening a named pipe would block.
    let metadata = describe(&fs::metadata(path).map_err(missing_below_a_file)?);
    if !metadata.is_file() {
        return Ok(Download { metadata, body: StreamBody::empty(), checksum: None });
    }
    let mut file = File::open(path)?;
    let metadata = describe(&file.metadata()?);
    // The kernel's files, such as those in /proc, claim to be empty.
    if metadata.size == 0 && file.read(&mut [0])? > 0 {
        return Err(Error::new(ErrorKind::Changed, "the file holds more than its size says"));
    }
    let range = range.within(metadata.size);
    file.seek(SeekFrom::Start(range.start))?;
    let (file, remaining) = (Arc::new(file), range.end - range.start);
    // A small file is read now, which spares a second trip to a blocking thread.
    let read_early = (remaining <= READ_SIZE).then(|| read_next(&file, remaining)).transpose()?;
    let body = LocalBody { file, remaining, read_early, at_end: None };
    Ok(Download { metadata, body: Box::new(body), checksum: None })
}

/// Some bytes, and the file's metadata if they are the last.
type Piece = (Vec<u8>, Option<Metadata>);

fn read_next(file: &File, remaining: u64) -> Result<Piece> {
    let wanted = remaining.min(READ_SIZE);
    let mut bytes = Vec::with_capacity(wanted as usize);
    file.take(wanted).read_to_end(&mut bytes)?;
    let at_end = (bytes.len() as u64 == remaining).then(|| file.metadata()).transpose()?;
    Ok((bytes, at_end.as_ref().map(describe)))
}

struct LocalBody {
    file: Arc<File>,
    remaining: u64,
    read_early: Option<Piece>,
    at_end: Option<Metadata>,
}

#[async_trait]
impl Body for LocalBody {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let (file, remaining) = (Arc::clone(&self.file), self.remaining);
        let (bytes, at_end) = match self.read_early.take() {
            Some(piece) => piece,
            None => blocking(move || read_next(&file, remaining)).await?,
        };
        self.remaining -= bytes.len() as u64;
        self.at_end = at_end;
        Ok((!bytes.is_empty()).then(|| bytes.into()))
    }

    async fn finish(self: Box<Self>) -> Result<Option<Metadata>> {
        Ok(self.at_end)
    }
}

/// One version of a file, of which any range can be read.
pub(crate) struct OpenFile {
    /// Locked from a seek to the end of its read.
    file: Mutex<Arc<File>>,
    metadata: Metadata,
}

impl OpenFile {
    /// The file that `body` reads, if that is local. The body must then be left alone.
    pub(crate) fn behind(body: &dyn Body, metadata: &Metadata) -> Option<Self> {
        let LocalBody { file, .. } = (body as &dyn Any).downcast_ref()?;
        Some(Self { file: Mutex::new(Arc::clone(file)), metadata: metadata.clone() })
    }

    pub(crate) fn size(&self) -> u64 {
        self.metadata.size
    }

    /// A range of at most [`READ_SIZE`] bytes, unless the file has changed.
    pub(crate) fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let locked = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut file = &**locked;
        file.seek(SeekFrom::Start(range.start))?;
        match read_next(file, range.end - range.start)? {
            (bytes, Some(now)) if !now.differs_from(&self.metadata) => Ok(bytes),
            _ => Err(ErrorKind::Changed.into()),
        }
    }
}
