//! Locations as people write them.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use dp_fs::security::{split_port, value_refusal};
use dp_fs::{Error, ErrorKind, Result};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

const LONGEST_LOCATION: usize = 8192;

/// Where files come from or go to. It cannot hold a secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Location {
    /// `-`: standard input or output.
    Stream,
    /// A local path. One with a colon in its first name is written `./a:b`.
    Local(PathBuf),
    /// `remote:path`.
    Remote {
        /// The remote's name.
        name: String,
        /// The path within it.
        path: String,
    },
    /// `scheme://user@host:port/path`.
    Url(Url),
}

/// The parts of a location that is a URL.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Url {
    /// The scheme, in lower case.
    pub scheme: String,
    /// The user.
    pub user: Option<String>,
    /// The host or the bucket, without the brackets of an IPv6 address.
    pub host: String,
    /// The port.
    pub port: Option<u16>,
    /// What follows the host's `/`. An S3 key is taken as typed, and any other is percent-decoded.
    pub path: String,
    typed: String,
}

impl Location {
    /// Whether it ends in a separator, which makes a target a folder.
    pub fn names_a_folder(&self) -> bool {
        match self {
            Self::Stream => false,
            Self::Local(path) => path.to_string_lossy().ends_with(std::path::is_separator),
            Self::Remote { path, .. } | Self::Url(Url { path, .. }) => path.ends_with('/'),
        }
    }

    /// Fails if `text` has a secret in it, or a URL with what may be one in place of its port. The
    /// error does not repeat it.
    pub fn refuse_secrets(text: &str) -> Result<()> {
        if let Some(refusal) = value_refusal(text) {
            return Err(invalid(refusal));
        }
        match text.split_once("://").filter(|(scheme, _)| !scheme.contains([':', '/'])) {
            Some((_, rest)) => split_url(rest).map(drop),
            None => Ok(()),
        }
    }
}

impl FromStr for Location {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.is_empty() || text.len() > LONGEST_LOCATION {
            return Err(invalid(format_args!("a location has 1 to {LONGEST_LOCATION} bytes")));
        }
        Self::refuse_secrets(text)?;
        let is_drive = |name: &str| cfg!(windows) && name.len() == 1;
        match text
            .split_once(':')
            .filter(|(name, _)| !name.contains(std::path::is_separator) && !is_drive(name))
        {
            None if text == "-" => Ok(Self::Stream),
            None => Ok(Self::Local(text.into())),
            Some((scheme, rest)) => match rest.strip_prefix("//") {
                Some(rest) => parse_url(scheme, rest, text).map(Self::Url),
                None => Ok(Self::Remote { name: scheme.to_owned(), path: rest.to_owned() }),
            },
        }
    }
}

fn parse_url(scheme: &str, rest: &str, typed: &str) -> Result<Url> {
    let decode = |text: &str| match percent_decode_str(text).decode_utf8() {
        Ok(decoded) => Ok(decoded.into_owned()),
        Err(_) => Err(invalid("a URL's percent escapes must spell UTF-8")),
    };
    let scheme = scheme.to_ascii_lowercase();
    let Parts { user, host, port, path } = split_url(rest)?;
    let path = if scheme.starts_with("s3") { path.to_owned() } else { decode(path)? };
    Ok(Url {
        scheme,
        user: user.map(decode).transpose()?,
        host: host.to_owned(),
        port,
        path,
        typed: typed.to_owned(),
    })
}

/// What follows `://`, as typed.
struct Parts<'a> {
    user: Option<&'a str>,
    host: &'a str,
    port: Option<u16>,
    path: &'a str,
}

fn split_url(rest: &str) -> Result<Parts<'_>> {
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (user, address) = authority
        .rsplit_once('@')
        .map_or((None, authority), |(user, address)| (Some(user), address));
    let (host, port) =
        split_port(address).ok_or_else(|| invalid("a URL's port is a number up to 65535"))?;
    Ok(Parts { user, host, port, path })
}

fn invalid(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stream => f.write_str("-"),
            Self::Local(path) => path.display().fmt(f),
            Self::Remote { name, path } => write!(f, "{name}:{path}"),
            Self::Url(url) => f.write_str(&url.typed),
        }
    }
}

impl TryFrom<String> for Location {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Location> for String {
    fn from(location: Location) -> Self {
        location.to_string()
    }
}
