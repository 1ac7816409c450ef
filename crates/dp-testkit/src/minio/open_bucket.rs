//! A bucket that takes unsigned requests, for tests that make too many to start `mc` for each.

use std::iter;

use minreq::{Method, Response};

use super::Minio;

/// A bucket from [`Minio::open_bucket`]. Its keys must need no escaping in a URL or in XML.
#[derive(Clone, Debug)]
pub struct OpenBucket {
    url: String,
}

/// A multipart upload from [`OpenBucket::begin_upload`].
#[derive(Clone, Debug)]
pub struct PendingUpload {
    /// The key that it would publish.
    pub key: String,
    id: String,
}

impl Minio {
    /// Creates a bucket that anyone may read and write.
    pub fn open_bucket(&self, name: &str) -> OpenBucket {
        self.make_bucket(name);
        self.mc(&["anonymous", "set", "public", &format!("m/{name}")]);
        OpenBucket { url: format!("{}/{name}", self.endpoint()) }
    }
}

impl OpenBucket {
    /// Stores an object.
    pub fn put(&self, key: &str, bytes: &[u8]) {
        self.send(Method::Put, key, bytes).expect("the bucket exists");
    }

    /// An object's bytes and ETag, or `None` if there is none.
    pub fn get(&self, key: &str) -> Option<(Vec<u8>, String)> {
        let reply = self.send(Method::Get, key, &[])?;
        let tag = reply.header("etag").expect("an object has an ETag").to_owned();
        Some((reply.into_bytes(), tag))
    }

    /// Deletes an object, if there is one.
    pub fn delete(&self, key: &str) {
        self.send(Method::Delete, key, &[]);
    }

    /// The keys that start with `prefix`, which may be up to 1,000.
    pub fn keys(&self, prefix: &str) -> Vec<String> {
        let listing = self.xml(Method::Get, &format!("?list-type=2&prefix={prefix}"));
        assert!(texts(&listing, "IsTruncated").eq(["false"]), "the keys fill several pages");
        texts(&listing, "Key").map(str::to_owned).collect()
    }

    /// Begins a multipart upload, sends one part, and leaves it pending.
    pub fn begin_upload(&self, key: &str) -> PendingUpload {
        let reply = self.xml(Method::Post, &format!("{key}?uploads"));
        let id = texts(&reply, "UploadId").next().expect("the upload has an id").to_owned();
        self.put(&format!("{key}?partNumber=1&uploadId={id}"), b"the first part");
        PendingUpload { key: key.to_owned(), id }
    }

    /// Whether an upload has been neither completed nor aborted.
    pub fn is_pending(&self, PendingUpload { key, id }: &PendingUpload) -> bool {
        self.send(Method::Get, &format!("{key}?uploadId={id}"), &[]).is_some()
    }

    fn xml(&self, method: Method, target: &str) -> String {
        let reply = self.send(method, target, &[]).expect("the bucket exists");
        String::from_utf8(reply.into_bytes()).expect("MinIO answers in UTF-8")
    }

    /// `None` stands for 404.
    fn send(&self, method: Method, target: &str, body: &[u8]) -> Option<Response> {
        let request = minreq::Request::new(method, format!("{}/{target}", self.url));
        let reply = request.with_body(body).send().expect("MinIO answers");
        match reply.status_code {
            200..300 => Some(reply),
            404 => None,
            status => panic!("{target}: {status} {}", String::from_utf8_lossy(reply.as_bytes())),
        }
    }
}

/// The text of each element called `name`.
pub(super) fn texts<'a>(mut xml: &'a str, name: &str) -> impl Iterator<Item = &'a str> {
    let tag = format!("<{name}>");
    iter::from_fn(move || {
        let (text, rest) = xml.split_once(&tag)?.1.split_once('<')?;
        xml = rest;
        Some(text)
    })
}
