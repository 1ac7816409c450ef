//! Listing folders and trees, and vetting the names that a server sends.

use std::collections::BTreeSet;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::stream::{self, BoxStream, SelectAll};
use futures::{Stream, StreamExt, TryStreamExt};

use super::Connection;
use crate::connector::{ListRequest, Listed, More};
use crate::pool::Lease;
use crate::staging::Hidden;
use crate::{Entry, Error, ErrorKind, FilePath, IntoFilePath, Result};

/// Stops a server that sends page after page with nothing in them.
const MOST_EMPTY_PAGES: u32 = 10_000;

/// The entries of a folder or tree, in no particular order.
///
/// An unsafe name or an unreadable subfolder is an error item, and the listing goes on after it.
#[must_use = "a listing does nothing unless polled"]
pub struct Listing {
    entries: BoxStream<'static, Result<Entry>>,
    untidy_folders: BTreeSet<FilePath>,
}

impl Listing {
    /// The next entry.
    pub async fn next_entry(&mut self) -> Option<Result<Entry>> {
        self.next().await
    }

    /// The folders in which the listing has so far passed over an unfinished or set-aside file,
    /// and which [`Connection::clean_up`] may therefore tidy.
    pub fn untidy_folders(&self) -> &BTreeSet<FilePath> {
        &self.untidy_folders
    }

    /// All entries, sorted by path, or the first error.
    pub async fn entries(self) -> Result<Vec<Entry>> {
        let mut entries: Vec<Entry> = self.try_collect().await?;
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }
}

impl Stream for Listing {
    type Item = Result<Entry>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            match ready!(self.entries.poll_next_unpin(context)) {
                Some(Ok(entry)) if is_leftover(&entry) => {
                    self.untidy_folders.extend(entry.path.parent())
                }
                item => return Poll::Ready(item),
            }
        }
    }
}

impl fmt::Debug for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listing").finish_non_exhaustive()
    }
}

impl Connection {
    /// Lists what is directly in a folder. A missing folder is a "not found" item.
    pub fn list(&self, directory: impl IntoFilePath) -> Listing {
        self.listing(directory, |directory| self.list_with_hidden(directory, false))
    }

    /// Lists everything below a folder, without entering linked folders. An object store lists
    /// only those folders that were made with [`mkdir`](Self::mkdir).
    pub fn list_recursive(&self, directory: impl IntoFilePath) -> Listing {
        self.listing(directory, |directory| match self.capabilities().recursive_listing {
            true => self.list_with_hidden(directory, true),
            false => self.walk(directory),
        })
    }

    fn listing(
        &self,
        directory: impl IntoFilePath,
        list: impl FnOnce(FilePath) -> BoxStream<'static, Result<Entry>>,
    ) -> Listing {
        let entries = directory
            .into_file_path()
            .map_or_else(|error| stream::iter([Err(error)]).boxed(), list);
        Listing { entries, untidy_folders: BTreeSet::new() }
    }

