//! The core's rules, against a server whose faults are scripted. Time is paused, so the default
//! waits run in full.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use dp_fs::security::{
    Credentials, CredentialsError, StaticCredentialsResolver, SuppliedCredentialsResolver,
};
use dp_fs::{Error, ErrorKind, FileSystem, Settings};
use dp_fs_conformance::{
    Fixture, LockoutFixture, MemoryServer, Moment, RotatingFixture, SecretStore,
};
use futures::future::join_all;
use tokio::time::{Instant, sleep};

mod conformance {
    dp_fs_conformance::operation_tests!(super::MemoryServer::default());
    dp_fs_conformance::rotation_tests!(super::MemoryServer::default());
    dp_fs_conformance::lockout_tests!(super::MemoryServer::default());
}

/// Fails the chosen calls among those that start with `operation`, counted from 0.
pub(crate) fn fail(
    server: &MemoryServer,
    moment: Moment,
    operation: &'static str,
    calls: std::ops::Range<usize>,
    error: Error,
) {
    let seen = AtomicUsize::new(0);
    server.script(move |now, asked| {
        match now == moment
            && asked.starts_with(operation)
            && calls.contains(&seen.fetch_add(1, SeqCst))
        {
            true => Err(error.clone()),
            false => Ok(()),
        }
    });
}

pub(crate) fn reset() -> Error {
    Error::new(ErrorKind::Temporary, "connection reset")
}

