//! Reading: ranges, checksums, tokens, and the choice among replicas.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use dp_fs::{ErrorKind, Settings};

use crate::scripted::data_node::{DataNode, Fault};
use crate::scripted::name_node::Reply;
use crate::scripted::packets::{CRC32, PACKET, content, packet};
use crate::scripted::requests::GetBlockLocations;
use crate::scripted::wire::fields;
use crate::scripted::{Cluster, FILE_SIZE, block, locations};
use crate::support::{brisk, dead_port, eventually, impatient, read_range};

fn without_retries() -> Settings {
    Settings::default().with_retries(0)
}

/// A cluster whose file has these replicas ahead of its one good one.
fn behind(others: Vec<u16>) -> Cluster {
    Cluster::answering("getBlockLocations", move |good| {
        let replicas = [&others[..], &[good]].concat();
        Reply::Message(locations(FILE_SIZE, &[block(0, FILE_SIZE, &replicas)]))
    })
}

#[tokio::test]
async fn any_range_of_many_blocks_and_files_is_read_over_a_few_connections() {
    let (size, mut random) = (1_500_001, fastrand::Rng::with_seed(1));
    let cluster = Cluster::holding(DataNode::start(|_| None), size, 640 * 1024);
    let connection = cluster.connect(without_retries()).await;
    let edges = [0..size, 0..1, size - 1..size, 511..513, 640 * 1024 - 1..640 * 1024 + 1];
    let others = (0..20).map(|_| {
        let start = random.u64(..size);
        start..size.min(start + random.u64(1..100_000))
    });
    let mut reads = 0;
    for range in edges.into_iter().chain(others) {
        let expected = content(range.start, range.end - range.start);
        assert!(read_range(&connection, range.clone()).await.unwrap() == expected, "{range:?}");
        reads += 1;
    }
    assert_eq!(cluster.name_node.count("getBlockLocations"), reads);
    // Two, unless a machine that stands still for seconds lets idle ones expire.
    assert!(cluster.data_node.state.connections.load(SeqCst) <= 6);
}

#[tokio::test]
async fn the_next_block_is_asked_for_ahead_and_its_failure_costs_nothing() {
    const HALF: u64 = 100 * 1024;
    let bad = DataNode::failing_from(0, Fault::Raw(Vec::new()));
    let bad_port = bad.server.port;
    let cluster = Cluster::answering("getBlockLocations", move |good| {
        let blocks = [block(0, HALF, &[good]), block(HALF, FILE_SIZE - HALF, &[bad_port, good])];
        Reply::Message(locations(FILE_SIZE, &blocks))
    });
    let connection = cluster.connect(without_retries()).await;
    assert!(read_range(&connection, 0..HALF).await.unwrap() == content(0, HALF));
    assert_eq!(bad.state.connections.load(SeqCst), 0);

    let mut reader = connection.read("file").await.unwrap();
    let first = reader.chunk().await.unwrap().unwrap();
    eventually("it is asked", async || bad.state.connections.load(SeqCst) == 1).await;
    assert!([first, reader.bytes().await.unwrap()].concat() == content(0, FILE_SIZE));
    assert_eq!(cluster.name_node.count("getBlockLocations"), 2);
}

#[tokio::test]
async fn a_huge_file_is_located_a_gibibyte_at_a_time() {
    let cluster = Cluster::holding(DataNode::start(|_| None), 1 << 40, 1 << 27);
    let connection = cluster.connect(without_retries()).await;
    let first = connection.read("file").await.unwrap().chunk().await.unwrap().unwrap();
    assert!(first == content(0, first.len() as u64));
    let asked: GetBlockLocations = cluster.name_node.requests("getBlockLocations").remove(0);
    assert_eq!((asked.offset, asked.length), (0, 1 << 30));
}

#[tokio::test]
async fn blocks_that_come_a_few_at_a_time_are_all_read() {
    const QUARTER: u64 = 50 * 1024;
    let cluster = Cluster::start(DataNode::start(|_| None), |call, port| {
        (call.method == "getBlockLocations").then(|| {
            let start = call.request::<GetBlockLocations>().offset;
            let one = block(start, QUARTER.min(FILE_SIZE - start), &[port]);
            Reply::Message(locations(FILE_SIZE, &[one]))
        })
    });
    let bytes = cluster.connect(without_retries()).await.read_bytes("file").await.unwrap();
    assert!(bytes == content(0, FILE_SIZE));
    assert_eq!(cluster.name_node.count("getBlockLocations"), 4);
}

#[tokio::test]
async fn a_connection_that_the_data_node_closed_while_idle_is_replaced() {
    let requests = AtomicUsize::new(0);
    let data_node = DataNode::start(move |reply| {
        (reply == 0 && requests.fetch_add(1, SeqCst) == 1).then(|| Fault::Raw(Vec::new()))
    });
    let cluster = Cluster::start(data_node, |_, _| None);
    let connection = cluster.connect(without_retries()).await;
    for _ in 0..2 {
        assert!(connection.read_bytes("file").await.unwrap() == content(0, FILE_SIZE));
    }
    assert_eq!(cluster.data_node.state.connections.load(SeqCst), 2);
}

