//! Writing one block. Each packet is kept until it is confirmed, so that it can be sent again.

use std::collections::VecDeque;

use bytes::Bytes;
use dp_fs::Result;
use tokio::time::Instant;

use super::recovery::Placement;
use super::upload::Upload;
use crate::block::BlockId;
use crate::data_node::{Failure, Packet, Pipeline};

/// What even an empty packet counts for in the window, which so limits their number too.
const LEAST_WEIGHT: usize = 16 * 1024;

pub(super) struct BlockWriter<'a> {
    upload: &'a Upload,
    placement: Placement<'a>,
    pipeline: Pipeline,
    unconfirmed: VecDeque<Packet>,
    /// How many of those this pipeline has been sent.
    on_their_way: usize,
    size: u64,
    packets: i64,
    pub(super) last_sent: Instant,
}

impl<'a> BlockWriter<'a> {
    pub(super) async fn begin(upload: &'a Upload, previous: Option<BlockId>) -> Result<Self> {
        let (placement, pipeline) = Placement::find(upload, previous).await?;
        Ok(Self {
            upload,
            placement,
            pipeline,
            unconfirmed: VecDeque::new(),
            on_their_way: 0,
            size: 0,
            packets: 0,
            last_sent: Instant::now(),
        })
    }

    pub(super) fn room(&self) -> u64 {
        self.upload.lease.block_size - self.size
    }

    pub(super) async fn send(&mut self, data: Bytes) -> Result<()> {
        let packet = Packet::data(self.next_number(), self.size, data, self.upload.checksum);
        self.size += packet.data.len() as u64;
        self.unconfirmed.push_back(packet);
        self.advance(self.upload.window()).await
    }

    pub(super) async fn send_heartbeat(&mut self) -> Result<()> {
        self.unconfirmed.push_back(Packet::heartbeat());
        self.advance(0).await
    }

    pub(super) async fn close(mut self) -> Result<BlockId> {
        // The last packet syncs the block's move to its final place, but is not sent again after a
        // failure. This one is.
        let sync = self.upload.is_durable;
        if sync {
            let packet = Packet::mark(self.next_number(), self.size, false, sync);
            self.unconfirmed.push_back(packet);
        }
        // Data cannot be sent again once some DataNode has closed the block.
        self.advance(0).await?;
        let packet = Packet::mark(self.next_number(), self.size, true, sync);
        self.unconfirmed.push_back(packet);
        match self.exchange(0).await {
            Ok(()) => {
                let first = &self.placement.block.nodes[0];
                self.pipeline.finish(&self.upload.cluster.data_nodes, first);
            }
            Err(failure) => {
                drop(self.pipeline);
                self.placement.close_after(failure).await?;
            }
        }
        Ok(self.placement.block.id)
    }

    /// Sends all packets, and waits until no more than `window` bytes are unconfirmed.
    async fn advance(&mut self, window: usize) -> Result<()> {
        while let Err(failure) = self.exchange(window).await {
            self.pipeline.hang_up().await;
            self.pipeline = self.placement.resume_after(failure, self.size).await?;
            self.on_their_way = 0;
        }
        Ok(())
    }

    async fn exchange(&mut self, window: usize) -> Result<(), Failure> {
        while let Some(packet) = self.unconfirmed.get(self.on_their_way) {
            if let Err(failure) = self.pipeline.send(packet).await {
                // Before it hung up, the first DataNode may have said which one failed.
                return self.collect_confirmations(usize::MAX).await.and(Err(failure));
            }
            self.on_their_way += 1;
        }
        self.last_sent = Instant::now();
        self.collect_confirmations(window).await
    }

    async fn collect_confirmations(&mut self, window: usize) -> Result<(), Failure> {
        let weight = |packet: &Packet| packet.data.len().max(LEAST_WEIGHT);
        let mut outstanding: usize = self.unconfirmed.iter().map(weight).sum();
        while let Some(oldest) = self.unconfirmed.front().filter(|_| self.on_their_way > 0) {
            if outstanding > window {
                self.pipeline.confirm(oldest).await?;
            } else if !self.pipeline.try_to_confirm(oldest)? {
                break;
            }
            outstanding -= weight(oldest);
            self.placement.block.id.size += oldest.data.len() as u64;
            self.on_their_way -= 1;
            self.unconfirmed.pop_front();
        }
        Ok(())
    }

    fn next_number(&mut self) -> i64 {
        self.packets += 1;
        self.packets - 1
    }
}
