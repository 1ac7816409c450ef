//! object_store's own tests over each connector, and the refusal where one cannot be met.

use std::marker::PhantomData;

use dp_fs_object_store::ConnectionStore;
use object_store::list::PaginatedListStore;
use object_store::multipart::MultipartStore;
use object_store::{
    Attribute, Attributes, Error, GetOptions, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion,
    integration,
};

use crate::backends::Backend;
use crate::{
    MIB, NOT_FOUND, NOT_SUPPORTED, PRECONDITION, assert_fails, at, contents, names, noise,
};

/// What a server is expected to do. It is stated here, so that a lost capability fails a test.
#[derive(Clone, Copy)]
struct Meets {
    create: bool,
    update: bool,
    e_tags: bool,
}

macro_rules! suite {
    ($(#[$needs:meta])* $backend:ident: $meets:expr) => {
        mod $backend {
            use super::*;

            #[tokio::test]
            $(#[$needs])*
            async fn puts_gets_lists_and_copies() {
                plain_objects(&Backend::$backend()).await;
            }

            #[tokio::test]
            $(#[$needs])*
            async fn uploads_in_parts() {
                multipart_uploads(&Backend::$backend()).await;
            }

            #[tokio::test]
            $(#[$needs])*
            async fn meets_or_refuses_conditions() {
                let backend = Backend::$backend();
                conditional_reads(&backend, $meets).await;
                creating(&backend, $meets).await;
                updating(&backend, $meets).await;
                attributes_and_versions(&backend).await;
            }
        }
    };
}

const FILES: Meets = Meets { create: true, update: false, e_tags: false };

suite!(local: FILES);
suite!(#[ignore = "needs OpenSSH: cargo xtask test"] openssh: FILES);
suite!(#[ignore = "needs Hadoop: cargo xtask test"] hadoop: FILES);
suite!(#[ignore = "needs MinIO: cargo xtask test"] minio: Meets { create: true, update: true, e_tags: true });
suite!(#[ignore = "needs ProFTPD: cargo xtask test"] proftpd: Meets { create: false, ..FILES });
suite!(dropbox: Meets { e_tags: true, ..FILES });
suite!(drive: Meets { create: false, ..FILES });

async fn plain_objects(backend: &Backend) {
    integration::put_get_delete_list(&backend.empty_store().await).await;
    let store = backend.empty_store().await;
    assert_fails(integration::get_nonexistent_object(&store, None).await, NOT_FOUND, "");
    integration::list_uses_directories_correctly(&store).await;
    integration::list_with_delimiter(&store).await;
    integration::list_with_offset_exclusivity(&store).await;
    integration::rename_and_copy(&store).await;
    integration::copy_rename_nonexistent_object(&store).await;
}

async fn multipart_uploads(backend: &Backend) {
    let store = backend.empty_store().await;
    integration::stream_get(&store).await;
    integration::multipart_out_of_order(&store).await;
    integration::multipart_race_condition(&store, true).await;
}

async fn conditional_reads(backend: &Backend, meets: Meets) {
    let store = backend.empty_store().await;
    if meets.e_tags {
        return integration::get_opts(&store).await;
    }
    assert_eq!(store.put(&at("a"), "one".into()).await.unwrap().e_tag, None);
    assert_eq!(store.head(&at("a")).await.unwrap().e_tag, None);
    let (any, tag) = (GetOptions::new(), Some("\"3-1\""));
    for options in [any.clone().with_if_match(tag), any.clone().with_if_none_match(tag)] {
        let refused = store.get_opts(&at("a"), options).await;
        assert_fails(refused, NOT_SUPPORTED, "`danger_use_weak_e_tags`");
    }
    store.get_opts(&at("a"), any.with_if_match(Some("*"))).await.unwrap();
    integration::get_opts(&store.danger_use_weak_e_tags()).await;
}

async fn creating(backend: &Backend, meets: Meets) {
    let store = backend.empty_store().await;
    let (from, to) = (at("from"), at("to"));
    if meets.create {
        integration::put_opts(&store, meets.update).await;
        integration::copy_if_not_exists(&store).await;
        store.put(&from, "new".into()).await.unwrap();
        store.put(&to, "old".into()).await.unwrap();
        let refused = store.rename_if_not_exists(&from, &to).await;
        assert!(matches!(&refused, Err(Error::AlreadyExists { path, .. }) if path == "to"));
        store.rename_if_not_exists(&from, &at("free")).await.unwrap();
        assert_eq!([contents(&store, "to").await, contents(&store, "free").await], ["old", "new"]);
        return assert_fails(store.head(&from).await, NOT_FOUND, "from");
    }
    store.put(&from, "new".into()).await.unwrap();
    for refused in [
        store.put_opts(&to, "new".into(), PutMode::Create.into()).await.map(drop),
        store.copy_if_not_exists(&from, &to).await,
        store.rename_if_not_exists(&from, &to).await,
    ] {
        assert_fails(refused, NOT_SUPPORTED, "only if it is absent");
    }
    assert_eq!(names(&store).await, ["from"]);
}

async fn updating(backend: &Backend, meets: Meets) {
    let (store, file) = (backend.empty_store().await.danger_use_weak_e_tags(), at("a"));
    let update = async |version: &UpdateVersion, bytes: dp_fs::Bytes| {
        store.put_opts(&file, bytes.into(), PutMode::Update(version.clone()).into()).await
    };
    let first = store.put(&file, "first".into()).await.unwrap().into();
    let large = noise(1, 9 * MIB);
    if !meets.update {
        let refused = update(&first, large).await.unwrap_err();
        assert!(matches!(refused, Error::NotImplemented { .. }), "{refused}");
        assert!(refused.to_string().contains("`PutMode::Update`"), "{refused}");
        return assert_eq!(contents(&store, "a").await, "first");
    }
    // Each takes several parts, and both start from the same version.
    let other = noise(2, 9 * MIB);
    let (kept, lost) =
        match tokio::join!(update(&first, large.clone()), update(&first, other.clone())) {
            (Ok(_), lost) => (large, lost),
            (lost, won) => (won.map(|_| other).unwrap(), lost),
        };
    assert_fails(lost, PRECONDITION, "changed");
    let untagged = UpdateVersion { e_tag: None, version: Some("1".to_owned()) };
    let invalid = ("Generic", dp_fs::ErrorKind::InvalidInput);
    assert_fails(update(&untagged, "x".into()).await, invalid, "ETag");
    for no_one_version in ["*", "", "\"\""] {
        let wild = UpdateVersion { e_tag: Some(no_one_version.to_owned()), version: None };
        assert_fails(update(&wild, "x".into()).await, PRECONDITION, "changed");
    }
    assert!(contents(&store, "a").await == kept);
}

async fn attributes_and_versions(backend: &Backend) {
    let store = backend.empty_store().await;
    integration::put_get_attributes(&store).await;
    let csv = Attributes::from_iter([(Attribute::ContentType, "text/csv")]);
    for refused in [
        store.put_opts(&at("a"), "a,b".into(), csv.clone().into()).await.unwrap_err(),
        store.put_multipart_opts(&at("a"), csv.into()).await.unwrap_err(),
    ] {
        assert!(matches!(refused, Error::NotImplemented { .. }), "{refused}");
        assert!(refused.to_string().contains("`attributes`"), "{refused}");
    }
    assert_eq!(names(&store).await, [""; 0]);

    store.put(&at("a"), "a,b".into()).await.unwrap();
    let older = store.get_opts(&at("a"), GetOptions::new().with_version(Some("1"))).await;
    assert_fails(older, NOT_SUPPORTED, "current version");
}

/// Tells which traits `T` has: an inherent constant wins over a trait's where its bound holds.
struct Offers<T>(PhantomData<T>);

trait Neither {
    const NUMBERED_PARTS: bool = false;
    const PAGES: bool = false;
}

impl<T> Neither for Offers<T> {}

impl<T: MultipartStore> Offers<T> {
    const NUMBERED_PARTS: bool = true;
}

#[cfg_attr(not(feature = "aws"), expect(dead_code, reason = "only AmazonS3 has pages"))]
impl<T: PaginatedListStore> Offers<T> {
    const PAGES: bool = true;
}

#[test]
fn numbered_parts_and_pages_are_refused_by_the_compiler() {
    type Ours = Offers<ConnectionStore>;
    type InMemory = Offers<object_store::memory::InMemory>;
    assert_eq!([Ours::NUMBERED_PARTS, InMemory::NUMBERED_PARTS, Ours::PAGES], [false, true, false]);
    #[cfg(feature = "aws")]
    assert_ne!(Ours::PAGES, Offers::<object_store::aws::AmazonS3>::PAGES);
}
