//! A small cluster that behaves well except where a test says otherwise.

pub(crate) mod data_node;
pub(crate) mod name_node;
pub(crate) mod packets;
pub(crate) mod requests;
pub(crate) mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use dp_fs::{Connection, Settings};
use dp_fs_hdfs::FileSystem;

use self::data_node::DataNode;
use self::name_node::{Call, NameNode, Reply};
use self::requests::{AddBlock, Complete, GetBlockLocations};
use self::wire::{Fields, fields};
use crate::support::{at_port, config_dir};

pub(crate) const FILE_SIZE: u64 = 200_000;
pub(crate) const BLOCK_SIZE: u64 = 1024 * 1024;
/// The number of the first block that is uploaded.
pub(crate) const FIRST_NEW_BLOCK: u64 = 1 << 40;
pub(crate) const BLOCK_TOKEN: &str = "block-token-secret";

/// It holds `/file`, and takes uploads under any other name.
pub(crate) struct Cluster {
    pub(crate) name_node: NameNode,
    pub(crate) data_node: DataNode,
}

impl Cluster {
    pub(crate) fn well_behaved() -> Self {
        Self::start(DataNode::start(|_| None), |_, _| None)
    }

    /// `script` gets each call and the DataNode's port, and may answer in the NameNode's place.
    pub(crate) fn start(
        data_node: DataNode,
        script: impl Fn(&Call, u16) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        let (port, uploads) = (data_node.server.port, Uploads::default());
        let state = Arc::clone(&data_node.state);
        let name_node = NameNode::start(move |call| {
            script(call, port).unwrap_or_else(|| {
                Reply::Message(honest_answer(call, port, &uploads, state.algorithm.load(SeqCst)))
            })
        });
        Self { name_node, data_node }
    }

    /// One whose NameNode answers `method` with what `reply` makes of the DataNode's port.
    pub(crate) fn answering(
        method: &'static str,
        reply: impl Fn(u16) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::start(DataNode::start(|_| None), move |call, port| {
            let is_login = call.method == "getFileInfo" && call.path == "/";
            (call.method == method && !is_login).then(|| reply(port))
        })
    }

    /// One whose `/file` has `size` bytes, in blocks of `block_size`.
    pub(crate) fn holding(data_node: DataNode, size: u64, block_size: u64) -> Self {
        Self::start(data_node, move |call, port| {
            Some(Reply::Message(match (call.method.as_str(), call.path.as_str()) {
                ("getFileInfo", "/file") => fields().bytes(1, status("", size)),
                ("getBlockLocations", _) => {
                    let GetBlockLocations { offset, length } = call.request();
                    let starts = offset - offset % block_size..size.min(offset + length);
                    let at = |start| block(start, block_size.min(size - start), &[port]);
                    locations(size, &Vec::from_iter(starts.step_by(block_size as usize).map(at)))
                }
                _ => return None,
            }))
        })
    }

    pub(crate) async fn connect(&self, settings: Settings) -> Connection {
        self.connect_with(settings, &[]).await
    }

    /// With these properties in Hadoop's configuration.
    pub(crate) async fn connect_with(
        &self,
        settings: Settings,
        properties: &[(&str, &str)],
    ) -> Connection {
        let mut hdfs = at_port(self.name_node.server.port).with_username("etl");
        // The folder is gone at a second login.
        let config = (!properties.is_empty()).then(|| config_dir(properties));
        if let Some(config) = &config {
            hdfs = hdfs.with_config_dir(config.path());
        }
        hdfs.with_settings(settings).open().await.expect("the login succeeds")
    }
}

/// What the NameNode remembers of uploads, which come one at a time.
#[derive(Default)]
struct Uploads {
    blocks: AtomicU64,
    generations: AtomicU64,
    size: AtomicU64,
}

fn honest_answer(call: &Call, data_node: u16, uploads: &Uploads, algorithm: u64) -> Fields {
    let only = |message| fields().bytes(1, message);
    match (call.method.as_str(), call.path.as_str()) {
        ("getFileInfo", "/") => only(fields().number(1, 1)),
        ("getFileInfo", "/file") => only(status("", FILE_SIZE)),
        ("getFileInfo", path) if path.starts_with("/.dp-") => {
            only(status("", uploads.size.load(SeqCst)))
        }
        ("getListing", _) => only(fields().bytes(1, status("file", FILE_SIZE))),
        ("getBlockLocations", _) => locations(FILE_SIZE, &[block(0, FILE_SIZE, &[data_node])]),
        ("getServerDefaults", _) => only(defaults().number(8, algorithm)),
        ("create", _) => {
            uploads.size.store(0, SeqCst);
            only(status("", 0))
        }
        ("addBlock", _) => {
            let previous = call.request::<AddBlock>().previous;
            uploads.size.fetch_add(previous.map_or(0, |block| block.size), SeqCst);
            only(block(FIRST_NEW_BLOCK + uploads.blocks.fetch_add(1, SeqCst), 0, &[data_node]))
        }
        ("updateBlockForPipeline", _) => {
            let generation = uploads.generations.fetch_add(1, SeqCst) + 1;
            only(fields().bytes(1, fields().number(3, generation)).bytes(5, token("")))
        }
        ("complete", _) => {
            uploads.size.fetch_add(call.request::<Complete>().last.size, SeqCst);
            fields().number(1, 1)
        }
        ("delete", _) => fields().number(1, 1),
        _ => fields(),
    }
}

pub(crate) fn defaults() -> Fields {
    fields().number(1, BLOCK_SIZE).number(2, 512).number(3, 65_536).number(4, 1)
}

pub(crate) fn status(name: impl AsRef<[u8]>, size: u64) -> Fields {
    let file = fields().number(1, 2).bytes(2, name).number(3, size);
    file.number(7, 1_700_000_000_000).number(10, 1).number(11, BLOCK_SIZE)
}

pub(crate) fn locations(size: u64, blocks: &[Fields]) -> Fields {
    fields().bytes(1, blocks.iter().fold(fields().number(1, size), |all, one| all.bytes(2, one)))
}

/// A block whose number is its offset.
pub(crate) fn block(offset: u64, size: u64, data_nodes: &[u16]) -> Fields {
    let id = fields().number(2, offset).number(4, size);
    let block = fields().bytes(1, id).number(2, offset).bytes(5, token(""));
    data_nodes.iter().fold(block, |block, port| {
        let id = fields().bytes(1, "127.0.0.1").number(4, (*port).into());
        block.bytes(3, fields().bytes(1, id)).number(7, 1).bytes(8, "storage")
    })
}

pub(crate) fn token(identifier: &str) -> Fields {
    fields().bytes(1, identifier).bytes(2, BLOCK_TOKEN)
}