#[tokio::test(start_paused = true)]
async fn fifty_workers_with_a_stale_password_wait_two_minutes_and_cause_two_failed_logins() {
    let server = MemoryServer::default();
    let connection = server.connect().await;
    server.rotate().await;
    let start = Instant::now();
    for written in join_all((0..50).map(|number| connection.put(number.to_string(), "x"))).await {
        assert!(
            written.unwrap_err().to_string().ends_with("no working credentials came within 2m")
        );
    }
    assert_eq!((start.elapsed().as_secs(), server.failed_logins()), (120, 2));
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_changes_before_the_server_is_probed_after_the_cool_down() {
    let server = MemoryServer::default();
    let store = SecretStore::holding(server.credentials());
    let file_system = server.file_system(store.clone(), Settings::default());
    file_system.open().await.unwrap();

    store.set(server.wrong_credentials("password-1"));
    let server_catches_up = async {
        sleep(Duration::from_secs(20)).await;
        server.rotate().await
    };
    tokio::join!(file_system.open(), server_catches_up).0.unwrap();
    assert_eq!(server.failed_logins(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_working_job_outlasts_an_outage_of_its_store() {
    let server = MemoryServer::default();
    let (start, rotated) = (Instant::now(), server.clone());
    let store = SuppliedCredentialsResolver::from_async(move || {
        let answer = match start.elapsed().as_secs() {
            0 => Ok(rotated.credentials()),
            1..100 => Err(CredentialsError::failed("sealed")),
            _ => Ok(rotated.wrong_credentials("password-1")),
        };
        async { answer }
    });
    let connection = server.file_system(Arc::new(store), Settings::default()).open().await.unwrap();
    sleep(Duration::from_secs(1)).await;
    server.rotate().await;
    connection.put("file", "x").await.unwrap();
    assert_eq!(server.failed_logins(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_cannot_change_is_not_waited_for() {
    let server = MemoryServer::default();
    let fixed = Arc::new(StaticCredentialsResolver::new(server.credentials()));
    let connection = server.file_system(fixed, Settings::default()).open().await.unwrap();
    server.rotate().await;
    let start = Instant::now();
    assert_eq!(connection.stat("").await.unwrap_err().kind(), ErrorKind::Unauthenticated);
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn live_sessions_carry_on_while_new_logins_are_refused() {
    let server = MemoryServer::default();
    let store = SecretStore::holding(server.credentials());
    let connection = server.file_system(store.clone(), Settings::default()).open().await.unwrap();
    store.set(server.wrong_credentials("not yet"));
    connection.put("file", "x").await.unwrap();
    let (start, reader) = (Instant::now(), connection.read("file").await.unwrap());
    let frees_the_session = async {
        sleep(Duration::from_secs(5)).await;
        drop(reader);
    };
    let (found, ()) =
        tokio::join!(join_all((0..10).map(|_| connection.stat("file"))), frees_the_session);
    assert!(found.iter().all(Result::is_ok) && start.elapsed().as_secs() == 5);
    assert_eq!((server.successful_logins(), server.failed_logins()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_session_is_bounded() {
    let connection = MemoryServer::default().connect().await;
    connection.put("file", "x").await.unwrap();
    let _idle = join_all((0..4).map(|_| connection.read("file"))).await;
    assert!(
        connection.stat("file").await.unwrap_err().to_string().contains("every session is held")
    );
}

#[tokio::test(start_paused = true)]
async fn retries_honour_retry_after_and_come_to_an_end() {
    let server = MemoryServer::default();
    let connection = server.connect().await;
    fail(&server, Moment::Before, "stat", 0..2, reset().with_retry_after(Duration::from_secs(300)));
    let start = Instant::now();
    connection.stat("").await.unwrap();
    assert_eq!(start.elapsed().as_secs(), 600);

    fail(&server, Moment::Before, "stat", 0..3, reset());
    assert_eq!(
        connection.stat("").await.unwrap_err().to_string(),
        "cannot stat `.`: connection reset"
    );
}

#[tokio::test(start_paused = true)]
async fn a_broken_read_resumes_only_against_the_same_version() {
    let server = MemoryServer::default();
    let connection = server.connect().await;
    let bytes: Vec<u8> = (0..300_000_u32).map(|number| (number % 251) as u8).collect();
    connection.put("file", bytes.clone()).await.unwrap();
    fail(&server, Moment::After, "receive", 2..4, reset());
    assert!(connection.read_bytes("file").await.unwrap() == bytes);

    fail(&server, Moment::After, "receive", 2..3, reset());
    let reader = connection.read("file").await.unwrap();
    connection.put("file", vec![0; 300_001]).await.unwrap();
    assert_eq!(reader.bytes().await.unwrap_err().kind(), ErrorKind::Changed);
}

#[tokio::test(start_paused = true)]
async fn a_replace_survives_a_lost_reply_to_either_rename() {
    for lost in 0..2 {
        let server = MemoryServer::default();
        let connection = server.connect().await;
        connection.put("file", "old").await.unwrap();
        fail(&server, Moment::After, "rename", lost..lost + 1, reset());
        connection.put("file", "new one").await.unwrap();
        assert_eq!(connection.read_bytes("file").await.unwrap(), "new one");
        assert_eq!(server.file_names(), ["file"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_between_the_two_renames_loses_nothing() {
    // The first rename is the attempt to replace, the second sets aside, and the third publishes.
    for (refused, restores_itself) in [(2..3, true), (2..usize::MAX, false)] {
        let server = MemoryServer::default();
        let connection = server.connect().await;
        connection.put("file", "old").await.unwrap();
        fail(&server, Moment::Before, "rename", refused, Error::new(ErrorKind::Other, "stopped"));
        connection.put("file", "new one").await.unwrap_err();
        assert_eq!(connection.exists("file").await.unwrap(), restores_itself);

        server.script(|_, _| Ok(()));
        connection.clean_up("", Duration::ZERO).await.unwrap();
        assert_eq!(connection.read_bytes("file").await.unwrap(), "old");
        assert_eq!(server.file_names(), ["file"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    for (operation, size) in
        [("write", 3_000_000), ("finish", 3_000_000), ("finish", 3), ("create", 3)]
    {
        let server = MemoryServer::default();
        let connection = server.connect().await;
        connection.put("file", "old").await.unwrap();
        fail(
            &server,
            Moment::After,
            operation,
            0..usize::MAX,
            Error::new(ErrorKind::Other, "disk full"),
        );
        assert_eq!(
            connection.put("file", vec![0; size]).await.unwrap_err().to_string(),
            "cannot write `file`: disk full"
        );
        assert_eq!(server.file_names(), ["file"], "{operation}");
        assert_eq!(connection.read_bytes("file").await.unwrap(), "old");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_password_is_not_repeated_for_the_sake_of_one_more_session() {
    let server = MemoryServer::default();
    let store = SecretStore::holding(server.credentials());
    let connection = server.file_system(store.clone(), Settings::default()).open().await.unwrap();
    connection.put("file", "x").await.unwrap();
    store.set(server.wrong_credentials("stale"));
    for _ in 0..360 {
        let reader = connection.read("file").await.unwrap();
        let frees_the_session = async {
            sleep(Duration::from_secs(10)).await;
            drop(reader);
        };
        tokio::join!(connection.stat("file"), frees_the_session).0.unwrap();
    }
    assert_eq!(server.failed_logins(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_refused_password_rests_ever_longer_whatever_else_its_store_returns() {
    let (server, fetches) = (MemoryServer::default(), AtomicUsize::new(0));
    let store = SuppliedCredentialsResolver::from_async(move || {
        let request_id = fetches.fetch_add(1, SeqCst).to_string();
        async move { Ok(Credentials::of([("password", "stale"), ("requestId", &request_id)])) }
    });
    let file_system = server.file_system(Arc::new(store), Settings::default());
    let mut failed_at = Vec::new();
    for minute in 0..40 {
        file_system.open().await.unwrap_err();
        failed_at.resize(server.failed_logins(), minute);
        sleep(Duration::from_secs(60)).await;
    }
    assert_eq!(failed_at, [0, 1, 3, 7, 15, 31]);
}
