//! The S3 connector against MinIO, and against answers that only other stores give.
#![allow(clippy::unwrap_used)]

#[cfg(unix)]
mod minio;
mod moves;
mod scripted;
mod setup;

fn keys(access_key: &str, secret_key: &str) -> dp_security::Credentials {
    dp_security::Credentials::of([("accessKey", access_key), ("secretKey", secret_key)])
}
