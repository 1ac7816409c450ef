//! The one rule for the addresses of servers and stores.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{CredentialsError, value_refusal};

/// A server's URL that is safe to store and to print: it has no user, password or query.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicUrl(String);

impl PublicUrl {
    /// The URL as text, with its scheme in lower case.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What precedes `://`.
    pub fn scheme(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }

    /// The host, without the brackets of an IPv6 address. It is empty in `hdfs:///path`.
    pub fn host(&self) -> &str {
        self.0.split('/').nth(2).and_then(split_port).map_or("", |(host, _)| host)
    }

    /// Whether its host is this machine.
    pub fn is_loopback(&self) -> bool {
        let host = self.host();
        host.eq_ignore_ascii_case("localhost")
            || host.parse::<IpAddr>().is_ok_and(|host| host.is_loopback())
    }
}

/// The host and the port of `host`, `host:port` or `[IPv6]:port`, or `None` if it is none of those.
pub fn split_port(address: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match address.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?,
        None => address.split_at(address.find(':').unwrap_or(address.len())),
    };
    if port.is_empty() {
        return Some((host, None));
    }
    let digits = port.strip_prefix(':').filter(|digits| !digits.starts_with('+'))?;
    Some((host, Some(digits.parse().ok()?)))
}

impl FromStr for PublicUrl {
    type Err = CredentialsError;

    /// Its errors never repeat `text`.
    fn from_str(text: &str) -> Result<Self, CredentialsError> {
        if text.contains(['@', '?', '#']) || value_refusal(text).is_some() {
            return Err(CredentialsError::invalid(
                "a server's URL cannot hold a user, a password or a query; put secrets in a \
                 resolver, and name that with `resolver`",
            ));
        }
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        // What is no port may be the password of `user:password`.
        let is_well_formed = !rest.is_empty()
            && scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
            && !rest.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\')
            && rest.split('/').next().and_then(split_port).is_some();
        if !is_well_formed {
            return Err(CredentialsError::invalid(
                "a server's URL has the form scheme://host:port",
            ));
        }
        Ok(Self(format!("{}://{rest}", scheme.to_ascii_lowercase())))
    }
}

impl TryFrom<String> for PublicUrl {
    type Error = CredentialsError;

    fn try_from(text: String) -> Result<Self, CredentialsError> {
        text.parse()
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
