use std::error::Error as StdError;
use std::time::Duration;
use std::{fmt, io, iter};

use bytes::Bytes;
use futures::Stream;
use reqwest::header::{CONTENT_LENGTH, HeaderValue};
use reqwest::{Body, Method, RequestBuilder, Url, redirect};
use zeroize::Zeroizing;

use super::{Endpoint, Reply, Trust};
use crate::local::blocking;
use crate::{Error, ErrorKind, Result};

const KEEPALIVE: Duration = Duration::from_secs(30);

/// A pool of HTTP connections to one origin. It follows no redirect and repeats no request.
#[derive(Clone)]
pub struct Client {
    endpoint: Endpoint,
    pool: reqwest::Client,
}

impl Client {
    /// A client for `endpoint`. Beyond loopback it honours `HTTPS_PROXY` and `NO_PROXY`.
    pub async fn new(endpoint: &Endpoint, trust: &Trust) -> Result<Self> {
        let (endpoint, trust) = (endpoint.clone(), trust.clone());
        blocking(move || {
            // One connection for each transfer: HTTP/2 would make them share one window.
            let mut builder = reqwest::Client::builder()
                .tls_backend_preconfigured(trust.tls_config(&endpoint)?)
                .http1_only()
                .redirect(redirect::Policy::none())
                .retry(reqwest::retry::never())
                .no_decompression()
                .tcp_nodelay(true)
                .tcp_keepalive(KEEPALIVE)
                .user_agent(concat!("dp-fs/", env!("CARGO_PKG_VERSION")));
            if endpoint.is_loopback() {
                builder = builder.no_proxy();
            }
            Ok(Self { pool: builder.build().map_err(transport_error)?, endpoint })
        })
        .await
    }

    /// Where it connects.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Starts a request for `path` below the endpoint.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.request_to(method, self.endpoint.url(path))
    }

    /// Starts a request for a URL that the server gave.
    pub fn request_to(&self, method: Method, url: Url) -> RequestBuilder {
        self.pool.request(method, url)
    }

    /// Sends `request`, unless it is for another origin. Any status is a reply.
    pub async fn send(&self, request: RequestBuilder) -> Result<Reply> {
        let mut request = request.build().map_err(transport_error)?;
        // The library announces no length for an empty body, which Google refuses.
        let is_empty = request.body().is_none_or(|body| body.as_bytes() == Some(&[]));
        if is_empty && matches!(*request.method(), Method::POST | Method::PUT | Method::PATCH) {
            request.headers_mut().insert(CONTENT_LENGTH, 0.into());
        }
        if !self.endpoint.has_origin_of(request.url()) {
            return Err(Error::new(
                ErrorKind::UntrustedServer,
                format_args!("{} named another origin, which gets no credentials", self.endpoint),
            ));
        }
        self.pool.execute(request).await.map(Reply::new).map_err(transport_error)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.endpoint).finish()
    }
}

/// Gives `request` a body of `length` bytes. If the chunks fail, the server sees a short request.
pub fn with_body(
    request: RequestBuilder,
    length: u64,
    chunks: impl Stream<Item = Result<Bytes>> + Send + 'static,
) -> RequestBuilder {
    match length {
        0 => request,
        _ => request.header(CONTENT_LENGTH, length).body(Body::wrap_stream(chunks)),
    }
}

/// The `Authorization` header for `token`. It is never printed, and is wiped with its last clone.
pub fn bearer(token: &str) -> Result<HeaderValue> {
    let text = Zeroizing::new(["Bearer ", token].concat().into_bytes());
    let mut header = HeaderValue::from_maybe_shared(Bytes::from_owner(text)).map_err(|_| {
        Error::new(ErrorKind::Unauthenticated, "the token holds a control character")
    })?;
    header.set_sensitive(true);
    Ok(header)
}

/// Keeps the innermost cause alone, since the outer ones hold the URL.
pub(super) fn transport_error(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let first: &(dyn StdError + 'static) = &error;
    let cause = iter::successors(Some(first), |outer| cause_of(*outer)).last().unwrap_or(first);
    if let Some(rustls::Error::InvalidCertificate(_)) = cause.downcast_ref() {
        return Error::new(ErrorKind::UntrustedServer, cause)
            .with_advice("if a private authority signed it, name that in `ca-file`");
    }
    match error.is_builder() {
        true => Error::new(ErrorKind::InvalidInput, format_args!("no valid request: {cause}")),
        false => Error::new(ErrorKind::Temporary, format_args!("the connection failed: {cause}")),
    }
}

/// An I/O error's `source` skips the error that it wraps.
fn cause_of<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}
