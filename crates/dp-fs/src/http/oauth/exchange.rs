//! Requests to a token endpoint.

use std::fmt::Debug;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use bytes::Bytes;
use dp_security::{Credentials, CredentialsError};
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use zeroize::Zeroizing;

use crate::http::{Client, Endpoint, Trust, malformed, parse_json};
use crate::pool::back_off;
use crate::{Error, ErrorKind, Result};

const LARGEST_GRANT: usize = 64 * 1024;
const RETRIES: u32 = 2;
/// A longer pause is left to the cache's back-off.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Where access tokens are issued.
#[derive(Debug, Clone)]
pub struct TokenEndpoint {
    /// Its whole URL.
    pub url: Endpoint,
    /// Whose certificates to accept there.
    pub trust: Trust,
}

/// A way to earn an access token with a private key, such as a service account's.
#[async_trait]
pub trait KeyGrant: Debug + Send + Sync {
    /// Whether `inputs` hold such a key.
    fn applies_to(&self, inputs: &Credentials) -> bool;

    /// The signed form to post to `endpoint`.
    async fn form(
        &self,
        inputs: &Credentials,
        endpoint: &Endpoint,
    ) -> Result<Bytes, CredentialsError>;
}

#[derive(Deserialize)]
pub(super) struct Grant {
    access_token: Zeroizing<String>,
    expires_in: Option<u32>,
    pub(super) refresh_token: Option<Zeroizing<String>>,
}

#[derive(Deserialize)]
struct Refusal {
    error: String,
    error_description: Option<String>,
}

impl Grant {
    /// The lifetime counts from `asked_at`, so that a slow reply does not stretch it.
    pub(super) fn credentials(&self, asked_at: SystemTime) -> Credentials {
        let expiry = self.expires_in.map(|seconds| asked_at + Duration::from_secs(seconds.into()));
        Credentials::builder()
            .put(Credentials::TOKEN, &*self.access_token)
            .expires_on(expiry)
            .build()
    }
}

/// A form with `fields` and the client's identity from `inputs`.
pub(super) fn client_form(
    inputs: &Credentials,
    fields: &[(&str, &str)],
) -> Result<Bytes, CredentialsError> {
    let mut form = url::form_urlencoded::Serializer::new(String::with_capacity(4096));
    form.extend_pairs(fields).append_pair("client_id", inputs.require(Credentials::CLIENT_ID)?);
    form.extend_pairs(inputs.get(Credentials::CLIENT_SECRET).map(|value| ("client_secret", value)));
    Ok(Bytes::from_owner(Zeroizing::new(form.finish().into_bytes())))
}

impl TokenEndpoint {
    /// Posts `form`. A refused grant or client is `Unauthenticated`.
    pub(super) async fn exchange(&self, form: Bytes) -> Result<Grant> {
        let client = Client::new(&self.url, &self.trust).await?;
        let mut failures = 0;
        loop {
            let error = match attempt(&client, form.clone()).await {
                Ok(grant) => return Ok(grant),
                Err(error) => error,
            };
            let pause = error.retry_after().unwrap_or_default().saturating_add(back_off(failures));
            if error.kind() != ErrorKind::Temporary || failures == RETRIES || pause > LONGEST_PAUSE
            {
                let sent =
                    Credentials::of(url::form_urlencoded::parse(&form).filter(|(name, _)| {
                        !matches!(&**name, "grant_type" | "client_id" | "redirect_uri")
                    }));
                return Err(error.redacted(&sent).during("get a token from", &self.url));
            }
            tokio::time::sleep(pause).await;
            failures += 1;
        }
    }
}

async fn attempt(client: &Client, form: Bytes) -> Result<Grant> {
    let request =
        client.request(Method::POST, "").header(CONTENT_TYPE, "application/x-www-form-urlencoded");
    let mut reply = client.send(request.body(form)).await?;
    let status = reply.status();
    if status.is_success() {
        let grant: Grant = parse_json(&reply.secret_bytes(LARGEST_GRANT).await?)?;
        return if grant.access_token.is_empty() { Err(malformed("no token")) } else { Ok(grant) };
    }
    // Only the two fields of a refusal are quoted, since an error page may echo the encoded form.
    Err(match reply.refusal::<Refusal>().await? {
        (error, Some(refusal)) if error.kind() != ErrorKind::Temporary => {
            let detail = refusal.error_description.map(|text| format!(" ({text})"));
            let message = format!("it answered {}{}", refusal.error, detail.unwrap_or_default());
            Error::new(ErrorKind::Unauthenticated, message)
        }
        (error, _) => Error::new(error.kind(), format_args!("it answered {status}"))
            .with_retry_after(error.retry_after()),
    })
}
