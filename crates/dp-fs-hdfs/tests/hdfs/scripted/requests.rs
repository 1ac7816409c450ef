//! What the scripted servers look at in the messages that they get.

use prost::Message;

#[derive(Message)]
pub(crate) struct Header {
    #[prost(message, required, tag = "1")]
    pub(crate) base: Base,
}

#[derive(Message)]
pub(crate) struct Base {
    #[prost(message, required, tag = "1")]
    pub(crate) block: Block,
    #[prost(message, required, tag = "2")]
    pub(crate) token: Token,
}

#[derive(Message)]
pub(crate) struct Block {
    #[prost(uint64, tag = "2")]
    pub(crate) number: u64,
    #[prost(uint64, tag = "3")]
    pub(crate) generation: u64,
    #[prost(uint64, tag = "4")]
    pub(crate) size: u64,
}

#[derive(Message)]
pub(crate) struct Token {
    #[prost(string, tag = "1")]
    pub(crate) identifier: String,
    #[prost(string, tag = "2")]
    pub(crate) password: String,
}

#[derive(Message)]
pub(crate) struct NodeInfo {
    #[prost(message, required, tag = "1")]
    pub(crate) id: NodeId,
}

#[derive(Message)]
pub(crate) struct NodeId {
    #[prost(uint32, tag = "4")]
    pub(crate) port: u32,
}

#[derive(Message)]
pub(crate) struct ReadBlock {
    #[prost(message, required, tag = "1")]
    pub(crate) header: Header,
    #[prost(uint64, tag = "2")]
    pub(crate) offset: u64,
    #[prost(uint64, tag = "3")]
    pub(crate) length: u64,
}

#[derive(Message)]
pub(crate) struct WriteBlock {
    #[prost(message, required, tag = "1")]
    pub(crate) header: Header,
    #[prost(message, repeated, tag = "2")]
    pub(crate) targets: Vec<NodeInfo>,
    #[prost(uint32, tag = "4")]
    pub(crate) stage: u32,
    #[prost(uint64, tag = "8")]
    pub(crate) generation: u64,
}

#[derive(Message)]
pub(crate) struct Response {
    #[prost(uint32, tag = "1")]
    pub(crate) status: u32,
    #[prost(string, tag = "2")]
    pub(crate) first_bad_link: String,
}

#[derive(Message)]
pub(crate) struct Acknowledgement {
    #[prost(uint64, repeated, tag = "2")]
    pub(crate) statuses: Vec<u64>,
}

#[derive(Message)]
pub(crate) struct AddBlock {
    #[prost(message, optional, tag = "3")]
    pub(crate) previous: Option<Block>,
    #[prost(message, repeated, tag = "4")]
    pub(crate) excluded: Vec<NodeInfo>,
}

#[derive(Message)]
pub(crate) struct Complete {
    #[prost(message, required, tag = "3")]
    pub(crate) last: Block,
}

#[derive(Message)]
pub(crate) struct UpdatePipeline {
    #[prost(message, required, tag = "3")]
    pub(crate) new: Block,
    #[prost(message, repeated, tag = "4")]
    pub(crate) nodes: Vec<NodeId>,
}

#[derive(Message)]
pub(crate) struct Create {
    #[prost(message, required, tag = "2")]
    pub(crate) mode: Mode,
    #[prost(uint32, tag = "4")]
    pub(crate) flags: u32,
    #[prost(uint32, tag = "6")]
    pub(crate) replication: u32,
    #[prost(uint64, tag = "7")]
    pub(crate) block_size: u64,
}

#[derive(Message)]
pub(crate) struct Mode {
    #[prost(uint32, tag = "1")]
    pub(crate) bits: u32,
}

#[derive(Message)]
pub(crate) struct GetBlockLocations {
    #[prost(uint64, tag = "2")]
    pub(crate) offset: u64,
    #[prost(uint64, tag = "3")]
    pub(crate) length: u64,
}
