//! Requests whose replies are bounded, and whose errors hold no secret.

use std::error::Error;
use std::path::Path;

use dp_security::store::{StoreUrl, quote};
use dp_security::{CredentialsError, WipedBytes};
use reqwest::{Certificate, Client, RequestBuilder, StatusCode, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

pub(crate) const MIB: usize = 1 << 20;
/// Iceberg's own status for a token that has expired.
const AUTHENTICATION_TIMEOUT: u16 = 419;

/// Why a fetch failed.
pub(crate) struct Failure {
    /// The catalog's answer, if it gave one.
    pub(crate) status: Option<StatusCode>,
    pub(crate) refused_login: bool,
    pub(crate) error: CredentialsError,
}

impl From<CredentialsError> for Failure {
    fn from(error: CredentialsError) -> Self {
        Self { status: None, refused_login: false, error }
    }
}

pub(crate) async fn client(uri: &Url, ca_file: Option<&Path>) -> Result<Client, CredentialsError> {
    let mut builder = Client::builder().redirect(redirect::Policy::none());
    if uri.as_str().parse().is_ok_and(|uri: StoreUrl| uri.is_loopback()) {
        builder = builder.no_proxy();
    }
    if let Some(path) = ca_file {
        let unusable = |reason: &dyn std::fmt::Display| {
            CredentialsError::invalid(format_args!("`ca-file` {}: {reason}", path.display()))
        };
        let pem = tokio::fs::read(path).await.map_err(|error| unusable(&error))?;
        let roots = Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
        builder = builder.tls_certs_only(roots.ok_or_else(|| unusable(&"no PEM certificate"))?);
    }
    builder.build().map_err(transport)
}

/// Sends `request` and reads at most `limit` bytes of JSON. `secrets` are what it carries.
pub(crate) async fn send<T: DeserializeOwned>(
    request: RequestBuilder,
    limit: usize,
    secrets: &[&str],
) -> Result<T, Failure> {
    let mut response = request.send().await.map_err(transport)?;
    let (status, path) = (response.status(), response.url().path().to_owned());
    let mut body = WipedBytes::new();
    while let Some(chunk) = response.chunk().await.map_err(transport)? {
        if body.len() + chunk.len() > limit {
            let message = format_args!("the reply to {path} is over {} MiB", limit / MIB);
            return Err(CredentialsError::invalid(message).into());
        }
        body.push(&chunk);
    }
    if !status.is_success() {
        return Err(refusal(status, &path, &body, secrets));
    }
    // serde's own message quotes values.
    serde_json::from_slice(&body).map_err(|_| {
        let message = format_args!("the reply to {path} is not Iceberg REST; check `uri`");
        CredentialsError::invalid(message).into()
    })
}

fn refusal(status: StatusCode, path: &str, body: &[u8], secrets: &[&str]) -> Failure {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    // The second form is OAuth's.
    let said = reply["error"]["message"].as_str().or(reply["error"].as_str()).unwrap_or_default();
    let refused_login = matches!(status.as_u16(), 401 | AUTHENTICATION_TIMEOUT)
        || matches!(said, "invalid_client" | "invalid_grant" | "unauthorized_client");
    let advice = match status.as_u16() {
        _ if refused_login => "; check the login that `resolver` supplies",
        300..400 => "; redirects are not followed, so configure the final address",
        403 => "; ask for the right to read this table",
        404 => "; check `uri`, `warehouse` and `table`",
        _ => "",
    };
    let quote = quote(said, secrets.iter().copied());
    let error =
        CredentialsError::failed(format_args!("{path} answered {status} \"{quote}\"{advice}"));
    Failure { status: Some(status), refused_login, error }
}

fn transport(error: reqwest::Error) -> CredentialsError {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    CredentialsError::failed(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}
