//! Reading a range of one block from whichever of its replicas works.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use dp_fs::{Error, ErrorKind, Result};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::block::{Block, Node};
use crate::data_node::Download;
use crate::inbox::OVERSHOOT;
use crate::session::Cluster;

/// Packets are handed on together, since each piece costs its receiver a write.
const PIECE_SIZE: usize = 512 * 1024;
const LONGEST_GATHERING: Duration = Duration::from_millis(50);
/// For a usual packet that starts just short of the end of a piece, and for whole chunks.
const SPARE_ROOM: usize = 64 * 1024;
const MOST_FAULTS_SHOWN: usize = 4;

pub(super) struct Replicas {
    block: Block,
    unread: Range<u64>,
    /// The one in front is being read.
    candidates: VecDeque<Node>,
    download: Option<Download>,
    early_start: Option<AbortOnDropHandle<io::Result<Download>>>,
    has_delivered: bool,
    faults: Vec<String>,
}

impl Replicas {
    pub(super) fn new(cluster: &Cluster, mut block: Block, unread: Range<u64>) -> Self {
        let mut nodes = std::mem::take(&mut block.nodes);
        cluster.suspects.put_last(&mut nodes);
        let candidates = nodes.into();
        Self {
            block,
            unread,
            candidates,
            download: None,
            early_start: None,
            has_delivered: false,
            faults: Vec::new(),
        }
    }

    /// Asks the first DataNode now, so that its bytes are waiting when they are wanted.
    pub(super) fn start_early(&mut self, cluster: &Arc<Cluster>) {
        let Some(node) = self.candidates.front().cloned() else { return };
        let (cluster, block, range) =
            (Arc::clone(cluster), self.block.clone(), self.unread.clone());
        let start = async move { Download::start(&cluster.data_nodes, &node, &block, range).await };
        self.early_start = Some(AbortOnDropHandle::new(tokio::spawn(start)));
    }

    /// Some more of the range, which must not have ended.
    pub(super) async fn next(&mut self, cluster: &Cluster) -> Result<Bytes> {
        let left = usize::try_from(self.unread.end - self.unread.start).unwrap_or(usize::MAX);
        let room = left.saturating_add(OVERSHOOT).min(PIECE_SIZE + SPARE_ROOM);
        let mut piece = BytesMut::with_capacity(room + OVERSHOOT);
        while piece.is_empty() {
            let node = self.candidates.front().cloned().ok_or_else(|| self.exhausted())?;
            if let Err(error) = self.gather(cluster, &node, &mut piece).await {
                tracing::debug!(%error, "passing over {node} for {}", self.block.id);
                cluster.suspects.add(&node);
                self.candidates.pop_front();
                // A long pause of ours, or one broken connection, is no reason to give it up.
                if std::mem::take(&mut self.has_delivered) {
                    self.candidates.push_back(node);
                } else if self.faults.len() < MOST_FAULTS_SHOWN {
                    self.faults.push(format!("{node}: {error}"));
                }
            }
        }
        Ok(piece.freeze())
    }

    async fn gather(
        &mut self,
        cluster: &Cluster,
        node: &Node,
        piece: &mut BytesMut,
    ) -> io::Result<()> {
        let data_nodes = &cluster.data_nodes;
        let mut download = match (self.download.take(), self.early_start.take()) {
            (Some(download), _) => download,
            (None, Some(start)) => start.await??,
            (None, None) => {
                Download::start(data_nodes, node, &self.block, self.unread.clone()).await?
            }
        };
        let start = Instant::now();
        while !self.unread.is_empty() {
            let before = piece.len();
            if before >= PIECE_SIZE || (before > 0 && start.elapsed() >= LONGEST_GATHERING) {
                self.download = Some(download);
                return Ok(());
            }
            download.receive(data_nodes, piece).await?;
            self.unread.start += (piece.len() - before) as u64;
            self.has_delivered |= !piece.is_empty();
        }
        download.finish(data_nodes, node).await
    }

    fn exhausted(&self) -> Error {
        let why = match self.faults.is_empty() {
            true => "the NameNode knows of none that holds it".to_owned(),
            false => self.faults.join("; "),
        };
        let message = format!("no DataNode gave an intact copy of {} ({why})", self.block.id);
        Error::new(ErrorKind::Temporary, message)
            .with_advice("check that the DataNodes can be reached from here, and run `hdfs fsck`")
    }
}
