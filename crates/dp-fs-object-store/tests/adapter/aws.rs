//! object_store's own S3 client, with its keys from a resolver.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use dp_fs::async_trait;
use dp_fs_conformance::SecretStore;
use dp_fs_object_store::ResolverCredentialProvider;
use dp_security::{
    CachingCredentialsResolver, Credentials, CredentialsResolver, FileCredentialsResolver,
    ManualClock, SuppliedCredentialsResolver,
};
use dp_testkit::Minio;
use http_body_util::BodyExt;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
    HttpResponseBody, HttpService,
};
use object_store::{ClientOptions, CredentialProvider, Error, ObjectStoreExt};

use crate::backends::{S3_SECRET, start_minio};
use crate::{MIB, at, contents, noise};

/// object_store's own transport would turn on HTTP/2 in every other crate's tests.
#[derive(Debug, Clone)]
struct Transport(reqwest::Client);

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let failed = |error| HttpError::new(HttpErrorKind::Unknown, error);
        let request = request.map(reqwest::Body::wrap).try_into().map_err(failed)?;
        let reply = self.0.execute(request).await.map_err(failed)?;
        Ok(http::Response::from(reply).map(|body| HttpResponseBody::new(body.map_err(failed))))
    }
}

fn client(minio: &Minio, resolver: impl CredentialsResolver + 'static) -> AmazonS3 {
    AmazonS3Builder::new()
        .with_endpoint(minio.endpoint())
        .with_allow_http(true)
        .with_region(Minio::REGION)
        .with_bucket_name(Minio::BUCKET)
        .with_http_connector(Transport(reqwest::Client::builder().no_proxy().build().unwrap()))
        .with_credentials(Arc::new(ResolverCredentialProvider::new(resolver)))
        .build()
        .unwrap()
}

fn keys(secret: &str) -> Credentials {
    Credentials::of([(Credentials::ACCESS_KEY, "etl"), (Credentials::SECRET_KEY, secret)])
}

#[tokio::test]
#[ignore = "needs MinIO: cargo xtask test"]
async fn minio_takes_an_upload_across_a_key_rotation_in_a_file() {
    let (minio, folder) = (Minio::start(), tempfile::tempdir().unwrap());
    let file = folder.path().join("s3.properties");
    let rotate = |secret: &str| {
        minio.add_user("etl", secret);
        std::fs::write(&file, format!("accessKey=etl\nsecretKey={secret}\n")).unwrap();
    };
    rotate(S3_SECRET);
    let (s3, bytes) = (client(&minio, FileCredentialsResolver::new(&file)), noise(1, 6 * MIB));
    let mut upload = s3.put_multipart(&at("a")).await.unwrap();
    upload.put_part(bytes.slice(..5 * MIB).into()).await.unwrap();
    rotate("second-secret");
    upload.put_part(bytes.slice(5 * MIB..).into()).await.unwrap();
    upload.complete().await.unwrap();
    rotate("third-secret");
    assert!(contents(&s3, "a").await == bytes);
}

#[tokio::test]
#[ignore = "needs MinIO: cargo xtask test"]
async fn minio_refuses_a_cached_key_until_the_cache_is_refreshed_or_old() {
    let (minio, secret) = (start_minio(), SecretStore::holding(keys(S3_SECRET)));
    let (clock, minute) = (ManualClock::at(SystemTime::now()), Duration::from_secs(60));
    let cache = CachingCredentialsResolver::new(secret.clone()).with_time_to_live(minute);
    let cache = Arc::new(cache.with_clock(clock.clone()));
    let s3 = client(&minio, Arc::clone(&cache));
    s3.put(&at("a"), "x".into()).await.unwrap();
    let cures: [&dyn Fn(); 2] = [&|| cache.refresh(), &|| clock.advance(minute * 2)];
    for (round, cure) in cures.iter().enumerate() {
        let new_secret = format!("rotated-secret-{round}");
        minio.add_user("etl", &new_secret);
        secret.set(keys(&new_secret));
        for _ in 0..2 {
            let error = s3.get(&at("a")).await.unwrap_err();
            assert!(matches!(error, Error::PermissionDenied { .. }), "{error}");
            assert!(!format!("{error:?} {s3:?}").contains("-secret"), "{error:?} {s3:?}");
        }
        cure();
        assert_eq!(contents(&s3, "a").await, "x");
    }
    assert_eq!(secret.fetches(), 3);
}

#[tokio::test]
#[ignore = "needs MinIO: cargo xtask test"]
async fn minio_accepts_temporary_keys() {
    let minio = Minio::start();
    let issued = minio.temporary_credentials(Duration::from_secs(900));
    let temporary = Credentials::of([
        (Credentials::ACCESS_KEY, issued.access_key),
        (Credentials::SECRET_KEY, issued.secret_key),
        (Credentials::SESSION_TOKEN, issued.session_token),
    ]);
    client(&minio, SecretStore::holding(temporary)).put(&at("a"), "x".into()).await.unwrap();
    assert_eq!(minio.keys(""), ["a"]);
}

#[tokio::test]
async fn a_missing_key_is_an_error_that_names_keys_and_no_value() {
    let partial = Credentials::of([(Credentials::SECRET_KEY, S3_SECRET)]);
    let provider = ResolverCredentialProvider::new(SecretStore::holding(partial));
    let error = provider.get_credential().await.unwrap_err();
    let shown = format!("{error} {error:?} {provider:?}");
    assert!(shown.contains("accessKey") && !shown.contains(S3_SECRET), "{shown}");
}

#[tokio::test]
async fn an_empty_session_token_is_none() {
    let blank = Credentials::of(keys("s").iter().chain([(Credentials::SESSION_TOKEN, "")]));
    let provider = ResolverCredentialProvider::new(SecretStore::holding(blank));
    assert_eq!(provider.get_credential().await.unwrap().token, None);
}

#[tokio::test]
async fn a_silent_resolver_times_out() {
    let silent = SuppliedCredentialsResolver::from_async(std::future::pending);
    let provider = ResolverCredentialProvider::new(silent).with_timeout(Duration::from_millis(10));
    let error = provider.get_credential().await.unwrap_err();
    assert!(error.to_string().contains("no answer in 10ms"), "{error}");
}
