//! What a transfer holds and leaves behind, as scripted servers see it.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use dp_fs::{ErrorKind, Settings, WriteOptions};
use dp_fs_conformance::CapturedLog;

use crate::scripted::data_node::{DataNode, Fault};
use crate::scripted::name_node::Reply;
use crate::scripted::wire::{Server, fields};
use crate::scripted::{BLOCK_SIZE, BLOCK_TOKEN, Cluster, block, locations, status};
use crate::support::eventually;

const MIB: u64 = 1024 * 1024;
const HUGE: u64 = 1024 * 1024 * MIB;
/// The connector's window, the core's queue, and the kernel's socket buffers together.
const MOST_IN_FLIGHT: u64 = 48 * MIB;

#[tokio::test]
async fn a_reader_that_pauses_stops_the_data_node() {
    let cluster = Cluster::start(DataNode::start(|_| None), |call, port| {
        Some(Reply::Message(match (call.method.as_str(), call.path.as_str()) {
            ("getFileInfo", "/huge") => fields().bytes(1, status("", HUGE)),
            ("getBlockLocations", _) => locations(HUGE, &[block(0, HUGE, &[port])]),
            _ => return None,
        }))
    });
    let connection = cluster.connect(Settings::default()).await;
    let mut reader = connection.read("huge").await.unwrap();
    assert!(reader.chunk().await.unwrap().is_some());

    let sent = || cluster.data_node.state.sent.load(SeqCst);
    eventually("the DataNode stops", async || {
        let before = sent();
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert!(sent() < MOST_IN_FLIGHT);
        sent() == before
    })
    .await;
    drop(reader);
    eventually("it is let go", async || cluster.data_node.server.open_connections() == 0).await;
}

#[tokio::test]
async fn a_data_node_that_pauses_stops_the_writer() {
    let data_node = DataNode::start(|reply| (reply == 1).then_some(Fault::Silence));
    let cluster = Cluster::start(data_node, |call, _| {
        let one_huge_block = fields().bytes(1, status("", 0).number(11, HUGE));
        (call.method == "create").then_some(Reply::Message(one_huge_block))
    });
    let connection = cluster.connect(Settings::default()).await;
    let mut upload = connection.create("new").await.unwrap();
    let (piece, mut accepted) = (vec![7; MIB as usize], 0);
    while let Ok(sent) =
        tokio::time::timeout(Duration::from_secs(3), upload.write_all(&piece)).await
    {
        sent.unwrap();
        accepted += MIB;
        assert!(accepted < MOST_IN_FLIGHT);
    }
    assert!(cluster.data_node.state.received.load(SeqCst) > 0);
}

#[tokio::test]
async fn an_upload_that_is_dropped_lets_go_of_its_data_node() {
    // Dropped between two writes, and then in the middle of one that waits for the DataNode.
    for waits in [false, true] {
        let gate = Arc::new(Barrier::new(if waits { 2 } else { 1 }));
        let (held, once) = (Arc::clone(&gate), std::sync::Once::new());
        let data_node = DataNode::start(move |_| {
            once.call_once(|| _ = held.wait());
            None
        });
        let cluster = Cluster::start(data_node, |_, _| None);
        let connection = cluster.connect(Settings::default()).await;
        let mut upload = connection.create("new").await.unwrap();
        upload.write_all(vec![7; (BLOCK_SIZE * 3 / 2) as usize]).await.unwrap();
        let open = || cluster.data_node.server.open_connections();
        let blocks = if waits { 1 } else { 2 };
        let is_writing = async || cluster.name_node.count("addBlock") == blocks && open() == 1;
        eventually("a block is being written", is_writing).await;

        drop(upload);
        eventually("the file is deleted", async || cluster.name_node.count("delete") == 1).await;
        if waits {
            gate.wait();
        }
        eventually("the DataNode is let go", async || open() == 0).await;
        assert_eq!(cluster.name_node.count("rename2"), 0);
    }
}

#[tokio::test]
async fn close_leaves_no_connection_behind() {
    let cluster = Cluster::well_behaved();
    let connection = cluster.connect(Settings::default()).await;
    connection.put("new", "leaves an idle connection to the DataNode").await.unwrap();
    let open =
        || [&cluster.name_node.server, &cluster.data_node.server].map(Server::open_connections);
    assert_eq!(open(), [1, 1]);
    connection.close().await.unwrap();
    eventually("both are let go", async || open() == [0, 0]).await;
}

#[tokio::test]
async fn a_durable_write_syncs_every_block() {
    let (whole, ragged) = (2 * BLOCK_SIZE, 2 * BLOCK_SIZE + 5);
    for (options, size, expected) in [
        (WriteOptions::new(), ragged, &[][..]),
        (WriteOptions::new().durable(), whole, &[BLOCK_SIZE, whole]),
        (WriteOptions::new().durable(), ragged, &[BLOCK_SIZE, whole, ragged]),
    ] {
        let cluster = Cluster::well_behaved();
        let connection = cluster.connect(Settings::default()).await;
        connection.put_with("new", vec![7; size as usize], options).await.unwrap();
        assert_eq!(*cluster.data_node.state.syncs.lock().unwrap(), expected);
    }
}

#[tokio::test]
async fn a_file_that_the_name_node_finds_short_is_not_published() {
    let cluster = Cluster::start(DataNode::start(|_| None), |call, _| {
        let is_staged = call.method == "getFileInfo" && call.path.starts_with("/.dp-");
        is_staged.then(|| Reply::Message(fields().bytes(1, status("", 2))))
    });
    let written = cluster.connect(Settings::default()).await.put("new", "bytes").await;
    assert_eq!(written.unwrap_err().kind(), ErrorKind::Corrupt);
    assert_eq!(cluster.name_node.count("rename2"), 0);
}

#[tokio::test]
async fn block_access_tokens_stay_out_of_the_log() {
    tracing_log::LogTracer::init().unwrap();
    let log = CapturedLog::start();
    tracing_log::log::debug!("the log crate is heard");
    let connection = Cluster::well_behaved().connect(Settings::default()).await;
    connection.read_bytes("file").await.unwrap();
    connection.put("new", "bytes").await.unwrap();
    let text = log.text();
    assert!(text.contains("the log crate is heard"));
    assert!(
        !text.contains(BLOCK_TOKEN) && !text.contains(&format!("{:?}", BLOCK_TOKEN.as_bytes()))
    );
}
