//! The adapter over every connector, and the credential provider.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

#[cfg(feature = "aws")]
mod aws;
mod backends;
mod errors;
mod integration;
mod names;
mod reads;
mod rotation;
mod writes;

use std::fmt::Debug;

use dp_fs::{Bytes, ErrorKind};
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};

const MIB: usize = 1024 * 1024;

fn at(name: &str) -> Path {
    Path::parse(name).unwrap()
}

fn noise(seed: u64, length: usize) -> Bytes {
    dp_testkit::pattern(seed, length).into()
}

async fn contents(store: &dyn ObjectStore, name: &str) -> Bytes {
    store.get(&at(name)).await.unwrap().bytes().await.unwrap()
}

/// Every object's name, sorted.
async fn names(store: &dyn ObjectStore) -> Vec<String> {
    let listed = store.list(None).map_ok(|meta| meta.location.to_string());
    let mut names: Vec<_> = listed.try_collect().await.unwrap();
    names.sort();
    names
}

/// Asserts a failure of object_store's `variant`, whose source is of `kind` and says `text`.
#[track_caller]
fn assert_fails<T: Debug>(
    result: object_store::Result<T>,
    (variant, kind): (&str, ErrorKind),
    text: &str,
) {
    let error = result.unwrap_err();
    let source = std::error::Error::source(&error).and_then(|source| source.downcast_ref());
    assert_eq!(source.map(dp_fs::Error::kind), Some(kind), "{error}");
    assert!(format!("{error:?}").starts_with(variant), "{error:?}");
    assert!(error.to_string().contains(text), "{error}");
}

const NOT_FOUND: (&str, ErrorKind) = ("NotFound", ErrorKind::NotFound);
const NOT_SUPPORTED: (&str, ErrorKind) = ("NotSupported", ErrorKind::Unsupported);
const PRECONDITION: (&str, ErrorKind) = ("Precondition", ErrorKind::Changed);
