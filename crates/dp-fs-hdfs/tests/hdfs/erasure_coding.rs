//! Striped files, with hdfs-native's reader as a second opinion on what the script lays out.

use dp_fs::{ErrorKind, Settings};
use dp_testkit::pattern;
use hdfs_native::ClientBuilder;

use crate::scripted::data_node::DataNode;
use crate::scripted::name_node::Reply;
use crate::scripted::requests::Create;
use crate::scripted::wire::{Fields, fields};
use crate::scripted::{Cluster, block, status, token};
use crate::support::{config_dir, read_range};

const MIB: usize = 1024 * 1024;
const CELL: usize = 4096;
/// Groups have negative numbers, whose last four bits are zero.
const FIRST_GROUP: u64 = 1 << 63;

struct Layout {
    policy: Fields,
    width: usize,
    cell_size: usize,
    group_size: usize,
    missing: Option<usize>,
}

fn three_small_cells() -> Layout {
    let schema = fields().bytes(1, "rs").number(2, 3).number(3, 2);
    let policy = fields().bytes(2, schema).number(3, CELL as u64).number(4, 64);
    Layout { policy, width: 3, cell_size: CELL, group_size: 12 * CELL, missing: None }
}

/// A cluster whose `/file` is `bytes`, dealt out cell by cell.
fn striped(bytes: &[u8], layout: &Layout) -> Cluster {
    let data_node = DataNode::start(|_| None);
    let size = bytes.len() as u64;
    let mut located = fields().number(1, size).number(5, 1).bytes(7, &layout.policy);
    for (position, group) in bytes.chunks(layout.group_size).enumerate() {
        let number = FIRST_GROUP + 16 * position as u64;
        let mut stored = data_node.state.blocks.lock().unwrap();
        for (cell, index) in group.chunks(layout.cell_size).zip((0..layout.width).cycle()) {
            stored.entry(number + index as u64).or_default().extend(cell);
        }
        // Backwards, since a NameNode lists them in any order.
        let indices = (0..layout.width).rev().filter(|index| {
            stored.contains_key(&(number + *index as u64)) && layout.missing != Some(*index)
        });
        let indices: Vec<u8> = indices.map(|index| index as u8).collect();
        let ports = vec![data_node.server.port; indices.len()];
        let described = block((position * layout.group_size) as u64, group.len() as u64, &ports)
            .bytes(1, fields().number(2, number))
            .bytes(9, &indices);
        let tokens = indices.iter().map(|index| token(&(number + u64::from(*index)).to_string()));
        located = located.bytes(2, tokens.fold(described, |all, token| all.bytes(10, token)));
    }
    Cluster::start(data_node, move |call, _| match (call.method.as_str(), call.path.as_str()) {
        ("getFileInfo", "/file") => Some(Reply::Message(fields().bytes(1, status("", size)))),
        ("getBlockLocations", _) => Some(Reply::Message(fields().bytes(1, &located))),
        _ => None,
    })
}

async fn assert_both_clients_read(cluster: &Cluster, bytes: &[u8]) {
    let ours = cluster.connect(Settings::default()).await.read_bytes("file").await.unwrap();
    assert!(ours == bytes, "{} bytes", bytes.len());

    let config = config_dir(&[]);
    let client = ClientBuilder::new()
        .with_url(format!("hdfs://127.0.0.1:{}", cluster.name_node.server.port))
        .with_config_dir(config.path().to_string_lossy())
        .build()
        .unwrap();
    let theirs = client.read("/file").await.unwrap().read_range(0, bytes.len()).await.unwrap();
    assert!(theirs == bytes, "{} bytes", bytes.len());
}

#[tokio::test]
async fn a_file_may_end_anywhere_in_a_stripe() {
    for size in [1, CELL, CELL + 1, 3 * CELL - 1, 3 * CELL, 12 * CELL, 12 * CELL + 1, 29 * CELL + 7]
    {
        let bytes = pattern(1, size);
        assert_both_clients_read(&striped(&bytes, &three_small_cells()), &bytes).await;
    }
}

#[tokio::test]
async fn hadoops_own_policies_are_known_by_their_numbers() {
    for (id, width) in [(1, 6), (2, 3), (3, 6), (4, 2), (5, 10)] {
        let (policy, bytes) = (fields().number(4, id), pattern(id, width * MIB + 70_000));
        let layout = Layout { policy, width, cell_size: MIB, group_size: 1 << 30, missing: None };
        assert_both_clients_read(&striped(&bytes, &layout), &bytes).await;
    }
    let unknown = Layout { policy: fields().number(4, 63), ..three_small_cells() };
    let connection = striped(b"bytes", &unknown).connect(Settings::default()).await;
    assert_eq!(connection.read("file").await.unwrap_err().kind(), ErrorKind::Unsupported);
}

#[tokio::test]
async fn any_range_is_read() {
    let (bytes, mut random) = (pattern(2, 29 * CELL + 7), fastrand::Rng::with_seed(2));
    let connection = striped(&bytes, &three_small_cells()).connect(Settings::default()).await;
    for _ in 0..60 {
        let start = random.usize(..bytes.len());
        let end = random.usize(start + 1..=bytes.len());
        let found = read_range(&connection, start as u64..end as u64).await.unwrap();
        assert!(found == bytes[start..end], "{start}..{end}");
    }
}

#[tokio::test]
async fn a_missing_data_block_fails_only_the_ranges_that_need_it() {
    let bytes = pattern(3, 6 * CELL);
    let cluster = striped(&bytes, &Layout { missing: Some(1), ..three_small_cells() });
    let connection = cluster.connect(Settings::default().with_retries(0)).await;
    let error = connection.read_bytes("file").await.unwrap_err().to_string();
    assert!(error.contains("data block 1 of an erasure-coded group"), "{error}");
    let around = read_range(&connection, 2 * CELL as u64..4 * CELL as u64).await.unwrap();
    assert!(around == bytes[2 * CELL..4 * CELL]);
}

#[tokio::test]
async fn a_new_file_is_replicated_or_not_written_at_all() {
    const SHOULD_REPLICATE: u32 = 128;
    let striped_anyway = fields().bytes(1, status("", 0).bytes(17, fields().number(4, 1)));
    let cluster = Cluster::answering("create", move |_| Reply::Message(striped_anyway.clone()));
    let error = cluster.connect(Settings::default()).await.put("new", "bytes").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    assert_ne!(cluster.name_node.requests::<Create>("create")[0].flags & SHOULD_REPLICATE, 0);
}