    fn walk(&self, top: FilePath) -> BoxStream<'static, Result<Entry>> {
        let concurrency = self.capabilities().concurrency.div_ceil(2).max(1);
        let start = (self.clone(), vec![top], SelectAll::new());
        let entries =
            stream::unfold(start, move |(connection, mut waiting, mut open)| async move {
                loop {
                    while open.len() < concurrency
                        && let Some(directory) = waiting.pop()
                    {
                        open.push(connection.list_with_hidden(directory, false));
                    }
                    let item: Result<Entry> = match open.next().await {
                        Some(item) => item,
                        None if waiting.is_empty() => return None,
                        None => continue,
                    };
                    let folder = item
                        .as_ref()
                        .ok()
                        .filter(|entry| entry.metadata.is_directory() && !entry.metadata.is_link);
                    waiting.extend(folder.map(|entry| entry.path.clone()));
                    return Some((item, (connection, waiting, open)));
                }
            });
        entries.boxed()
    }

    pub(super) fn list_with_hidden(
        &self,
        directory: FilePath,
        recursive: bool,
    ) -> BoxStream<'static, Result<Entry>> {
        let pages = Pages {
            connection: self.clone(),
            directory,
            recursive,
            rest: Rest::Page(None),
            empty_pages: 0,
        };
        let batches = stream::unfold(pages, |mut pages| async move {
            let (connection, directory) = (pages.connection.clone(), pages.directory.clone());
            if matches!(pages.rest, Rest::Nothing) {
                return None;
            }
            let items = match connection.perform("list", &directory, pages.next_batch()).await {
                Ok(batch) => batch
                    .into_iter()
                    .map(|listed| vet(&directory, listed, pages.recursive))
                    .collect(),
                Err(error) => {
                    pages.rest = Rest::Nothing;
                    vec![Err(error)]
                }
            };
            Some((stream::iter(items), pages))
        });
        batches.flatten().boxed()
    }
}

struct Pages {
    connection: Connection,
    directory: FilePath,
    recursive: bool,
    rest: Rest,
    empty_pages: u32,
}

enum Rest {
    Page(Option<String>),
    Stream(BoxStream<'static, Result<Vec<Listed>>>, Lease),
    Nothing,
}

impl Pages {
    async fn next_batch(&mut self) -> Result<Vec<Listed>> {
        let endless = || Error::new(ErrorKind::Other, "the server's listing does not end");
        let batch = match std::mem::replace(&mut self.rest, Rest::Nothing) {
            Rest::Page(cursor) => {
                let directory = &self.connection.locate(&self.directory);
                let request = ListRequest { recursive: self.recursive, cursor: cursor.as_deref() };
                let call = self.connection.call();
                let (page, lease) = call
                    .hold(|session| async move { session.list(directory, request).await })
                    .await?;
                self.rest = match page.more {
                    More::Done => Rest::Nothing,
                    More::Cursor(next) if Some(&next) == cursor.as_ref() => return Err(endless()),
                    More::Cursor(next) => Rest::Page(Some(next)),
                    More::Stream(batches) => Rest::Stream(batches, lease),
                };
                page.entries
            }
            Rest::Stream(mut batches, lease) => {
                let batch =
                    lease.carry_on(self.connection.settings().timeout, batches.try_next()).await?;
                if batch.is_some() {
                    self.rest = Rest::Stream(batches, lease);
                }
                batch.unwrap_or_default()
            }
            Rest::Nothing => Vec::new(),
        };
        self.empty_pages = if batch.is_empty() { self.empty_pages + 1 } else { 0 };
        if self.empty_pages > MOST_EMPTY_PAGES { Err(endless()) } else { Ok(batch) }
    }
}

pub(super) fn is_leftover(entry: &Entry) -> bool {
    entry.metadata.is_file() && entry.path.name().and_then(Hidden::recognize).is_some()
}

fn vet(directory: &FilePath, listed: Listed, recursive: bool) -> Result<Entry> {
    let Listed { name, metadata, refusal } = listed;
    let path = match std::str::from_utf8(&name) {
        Ok(below) if recursive => {
            below.split('/').try_fold(directory.clone(), |path, name| path.child(name))
        }
        Ok(name) => directory.child(name),
        Err(_) => Err(Error::new(ErrorKind::InvalidName, "the name is not valid UTF-8")),
    };
    refusal.map_or(path, Err).map(|path| Entry { path, metadata }).map_err(|error| {
        let shown = format!("{directory}/{}", String::from_utf8_lossy(&name));
        error.with_advice("rename it where it is stored").during("use", shown)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_that_the_connector_refuses_is_reported_under_its_name() {
        let listed = Listed::refused("twin", Error::new(ErrorKind::InvalidName, "there are two"));
        let error = vet(&"folder".parse().unwrap(), listed, false).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::InvalidName, Some("folder/twin")));
    }
}
