//! How locations become files, and what is no object.

use std::fs;
use std::os::unix::fs::symlink;

use dp_fs::ErrorKind;
use futures::{StreamExt, stream};
use object_store::path::Path;
use object_store::{Error, ObjectStore, ObjectStoreExt};

use crate::backends::{local_store, open, s3, start_minio};
use crate::{NOT_FOUND, NOT_SUPPORTED, assert_fails, at, contents, names};

#[tokio::test]
async fn every_location_is_one_file_of_the_same_name_below_the_root() {
    let (folder, store) = local_store().await;
    let pieces = ["a", ".", "..", "/", "\\", "%", "%2F", "#", "?", "*", " ", "\n", "\0", "é", "~"];
    let (mut random, mut written) = (fastrand::Rng::with_seed(8), Vec::new());
    for round in 0..200 {
        let text: String =
            (0..random.usize(1..5)).map(|_| random.choice(pieces).unwrap()).collect();
        // One way encodes the text, and the other takes it as it is if it can.
        let encoded = Path::from_iter([format!("encoded-{round}"), text.clone()]);
        for location in
            [Ok(encoded), Path::parse(format!("parsed-{round}/{text}"))].iter().flatten()
        {
            store.put(location, text.clone().into()).await.unwrap();
            assert_eq!(fs::read_to_string(folder.path().join(location.as_ref())).unwrap(), text);
            written.push(location.to_string());
        }
    }
    written.sort();
    assert!(written.len() > 250);
    assert_eq!(names(&store).await, written);
}

#[tokio::test]
async fn a_name_that_no_location_can_hold_is_reported_and_the_listing_goes_on() {
    let (folder, store) = local_store().await;
    for name in ["escape\x1b[2J", "line\nbreak", "plain"] {
        fs::write(folder.path().join(name), "x").unwrap();
    }
    let listed: Vec<_> = store.list(None).collect().await;
    let (found, refused): (Vec<_>, Vec<_>) = listed.into_iter().partition(Result::is_ok);
    assert_eq!((found.len(), refused.len()), (1, 2));
    let invalid = ("Generic", ErrorKind::InvalidName);
    for refusal in refused {
        assert!(!refusal.as_ref().unwrap_err().to_string().contains(char::is_control));
        assert_fails(refusal, invalid, "rename it");
    }
    assert_fails(store.list_with_delimiter(None).await, invalid, "rename it");
}

#[tokio::test]
async fn a_folder_is_no_object() {
    let (_folder, store) = local_store().await;
    store.put(&at("in/a"), "x".into()).await.unwrap();
    for folder in [at("in"), Path::ROOT] {
        assert_fails(store.head(&folder).await, NOT_FOUND, "folder");
        assert_fails(store.get(&folder).await, NOT_FOUND, "folder");
        assert_fails(store.delete(&folder).await, NOT_FOUND, "folder");
        assert_fails(store.copy(&folder, &at("out")).await, NOT_FOUND, "folder");
        assert_fails(store.rename(&folder, &at("out")).await, NOT_FOUND, "folder");
        let taken = ("Generic", ErrorKind::IsADirectory);
        assert_fails(store.put(&folder, "x".into()).await, taken, "folder");
    }
    assert_fails(store.get(&at("in/a/below")).await, NOT_FOUND, "in/a/below");
    assert_eq!(names(&store).await, ["in/a"]);
}

#[tokio::test]
async fn listings_show_linked_files_but_do_not_enter_linked_folders() {
    let (folder, store) = local_store().await;
    store.put(&at("2024/a"), "x".into()).await.unwrap();
    for (target, link) in [("2024", "latest"), ("2024/a", "b"), ("gone", "dangling")] {
        symlink(target, folder.path().join(link)).unwrap();
    }
    let _socket = std::os::unix::net::UnixListener::bind(folder.path().join("socket")).unwrap();
    assert_eq!(names(&store).await, ["2024/a", "b"]);
    assert_eq!(store.list_with_delimiter(None).await.unwrap().common_prefixes, [at("2024")]);
    assert_eq!(contents(&store, "latest/a").await, "x");
    assert_fails(store.head(&at("socket")).await, NOT_SUPPORTED, "not a regular file");
}

#[tokio::test]
#[ignore = "needs MinIO: cargo xtask test"]
async fn minio_deletes_answer_in_order_and_stay_below_the_root() {
    let minio = start_minio();
    minio.put("outside", "x");
    minio.put("a", "x");
    minio.put("b", "x");
    let rooted = open(&s3(&minio).with_root("outside")).await;
    assert_fails(rooted.get(&Path::ROOT).await, NOT_FOUND, "folder");
    let both = stream::iter([Ok(Path::ROOT), Ok(at("a"))]).boxed();
    assert_fails(rooted.delete_stream(both).next().await.unwrap(), NOT_FOUND, "folder");

    let broken = Error::Generic { store: "test", source: "the listing broke".into() };
    let items = [Ok(at("a")), Err(broken), Ok(at("missing")), Ok(at("b"))];
    let deleted = open(&s3(&minio)).await.delete_stream(stream::iter(items).boxed());
    let deleted: Vec<_> = deleted.map(Result::ok).collect().await;
    assert_eq!(deleted, [Some(at("a")), None, Some(at("missing")), Some(at("b"))]);
    assert_eq!(minio.keys(""), ["outside"]);
}
