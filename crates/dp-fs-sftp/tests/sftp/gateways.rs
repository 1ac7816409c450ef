//! Gateways that estimate sizes, and mailboxes that hand a file out once.

use std::fs;

use dp_fs::{Delivered, Delivery, FilePath, FileSystem, LocalFileSystem, Route};
use dp_testkit::{Quirks, pattern};

use crate::support::Server;

/// Moves a file of `size` bytes to the local disk, and checks both ends.
async fn assert_moves_whole(quirks: Quirks, size: usize) {
    let (server, folder) = (Server::embedded(quirks).await, tempfile::tempdir().unwrap());
    fs::write(server.home().join("file"), pattern(1, size)).unwrap();
    let disk = LocalFileSystem::new(folder.path()).open().await.unwrap();
    let path = FilePath::parse("file").unwrap();
    let mut delivery = Delivery::new(path.clone(), path);
    delivery.deletes_source = true;
    let route = Route::new(&server.connect().await, &disk);
    let delivered = route.deliver(&delivery, std::future::pending(), drop).await.unwrap();
    assert_eq!(delivered, Delivered::Published { bytes: size as u64 }, "{quirks:?}");
    assert!(fs::read(folder.path().join("file")).unwrap() == pattern(1, size), "{quirks:?}");
    assert!(server.names().is_empty(), "{quirks:?}");
}

#[tokio::test]
async fn a_file_is_read_to_its_real_end_whatever_size_is_stated() {
    for (stated, size) in
        [(0, 100_000), (60_000, 100_000), (200_000, 100_000), (5, 0), (1, 9_000_000)]
    {
        for short_reads in [None, Some(1000)].into_iter().take(if size > 100_000 { 1 } else { 2 }) {
            let quirks = Quirks { stated_size: Some(stated), short_reads, ..Quirks::default() };
            assert_moves_whole(quirks, size).await;
        }
    }
}

#[tokio::test]
async fn a_file_that_a_mailbox_deletes_when_it_is_opened_arrives() {
    for size in [0, 100, 2_000_000] {
        assert_moves_whole(Quirks { mailbox: true, ..Quirks::default() }, size).await;
    }
}
