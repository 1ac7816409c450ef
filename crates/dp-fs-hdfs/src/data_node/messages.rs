//! The messages of Hadoop's `datatransfer.proto`, with only the fields that we use.
//!
//! Those that hold a block's token have no `Debug`.

use bytes::Bytes;
use prost::Message;

use crate::block::{Block, BlockId};

pub(super) const SUCCESS: i32 = 0;
pub(super) const CHECKSUM_OK: i32 = 6;

/// What a DataNode is asked to do.
pub(super) trait Operation: Message {
    const CODE: u8;
}

#[derive(Message)]
#[prost(skip_debug)]
pub(super) struct Header {
    #[prost(message, required, tag = "1")]
    base: BaseHeader,
    #[prost(string, required, tag = "2")]
    client: String,
}

#[derive(Message)]
#[prost(skip_debug)]
struct BaseHeader {
    #[prost(message, required, tag = "1")]
    block: BlockId,
    #[prost(bytes = "bytes", optional, tag = "2")]
    token: Option<Bytes>,
}

impl Header {
    pub(super) fn new(block: &Block, client: &str) -> Self {
        let base = BaseHeader { block: block.id.clone(), token: block.token.clone() };
        Self { base, client: client.to_owned() }
    }
}

#[derive(Message)]
#[prost(skip_debug)]
pub(super) struct WriteBlock {
    #[prost(message, required, tag = "1")]
    pub(super) header: Header,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub(super) targets: Vec<Bytes>,
    #[prost(int32, required, tag = "4")]
    pub(super) stage: i32,
    #[prost(uint32, required, tag = "5")]
    pub(super) pipeline_size: u32,
    #[prost(uint64, required, tag = "6")]
    pub(super) least_received: u64,
    #[prost(uint64, required, tag = "7")]
    pub(super) most_received: u64,
    #[prost(uint64, required, tag = "8")]
    pub(super) generation: u64,
    #[prost(message, required, tag = "9")]
    pub(super) checksum: ChecksumChoice,
    #[prost(int32, required, tag = "11")]
    pub(super) storage_type: i32,
    #[prost(int32, repeated, packed = "false", tag = "12")]
    pub(super) target_storage_types: Vec<i32>,
    #[prost(string, tag = "16")]
    pub(super) storage_id: String,
    #[prost(string, repeated, tag = "17")]
    pub(super) target_storage_ids: Vec<String>,
}

impl Operation for WriteBlock {
    const CODE: u8 = 80;
}

#[derive(Message)]
#[prost(skip_debug)]
pub(super) struct ReadBlock {
    #[prost(message, required, tag = "1")]
    pub(super) header: Header,
    #[prost(uint64, required, tag = "2")]
    pub(super) offset: u64,
    #[prost(uint64, required, tag = "3")]
    pub(super) length: u64,
}

impl Operation for ReadBlock {
    const CODE: u8 = 81;
}

#[derive(Message)]
#[prost(skip_debug)]
pub(super) struct TransferBlock {
    #[prost(message, required, tag = "1")]
    pub(super) header: Header,
    #[prost(bytes = "bytes", required, tag = "2")]
    pub(super) target: Bytes,
    #[prost(int32, required, tag = "3")]
    pub(super) storage_type: i32,
    #[prost(string, required, tag = "4")]
    pub(super) storage_id: String,
}

impl Operation for TransferBlock {
    const CODE: u8 = 86;
}

#[derive(Message)]
pub(super) struct Response {
    /// Optional here, so that an empty message is not a success.
    #[prost(int32, optional, tag = "1")]
    pub(super) status: Option<i32>,
    #[prost(string, tag = "2")]
    pub(super) first_bad_link: String,
    #[prost(message, optional, tag = "4")]
    pub(super) read: Option<ReadInfo>,
    #[prost(string, tag = "5")]
    pub(super) message: String,
}

#[derive(Message)]
pub(super) struct ReadInfo {
    #[prost(message, required, tag = "1")]
    pub(super) checksum: ChecksumChoice,
    #[prost(uint64, tag = "2")]
    pub(super) first_offset: u64,
}

#[derive(Message)]
pub(super) struct ChecksumChoice {
    #[prost(int32, required, tag = "1")]
    pub(super) algorithm: i32,
    #[prost(uint32, required, tag = "2")]
    pub(super) chunk_size: u32,
}

#[derive(Message)]
pub(super) struct PacketHeader {
    #[prost(fixed64, required, tag = "1")]
    pub(super) offset: u64,
    #[prost(sfixed64, required, tag = "2")]
    pub(super) number: i64,
    #[prost(bool, required, tag = "3")]
    pub(super) is_last: bool,
    #[prost(fixed32, required, tag = "4")]
    pub(super) length: u32,
    #[prost(bool, tag = "5")]
    pub(super) sync: bool,
}

#[derive(Message)]
pub(super) struct Acknowledgement {
    #[prost(sint64, optional, tag = "1")]
    pub(super) number: Option<i64>,
    /// One for each DataNode that the packet reached.
    #[prost(int32, repeated, tag = "2")]
    pub(super) statuses: Vec<i32>,
}

pub(super) fn explain(status: Option<i32>) -> &'static str {
    match status {
        Some(2) => "it found a wrong checksum",
        Some(5) => "it refused the block's access token",
        Some(8) => "it is restarting",
        Some(_) => "it reported an error",
        None => "it sent no status",
    }
}
