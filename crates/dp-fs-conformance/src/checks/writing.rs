use std::time::{Duration, UNIX_EPOCH};

use dp_fs::{ByteBudget, Error, ErrorKind, FileSink, FileSource, Settings, Version, WriteOptions};
use futures::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{SEVERAL_PARTS, assert_holds, connect, failure, noise, paths};
use crate::{CapturedLog, Fixture, LocalFile, SecretStore};

pub async fn files_of_every_size_round_trip(fixture: &dyn Fixture) {
    let connection = connect(fixture).await;
    let mut earlier = None;
    // Each replaces the one before, so a shorter file must not keep the old one's tail.
    for size in [1, SEVERAL_PARTS, 0, ByteBudget::PART_SIZE, 100_001, 1024 * 1024 + 1] {
        let bytes = noise(size as u64, size);
        let written = connection.put("new/parents/file.bin", bytes.clone()).await.unwrap();
        let found = connection.stat("new/parents/file.bin").await.unwrap();
        assert!(found.is_file() && found.modified.is_some() && found.version.is_some());
        assert_eq!((written.size, found.size), (size as u64, size as u64));
        assert_eq!(written.version, found.version);
        assert_ne!(found.version, std::mem::replace(&mut earlier, written.version));
        assert_holds(&connection, "new/parents/file.bin", bytes).await;
    }
    assert_eq!(paths(connection.list("new/parents")).await, ["new/parents/file.bin"]);
}

pub async fn a_stream_of_unknown_length_is_published_at_commit(fixture: &dyn Fixture) {
    let connection = connect(fixture).await;
    connection.put("other", "x").await.unwrap();
    // It ends exactly on a part boundary, and a hint that is wrong does no harm.
    let bytes = noise(1, 2 * ByteBudget::PART_SIZE);
    for (path, options) in
        [("unknown", WriteOptions::new()), ("hinted", WriteOptions::new().size_hint(5).durable())]
    {
        let before = paths(connection.list("")).await;
        let mut upload = connection.create_with(path, options).await.unwrap();
        tokio::io::copy(&mut &bytes[..], &mut upload).await.unwrap();
        upload.shutdown().await.unwrap();
        assert_eq!(paths(connection.list("")).await, before);
        assert_eq!(upload.commit().await.unwrap().size, bytes.len() as u64);

        let mut found = Vec::new();
        connection
            .read(path)
            .await
            .unwrap()
            .into_async_read()
            .read_to_end(&mut found)
            .await
            .unwrap();
        assert!(found == bytes);
    }
}

pub async fn a_local_file_is_published_unless_it_changes_on_its_way(fixture: &dyn Fixture) {
    let (connection, bytes) = (connect(fixture).await, noise(1, SEVERAL_PARTS));
    let (local, mut steps) = (LocalFile::holding(&bytes), Vec::new());
    let (reader, options) = (local.reader().await, WriteOptions::new());
    let written = connection.put_from("new/file", reader, options, |sent| steps.push(sent)).await;
    assert_eq!(written.unwrap().version, connection.stat("new/file").await.unwrap().version);
    assert!(steps.is_sorted() && steps.last() == Some(&(SEVERAL_PARTS as u64)));
    assert_holds(&connection, "new/file", &bytes).await;

    let other = noise(2, SEVERAL_PARTS);
    for changes_at_once in [true, false] {
        let local = LocalFile::holding(&other);
        let (reader, options) = (local.reader().await, WriteOptions::new());
        if changes_at_once {
            local.grow();
        }
        match connection.put_from("new/file", reader, options, |_| local.grow()).await {
            Err(error) => {
                assert_eq!(
                    (error.kind(), error.path()),
                    (ErrorKind::Changed, Some(LocalFile::NAME))
                );
                assert_holds(&connection, "new/file", &bytes).await;
            }
            // On a busy machine, all of it can be read before the first progress is told.
            Ok(_) => {
                assert!(!changes_at_once);
                assert_holds(&connection, "new/file", &other).await;
            }
        }
    }

    // What has been read is not sent.
    let local = LocalFile::holding(&bytes);
    let mut reader = local.reader().await;
    let skipped = reader.chunk().await.unwrap().unwrap().len();
    connection.put_from("new/file", reader, WriteOptions::new(), drop).await.unwrap();
    assert_holds(&connection, "new/file", &bytes[skipped..]).await;
}

pub async fn an_upload_that_is_not_committed_leaves_the_old_file(fixture: &dyn Fixture) {
    let connection = connect(fixture).await;
    connection.put("file", "old").await.unwrap();
    for size in [10, SEVERAL_PARTS] {
        let bytes = noise(2, size);
        let mut dropped = connection.create("file").await.unwrap();
        dropped.write_all(&bytes).await.unwrap();
        dropped.shutdown().await.unwrap();
        let log = CapturedLog::start();
        drop(dropped);
        assert!(log.text().contains("never committed"));
        drop(log);

        let failed = connection.upload("file", async |upload| {
            upload.write_all(&bytes).await?;
            Err(Error::new(ErrorKind::Other, "the encoder failed"))
        });
        assert_eq!(failed.await.unwrap_err().to_string(), "the encoder failed");
    }
    connection.close().await.unwrap();

    let connection = connect(fixture).await;
    assert_holds(&connection, "file", "old").await;
    assert_eq!(paths(connection.list("")).await, ["file"]);
}

