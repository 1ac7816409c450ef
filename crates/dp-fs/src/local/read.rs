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
use crate::connector::{Body, Download, Ending, ReadRequest, StreamBody};
use crate::{ByteRange, ErrorKind, Metadata, Result};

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

pub(super) fn open(path: &Path, range: &ByteRange, to_real_end: bool) -> Result<Download> {
    // Asked first, since opening a named pipe would block.
    let metadata = describe(&fs::metadata(path).map_err(missing_below_a_file)?);
    if !metadata.is_file() {
        return Ok(Download { metadata, body: StreamBody::empty(), checksum: None });
    }
    let mut file = File::open(path)?;
    let metadata = describe(&file.metadata()?);
    let range = ReadRequest { range, known: None, to_real_end }.expected_range(metadata.size);
    let has_true_size = metadata.size > READ_SIZE && ends_at(&file, metadata.size)?;
    if range.start > 0 || metadata.size > READ_SIZE {
        file.seek(SeekFrom::Start(range.start))?;
    }
    let expected = range.end - range.start;
    // The kernel's files, such as those in /proc, state sizes that are not theirs.
    let extent = if to_real_end { Extent::About(expected) } else { Extent::Exactly(expected) };
    // A small file is read now, which spares a second trip to a blocking thread.
    let read_early = (expected <= READ_SIZE).then(|| read_next(&file, extent)).transpose()?;
    let body = LocalBody { file: Arc::new(file), has_true_size, extent, read_early, at_end: None };
    Ok(Download { metadata, body: Box::new(body), checksum: None })
}

fn ends_at(mut file: &File, size: u64) -> Result<bool> {
    file.seek(SeekFrom::Start(size - 1))?;
    Ok(file.take(2).read_to_end(&mut Vec::new())? == 1)
}

/// How much is left to read.
#[derive(Clone, Copy)]
enum Extent {
    Exactly(u64),
    /// All of the file, which is expected to be this much.
    About(u64),
}

/// Some bytes, and the file's metadata if they are the last.
type Piece = (Vec<u8>, Option<Metadata>);

fn read_next(file: &File, extent: Extent) -> Result<Piece> {
    let (Extent::Exactly(expected) | Extent::About(expected)) = extent;
    let mut bytes = Vec::with_capacity(expected.min(READ_SIZE) as usize);
    let is_last = match extent {
        Extent::Exactly(left) => {
            file.take(left.min(READ_SIZE)).read_to_end(&mut bytes)? as u64 == left
        }
        Extent::About(_) => (file.take(READ_SIZE).read_to_end(&mut bytes)? as u64) < READ_SIZE,
    };
    let at_end = is_last.then(|| file.metadata()).transpose()?;
    Ok((bytes, at_end.as_ref().map(describe)))
}

struct LocalBody {
    file: Arc<File>,
    /// It is large, and was seen to end where its size says.
    has_true_size: bool,
    extent: Extent,
    read_early: Option<Piece>,
    at_end: Option<Metadata>,
}

#[async_trait]
impl Body for LocalBody {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let (file, extent) = (Arc::clone(&self.file), self.extent);
        let (bytes, at_end) = match self.read_early.take() {
            Some(piece) => piece,
            None if self.at_end.is_some() => return Ok(None),
            None => blocking(move || read_next(&file, extent)).await?,
        };
        let (Extent::Exactly(left) | Extent::About(left)) = &mut self.extent;
        *left = left.saturating_sub(bytes.len() as u64);
        self.at_end = at_end;
        Ok((!bytes.is_empty()).then(|| bytes.into()))
    }

    fn ending(&self) -> Ending {
        match self.extent {
            Extent::Exactly(_) => Ending::AtStatedSize,
            Extent::About(_) => Ending::Confirmed,
        }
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
        let LocalBody { file, has_true_size, .. } = (body as &dyn Any).downcast_ref()?;
        has_true_size
            .then(|| Self { file: Mutex::new(Arc::clone(file)), metadata: metadata.clone() })
    }

    pub(crate) fn size(&self) -> u64 {
        self.metadata.size
    }

    /// A range of at most [`READ_SIZE`] bytes, unless the file has changed.
    pub(crate) fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let locked = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut file = &**locked;
        file.seek(SeekFrom::Start(range.start))?;
        match read_next(file, Extent::Exactly(range.end - range.start))? {
            (bytes, Some(now)) if !now.differs_from(&self.metadata) => Ok(bytes),
            _ => Err(ErrorKind::Changed.into()),
        }
    }
}
