//! Reading a range of a block from one DataNode.

use std::io;
use std::ops::Range;

use bytes::{Buf, Bytes, BytesMut};
use prost::Message;
use tokio::io::AsyncWriteExt;

use super::messages::{CHECKSUM_OK, Header, PacketHeader, ReadBlock};
use super::{Checksum, DataNodes, Link};
use crate::block::{Block, Node};
use crate::inbox::{at_most, sent};
use crate::waiting::within;

/// Hadoop's own limit, for data and checksums together.
const LARGEST_PACKET: usize = 16 * 1024 * 1024;
const LONGEST_PACKET_HEADER: usize = 1024;
const READER: &str = "dp";

pub(crate) struct Download {
    link: Link,
    checksum: Checksum,
    wanted: Range<u64>,
    /// What is still to come. It is whole chunks, so it may reach past `wanted` at both ends.
    expected: Range<u64>,
    next_number: i64,
}

impl Download {
    pub(crate) async fn start(
        data_nodes: &DataNodes,
        node: &Node,
        block: &Block,
        wanted: Range<u64>,
    ) -> io::Result<Self> {
        let (offset, length) = (wanted.start, wanted.end - wanted.start);
        let request = ReadBlock { header: Header::new(block, READER), offset, length };
        let (link, response) = data_nodes.ask(node, &request, data_nodes.patience).await?;
        response.check()?;
        let info = response.read.ok_or_else(|| sent("no word on checksums"))?;
        let checksum = Checksum::new(info.checksum).ok_or_else(|| sent("an unknown checksum"))?;
        let chunk_size = checksum.chunk_size as u64;
        if offset.checked_sub(info.first_offset).is_none_or(|before| before >= chunk_size) {
            return Err(sent("another offset than was asked for"));
        }
        let end = wanted.end.checked_next_multiple_of(chunk_size).unwrap_or(u64::MAX);
        // A replica that is being appended to is longer than the NameNode knows.
        let expected = info.first_offset..end;
        Ok(Self { link, checksum, wanted, expected, next_number: 0 })
    }

    /// Appends the wanted bytes of the next packet, once they are verified, and nothing otherwise.
    pub(crate) async fn receive(
        &mut self,
        data_nodes: &DataNodes,
        target: &mut BytesMut,
    ) -> io::Result<()> {
        let start = target.len();
        let outcome = within(data_nodes.patience, self.receive_packet(target)).await;
        outcome.inspect_err(|_| target.truncate(start))
    }

    /// Takes the empty packet that follows the data, after which the connection can serve again.
    pub(crate) async fn finish(mut self, data_nodes: &DataNodes, node: &Node) -> io::Result<()> {
        let farewell = async {
            let (header, _) = self.receive_head().await?;
            if !header.is_last || header.length != 0 {
                return Err(sent("more than was asked for"));
            }
            self.link.outbox.write_all(&CHECKSUM_OK.encode_length_delimited_to_vec()).await
        };
        within(data_nodes.patience, farewell).await?;
        data_nodes.keep(node, self.link);
        Ok(())
    }

    async fn receive_packet(&mut self, target: &mut BytesMut) -> io::Result<()> {
        let (header, sums) = self.receive_head().await?;
        if header.length == 0 {
            return Err(sent("less than was asked for"));
        }
        let start = target.len();
        self.link.inbox.append(header.length as usize, target).await?;
        if !self.checksum.matches(&target[start..], &sums) {
            return Err(sent(format_args!("a wrong checksum near offset {}", header.offset)));
        }

        let place = |offset: u64| {
            start + (offset.clamp(header.offset, self.expected.start) - header.offset) as usize
        };
        let kept = place(self.wanted.start)..place(self.wanted.end);
        if kept.start > start {
            target.copy_within(kept.clone(), start);
        }
        target.truncate(start + kept.len());
        Ok(())
    }

    /// The header and the checksums of a packet, if it is the one that is due.
    async fn receive_head(&mut self) -> io::Result<(PacketHeader, Bytes)> {
        let inbox = &mut self.link.inbox;
        let mut lengths = inbox.take(6).await?;
        let payload = at_most(LARGEST_PACKET, lengths.get_u32() as usize, "a packet")?;
        let header = at_most(LONGEST_PACKET_HEADER, lengths.get_u16().into(), "a packet header")?;
        let header = PacketHeader::decode(inbox.take(header).await?)?;
        if (header.number, header.offset) != (self.next_number, self.expected.start) {
            return Err(sent("a packet out of order"));
        }
        if u64::from(header.length) > self.expected.end - self.expected.start {
            return Err(sent("more than was asked for"));
        }
        let length = at_most(LARGEST_PACKET, header.length as usize, "a packet")?;
        let sums = self.checksum.size_for(length);
        // The length of the payload counts itself.
        if payload != 4 + sums + length {
            return Err(sent("a packet whose lengths disagree"));
        }
        self.next_number += 1;
        self.expected.start += u64::from(header.length);
        Ok((header, inbox.take(sums).await?))
    }
}
