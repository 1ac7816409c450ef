//! Taking bytes from a server. Each length that it announces meets a limit before it is believed.

use std::fmt::Display;
use std::io;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use prost::Message;
use tokio::io::AsyncReadExt;
use tokio::net::tcp::OwnedReadHalf;

const READ_AHEAD: usize = 8 * 1024;
/// Enough for the head and checksums of a usual packet, so that one read serves each packet.
pub(crate) const OVERSHOOT: usize = 1024;
const LONGEST_VARINT: usize = 10;

pub(crate) struct Inbox {
    socket: OwnedReadHalf,
    unread: BytesMut,
}

impl Inbox {
    pub(crate) fn new(socket: OwnedReadHalf) -> Self {
        Self { socket, unread: BytesMut::new() }
    }

    pub(crate) async fn take(&mut self, length: usize) -> io::Result<Bytes> {
        self.fill(length).await?;
        Ok(self.unread.split_to(length).freeze())
    }

    /// A message that follows its own length. Nothing is lost if this future is dropped.
    pub(crate) async fn message<M: Message + Default>(&mut self, limit: usize) -> io::Result<M> {
        let mut width = 1;
        self.fill(width).await?;
        while self.unread[width - 1] >= 0x80 && width < LONGEST_VARINT {
            width += 1;
            self.fill(width).await?;
        }
        let length = prost::decode_length_delimiter(&self.unread[..width])?;
        let whole = self.take(width + at_most(limit, length, "a message")?).await?;
        Ok(M::decode(&whole[width..])?)
    }

    /// Reads `length` bytes straight onto the end of `target`.
    pub(crate) async fn append(&mut self, length: usize, target: &mut BytesMut) -> io::Result<()> {
        let (end, at_hand) = (target.len() + length, length.min(self.unread.len()));
        target.reserve(length + OVERSHOOT);
        target.extend_from_slice(&self.unread[..at_hand]);
        self.unread.advance(at_hand);
        while target.len() < end {
            let room = end + OVERSHOOT - target.len();
            receive(&mut self.socket, &mut target.limit(room)).await?;
        }
        self.unread.extend_from_slice(&target[end..]);
        target.truncate(end);
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.unread.is_empty()
    }

    async fn fill(&mut self, length: usize) -> io::Result<()> {
        while self.unread.len() < length {
            if self.unread.capacity() < length.max(READ_AHEAD / 2) {
                self.unread.reserve(length.max(READ_AHEAD) - self.unread.len());
            }
            receive(&mut self.socket, &mut self.unread).await?;
        }
        Ok(())
    }
}

async fn receive(socket: &mut OwnedReadHalf, target: &mut impl BufMut) -> io::Result<()> {
    match socket.read_buf(target).await? {
        0 => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it closed the connection")),
        _ => Ok(()),
    }
}

pub(crate) fn at_most(limit: usize, announced: usize, what: &str) -> io::Result<usize> {
    match announced <= limit {
        true => Ok(announced),
        false => Err(sent(format_args!("{what} of {announced} bytes, over the limit of {limit}"))),
    }
}

/// The error for a server that sent `what`, against the protocol.
pub(crate) fn sent(what: impl Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("it sent {what}"))
}