pub async fn a_cancelled_write_cannot_be_committed(fixture: &dyn Fixture) {
    let connection = connect(fixture).await;
    let mut upload = connection.create("file").await.unwrap();
    assert!(upload.write_all(vec![0; SEVERAL_PARTS]).now_or_never().is_none());
    upload.write_all("more").await.unwrap();
    assert_eq!(failure(upload.commit().await), ErrorKind::Closed);
    assert!(!connection.exists("file").await.unwrap());
}

pub async fn only_if_absent_has_one_winner_or_is_refused(fixture: &dyn Fixture) {
    let connection = connect(fixture).await;
    let put = |bytes| connection.put_with("lock", bytes, WriteOptions::new().if_absent());
    if !connection.capabilities().atomic_create {
        assert_eq!(failure(put(noise(0, 9)).await), ErrorKind::Unsupported);
        assert!(!connection.exists("lock").await.unwrap());
        return;
    }
    let results = futures::future::join_all((0..6).map(|seed| put(noise(seed, 9)))).await;
    let winner = results.iter().position(Result::is_ok).unwrap();
    let losers: Vec<_> =
        results.iter().filter_map(|result| Some(result.as_ref().err()?.kind())).collect();
    assert_eq!(losers, [ErrorKind::AlreadyExists; 5]);
    assert_eq!(failure(put(noise(9, SEVERAL_PARTS)).await), ErrorKind::AlreadyExists);
    assert_holds(&connection, "lock", noise(winner as u64, 9)).await;
}

pub async fn only_over_a_version_has_one_winner_or_is_refused(fixture: &dyn Fixture) {
    let connection = connect(fixture).await;
    let first = connection.put("log", "first").await.unwrap().version;
    let options = WriteOptions::new().if_version(first.unwrap_or_else(|| Version::new("untold")));
    let put = |path, bytes| connection.put_with(path, bytes, options.clone());
    if !connection.capabilities().conditional_replace {
        assert_eq!(failure(put("log", noise(0, 9)).await), ErrorKind::Unsupported);
        return assert_holds(&connection, "log", "first").await;
    }
    let results = futures::future::join_all((0..6).map(|seed| put("log", noise(seed, 9)))).await;
    let losers = results.iter().filter_map(|result| Some(result.as_ref().err()?.kind()));
    assert_eq!(losers.collect::<Vec<_>>(), [ErrorKind::Changed; 5]);
    assert_eq!(failure(put("log", noise(9, SEVERAL_PARTS)).await), ErrorKind::Changed);
    assert_eq!(failure(put("missing", noise(9, 9)).await), ErrorKind::Changed);
    let winner = results.iter().position(Result::is_ok).unwrap();
    assert_holds(&connection, "log", noise(winner as u64, 9)).await;
    assert_eq!(paths(connection.list("")).await, ["log"]);
}

pub async fn the_modification_time_is_kept_as_declared(fixture: &dyn Fixture) {
    let connection = connect(fixture).await;
    let time = UNIX_EPOCH + Duration::new(1_600_000_000, 123_456_789);
    for size in [3, SEVERAL_PARTS] {
        connection
            .put_with("dated", noise(3, size), WriteOptions::new().modified(time))
            .await
            .unwrap();
        let found = connection.stat("dated").await.unwrap().modified.unwrap();
        match connection.capabilities().time_precision {
            Some(precision) => {
                assert!(time.duration_since(found).unwrap() < precision, "{found:?}")
            }
            None => assert!(found > time + Duration::from_secs(86_400), "{found:?}"),
        }
        assert_eq!(connection.read("dated").await.unwrap().metadata().modified, Some(found));
        if connection.capabilities().time_precision.is_some() {
            connection.copy("dated", "copy").await.unwrap();
            assert_eq!(connection.stat("copy").await.unwrap().modified, Some(found));
        }
    }
}

pub async fn close_ends_every_clone(fixture: &dyn Fixture) {
    let connection = connect(fixture).await;
    connection.put("file", noise(4, 3_000_000)).await.unwrap();
    let reader = connection.read("file").await.unwrap();
    let mut upload = connection.create("unfinished").await.unwrap();
    upload.write_all(noise(5, 3_000_000)).await.unwrap();

    connection.clone().close().await.unwrap();
    assert_eq!(failure(connection.stat("file").await), ErrorKind::Closed);
    assert_eq!(failure(connection.list("").entries().await), ErrorKind::Closed);
    assert_eq!(failure(reader.bytes().await.map(drop)), ErrorKind::Closed);
    assert_eq!(failure(upload.commit().await), ErrorKind::Closed);
    connection.close().await.unwrap();
    assert_eq!(paths(connect(fixture).await.list("")).await, ["file"]);
}

pub async fn sources_and_sinks_open_for_each_transfer(fixture: &dyn Fixture) {
    let file_system =
        fixture.file_system(SecretStore::holding(fixture.credentials()), Settings::default());
    let (sink, source) = (
        FileSink::new(file_system.clone(), "out/a.csv"),
        FileSource::new(file_system, "out/a.csv"),
    );
    assert_eq!(failure(source.open().await), ErrorKind::NotFound);

    sink.upload(async |upload| upload.write_all("first").await).await.unwrap();
    assert_eq!(source.open().await.unwrap().bytes().await.unwrap(), "first");

    let mut upload = sink.create().await.unwrap();
    upload.write_all("second").await.unwrap();
    upload.commit().await.unwrap();
    assert_eq!(source.open().await.unwrap().bytes().await.unwrap(), "second");
}
