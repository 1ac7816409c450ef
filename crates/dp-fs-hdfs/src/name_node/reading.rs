//! Calls for the entries of a folder and the blocks of a file.
//!
//! Their lists are decoded one item at a time. Two bytes on the wire can stand for an empty item,
//! which would take a hundred times that in memory.

use std::ops::Range;

use bytes::Bytes;
use dp_fs::{Error, ErrorKind, Result};
use prost::Message;

use super::Purpose::Repeatable;
use super::{Maybe, NameNode, Status};
use crate::block::Block;
use crate::error::{encryption_zone, malformed};

const MOST_ITEMS: usize = 100_000;
/// A block's number has four bits for its place in a group.
const WIDEST_STRIPE: u8 = 16;

#[derive(Message)]
struct GetListing {
    #[prost(string, required, tag = "1")]
    path: String,
    #[prost(string, required, tag = "2")]
    start_after: String,
    #[prost(bool, required, tag = "3")]
    need_location: bool,
}

#[derive(Message)]
struct DirectoryListing {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    entries: Vec<Bytes>,
    #[prost(uint32, tag = "2")]
    remaining: u32,
}

#[derive(Message)]
struct GetBlockLocations {
    #[prost(string, required, tag = "1")]
    path: String,
    #[prost(uint64, required, tag = "2")]
    offset: u64,
    #[prost(uint64, required, tag = "3")]
    length: u64,
}

#[derive(Message)]
#[prost(skip_debug)]
struct LocatedBlocks {
    #[prost(uint64, tag = "1")]
    file_size: u64,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    blocks: Vec<Bytes>,
    #[prost(bool, tag = "3")]
    is_being_written: bool,
    #[prost(message, optional, tag = "6")]
    encryption: Option<()>,
    #[prost(message, optional, tag = "7")]
    erasure_coding: Option<ErasureCodingPolicy>,
}

#[derive(Message)]
struct ErasureCodingPolicy {
    #[prost(message, optional, tag = "2")]
    schema: Option<Schema>,
    #[prost(uint32, tag = "3")]
    cell_size: u32,
    #[prost(uint32, tag = "4")]
    id: u32,
}

#[derive(Message)]
struct Schema {
    #[prost(uint32, tag = "2")]
    data_units: u32,
}

pub(crate) struct Locations {
    pub(crate) file_size: u64,
    pub(crate) is_being_written: bool,
    pub(crate) striping: Option<Striping>,
    blocks: Vec<Bytes>,
}

/// How an erasure-coded file is dealt out: one cell to each of `width` data blocks in turn.
#[derive(Clone, Copy)]
pub(crate) struct Striping {
    pub(crate) cell_size: u64,
    pub(crate) width: u8,
}

impl NameNode {
    /// The entries that follow the name `after`, and whether more follow those.
    pub(crate) async fn list(&self, folder: &str, after: &str) -> Result<(Vec<Status>, bool)> {
        let (path, start_after) = (folder.to_owned(), after.to_owned());
        let request = GetListing { path, start_after, need_location: false };
        let reply: Maybe<DirectoryListing> = self.call(Repeatable, "getListing", &request).await?;
        let page = reply.value.ok_or(ErrorKind::NotFound)?;
        let entries = not_too_many(page.entries)?.into_iter().map(Status::decode);
        Ok((entries.collect::<Result<_, _>>().map_err(malformed)?, page.remaining > 0))
    }

    pub(crate) async fn locate(&self, path: &str, range: Range<u64>) -> Result<Locations> {
        let (offset, length) = (range.start, range.end - range.start);
        let request = GetBlockLocations { path: path.to_owned(), offset, length };
        let reply: Maybe<LocatedBlocks> =
            self.call(Repeatable, "getBlockLocations", &request).await?;
        let located = reply.value.ok_or(ErrorKind::NotFound)?;
        if located.encryption.is_some() {
            return Err(encryption_zone());
        }
        Ok(Locations {
            file_size: located.file_size,
            is_being_written: located.is_being_written,
            striping: located.erasure_coding.map(Striping::of).transpose()?,
            blocks: not_too_many(located.blocks)?,
        })
    }
}

impl Locations {
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Result<Block>> {
        self.blocks.iter().cloned().map(Block::parse)
    }
}

impl Striping {
    fn of(policy: ErasureCodingPolicy) -> Result<Self> {
        const MIB: u32 = 1024 * 1024;
        // A policy that comes with Hadoop is sent as its id alone.
        let (width, cell_size) = match (policy.schema, policy.id) {
            (Some(schema), _) => (schema.data_units, policy.cell_size),
            (None, 1 | 3) => (6, MIB),
            (None, 2) => (3, MIB),
            (None, 4) => (2, MIB),
            (None, 5) => (10, MIB),
            (None, id) => {
                let message = format!("its erasure coding policy, number {id}, is not known");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
        match u8::try_from(width) {
            Ok(width @ 1..=WIDEST_STRIPE) if cell_size > 0 => {
                Ok(Self { cell_size: cell_size.into(), width })
            }
            _ => Err(malformed("an erasure coding policy is impossible")),
        }
    }
}

fn not_too_many(items: Vec<Bytes>) -> Result<Vec<Bytes>> {
    match items.len() <= MOST_ITEMS {
        true => Ok(items),
        false => Err(malformed(format_args!("it lists more than {MOST_ITEMS} items"))),
    }
}
