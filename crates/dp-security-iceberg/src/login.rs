//! Turns the login's credentials into a bearer token.

use bytes::Bytes;
use dp_security::store::REPLY_LIMIT;
use dp_security::{Credentials, CredentialsError, CredentialsErrorKind};
use reqwest::Client;
use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use url::{Url, form_urlencoded};
use zeroize::Zeroizing;

use crate::http::{self, Failure};

const CLIENT_KEYS: [(&str, &str); 3] = [
    ("clientId", "clientSecret"),
    ("client_id", "client_secret"),
    (Credentials::USERNAME, Credentials::PASSWORD),
];

#[derive(Deserialize)]
struct TokenReply {
    access_token: Zeroizing<String>,
}

pub(crate) async fn bearer_token(
    client: &Client,
    token_endpoint: &Url,
    scope: &str,
    login: &Credentials,
) -> Result<Zeroizing<String>, Failure> {
    if let Some(token) = login.get(Credentials::TOKEN) {
        return Ok(for_header(token.to_owned().into())?);
    }
    let pair = CLIENT_KEYS.iter().find_map(|(id, secret)| login.get(id).zip(login.get(secret)));
    let (id, secret) = pair.ok_or_else(|| {
        CredentialsError::new(
            CredentialsErrorKind::MissingKey,
            format_args!(
                "the login needs `token`, or `clientId` and `clientSecret`; found: {}",
                login.key_names()
            ),
        )
    })?;
    // Sized once, since growing would leave copies that are never wiped.
    let room = 3 * (id.len() + secret.len() + scope.len()) + 100;
    let form = form_urlencoded::Serializer::new(String::with_capacity(room))
        .append_pair("grant_type", "client_credentials")
        .append_pair("client_id", id)
        .append_pair("client_secret", secret)
        .append_pair("scope", scope)
        .finish();
    let request = client
        .post(token_endpoint.clone())
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(Bytes::from_owner(Zeroizing::new(form.into_bytes())));
    let reply: TokenReply = http::send(request, REPLY_LIMIT, &[secret]).await?;
    Ok(for_header(reply.access_token)?)
}

fn for_header(token: Zeroizing<String>) -> Result<Zeroizing<String>, CredentialsError> {
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(CredentialsError::invalid(
            "the login's token is empty, or has a space, a line break or a character outside ASCII",
        ));
    }
    Ok(token)
}