#[tokio::test]
async fn a_cluster_with_plain_crc32_is_read_and_written() {
    let cluster = Cluster::well_behaved();
    cluster.data_node.state.algorithm.store(CRC32, SeqCst);
    let connection = cluster.connect(without_retries()).await;
    assert!(connection.read_bytes("file").await.unwrap() == content(0, FILE_SIZE));
    assert_eq!(connection.put("new", content(0, 5000)).await.unwrap().size, 5000);
}

#[tokio::test]
async fn a_read_that_is_cut_resumes_at_its_offset() {
    let cuts = AtomicUsize::new(0);
    // The second cut comes before any data, so that the replica is given up and located again.
    let data_node = DataNode::start(move |reply| {
        let next_cut = cuts.fetch_update(SeqCst, SeqCst, |cuts| {
            ([2, 1].get(cuts) == Some(&reply)).then_some(cuts + 1)
        });
        next_cut.ok().map(|_| Fault::Raw(vec![0, 0]))
    });
    let cluster = Cluster::start(data_node, |_, _| None);
    let bytes = cluster.connect(without_retries()).await.read_bytes("file").await.unwrap();
    assert!(bytes == content(0, FILE_SIZE));
    assert_eq!(cluster.name_node.count("getBlockLocations"), 2);
    let sent = async || cluster.data_node.state.sent.load(SeqCst) == FILE_SIZE;
    eventually("each byte has been sent once", sent).await;
}

#[tokio::test]
async fn a_dead_silent_or_corrupt_replica_is_passed_over_and_then_asked_last() {
    let mut corrupt = packet(0, PACKET);
    corrupt[1000] ^= 1;
    let (_bound, dead) = dead_port();
    for (reply, fault) in [(1, Fault::Silence), (1, Fault::Raw(corrupt)), (3, Fault::Raw(vec![0]))]
    {
        let bad = DataNode::failing_from(reply, fault);
        let cluster = behind(vec![dead, bad.server.port]);
        let connection = cluster.connect(brisk()).await;
        for _ in 0..2 {
            assert!(connection.read_bytes("file").await.unwrap() == content(0, FILE_SIZE));
        }
        assert_eq!(bad.state.connections.load(SeqCst), 1);
        assert_eq!(cluster.name_node.count("getBlockLocations"), 2);
    }
}

#[tokio::test]
async fn more_silent_replicas_than_fit_in_a_timeout_are_all_passed_over() {
    let silent = [(); 3].map(|()| DataNode::failing_from(0, Fault::Silence).server.port);
    let connection = behind(silent.to_vec()).connect(impatient().with_retries(7)).await;
    assert!(connection.read_bytes("file").await.unwrap() == content(0, FILE_SIZE));
}

#[tokio::test]
async fn a_token_that_is_refused_is_replaced_once() {
    for (stale_tokens, is_read) in [(1, true), (2, false)] {
        let given = AtomicUsize::new(0);
        let cluster = Cluster::start(DataNode::start(|_| None), move |call, port| {
            let stale = block(0, FILE_SIZE, &[port]).bytes(5, fields().bytes(2, "expired"));
            (call.method == "getBlockLocations" && given.fetch_add(1, SeqCst) < stale_tokens)
                .then(|| Reply::Message(locations(FILE_SIZE, &[stale])))
        });
        match cluster.connect(without_retries()).await.read_bytes("file").await {
            Ok(bytes) => assert!(is_read && bytes == content(0, FILE_SIZE)),
            Err(error) => assert!(!is_read && error.to_string().contains("token"), "{error}"),
        }
        assert_eq!(cluster.name_node.count("getBlockLocations"), 2);
    }
}

#[tokio::test]
async fn host_names_are_used_only_where_the_configuration_says_so() {
    for (tag, uses_names) in [(1, false), (1, true), (2, false), (2, true)] {
        let cluster = Cluster::answering("getBlockLocations", move |port| {
            let id = fields().bytes(tag, "127.0.0.1").number(4, port.into());
            let block = block(0, FILE_SIZE, &[]).bytes(3, fields().bytes(1, id));
            Reply::Message(locations(FILE_SIZE, &[block]))
        });
        let property = ("dfs.client.use.datanode.hostname", &*uses_names.to_string());
        let connection = cluster.connect_with(without_retries(), &[property]).await;
        let is_a_name = tag == 2;
        assert_eq!(connection.read_bytes("file").await.is_ok(), is_a_name == uses_names);
    }
}

#[tokio::test]
async fn a_block_that_no_data_node_holds_is_named() {
    let lost = locations(FILE_SIZE, &[block(0, FILE_SIZE, &[])]);
    let cluster = Cluster::answering("getBlockLocations", move |_| Reply::Message(lost.clone()));
    let error = cluster.connect(without_retries()).await.read_bytes("file").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Temporary);
    assert!(error.to_string().contains("blk_0 (the NameNode knows of none"), "{error}");
}
