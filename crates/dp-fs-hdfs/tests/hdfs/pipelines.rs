//! Writing to several DataNodes, of which some fail.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use dp_fs::{Bytes, ErrorKind, Settings};
use dp_testkit::pattern;
use futures::future::join_all;

use crate::scripted::data_node::{DataNode, Fault};
use crate::scripted::name_node::Reply;
use crate::scripted::requests::{AddBlock, Complete, UpdatePipeline};
use crate::scripted::wire::fields;
use crate::scripted::{BLOCK_SIZE, Cluster, FIRST_NEW_BLOCK, block, status};
use crate::support::{brisk, dead_port, eventually};

/// Too much for the core to start over, and in one block it is twelve packets.
const SIZE: usize = 3 * 1024 * 1024;
const LAST_PACKET: u64 = 13;
const REPLACEMENT: &str = "dfs.client.block.write.replace-datanode-on-failure";

/// A cluster that puts a whole file in one block, on those of `ports` that are not excluded.
fn placing_on(ports: Vec<u16>) -> Cluster {
    Cluster::start(DataNode::start(|_| None), move |call, _| match call.method.as_str() {
        "create" => Some(Reply::Message(fields().bytes(1, status("", 0).number(11, 1 << 30)))),
        "addBlock" => {
            let excluded = call.request::<AddBlock>().excluded;
            let mut ports = ports.clone();
            ports.retain(|port| excluded.iter().all(|node| node.id.port != u32::from(*port)));
            Some(match ports.is_empty() {
                true => Reply::Exception("java.io.IOException"),
                false => Reply::Message(fields().bytes(1, block(0, 0, &ports))),
            })
        }
        "getAdditionalDatanode" => Some(Reply::Message(fields().bytes(1, block(0, 0, &[])))),
        _ => None,
    })
}

/// From that reply on, it fails at every request, as a DataNode that has died or hangs does.
fn dying_at(reply: u64, fault: Fault) -> DataNode {
    let is_dead = AtomicBool::new(false);
    DataNode::start(move |now| {
        is_dead.fetch_or(now == reply, SeqCst);
        is_dead.load(SeqCst).then(|| fault.clone())
    })
}

async fn survives(position: usize, reply: u64, fault: Fault) {
    let case = format!("DataNode {position}, {fault:?} at reply {reply}");
    let mut nodes = vec![DataNode::start(|_| None), DataNode::start(|_| None)];
    nodes.insert(position, dying_at(reply, fault));
    let cluster = placing_on(nodes.iter().map(|node| node.server.port).collect());
    nodes.remove(position);
    let bytes = Bytes::from(pattern(1, SIZE));
    let connection = cluster.connect(brisk()).await;
    connection.put("new", bytes.clone()).await.expect(&case);

    assert!(nodes.iter().all(|node| node.block(0) == bytes), "{case}");
    let name_node = &cluster.name_node;
    let last = name_node.requests::<Complete>("complete").remove(0).last;
    assert_eq!((last.size, last.generation), (SIZE as u64, (reply > 0).into()), "{case}");
    if reply == 0 {
        return assert_eq!(name_node.count("abandonBlock"), 1, "{case}");
    }
    let update: UpdatePipeline = name_node.requests("updatePipeline").remove(0);
    let survivors = nodes.iter().map(|node| u32::from(node.server.port));
    assert!(update.nodes.iter().map(|node| node.port).eq(survivors), "{case}");
    assert_eq!(update.new.generation, 1, "{case}");
    let stage = if reply == LAST_PACKET { 5 } else { 3 };
    assert_eq!(*nodes[1].state.writes.lock().unwrap(), [(6, 0), (stage, 1)], "{case}");
}

#[tokio::test]
async fn an_upload_survives_the_death_of_any_data_node_at_any_stage() {
    for position in 0..3 {
        for reply in [0, 1, 5, LAST_PACKET - 1, LAST_PACKET] {
            survives(position, reply, Fault::Raw(Vec::new())).await;
        }
    }
}

#[tokio::test]
async fn a_silent_data_node_is_told_from_those_that_wait_for_it() {
    join_all([(0, 5), (1, 0), (2, 5)].map(|(node, reply)| survives(node, reply, Fault::Silence)))
        .await;
}

#[tokio::test]
async fn a_dead_data_node_is_excluded_from_the_rest_of_the_upload() {
    let (_bound, dead) = dead_port();
    let cluster = Cluster::start(DataNode::start(|_| None), move |call, good| {
        (call.method == "addBlock" && call.request::<AddBlock>().excluded.is_empty())
            .then(|| Reply::Message(fields().bytes(1, block(0, 0, &[dead, good]))))
    });
    let bytes = pattern(2, SIZE);
    cluster.connect(brisk()).await.put("new", bytes.clone()).await.unwrap();
    let stored = (0..3).map(|index| cluster.data_node.block(FIRST_NEW_BLOCK + index));
    assert!(stored.collect::<Vec<_>>().concat() == bytes);
    assert_eq!(["addBlock", "abandonBlock"].map(|call| cluster.name_node.count(call)), [4, 1]);
}

