//! What an upload publishes, and how much of it is held in memory.

use std::fs;
use std::time::Duration;

use dp_fs::{ByteBudget, ErrorKind, Settings};
use dp_testkit::{Direction, EmbeddedSftp, Proxy, Quirks};
use object_store::{ObjectStoreExt, WriteMultipart};
use tokio::time::timeout;

use crate::backends::{embedded, local_store, open, s3, start_minio};
use crate::{MIB, assert_fails, at, contents, noise};

const ENDED: (&str, ErrorKind) = ("Generic", ErrorKind::Closed);

#[tokio::test]
async fn an_upload_that_is_aborted_or_dropped_leaves_only_the_old_file() {
    let (folder, store) = local_store().await;
    let files = || fs::read_dir(folder.path()).unwrap().count();
    store.put(&at("a"), "old".into()).await.unwrap();
    for aborts in [true, false] {
        let mut upload = store.put_multipart(&at("a")).await.unwrap();
        for seed in 0..6 {
            upload.put_part(noise(seed, MIB).into()).await.unwrap();
        }
        while files() < 2 {
            tokio::task::yield_now().await;
        }
        assert_eq!(contents(&store, "a").await, "old");
        if aborts {
            upload.abort().await.unwrap();
            assert_fails(upload.put_part("late".into()).await, ENDED, "aborted");
            assert_fails(upload.complete().await, ENDED, "aborted");
        } else {
            drop(upload);
            while files() > 1 {
                tokio::task::yield_now().await;
            }
        }
        assert_eq!((files(), contents(&store, "a").await), (1, "old".into()));
    }
}

#[tokio::test]
async fn parts_that_nobody_awaits_leave_no_gap() {
    let (_folder, store) = local_store().await;
    let mut upload = store.put_multipart(&at("a")).await.unwrap();
    drop(upload.put_part("one ".into()));
    upload.put_part("two ".into()).await.unwrap();
    let _never_polled = upload.put_part("three".into());
    upload.complete().await.unwrap();
    assert_fails(upload.complete().await, ENDED, "completed");
    assert_fails(upload.abort().await, ENDED, "completed");
    assert_eq!(contents(&store, "a").await, "one two three");
}

#[tokio::test]
async fn a_failed_part_fails_the_rest_and_publishes_nothing() {
    let quirks = Quirks { failing_writes: true, ..Quirks::default() };
    let server = EmbeddedSftp::start_with(quirks).await.unwrap();
    let store = open(&embedded(&server, server.port())).await;
    let (part, full) = (noise(1, MIB), ("Generic", ErrorKind::Other));
    let mut upload = store.put_multipart(&at("a")).await.unwrap();
    let parts: Vec<_> = (0..64).map(|_| upload.put_part(part.clone().into())).collect();
    assert_fails(futures::future::join_all(parts).await.pop().unwrap(), full, "full disk");
    assert_fails(upload.complete().await, full, "full disk");

    // So small that only the completion fails, after which this writer aborts.
    let mut writer = WriteMultipart::new(store.put_multipart(&at("a")).await.unwrap());
    writer.write(b"small");
    assert_fails(writer.finish().await, full, "full disk");
    assert_eq!(fs::read_dir(server.home()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_stalled_server_holds_the_writer_back() {
    let server = EmbeddedSftp::start().await.unwrap();
    let proxy = Proxy::start(server.port());
    let store = open(&embedded(&server, proxy.port())).await;
    let (mut upload, part) = (store.put_multipart(&at("a")).await.unwrap(), noise(1, MIB));
    proxy.stall();
    let mut parts = 1;
    while timeout(Duration::from_millis(300), upload.put_part(part.clone().into())).await.is_ok() {
        parts += 1;
        assert!(parts < 16, "parts pile up in memory");
    }
    proxy.resume();
    upload.complete().await.unwrap();
    assert!(fs::read(server.home().join("a")).unwrap() == part.repeat(parts));
}

#[tokio::test]
async fn a_put_or_a_copy_whose_stream_breaks_is_sent_again() {
    let server = EmbeddedSftp::start().await.unwrap();
    let proxy = Proxy::start(server.port());
    let (store, bytes) = (open(&embedded(&server, proxy.port())).await, noise(1, 3 * MIB));
    proxy.cut_after(Direction::ToServer, 2 * MIB as u64);
    store.put(&at("a"), bytes.clone().into()).await.unwrap();
    proxy.cut_after(Direction::ToServer, 2 * MIB as u64);
    store.copy(&at("a"), &at("b")).await.unwrap();
    assert_eq!(proxy.faults(), 2);
    assert!(fs::read(server.home().join("b")).unwrap() == bytes);
}

#[tokio::test]
#[ignore = "needs MinIO: cargo xtask test"]
async fn minio_takes_parts_of_any_size_within_the_budget_and_keeps_none_after_an_abort() {
    let (minio, budget) = (start_minio(), ByteBudget::new(16 * MIB));
    let settings = Settings::default().with_budget(budget.clone());
    let (store, part) = (open(&s3(&minio).with_settings(settings)).await, noise(1, 1_000_001));
    for (name, completes) in [("kept", true), ("aborted", false)] {
        let mut upload = store.put_multipart(&at(name)).await.unwrap();
        for _ in 0..40 {
            upload.put_part(part.clone().into()).await.unwrap();
        }
        assert_eq!(minio.incomplete_uploads(), 1);
        match completes {
            true => drop(upload.complete().await.unwrap()),
            false => upload.abort().await.unwrap(),
        }
    }
    assert!(budget.peak() <= budget.limit(), "{}", budget.peak());
    assert_eq!((minio.keys(""), minio.incomplete_uploads()), (vec!["kept".to_owned()], 0));
    assert!(minio.get("kept").unwrap() == part.repeat(40));
}
