use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{CredentialsError, PublicUrl};

/// A [`PublicUrl`] for HTTP or HTTPS.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct StoreUrl(PublicUrl);

impl StoreUrl {
    /// The URL as text, with no final `/`.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Whether it starts with `http://`.
    pub fn is_plain(&self) -> bool {
        self.0.scheme() == "http"
    }

    /// Whether its host is this machine.
    pub fn is_loopback(&self) -> bool {
        self.0.is_loopback()
    }

    /// Fails if secrets would cross a network unencrypted, unless that is allowed.
    pub fn require_privacy(&self, danger_allow_http: bool) -> Result<(), CredentialsError> {
        if self.is_plain() && !self.is_loopback() && !danger_allow_http {
            return Err(CredentialsError::invalid(format_args!(
                "{self} would carry secrets unencrypted; use https://, or set `danger-allow-http`"
            )));
        }
        Ok(())
    }
}

impl FromStr for StoreUrl {
    type Err = CredentialsError;

    /// Its errors never repeat `text`.
    fn from_str(text: &str) -> Result<Self, CredentialsError> {
        let url: PublicUrl = text.trim().trim_end_matches('/').parse()?;
        if !matches!(url.scheme(), "http" | "https")
            || url.host().is_empty()
            || !text.trim().is_ascii()
        {
            return Err(CredentialsError::invalid(
                "this server's URL must start with https:// or http:// and a host, and be ASCII",
            ));
        }
        Ok(Self(url))
    }
}

impl TryFrom<String> for StoreUrl {
    type Error = CredentialsError;

    fn try_from(text: String) -> Result<Self, CredentialsError> {
        text.parse()
    }
}

impl fmt::Display for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
