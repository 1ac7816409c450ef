//! Reading a range of a file, block by block. Only the kernel holds what is read ahead.

mod replicas;
mod stripes;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use dp_fs::connector::{Body, Download, ReadRequest, StreamBody};
use dp_fs::{Bytes, Error, ErrorKind, Metadata, Result, async_trait};

use self::stripes::Stripes;
use crate::block::Block;
use crate::name_node::{Locations, Striping};
use crate::session::{Cluster, HdfsSession, describe, missing_below_a_file};

/// How much of a file is located at a time, which keeps replies small and tokens fresh.
const LOCATED_AT_ONCE: u64 = 1024 * 1024 * 1024;
/// This far from the end of a block the next one is asked for, which hides its DataNode's start.
const LEAD: u64 = 8 * 1024 * 1024;

pub(crate) async fn start(
    session: &HdfsSession,
    path: String,
    request: ReadRequest<'_>,
) -> Result<Download> {
    // Older than the list of blocks, so that the core's last check sees any replacement.
    let metadata = match request.known.filter(|known| known.is_file()) {
        Some(known) => known.clone(),
        None => describe(&session.status(&path).await?),
    };
    if !metadata.is_file() {
        return Ok(Download { metadata, body: StreamBody::empty(), checksum: None });
    }
    let cluster = Arc::clone(&session.cluster);
    cluster.name_node.transfer_defaults().await?;
    let mut reader = Reader {
        cluster,
        path,
        file_size: metadata.size,
        unread: request.range.within(metadata.size),
        blocks: VecDeque::new(),
        striping: None,
        current: None,
        upcoming: None,
        may_locate_again: true,
    };
    reader.locate().await?;
    Ok(Download { metadata, body: Box::new(reader), checksum: None })
}

struct Reader {
    cluster: Arc<Cluster>,
    path: String,
    file_size: u64,
    unread: Range<u64>,
    /// The blocks that have been located and not begun.
    blocks: VecDeque<Block>,
    striping: Option<Striping>,
    current: Option<Stripes>,
    upcoming: Option<Stripes>,
    /// Tokens expire and blocks move, so a failure earns one fresh look, as does each after progress.
    may_locate_again: bool,
}

impl Reader {
    async fn locate(&mut self) -> Result<()> {
        let Range { start, end } = self.unread;
        let range = start..end.min(start.saturating_add(LOCATED_AT_ONCE));
        let located = self.cluster.name_node.locate(&self.path, range).await;
        let located = located.map_err(missing_below_a_file)?;
        // Neither the size nor the time of an open file shows the bytes in its last block.
        if located.is_being_written {
            return Err(Error::new(ErrorKind::Changed, "the file is still open for writing")
                .with_advice(
                    "wait for its writer, or if that died run `hdfs debug recoverLease`",
                ));
        }
        if located.file_size != self.file_size {
            return Err(ErrorKind::Changed.into());
        }
        (self.blocks, self.striping) = (self.row_of(&located)?, located.striping);
        Ok(())
    }

    /// The blocks from our offset on, each of which starts where the one before ends.
    fn row_of(&self, located: &Locations) -> Result<VecDeque<Block>> {
        let mut row = VecDeque::<Block>::new();
        for block in located.blocks() {
            let block = block?;
            let fits = match row.back() {
                Some(previous) => block.offset == previous.end(),
                None if block.end() <= self.unread.start => continue,
                None => block.offset <= self.unread.start,
            };
            // In a snapshot, the last block may have grown past the file's end, but not past a Java long.
            if !fits || i64::try_from(block.end()).is_err() {
                return Err(misfit());
            }
            if block.id.size > 0 {
                row.push_back(block);
            }
        }
        Ok(row)
    }

    async fn next_group(&mut self) -> Result<Stripes> {
        if let Some(group) = self.upcoming.take() {
            return Ok(group);
        }
        if self.blocks.is_empty() {
            // The file was there when the read began.
            self.locate().await.map_err(|error| match error.kind() {
                ErrorKind::NotFound => ErrorKind::Changed.into(),
                _ => error,
            })?;
        }
        self.take_group().ok_or_else(misfit)
    }

    /// The next located block, if any of it is wanted.
    fn take_group(&mut self) -> Option<Stripes> {
        let block = self.blocks.pop_front().filter(|block| block.offset < self.unread.end)?;
        let start = self.unread.start.saturating_sub(block.offset);
        let end = self.unread.end.min(block.end()) - block.offset;
        Some(Stripes::new(&self.cluster, block, self.striping, start..end))
    }
}

#[async_trait]
impl Body for Reader {
    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        while !self.unread.is_empty() {
            let mut group = match self.current.take() {
                Some(group) => group,
                None => self.next_group().await?,
            };
            if group.left() <= LEAD
                && self.upcoming.is_none()
                && let Some(upcoming) = self.take_group()
            {
                self.upcoming.insert(upcoming).start_early(&self.cluster);
            }
            match group.next(&self.cluster).await {
                Ok(bytes) => {
                    self.unread.start += bytes.len() as u64;
                    self.current = Some(group).filter(|group| group.left() > 0);
                    self.may_locate_again = true;
                    return Ok(Some(bytes));
                }
                Err(error) if !self.may_locate_again => return Err(error),
                Err(_) => {
                    self.blocks.clear();
                    (self.upcoming, self.may_locate_again) = (None, false);
                }
            }
        }
        Ok(None)
    }

    async fn finish(self: Box<Self>) -> Result<Option<Metadata>> {
        Ok(None)
    }
}

fn misfit() -> Error {
    Error::new(ErrorKind::Corrupt, "the file's blocks do not add up to its size")
        .with_advice("run `hdfs fsck` on it")
}
