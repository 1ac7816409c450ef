//! Writing a block to a row of DataNodes, of which each passes it on to the next.

use std::io;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures::FutureExt;
use prost::Message;
use tokio::io::AsyncWriteExt;

use super::messages::{
    Acknowledgement, Header, PacketHeader, ReadBlock, SUCCESS, TransferBlock, WriteBlock, explain,
};
use super::{Checksum, DataNodes, LONGEST_MESSAGE, Link};
use crate::block::{Block, Node};
use crate::inbox::sent;
use crate::waiting::within;

const HEARTBEAT: i64 = -1;

pub(crate) struct Pipeline {
    link: Link,
    length: usize,
    patience: Duration,
}

#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Create,
    /// Going on in a new `generation`, after `sent` bytes, of which some may have been lost.
    Resume {
        generation: u64,
        sent: u64,
    },
    /// Closing a block that has all its bytes. No packet follows.
    Close {
        generation: u64,
    },
}

pub(crate) struct Failure {
    /// The position of the DataNode that failed, if one of them said which.
    pub(crate) culprit: Option<usize>,
    pub(crate) error: io::Error,
}

pub(crate) struct Packet {
    number: i64,
    /// Its lengths, header and checksums.
    head: Vec<u8>,
    pub(crate) data: Bytes,
}

impl Packet {
    pub(crate) fn data(number: i64, offset: u64, data: Bytes, checksum: Checksum) -> Self {
        let length = data.len() as u32;
        let header = PacketHeader { offset, number, length, is_last: false, sync: false };
        let mut head = head(&header, checksum.size_for(data.len()));
        checksum.sums(&data).for_each(|sum| head.extend_from_slice(&sum));
        Self { number, head, data }
    }

    /// One without data, which may end the block and may have it flushed to disk.
    pub(crate) fn mark(number: i64, offset: u64, is_last: bool, sync: bool) -> Self {
        let header = PacketHeader { offset, number, length: 0, is_last, sync };
        Self { number, head: head(&header, 0), data: Bytes::new() }
    }

    pub(crate) fn heartbeat() -> Self {
        Self::mark(HEARTBEAT, 0, false, false)
    }
}

/// The start of a packet, with room for `sums` bytes of checksums.
fn head(header: &PacketHeader, sums: usize) -> Vec<u8> {
    let payload = 4 + sums as u32 + header.length;
    let header = header.encode_to_vec();
    let mut head = Vec::with_capacity(6 + header.len() + sums);
    head.extend(payload.to_be_bytes());
    head.extend((header.len() as u16).to_be_bytes());
    head.extend(header);
    head
}

impl Pipeline {
    /// The size of `block` is how much of it all its DataNodes have confirmed.
    pub(crate) async fn open(
        data_nodes: &DataNodes,
        block: &Block,
        holder: &str,
        checksum: Checksum,
        stage: Stage,
    ) -> Result<Self, Failure> {
        let (first, others) =
            block.nodes.split_first().ok_or_else(|| io::Error::other("no DataNode is left"))?;
        let (stage, generation, most_received) = match stage {
            Stage::Resume { generation, sent } => (3, generation, sent),
            Stage::Close { generation } => (5, generation, block.id.size),
            Stage::Create => (6, 0, 0),
        };
        let request = WriteBlock {
            header: Header::new(block, holder),
            targets: others.iter().map(|node| node.info.clone()).collect(),
            stage,
            pipeline_size: block.nodes.len() as u32,
            least_received: block.id.size,
            most_received,
            generation,
            checksum: checksum.choice(),
            storage_type: first.storage_type,
            target_storage_types: others.iter().map(|node| node.storage_type).collect(),
            storage_id: first.storage_id.clone(),
            target_storage_ids: others.iter().map(|node| node.storage_id.clone()).collect(),
        };
        let patience = data_nodes.patience;
        let (link, response) = data_nodes.ask(first, &request, patience).await?;
        response.check().map_err(|error| {
            let is_named = |node: &Node| node.to_string() == response.first_bad_link;
            Failure { culprit: Some(block.nodes.iter().position(is_named).unwrap_or(0)), error }
        })?;
        Ok(Self { link, length: block.nodes.len(), patience })
    }

    pub(crate) async fn send(&mut self, packet: &Packet) -> Result<(), Failure> {
        let mut bytes = Buf::chain(&packet.head[..], &packet.data[..]);
        Ok(within(self.patience, self.link.outbox.write_all_buf(&mut bytes)).await?)
    }

    /// Waits until every DataNode has `packet`, which is the oldest that is not confirmed.
    pub(crate) async fn confirm(&mut self, packet: &Packet) -> Result<(), Failure> {
        let reply = within(self.patience, self.link.inbox.message(LONGEST_MESSAGE)).await?;
        self.judge(&reply, packet)
    }

    /// Like [`confirm`](Self::confirm), but only if the answer is here already.
    pub(crate) fn try_to_confirm(&mut self, packet: &Packet) -> Result<bool, Failure> {
        match self.link.inbox.message(LONGEST_MESSAGE).now_or_never() {
            Some(reply) => self.judge(&reply?, packet).map(|()| true),
            None => Ok(false),
        }
    }

    /// Tells the DataNodes that no more is coming this way.
    pub(crate) async fn hang_up(&mut self) {
        drop(self.link.outbox.shutdown().await);
    }

    /// After the last packet of a block is confirmed, the connection can serve again.
    pub(crate) fn finish(self, data_nodes: &DataNodes, first: &Node) {
        data_nodes.keep(first, self.link);
    }

    fn judge(&self, reply: &Acknowledgement, packet: &Packet) -> Result<(), Failure> {
        let statuses = &reply.statuses;
        match statuses.iter().rposition(|status| *status != SUCCESS) {
            Some(position) if position < self.length => {
                let error = io::Error::other(explain(Some(statuses[position])));
                Err(Failure { culprit: Some(position), error })
            }
            None if statuses.len() == self.length && reply.number == Some(packet.number) => Ok(()),
            _ => Err(sent("an acknowledgement that does not fit").into()),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self { culprit: None, error }
    }
}

impl DataNodes {
    /// The position of the DataNode to go on without. A silent one makes all before it fall silent
    /// too, so each is asked something by itself. If all answer, our own link is what failed.
    pub(crate) async fn find_culprit(&self, block: &Block, holder: &str) -> usize {
        if block.nodes.len() < 2 {
            return 0;
        }
        let nothing = ReadBlock { header: Header::new(block, holder), offset: 0, length: 0 };
        let questions = block.nodes.iter().map(|node| self.ask(node, &nothing, self.patience / 2));
        futures::future::join_all(questions).await.iter().position(Result::is_err).unwrap_or(0)
    }

    /// Has `source` send what it holds of the unfinished `block` to `target`.
    pub(crate) async fn copy(
        &self,
        block: &Block,
        holder: &str,
        source: &Node,
        target: &Node,
    ) -> io::Result<()> {
        let request = TransferBlock {
            header: Header::new(block, holder),
            target: target.info.clone(),
            storage_type: target.storage_type,
            storage_id: target.storage_id.clone(),
        };
        self.ask(source, &request, self.patience.saturating_mul(2)).await?.1.check()
    }
}