#[tokio::test]
async fn with_every_data_node_dead_the_error_names_each() {
    let dead = [dead_port(), dead_port()];
    let cluster = placing_on(dead.iter().map(|(_, port)| *port).collect());
    let error = cluster.connect(brisk()).await.put("new", "bytes").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Temporary);
    assert!(
        dead.iter().all(|(_, port)| error.to_string().contains(&format!(":{port}: "))),
        "{error}"
    );
}

#[tokio::test]
async fn the_configuration_says_when_a_lost_data_node_must_be_replaced() {
    for (replication, (key, value), is_sought, is_written) in [
        ("2", ("policy", "DEFAULT"), false, true),
        ("3", ("policy", "DEFAULT"), true, false),
        ("2", ("policy", "ALWAYS"), true, false),
        ("3", ("policy", "NEVER"), false, true),
        ("3", ("enable", "false"), false, true),
        ("3", ("best-effort", "true"), true, true),
    ] {
        let nodes = [DataNode::start(|_| None), dying_at(2, Fault::Raw(Vec::new()))];
        let cluster = placing_on(nodes.iter().map(|node| node.server.port).collect());
        let properties =
            [("dfs.replication", replication), (&format!("{REPLACEMENT}.{key}"), value)];
        let connection = cluster.connect_with(brisk(), &properties).await;
        let written = connection.put("new", vec![7; SIZE]).await;
        let sought = cluster.name_node.count("getAdditionalDatanode") > 0;
        assert_eq!((sought, written.is_ok()), (is_sought, is_written), "{properties:?}");
    }
}

#[tokio::test]
async fn pieces_of_any_size_become_whole_chunks_in_full_blocks() {
    let (cluster, mut random) = (Cluster::well_behaved(), fastrand::Rng::with_seed(3));
    let bytes = Bytes::from(pattern(3, SIZE + 777));
    let mut upload = cluster.connect(Settings::default()).await.create("new").await.unwrap();
    let mut rest = bytes.clone();
    while !rest.is_empty() {
        let most = [600, 400_000][random.usize(..2)];
        upload.send(rest.split_to(random.usize(1..most).min(rest.len()))).await.unwrap();
    }
    upload.commit().await.unwrap();
    for (number, expected) in (FIRST_NEW_BLOCK..).zip(bytes.chunks(BLOCK_SIZE as usize)) {
        assert!(cluster.data_node.block(number) == expected);
    }
}

#[tokio::test]
async fn an_idle_upload_keeps_its_data_node_and_its_lease() {
    let cluster = Cluster::well_behaved();
    let connection = cluster.connect(brisk().with_timeout(Duration::from_secs(8))).await;
    let mut upload = connection.create("new").await.unwrap();
    upload.send(vec![7; BLOCK_SIZE as usize * 3 / 2].into()).await.unwrap();
    let heartbeats = || cluster.data_node.state.heartbeats.load(SeqCst);
    eventually("a heartbeat comes", async || heartbeats() > 0).await;
    // Too little to fill a chunk, so the DataNode hears nothing of it.
    let (before, mut trickled) = (heartbeats(), 0);
    while heartbeats() == before {
        assert!(trickled < 500);
        upload.write_all("x").await.unwrap();
        tokio::io::AsyncWriteExt::flush(&mut upload).await.unwrap();
        trickled += 1;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    eventually("the lease is renewed", async || cluster.name_node.count("renewLease") > 0).await;
    assert_eq!(upload.commit().await.unwrap().size, BLOCK_SIZE * 3 / 2 + trickled);
}

#[tokio::test]
async fn a_small_file_takes_six_calls_and_a_seventh_for_its_time() {
    let cluster = Cluster::well_behaved();
    let connection = cluster.connect(Settings::default()).await;
    connection.put("first", "bytes").await.unwrap();
    let before = cluster.name_node.calls().len();
    let dated = dp_fs::WriteOptions::new().modified(std::time::UNIX_EPOCH);
    connection.put_with("second", "bytes", dated).await.unwrap();
    let calls = cluster.name_node.calls().split_off(before).into_iter().map(|call| call.method);
    let expected = "getFileInfo create addBlock complete getFileInfo setTimes rename2";
    assert_eq!(calls.collect::<Vec<_>>().join(" "), expected);
}
