//! Ranges and conditions, beyond object_store's own tests.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, UNIX_EPOCH};

use dp_fs::ErrorKind;
use dp_fs_conformance::{MemoryServer, Moment, SecretStore};
use dp_fs_gdrive::GoogleDriveDefinition;
use dp_fs_object_store::ConnectionStore;
use dp_testkit::stand_in::{Drive, StandIn};
use dp_testkit::{EmbeddedSftp, Quirks};
use object_store::{GetOptions, ObjectStore, ObjectStoreExt};

use crate::backends::{aimed_at, embedded, local_store, new_token, open};
use crate::{MIB, NOT_SUPPORTED, PRECONDITION, assert_fails, at, contents, noise};

/// Counts the server's reads, and calls `before` with each one's number.
fn watch_reads(
    server: &MemoryServer,
    before: impl Fn(usize) + Send + Sync + 'static,
) -> Arc<AtomicUsize> {
    let reads = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&reads);
    server.script(move |moment, operation| {
        if matches!(moment, Moment::Before) && operation.starts_with("read ") {
            before(counted.fetch_add(1, SeqCst) + 1);
        }
        Ok(())
    });
    reads
}

#[tokio::test]
async fn nearby_ranges_are_one_read() {
    let server = MemoryServer::default();
    let (store, bytes) = (ConnectionStore::new(server.connect().await), noise(1, 3 * MIB));
    store.put(&at("a"), bytes.clone().into()).await.unwrap();
    let reads = watch_reads(&server, drop);
    let ranges = [2_500_000..2_500_010, 0..10, 5..20, 900_000..900_001];
    let expected =
        ranges.clone().map(|range| bytes.slice(range.start as usize..range.end as usize));
    for (store, expected_reads) in [(store.clone(), 2), (store.with_coalesce_gap(1000), 3)] {
        assert_eq!(store.get_ranges(&at("a"), &ranges).await.unwrap(), expected);
        assert_eq!(reads.swap(0, SeqCst), expected_reads);
    }
}

#[tokio::test]
async fn any_ranges_give_their_bytes_or_are_refused() {
    const SIZE: u64 = 40;
    let ((_folder, store), bytes) = (local_store().await, noise(2, SIZE as usize));
    store.put(&at("a"), bytes.clone().into()).await.unwrap();
    let (mut random, mut served) = (fastrand::Rng::with_seed(8), 0);
    for _ in 0..500 {
        let ranges: Vec<_> = (0..random.usize(..4))
            .map(|_| {
                let start = random.u64(..SIZE + 5);
                let end = if random.u8(..20) == 0 { u64::MAX } else { start + random.u64(..20) };
                start..end.saturating_sub(1)
            })
            .collect();
        let expected: Option<Vec<&[u8]>> = (ranges.iter())
            .map(|range| {
                let slice = bytes.get(range.start as usize..range.end.min(SIZE) as usize);
                slice.filter(|slice| slice.is_empty() == range.is_empty())
            })
            .collect();
        let store = store.clone().with_coalesce_gap(random.u64(..10));
        let read = store.get_ranges(&at("a"), &ranges).await;
        if let Some(expected) = expected {
            assert_eq!(read.unwrap(), expected, "{ranges:?}");
            served += 1;
        } else {
            assert_fails(read, ("Generic", ErrorKind::InvalidInput), "starts");
        }
    }
    assert!((200..450).contains(&served), "{served}");
}

#[tokio::test]
async fn ranges_never_come_from_two_versions() {
    let server = MemoryServer::default();
    let store = ConnectionStore::new(server.connect().await).with_coalesce_gap(0);
    store.put(&at("a"), "old old".into()).await.unwrap();
    let same_server = server.clone();
    watch_reads(&server, move |read| {
        let rewrite =
            async { drop(same_server.connect().await.put("a", "new new!").await.unwrap()) };
        if read == 2 {
            std::thread::scope(|scope| drop(scope.spawn(|| dp_fs_conformance::run(rewrite))));
        }
    });
    let read = store.get_ranges(&at("a"), &[0..3, 4..7]).await;
    assert_fails(read, PRECONDITION, "between two of the ranges");
}

#[tokio::test]
async fn a_weak_e_tag_is_marked_and_misses_a_rewrite_that_keeps_size_and_time() {
    let (folder, store) = local_store().await;
    let store = store.danger_use_weak_e_tags();
    let mut tags = Vec::new();
    for (text, seconds) in [("one", 1), ("two", 1), ("two", 2), ("three", 2)] {
        std::fs::write(folder.path().join("a"), text).unwrap();
        let time = UNIX_EPOCH + Duration::from_secs(seconds);
        File::open(folder.path().join("a")).unwrap().set_modified(time).unwrap();
        tags.push(store.head(&at("a")).await.unwrap().e_tag.unwrap());
    }
    assert!(tags[0].starts_with("W/\""), "{tags:?}");
    assert!(tags[0] == tags[1] && tags[1] != tags[2] && tags[2] != tags[3], "{tags:?}");
}

#[tokio::test]
async fn conditions_are_refused_where_the_server_tells_no_time() {
    let quirks = Quirks { sparse_attributes: true, ..Quirks::default() };
    let server = EmbeddedSftp::start_with(quirks).await.unwrap();
    std::fs::write(server.home().join("a"), "one").unwrap();
    let store = open(&embedded(&server, server.port())).await.danger_use_weak_e_tags();
    let time = Some(store.head(&at("a")).await.unwrap().last_modified);
    assert_eq!(time, Some(UNIX_EPOCH.into()));
    for (options, reason) in [
        (GetOptions::new().with_if_modified_since(time), "when the file changed"),
        (GetOptions::new().with_if_unmodified_since(time), "when the file changed"),
        (GetOptions::new().with_if_none_match(Some("x")), "tells no version"),
    ] {
        assert_fails(store.get_opts(&at("a"), options).await, NOT_SUPPORTED, reason);
    }
}

#[tokio::test]
async fn a_drive_document_has_the_size_of_its_export() {
    let server = StandIn::<Drive>::start();
    server.state().add_native("Letter", "document", b"Dear all");
    let token = SecretStore::holding(new_token(&server));
    let store = open(&*aimed_at::<_, GoogleDriveDefinition>(&server, "", token)).await;
    let listed = store.list_with_delimiter(None).await.unwrap().objects.remove(0);
    assert_eq!((listed.size, store.head(&listed.location).await.unwrap().size), (8, 8));
    assert_eq!(contents(&store, listed.location.as_ref()).await, "Dear all");
}
