//! What a DataNode says, for honest replies and for tests to damage.

use prost::Message;

use super::wire::{delimited, fields};

pub(crate) const CRC32: u64 = 1;
pub(crate) const CRC32C: u64 = 2;
pub(crate) const CHUNK: u64 = 512;
pub(crate) const PACKET: u64 = 64 * 1024;

#[derive(Message)]
pub(crate) struct PacketHeader {
    #[prost(fixed64, required, tag = "1")]
    pub(crate) offset: u64,
    #[prost(sfixed64, required, tag = "2")]
    pub(crate) number: i64,
    #[prost(bool, required, tag = "3")]
    pub(crate) is_last: bool,
    #[prost(fixed32, required, tag = "4")]
    pub(crate) length: u32,
    #[prost(bool, tag = "5")]
    pub(crate) sync: bool,
}

impl PacketHeader {
    /// The start of a packet that announces `payload` bytes.
    pub(crate) fn announcing(&self, payload: u32) -> Vec<u8> {
        let header = self.encode_to_vec();
        [&payload.to_be_bytes()[..], &(header.len() as u16).to_be_bytes(), &header].concat()
    }
}

/// A file's bytes from `start` on.
pub(crate) fn content(start: u64, length: u64) -> Vec<u8> {
    (start..start + length).map(|offset| (offset % 251) as u8).collect()
}

pub(crate) fn sums(algorithm: u64, data: &[u8]) -> Vec<u8> {
    let sum = if algorithm == CRC32 { crc32 } else { crc32c::crc32c };
    data.chunks(CHUNK as usize).flat_map(|chunk| sum(chunk).to_be_bytes()).collect()
}

/// Bit by bit, to share nothing with the connector's.
fn crc32(bytes: &[u8]) -> u32 {
    let shift = |sum: u32, _| (sum >> 1) ^ (0xedb8_8320 * (sum & 1));
    !bytes.iter().fold(!0, |sum, byte| (0..8).fold(sum ^ u32::from(*byte), shift))
}

pub(crate) fn packet_of(number: i64, offset: u64, data: &[u8], algorithm: u64) -> Vec<u8> {
    let (sums, length) = (sums(algorithm, data), data.len() as u32);
    let header = PacketHeader { offset, number, length, is_last: data.is_empty(), sync: false };
    [&header.announcing(4 + sums.len() as u32 + length)[..], &sums, data].concat()
}

/// The first packet of a read from `start` on.
pub(crate) fn packet(start: u64, length: u64) -> Vec<u8> {
    packet_of(0, start, &content(start, length), CRC32C)
}

/// The answer to a request for a block.
pub(crate) fn consent(algorithm: u64, chunk_size: u64, first_offset: u64) -> Vec<u8> {
    let checksum = fields().number(1, algorithm).number(2, chunk_size);
    delimited(fields().number(1, 0).bytes(4, fields().bytes(1, checksum).number(2, first_offset)))
}

pub(crate) fn acknowledgement(number: i64, statuses: &[u64]) -> Vec<u8> {
    let zigzag = ((number << 1) ^ (number >> 63)).cast_unsigned();
    delimited(statuses.iter().fold(fields().number(1, zigzag), |all, one| all.number(2, *one)))
}
