//! Reading and writing the bytes of local files. Functions that are not `async` block.

use std::fs::{self, File, Permissions};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::task::{JoinHandle, spawn_blocking};

use super::session::missing_below_a_file;
use super::{blocking, joined};
use crate::connector::{Body, Download, FileWriter, StreamBody};
use crate::{ByteRange, Error, ErrorKind, Metadata, Result, WriteOptions};

const READ_SIZE: u64 = 512 * 1024;
/// A smaller file is written in the trip that finishes it.
const SMALLEST_BATCH: usize = 64 * 1024;
const LARGEST_BATCH: usize = 2 * 1024 * 1024;
const MOST_CHUNKS: usize = 32;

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

/// The file at `path`, if there is one and a rename may replace it.
pub(super) fn replaceable(path: &Path) -> Result<Option<fs::Metadata>> {
    match fs::metadata(path) {
        Ok(existing) if existing.is_file() => Ok(Some(existing)),
        Ok(existing) if existing.is_dir() => Err(ErrorKind::IsADirectory.into()),
        Ok(_) => Err(Error::new(
            ErrorKind::InvalidInput,
            "it is a device or a pipe, which a file must not replace",
        )),
        Err(_) => Ok(None),
    }
}

pub(super) fn create(
    path: &Path,
    replaces: Option<&Path>,
    exclusive: bool,
    options: WriteOptions,
) -> Result<Box<dyn FileWriter>> {
    let replaced = replaces.map(replaceable).transpose()?.flatten();
    let mut opener = File::options();
    opener.write(true).create(true).truncate(true).create_new(exclusive);
    // Private from the start, since whoever opens a file keeps it whatever its mode becomes.
    #[cfg(unix)]
    if let Some(mode) = replaced.as_ref().map(|_| 0o600).or(options.mode) {
        std::os::unix::fs::OpenOptionsExt::mode(&mut opener, mode);
    }
    let file = Arc::new(opener.open(path)?);
    Ok(Box::new(LocalWriter { file, queued: Vec::new(), writing: None, replaced, options }))
}

struct LocalWriter {
    file: Arc<File>,
    /// What waits for the next trip to a blocking thread.
    queued: Vec<Bytes>,
    writing: Option<JoinHandle<Result<()>>>,
    replaced: Option<fs::Metadata>,
    options: WriteOptions,
}

impl LocalWriter {
    async fn wait_for_disk(&mut self) -> Result<()> {
        match self.writing.take() {
            Some(writing) => joined(writing).await,
            None => Ok(()),
        }
    }
}

fn write_each(mut file: &File, chunks: &[Bytes]) -> Result<()> {
    Ok(chunks.iter().try_for_each(|bytes| file.write_all(bytes))?)
}

#[async_trait]
impl FileWriter for LocalWriter {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        self.queued.push(bytes);
        let is_busy = self.writing.as_ref().is_some_and(|writing| !writing.is_finished());
        let enough = if is_busy { LARGEST_BATCH } else { SMALLEST_BATCH };
        if self.queued.iter().map(Bytes::len).sum::<usize>() >= enough
            || self.queued.len() >= MOST_CHUNKS
        {
            self.wait_for_disk().await?;
            let (file, batch) = (Arc::clone(&self.file), std::mem::take(&mut self.queued));
            self.writing = Some(spawn_blocking(move || write_each(&file, &batch)));
        }
        Ok(())
    }

    async fn finish(mut self: Box<Self>) -> Result<Option<Metadata>> {
        self.wait_for_disk().await?;
        let Self { file, queued, replaced, options, .. } = *self;
        blocking(move || {
            write_each(&file, &queued)?;
            // Some mounts keep neither a mode nor a time, and the bytes matter more.
            let mode =
                replaced.map(|replaced| file.set_permissions(inherit_access(&file, &replaced)));
            let time = options.modified.map(|modified| file.set_modified(modified));
            for error in [mode, time].into_iter().flatten().filter_map(Result::err) {
                tracing::debug!(%error, "the file's mode or time was not kept");
            }
            if options.durable {
                file.sync_all()?;
            }
            Ok(Some(describe(&file.metadata()?)))
        })
        .await
    }
}

/// Gives `file` the owner and group of the one that it replaces, where we may, and returns a mode
/// that grants nobody more than before.
#[cfg(unix)]
fn inherit_access(file: &File, replaced: &fs::Metadata) -> Permissions {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    // New content does not inherit set-user-id.
    let mode = replaced.mode() & 0o777;
    let group = Some(replaced.gid());
    let keeps_group =
        fchown(file, Some(replaced.uid()), group).or_else(|_| fchown(file, None, group)).is_ok();
    let shared = mode >> 3 & mode & 0o7;
    Permissions::from_mode(if keeps_group { mode } else { mode & 0o700 | shared << 3 | shared })
}

#[cfg(not(unix))]
fn inherit_access(_: &File, replaced: &fs::Metadata) -> Permissions {
    replaced.permissions()
}
