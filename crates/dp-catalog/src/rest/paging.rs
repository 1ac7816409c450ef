//! A page token is the last name of the page before, so any replica can go on from it.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use dp_catalog_store::error::{Result, fail};

use crate::request::Request;

const LARGEST_PAGE: i64 = 10_000;

pub(super) struct Page {
    pub(super) after: String,
    size: usize,
}

impl Page {
    /// A client that sends no `pageToken`, not even an empty one, expects everything at once.
    pub(super) fn of(call: &Request) -> Result<Self> {
        let size = call.count("pageSize")?.unwrap_or(LARGEST_PAGE).min(LARGEST_PAGE);
        let Some(token) = call.query("pageToken") else {
            return Ok(Self { after: String::new(), size: usize::MAX });
        };
        match BASE64.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
            Some(after) => Ok(Self { after, size: size as usize }),
            None => fail!(BadRequest, "`pageToken` is not one that this server gave"),
        }
    }

    /// One more than the page holds, which shows whether another follows.
    pub(super) fn wanted(&self) -> usize {
        self.size.saturating_add(1)
    }

    /// Cuts `items` to the page, and returns the next token if that left any out.
    pub(super) fn cut<T>(&self, items: &mut Vec<T>, name: impl Fn(&T) -> &str) -> Option<String> {
        let has_more = items.len() > self.size;
        items.truncate(self.size);
        items.last().filter(|_| has_more).map(|last| BASE64.encode(name(last)))
    }
}
