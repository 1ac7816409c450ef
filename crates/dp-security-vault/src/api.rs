//! One request to Vault's HTTP API.

use std::error::Error;
use std::fmt::Display;
use std::iter;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use dp_security::store::{REPLY_LIMIT, quote};
use dp_security::{CredentialsError, WipedBytes, WipedJson};
use reqwest::header::{CONTENT_TYPE, HeaderValue, LOCATION};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;
use serde_json::Value;
use zeroize::Zeroizing;

use crate::path::ApiPath;

/// The waits before the second and the third attempt, which outlast a change of leader.
const RETRY_WAITS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

pub(crate) struct Api {
    client: Client,
    base: Url,
}

/// The envelope of every reply.
#[derive(Deserialize)]
pub(crate) struct Reply {
    #[serde(default)]
    pub(crate) data: WipedJson,
    pub(crate) auth: Option<Auth>,
    #[serde(default)]
    pub(crate) lease_id: String,
    #[serde(default)]
    pub(crate) lease_duration: u32,
    #[serde(default)]
    pub(crate) renewable: bool,
    /// No lease in this reply began earlier.
    #[serde(skip, default = "SystemTime::now")]
    pub(crate) asked_at: SystemTime,
}

#[derive(Deserialize)]
pub(crate) struct Auth {
    pub(crate) client_token: Zeroizing<String>,
    pub(crate) lease_duration: u32,
    pub(crate) renewable: bool,
}

#[derive(Clone)]
pub(crate) struct Failure {
    /// Absent unless the server answered with an error.
    pub(crate) status: Option<StatusCode>,
    is_passing: bool,
    error: CredentialsError,
}

impl Api {
    pub(crate) fn new(client: Client, base: Url) -> Self {
        Self { client, base }
    }

    pub(crate) async fn get(&self, path: &ApiPath, token: &str) -> Result<Reply, Failure> {
        let (url, header) = (self.url(path), token_header(token)?);
        self.send(|| self.client.get(url.clone()).header("x-vault-token", &header), &[token]).await
    }

    pub(crate) async fn post(
        &self,
        path: &ApiPath,
        token: &str,
        body: &Value,
    ) -> Result<Reply, Failure> {
        let header = token_header(token)?;
        self.send(|| self.with_body(path, body).header("x-vault-token", &header), &[token]).await
    }

    /// Posts a `body` that holds `secrets`, with no token.
    pub(crate) async fn log_in(
        &self,
        path: &ApiPath,
        body: &Value,
        secrets: &[&str],
    ) -> Result<Reply, Failure> {
        self.send(|| self.with_body(path, body), secrets).await
    }

    fn with_body(&self, path: &ApiPath, body: &Value) -> RequestBuilder {
        let request = self.client.post(self.url(path));
        request
            .header(CONTENT_TYPE, "application/json")
            .body(Bytes::from_owner(WipedBytes::json(body)))
    }

    fn url(&self, path: &ApiPath) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").extend(path.names());
        url
    }

    async fn send(
        &self,
        request: impl Fn() -> RequestBuilder,
        secrets: &[&str],
    ) -> Result<Reply, Failure> {
        for wait in RETRY_WAITS {
            match self.send_once(request(), secrets).await {
                Err(failure) if failure.is_passing => tokio::time::sleep(wait).await,
                outcome => return outcome,
            }
        }
        self.send_once(request(), secrets).await
    }

    async fn send_once(&self, request: RequestBuilder, secrets: &[&str]) -> Result<Reply, Failure> {
        let asked_at = SystemTime::now();
        let mut response = request.send().await.map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_redirection() {
            return Err(self.redirected(&response, secrets));
        }
        let mut body = WipedBytes::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))? {
            if body.len() + chunk.len() > REPLY_LIMIT {
                return Err(self.failure("sent a reply of more than 2 MiB"));
            }
            body.push(&chunk);
        }
        if !status.is_success() {
            return Err(self.refusal(status, &body, secrets));
        }
        // The parser's own message can quote the body.
        let reply: Reply = serde_json::from_slice(&body)
            .map_err(|_| self.failure("sent a reply that is not Vault's; check the address"))?;
        Ok(Reply { asked_at, ..reply })
    }

    fn refusal(&self, status: StatusCode, body: &[u8], secrets: &[&str]) -> Failure {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Complaint {
            errors: Vec<String>,
            warnings: Vec<String>,
        }
        let Complaint { errors, warnings } = serde_json::from_slice(body).unwrap_or_default();
        let words = quote(&[errors, warnings].concat().join("; "), secrets.iter().copied());
        let colon = if words.is_empty() { "" } else { ": " };
        Failure {
            status: Some(status),
            is_passing: matches!(status.as_u16(), 412 | 429 | 502..=504),
            ..self.failure(format_args!("answered {status}{colon}{words}"))
        }
    }

    fn redirected(&self, response: &Response, secrets: &[&str]) -> Failure {
        let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
        match location.and_then(|location| self.base.join(location).ok()).map(|url| url.origin()) {
            Some(origin) if origin != self.base.origin() => self.failure(format_args!(
                "redirects to {}, and no login goes to another origin; set `address` to the active \
                 node or to a load balancer",
                quote(&origin.ascii_serialization(), secrets.iter().copied())
            )),
            _ => self.failure("redirects to no end; check the address"),
        }
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        let is_passing = !error.is_timeout();
        let cause = innermost_cause(error);
        if cause.contains("certificate") {
            return self.failure(format_args!(
                "is not trusted: {cause}; if a private CA signed its certificate, name that in \
                 `ca-file` or VAULT_CACERT"
            ));
        }
        Failure { is_passing, ..self.failure(format_args!("cannot be reached: {cause}")) }
    }

    fn failure(&self, what: impl Display) -> Failure {
        let origin = self.base.origin().ascii_serialization();
        CredentialsError::failed(format_args!("{origin} {what}")).into()
    }
}

impl Failure {
    /// Whether Vault said no, as opposed to being unable to answer.
    pub(crate) fn is_refusal(&self) -> bool {
        self.status.is_some_and(|status| status.is_client_error()) && !self.is_passing
    }

    pub(crate) fn with_advice(self, advice: impl Display) -> Self {
        Self { error: CredentialsError::failed(format_args!("{}; {advice}", self.error)), ..self }
    }
}

impl From<CredentialsError> for Failure {
    fn from(error: CredentialsError) -> Self {
        Self { status: None, is_passing: false, error }
    }
}

impl From<Failure> for CredentialsError {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

fn token_header(token: &str) -> Result<HeaderValue, CredentialsError> {
    let text = Bytes::from_owner(Zeroizing::new(token.as_bytes().to_vec()));
    let mut header = HeaderValue::from_maybe_shared(text)
        .map_err(|_| CredentialsError::invalid("the Vault token has a control character"))?;
    header.set_sensitive(true);
    Ok(header)
}

/// The outer causes only say that a request failed.
pub(crate) fn innermost_cause(error: reqwest::Error) -> String {
    let error: &dyn Error = &error.without_url();
    iter::successors(Some(error), |outer| (*outer).source()).last().unwrap_or(error).to_string()
}
