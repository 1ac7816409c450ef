mod ranges;
mod segment;
mod to_end;

use std::fmt;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use tokio::io::AsyncBufRead;
use tokio_util::io::StreamReader;

use self::ranges::Ranges;
pub(crate) use self::segment::take_front;
use self::segment::{Reply, Source};
use self::to_end::ToEnd;
use crate::connector::{Download, Ending, ReadRequest, StreamBody};
use crate::local::OpenFile;
use crate::upload::SourceFile;
use crate::{
    ByteBudget, ByteRange, Connection, EntryKind, Error, ErrorKind, FilePath, Metadata,
    ReadOptions, Result,
};

/// The bytes of one version of a file, as a stream of chunks.
///
/// A broken read resumes at its offset. If the file changes, ends early or fails its checksum,
/// the reader ends with an error before it has yielded the last byte. A whole file is read to its
/// real end, which on some file servers is not where its metadata says.
pub struct Reader {
    metadata: Metadata,
    range: Range<u64>,
    chunks: BoxStream<'static, Result<Bytes>>,
    failure: Option<Error>,
    /// A large local file, while all of it is yet to be read.
    large_file: Option<Box<SourceFile>>,
    /// Where an object with attributes is, while all of it is yet to be read.
    whole_object: Option<(Connection, FilePath)>,
}

enum Chunks {
    Ranges(Box<Ranges>),
    ToEnd(Box<ToEnd>),
}

impl Chunks {
    async fn next(&mut self) -> Result<Option<Bytes>> {
        match self {
            Self::Ranges(ranges) => ranges.chunk().await,
            Self::ToEnd(whole) => whole.chunk().await,
        }
    }
}

impl Reader {
    pub(crate) async fn open(
        connection: &Connection,
        shown: &FilePath,
        options: ReadOptions,
    ) -> Result<Self> {
        connection.check_names_a_file(shown)?;
        let path = connection.locate(shown);
        let wants_nothing = match &options.range {
            ByteRange::Bounded(range) if range.start > range.end => {
                return Err(Error::new(ErrorKind::InvalidInput, "the range ends before it starts"));
            }
            ByteRange::Bounded(range) => range.is_empty(),
            range => *range == ByteRange::Suffix(0),
        };
        // Without its version, what a listing said cannot stand in for asking the server.
        let known =
            options.known.as_ref().filter(|known| known.is_file() && known.version.is_some());
        let to_real_end = options.range == ByteRange::All;
        let (located, request) = (&path, ReadRequest { range: &options.range, known, to_real_end });
        let opened = connection.call().hold(|session| async move {
            match wants_nothing {
                true => Ok(Download {
                    metadata: session.stat(located).await?,
                    body: StreamBody::empty(),
                    checksum: None,
                }),
                false => session.read(located, request).await,
            }
        });
        let (Download { metadata, body, checksum }, lease) = opened.await?;
        match metadata.kind {
            EntryKind::File => options.check(&metadata)?,
            EntryKind::Directory => return Err(ErrorKind::IsADirectory.into()),
            EntryKind::Other => {
                return Err(Error::new(ErrorKind::Unsupported, "it is not a regular file"));
            }
        }

        let range = options.range.within(metadata.size);
        let is_large = range == (0..metadata.size) && metadata.size > ByteBudget::PART_SIZE as u64;
        let large_file =
            is_large.then(|| OpenFile::behind(&*body, &metadata)).flatten().map(|file| {
                Box::new(SourceFile { file, connection: connection.clone(), shown: shown.clone() })
            });
        let source = Source {
            connection: connection.clone(),
            path,
            shown: shown.clone(),
            metadata: metadata.clone(),
        };
        let whole_object = (metadata.attributes.is_some() && range == (0..metadata.size))
            .then(|| (connection.clone(), shown.clone()));
        let reply = Reply { body, lease, end: range.end };
        let chunks = match reply.body.ending() {
            Ending::AtStatedSize => {
                Chunks::Ranges(Box::new(Ranges::new(source, range.clone(), Some(reply), checksum)))
            }
            _ => Chunks::ToEnd(Box::new(ToEnd::new(source, reply))),
        };
        let start = (connection.clone(), shown.clone(), chunks);
        let chunks = stream::try_unfold(start, |(connection, shown, mut chunks)| async move {
            let chunk = connection.perform("read", &shown, chunks.next()).await?;
            Ok(chunk.map(|chunk| (chunk, (connection, shown, chunks))))
        });
        Ok(Self {
            metadata,
            range,
            chunks: chunks.boxed(),
            failure: None,
            large_file,
            whole_object,
        })
    }

    pub(crate) fn whole_object(&mut self) -> Option<(Connection, FilePath)> {
        self.whole_object.take()
    }

    pub(crate) fn take_large_file(&mut self) -> Option<SourceFile> {
        self.large_file.take().map(|source| *source)
    }

    /// The whole file's metadata.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The offsets that this reader yields, going by the file's stated size.
    pub fn range(&self) -> Range<u64> {
        self.range.clone()
    }

    /// The next bytes, or `None` at the end. After a failure it keeps failing.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None => self.try_next().await,
        }
    }

    /// All remaining bytes, in memory.
    pub async fn bytes(mut self) -> Result<Bytes> {
        let mut chunks = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            chunks.push(chunk);
        }
        Ok(<[Bytes; 1]>::try_from(chunks)
            .map_or_else(|chunks| chunks.concat().into(), |[only]| only))
    }

    /// The same bytes through Tokio's reading traits.
    pub fn into_async_read(self) -> impl AsyncBufRead + Send + Unpin + 'static {
        // A failure is repeated, so that it is never followed by what looks like a clean end.
        let chunks = stream::unfold(self, |mut reader| async move {
            Some((reader.chunk().await.transpose()?, reader))
        });
        StreamReader::new(chunks.fuse().boxed())
    }
}

impl Stream for Reader {
    type Item = Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        (self.large_file, self.whole_object) = (None, None);
        let polled = self.chunks.poll_next_unpin(context);
        if let Poll::Ready(Some(Err(error))) = &polled {
            self.failure = Some(error.clone());
        }
        polled
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("metadata", &self.metadata)
            .field("range", &self.range)
            .finish_non_exhaustive()
    }
}
