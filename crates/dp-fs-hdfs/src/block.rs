//! A block and the DataNodes that hold it, as a NameNode describes them.

use std::fmt;

use bytes::Bytes;
use dp_fs::Result;
use prost::Message;

use crate::error::malformed;

/// Room for the 512 replicas that a NameNode allows.
const LONGEST_DESCRIPTION: usize = 256 * 1024;
/// Hadoop's highest replication by default.
const MOST_NODES: usize = 512;
const DISK: i32 = 1;

/// Hadoop's `ExtendedBlockProto`.
#[derive(Clone, Message)]
pub(crate) struct BlockId {
    #[prost(string, required, tag = "1")]
    pub(crate) pool: String,
    #[prost(uint64, required, tag = "2")]
    pub(crate) number: u64,
    #[prost(uint64, required, tag = "3")]
    pub(crate) generation: u64,
    #[prost(uint64, required, tag = "4")]
    pub(crate) size: u64,
}

/// It has no `Debug`, since a token is a secret.
#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) id: BlockId,
    /// Where in its file it starts.
    pub(crate) offset: u64,
    pub(crate) token: Option<Bytes>,
    pub(crate) nodes: Vec<Node>,
    /// In an erasure-coded group, which of its blocks each node holds, and the token for that.
    parts: Vec<(u8, Option<Bytes>)>,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) ip: String,
    pub(crate) host: String,
    pub(crate) port: u16,
    /// Its `DatanodeInfoProto` and `DatanodeIDProto`, to be passed on as they came.
    pub(crate) info: Bytes,
    pub(crate) id: Bytes,
    pub(crate) storage_type: i32,
    pub(crate) storage_id: String,
}

#[derive(Message)]
#[prost(skip_debug)]
struct LocatedBlock {
    #[prost(message, optional, tag = "1")]
    id: Option<BlockId>,
    #[prost(uint64, tag = "2")]
    offset: u64,
    #[prost(bytes = "bytes", repeated, tag = "3")]
    nodes: Vec<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "5")]
    token: Option<Bytes>,
    #[prost(int32, repeated, tag = "7")]
    storage_types: Vec<i32>,
    #[prost(string, repeated, tag = "8")]
    storage_ids: Vec<String>,
    #[prost(bytes = "vec", tag = "9")]
    part_indices: Vec<u8>,
    #[prost(bytes = "bytes", repeated, tag = "10")]
    part_tokens: Vec<Bytes>,
}

#[derive(Message)]
struct DatanodeId {
    #[prost(string, tag = "1")]
    ip: String,
    #[prost(string, tag = "2")]
    host: String,
    #[prost(uint32, tag = "4")]
    port: u32,
}

impl Block {
    /// Reads a `LocatedBlockProto`.
    pub(crate) fn parse(encoded: Bytes) -> Result<Self> {
        if encoded.len() > LONGEST_DESCRIPTION {
            return Err(malformed("a block's description is too long"));
        }
        let located = LocatedBlock::decode(encoded).map_err(malformed)?;
        if located.nodes.len() > MOST_NODES {
            return Err(malformed("a block has too many DataNodes"));
        }
        let node = |(position, info): (usize, &Bytes)| {
            let id = Bytes::decode(info.clone()).map_err(malformed)?;
            let DatanodeId { ip, host, port } = DatanodeId::decode(&id[..]).map_err(malformed)?;
            let port = u16::try_from(port).ok().filter(|port| *port != 0);
            Ok(Node {
                ip,
                host,
                port: port.ok_or_else(|| malformed("a DataNode has no port"))?,
                info: info.clone(),
                id,
                storage_type: located.storage_types.get(position).copied().unwrap_or(DISK),
                storage_id: located.storage_ids.get(position).cloned().unwrap_or_default(),
            })
        };
        let nodes: Vec<_> = located.nodes.iter().enumerate().map(node).collect::<Result<_>>()?;
        let mut tokens = located.part_tokens.into_iter();
        let indices = located.part_indices.into_iter().take(nodes.len());
        Ok(Self {
            id: located.id.ok_or_else(|| malformed("a block is missing"))?,
            offset: located.offset,
            token: located.token,
            parts: indices.map(|index| (index, tokens.next())).collect(),
            nodes,
        })
    }

    /// The offset in its file that follows it.
    pub(crate) fn end(&self) -> u64 {
        self.offset.saturating_add(self.id.size)
    }

    /// The block at `index` of this erasure-coded group, which holds `size` bytes.
    pub(crate) fn part(&self, index: u8, size: u64) -> Self {
        let holders = || self.nodes.iter().zip(&self.parts).filter(|(_, part)| part.0 == index);
        let number = self.id.number.wrapping_add(index.into());
        Self {
            id: BlockId { number, size, ..self.id.clone() },
            offset: self.offset,
            token: holders().find_map(|(_, (_, token))| token.clone()),
            nodes: holders().map(|(node, _)| node.clone()).collect(),
            parts: Vec::new(),
        }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        (self.port, &self.ip, &self.host) == (other.port, &other.ip, &other.host)
    }
}

/// As one DataNode names another.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.ip, self.port)
    }
}

/// As `hdfs fsck` names it.
impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "blk_{}", self.number.cast_signed())
    }
}
