//! One store keeps reading and writing while its secret is replaced.

use dp_fs::FileSystemDefinition;
use dp_fs_conformance::SecretStore;
use dp_fs_dropbox::DropBoxDefinition;
use dp_fs_gdrive::GoogleDriveDefinition;
use dp_fs_object_store::ConnectionStore;
use dp_security::{CachingCredentialsResolver, Credentials};
use dp_testkit::stand_in::{Drive, Dropbox, Service, StandIn};
use dp_testkit::{FtpKind, FtpServer};
use object_store::{GetOptions, GetRange, ObjectStore, ObjectStoreExt};
use serde::de::DeserializeOwned;

use crate::backends::{aimed_at, ftp, new_token, open};
use crate::{MIB, at, contents, noise};

/// Rotates before each kind of request. `rotate` also ends what the old secret had opened.
async fn serves_across_rotations(store: &ConnectionStore, rotate: impl Fn()) {
    let (file, bytes) = (at("in/trades.parquet"), noise(1, 3 * MIB));
    store.put(&file, "old".into()).await.unwrap();
    rotate();
    store.put(&file, bytes.clone().into()).await.unwrap();
    rotate();
    let footer = GetOptions::new().with_range(Some(GetRange::Suffix(8)));
    let footer = store.get_opts(&file, footer).await.unwrap().bytes().await.unwrap();
    assert_eq!(footer, bytes.slice(3 * MIB - 8..));
    rotate();
    let columns = store.get_ranges(&file, &[4..100, 2_000_000..2_000_100]).await.unwrap();
    assert_eq!(columns, [bytes.slice(4..100), bytes.slice(2_000_000..2_000_100)]);
    rotate();
    assert_eq!(store.list_with_delimiter(Some(&at("in"))).await.unwrap().objects.len(), 1);
}

/// Calls `rotate` once the server has some of the parts, which `is_under_way` tells.
async fn uploads_across_a_rotation(
    store: &ConnectionStore,
    is_under_way: impl Fn() -> bool,
    rotate: impl Fn(),
) {
    let bytes = noise(2, 20 * MIB);
    let mut upload = store.put_multipart(&at("parts")).await.unwrap();
    upload.put_part(bytes.slice(..10 * MIB).into()).await.unwrap();
    while !is_under_way() {
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    rotate();
    upload.put_part(bytes.slice(10 * MIB..).into()).await.unwrap();
    upload.complete().await.unwrap();
    assert!(contents(store, "parts").await == bytes);
}

async fn stand_in_serves_across_rotations<S, D>()
where
    S: Service,
    D: FileSystemDefinition + DeserializeOwned,
{
    let server = StandIn::<S>::start();
    let secret = SecretStore::holding(new_token(&server));
    // Cached for ever, so that only a reported refusal brings the new token.
    let cached = std::sync::Arc::new(CachingCredentialsResolver::new(secret.clone()));
    let store = open(&*aimed_at::<S, D>(&server, "", cached)).await;
    let rotate = || {
        server.authority().revoke_all();
        secret.set(new_token(&server));
    };
    serves_across_rotations(&store, rotate).await;
    server.take_requests();
    uploads_across_a_rotation(&store, || server.count(S::ROUTES.start) > 0, rotate).await;
    assert_eq!(secret.fetches(), 6);
}

#[tokio::test]
async fn dropbox_serves_across_rotations() {
    stand_in_serves_across_rotations::<Dropbox, DropBoxDefinition>().await;
}

#[tokio::test]
async fn drive_serves_across_rotations() {
    stand_in_serves_across_rotations::<Drive, GoogleDriveDefinition>().await;
}

#[tokio::test]
#[ignore = "needs ProFTPD: cargo xtask test"]
async fn proftpd_serves_across_rotations() {
    let server = FtpServer::start(FtpKind::ProFtpd);
    let login = |password: String| Credentials::of([(Credentials::PASSWORD, password)]);
    let secret = SecretStore::holding(login(server.password()));
    let store = open(&ftp(&server).with_resolver(secret.clone())).await;
    let change_password = || secret.set(login(server.rotate_password()));
    serves_across_rotations(&store, || {
        change_password();
        server.drop_connections();
    })
    .await;
    // An upload in parts is one stream, so its session must outlive the rotation.
    let is_staged = || std::fs::read_dir(server.home()).unwrap().count() > 1;
    uploads_across_a_rotation(&store, is_staged, change_password).await;
    assert_eq!(server.failed_logins(), 0);
    assert!(server.successful_logins() >= 5);
}
