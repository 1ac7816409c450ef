//! Chooses S3 keys among those that a catalog returned.

use std::collections::HashMap;
use std::time::{Duration, UNIX_EPOCH};

use dp_security::{Credentials, CredentialsError};
use serde::Deserialize;
use zeroize::Zeroizing;

const ACCESS_KEY: &str = "s3.access-key-id";
const SECRET_KEY: &str = "s3.secret-access-key";
const SESSION_TOKEN: &str = "s3.session-token";
const EXPIRY: &str = "s3.session-token-expires-at-ms";

pub(crate) type Properties = HashMap<String, Option<Zeroizing<String>>>;

pub(crate) fn property<'a>(properties: &'a Properties, key: &str) -> Option<&'a str> {
    properties.get(key)?.as_deref().map(String::as_str).filter(|value| !value.is_empty())
}

/// The reply of the credentials route, or the parts of a loaded table that matter here.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Offer {
    storage_credentials: Option<Vec<Entry>>,
    config: Option<Properties>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Entry {
    prefix: String,
    config: Properties,
}

#[derive(Deserialize)]
struct Metadata {
    location: String,
}

impl Offer {
    /// The keys for `location`, which defaults to the table's own. `None` if there are none, or
    /// several and no location to choose by.
    pub(crate) fn keys(
        &self,
        location: Option<&str>,
    ) -> Result<Option<Credentials>, CredentialsError> {
        let has_keys = |config: &Properties| property(config, ACCESS_KEY).is_some();
        let entries = self.storage_credentials.iter().flatten();
        let entries: Vec<_> = entries.filter(|entry| has_keys(&entry.config)).collect();
        let chosen = match location.or(self.metadata.as_ref().map(|table| &*table.location)) {
            Some(location) => (entries.into_iter())
                .filter(|entry| covers(&entry.prefix, location))
                .max_by_key(|entry| as_s3(&entry.prefix).len()),
            None => entries.first().copied().filter(|_| entries.len() == 1),
        };
        let config = chosen.map(|entry| &entry.config).or(self.config.as_ref());
        config.filter(|config| has_keys(config)).map(credentials).transpose()
    }
}

/// By whole segments. A bare scheme such as `s3` covers everything in it.
fn covers(prefix: &str, location: &str) -> bool {
    let (prefix, location) = (as_s3(prefix), as_s3(location));
    let prefix = prefix.trim_end_matches('/');
    let rest = location.strip_prefix(prefix);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || rest.starts_with("://"))
}

fn as_s3(location: &str) -> String {
    match location.split_once(':') {
        Some(("s3a" | "s3n", rest)) => format!("s3:{rest}"),
        _ => location.to_owned(),
    }
}

fn credentials(config: &Properties) -> Result<Credentials, CredentialsError> {
    let unusable = |key| {
        CredentialsError::invalid(format_args!("the catalog vended keys with no valid `{key}`"))
    };
    let mut keys = Credentials::builder();
    for (theirs, ours) in
        [(ACCESS_KEY, Credentials::ACCESS_KEY), (SECRET_KEY, Credentials::SECRET_KEY)]
    {
        keys = keys.put(ours, property(config, theirs).ok_or_else(|| unusable(theirs))?);
    }
    if let Some(token) = property(config, SESSION_TOKEN) {
        keys = keys.put(Credentials::SESSION_TOKEN, token);
    }
    if let Some(millis) = property(config, EXPIRY) {
        let expiry =
            millis.parse().ok().and_then(|ms| UNIX_EPOCH.checked_add(Duration::from_millis(ms)));
        keys = keys.expires_on(expiry.ok_or_else(|| unusable(EXPIRY))?);
    }
    Ok(keys.build())
}
