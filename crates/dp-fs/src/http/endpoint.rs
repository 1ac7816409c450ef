use std::fmt;
use std::str::FromStr;

use dp_security::store::StoreUrl;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Error, ErrorKind, Result};

/// The address of a service: HTTPS, or plain HTTP on loopback. It cannot hold a secret.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoint {
    url: Url,
    is_loopback: bool,
}

impl Endpoint {
    /// Checks `text`. A refusal does not repeat it, since it may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let refuse = |why: &dyn fmt::Display| Error::new(ErrorKind::InvalidInput, why);
        let checked: StoreUrl = text.parse().map_err(|error| refuse(&error))?;
        if checked.require_privacy(false).is_err() {
            return Err(refuse(&"the endpoint is not HTTPS")
                .with_advice("plain HTTP is allowed only on loopback"));
        }
        // From the text, since a final `/` is part of a token endpoint's name.
        let url = Url::parse(text.trim())
            .map_err(|error| refuse(&format_args!("the endpoint is no URL: {error}")))?;
        Ok(Self { url, is_loopback: checked.is_loopback() })
    }

    /// An address that is written in the program.
    ///
    /// # Panics
    ///
    /// If [`parse`](Self::parse) refuses it.
    pub fn from_static(text: &'static str) -> Self {
        Self::parse(text).expect("a built-in endpoint is valid")
    }

    /// The URL of `path` below this endpoint, or for an empty `path` the endpoint's own.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        if !path.is_empty() {
            url.set_path(&format!("{}/{path}", self.url.path().trim_end_matches('/')));
        }
        url
    }

    pub(super) fn has_origin_of(&self, url: &Url) -> bool {
        self.url.origin() == url.origin()
    }

    pub(super) fn is_plain(&self) -> bool {
        self.url.scheme() == "http"
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.is_loopback
    }
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl TryFrom<String> for Endpoint {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.to_string()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.url.as_str();
        f.write_str(if self.url.path() == "/" { text.trim_end_matches('/') } else { text })
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_alone() {
        for text in
            ["https://example.com", "http://localhost:1", "http://127.0.0.2", "http://[::1]"]
        {
            assert_eq!(Endpoint::parse(text).unwrap().to_string(), text);
        }
        for text in ["http://example.com", "http://localhost.example.com", "ftp://localhost", "x"] {
            assert_eq!(Endpoint::parse(text).unwrap_err().kind(), ErrorKind::InvalidInput);
        }
    }

    #[test]
    fn a_secret_in_the_url_is_refused_and_not_repeated() {
        for text in
            ["https://me:hunter2@a.test", "https://hunter2@a.test", "https://a.test?hunter2"]
        {
            let refusal = serde_json::from_value::<Endpoint>(text.into()).unwrap_err();
            assert!(!format!("{refusal} {refusal:?}").contains("hunter2"), "{refusal}");
        }
    }

    #[test]
    fn a_path_goes_below_the_endpoint() {
        let endpoint = Endpoint::parse("https://a.test/base/").unwrap();
        assert_eq!(endpoint.url("2/files").as_str(), "https://a.test/base/2/files");
    }
}
