//! The lines of a listing. Names stay bytes, since a server may use any encoding.
//!
//! suppaftp's parsers are not used: they take text, drop a name's leading spaces, and do not tell
//! a missing size or time from zero.

mod dos;
mod facts;
#[cfg(test)]
mod hardiness;
#[cfg(test)]
mod tests;
mod unix;

use std::time::SystemTime;

use dp_fs::Metadata;
use jiff::civil::DateTime;
use jiff::tz::Offset;

pub(crate) use self::facts::{parse_facts, parse_time};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    /// The listed folder or its parent, under any name.
    Surrounding,
    Link,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Item {
    pub(crate) name: Vec<u8>,
    pub(crate) kind: Kind,
    pub(crate) size: Option<u64>,
    pub(crate) mode: Option<u32>,
    modified: Option<SystemTime>,
    /// `LIST` gives minutes or days, in a time zone that it does not name.
    is_time_exact: bool,
}

impl Item {
    /// Whether asking the server about this one entry would tell no more.
    pub(crate) fn is_complete(&self) -> bool {
        match self.kind {
            Kind::File => self.size.is_some() && self.is_time_exact,
            kind => kind != Kind::Link,
        }
    }

    pub(crate) fn is_self_or_parent(&self) -> bool {
        self.kind == Kind::Surrounding || matches!(&*self.name, b"." | b"..")
    }

    pub(crate) fn with_exact_time(self, time: Option<SystemTime>) -> Self {
        Self { modified: time.or(self.modified), is_time_exact: time.is_some(), ..self }
    }

    pub(crate) fn metadata(&self) -> Metadata {
        let metadata = match (self.kind, self.size) {
            (Kind::File, Some(size)) => Metadata::file(size),
            (Kind::Folder | Kind::Surrounding, _) => Metadata::directory(),
            _ => Metadata::other(),
        };
        let metadata = metadata.with_modified(self.modified);
        if self.is_time_exact { metadata.with_weak_version() } else { metadata }
    }
}

/// Reads a line of `LIST`. `now` supplies the year where the line has none.
pub(crate) fn parse_list_line(line: &[u8], now: SystemTime) -> Option<Item> {
    let item =
        if line.first()?.is_ascii_digit() { dos::parse(line) } else { unix::parse(line, now) };
    item.filter(|item| !item.name.is_empty())
}

/// The words of a line, each with what follows it after one space.
fn words(line: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let word;
        (word, rest) = split_once(rest.trim_ascii_start(), b' ')?;
        Some((word, rest))
    })
}

fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let position = bytes.iter().position(|&byte| byte == separator)?;
    Some((&bytes[..position], &bytes[position + 1..]))
}

fn as_utc(time: DateTime) -> Option<SystemTime> {
    Offset::UTC.to_timestamp(time).ok()?.try_into().ok()
}
