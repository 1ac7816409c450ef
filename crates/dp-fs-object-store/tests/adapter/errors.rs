//! Each kind of failure, as the variant that callers match on.

use std::time::Duration;

use dp_fs::{Error, ErrorKind, Settings};
use dp_fs_conformance::{Fixture, MemoryServer, RotatingFixture, SecretStore};
use dp_fs_object_store::ConnectionStore;
use dp_security::Credentials;
use futures::StreamExt;
use object_store::{ObjectStore, ObjectStoreExt};

use crate::backends::{local_store, open, s3, start_minio};
use crate::{assert_fails, at};

#[tokio::test]
async fn a_server_s_failure_keeps_its_kind_and_never_looks_like_an_empty_store() {
    for expected @ (_, kind) in [
        ("PermissionDenied", ErrorKind::PermissionDenied),
        ("NotSupported", ErrorKind::Unsupported),
        ("Precondition", ErrorKind::Changed),
        ("Generic", ErrorKind::Temporary),
        ("Generic", ErrorKind::OutcomeUnknown),
        ("Generic", ErrorKind::Corrupt),
    ] {
        let server = MemoryServer::default();
        let secret = SecretStore::holding(server.credentials());
        let store = open(&*server.file_system(secret, Settings::default().with_retries(0))).await;
        server.script(move |_, operation| match operation {
            "login" => Ok(()),
            _ => Err(Error::new(kind, "the reason")),
        });
        for failed in [
            store.get(&at("a")).await.map(drop),
            store.head(&at("a")).await.map(drop),
            store.put(&at("a"), "x".into()).await.map(drop),
            store.delete(&at("a")).await,
            store.list(None).next().await.unwrap().map(drop),
            store.list_with_delimiter(None).await.map(drop),
        ] {
            assert_fails(failed, expected, "the reason");
        }
    }
}

#[tokio::test]
async fn a_refused_or_missing_secret_is_unauthenticated_and_never_shown() {
    const MARKER: &str = "marker-secret";
    for (key, kind) in [
        (Credentials::PASSWORD, ErrorKind::Unauthenticated),
        (Credentials::TOKEN, ErrorKind::ResolverFailed),
    ] {
        // This server echoes the password that it refuses.
        let server = MemoryServer::default();
        let secret = SecretStore::holding(server.credentials());
        let settings = Settings::default().with_rotation_wait(Duration::ZERO);
        let store: ConnectionStore = open(&*server.file_system(secret.clone(), settings)).await;
        server.rotate().await;
        secret.set(Credentials::of([(key, MARKER)]));
        let upload = store.put_multipart(&at("a")).await.unwrap();
        let failed = store.head(&at("a")).await;
        let error = failed.as_ref().unwrap_err();
        let shown = format!("{error} {error:?} {store} {store:?} {upload:?}");
        assert!(!shown.contains(MARKER), "{shown}");
        assert_fails(failed, ("Unauthenticated", kind), "password");
    }
}

#[tokio::test]
async fn closing_the_connection_ends_the_store_and_its_uploads() {
    let (folder, store) = local_store().await;
    let mut upload = store.put_multipart(&at("a")).await.unwrap();
    upload.put_part("x".into()).await.unwrap();
    store.connection().close().await.unwrap();
    let closed = ("Generic", ErrorKind::Closed);
    assert_fails(upload.complete().await, closed, "closed");
    assert_fails(store.head(&at("a")).await, closed, "closed");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test]
#[ignore = "needs MinIO: cargo xtask test"]
async fn minio_s_missing_bucket_is_not_an_empty_store() {
    let minio = start_minio();
    let store = open(&s3(&minio).with_bucket("misspelt")).await;
    assert_fails(store.list(Some(&at("in"))).next().await.unwrap(), crate::NOT_FOUND, "bucket");
    assert_fails(store.list_with_delimiter(None).await, crate::NOT_FOUND, "bucket");
}
