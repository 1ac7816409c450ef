use std::fmt;
use std::ops::Range;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};

use crate::Result;
use crate::local::blocking;
use crate::upload::FileSpan;

/// Less than this is hashed sooner than a thread is woken.
const WORTH_A_THREAD: usize = 256 * 1024;

/// Bytes that can be read any number of times: from memory, or straight from a local file.
///
/// A file that has changed gives an error, at the latest in place of the last bytes. The core
/// reports that error, whatever an HTTP library has made of it.
#[derive(Clone)]
pub struct Payload(pub(crate) Content);

#[derive(Clone)]
pub(crate) enum Content {
    Memory(Bytes),
    File(FileSpan),
}

impl Payload {
    pub(crate) fn file(&self) -> Option<&FileSpan> {
        match &self.0 {
            Content::Memory(_) => None,
            Content::File(span) => Some(span),
        }
    }

    /// How many bytes it has.
    pub fn len(&self) -> u64 {
        match &self.0 {
            Content::Memory(bytes) => bytes.len() as u64,
            Content::File(span) => span.len(),
        }
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What it has of `range`.
    #[must_use]
    pub fn slice(&self, range: Range<u64>) -> Self {
        let Range { start, end } = crate::ByteRange::Bounded(range).within(self.len());
        Self(match &self.0 {
            Content::Memory(bytes) => Content::Memory(bytes.slice(start as usize..end as usize)),
            Content::File(span) => Content::File(span.slice(start..end)),
        })
    }

    /// The bytes, for sending. A file's earlier stream for the same part then fails.
    pub fn stream(&self) -> BoxStream<'static, Result<Bytes>> {
        match &self.0 {
            Content::Memory(bytes) => stream::iter([Ok(bytes.clone())]).boxed(),
            Content::File(span) => span.stream().boxed(),
        }
    }

    /// `digest` after `update` has given it all the bytes, away from the runtime's threads.
    pub async fn digest<D: Send + 'static>(
        &self,
        mut digest: D,
        update: fn(&mut D, &[u8]),
    ) -> Result<D> {
        match &self.0 {
            Content::File(span) => span.digest(digest, update).await,
            Content::Memory(bytes) if bytes.len() < WORTH_A_THREAD => {
                update(&mut digest, bytes);
                Ok(digest)
            }
            Content::Memory(bytes) => {
                let bytes = bytes.clone();
                blocking(move || {
                    update(&mut digest, &bytes);
                    Ok(digest)
                })
                .await
            }
        }
    }
}

impl From<Bytes> for Payload {
    fn from(bytes: Bytes) -> Self {
        Self(Content::Memory(bytes))
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Payload ({} bytes)", self.len())
    }
}
