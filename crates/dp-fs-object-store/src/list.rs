//! Listing objects below a prefix.

use std::future::ready;

use dp_fs::{Entry, ErrorKind, Listing};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ListResult, ObjectMeta, Result};

use crate::ConnectionStore;
use crate::describe::location_of;
use crate::error::convert;

impl ConnectionStore {
    pub(crate) fn list_tree(&self, prefix: &Path) -> BoxStream<'static, Result<ObjectMeta>> {
        let store = self.clone();
        entries(self.connection.list_recursive(prefix.as_ref()), prefix.clone())
            .try_filter(|entry| ready(entry.metadata.is_file()))
            .and_then(move |entry| {
                let store = store.clone();
                async move { store.listed_object(entry).await }
            })
            .boxed()
    }

    pub(crate) async fn list_folder(&self, prefix: &Path) -> Result<ListResult> {
        let listing = self.connection.list(prefix.as_ref());
        // Collected first, since measuring a file may need the session that the listing holds.
        let mut entries: Vec<Entry> = entries(listing, prefix.clone()).try_collect().await?;
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let (mut objects, mut common_prefixes) = (Vec::new(), Vec::new());
        for entry in entries {
            if entry.metadata.is_file() {
                objects.push(self.listed_object(entry).await?);
            } else if entry.metadata.is_directory() && !entry.metadata.is_link {
                common_prefixes.push(location_of(&entry.path)?);
            }
        }
        Ok(ListResult { common_prefixes, objects, extensions: Default::default() })
    }

    async fn listed_object(&self, entry: Entry) -> Result<ObjectMeta> {
        let location = location_of(&entry.path)?;
        let metadata = self.measure(&location, entry.metadata).await?;
        Ok(self.describe(location, &metadata))
    }
}

fn entries(listing: Listing, prefix: Path) -> impl Stream<Item = Result<Entry>> {
    listing
        .filter(|item| ready(!item.as_ref().is_err_and(means_no_objects)))
        .map_err(move |error| convert(error, &prefix))
}

/// A prefix that is missing or is a file holds no objects, and nor does a folder that went away
/// during the listing. A not-found with advice is a wrong setting, such as a missing bucket.
fn means_no_objects(error: &dp_fs::Error) -> bool {
    match error.kind() {
        ErrorKind::NotFound => error.advice().next().is_none(),
        kind => kind == ErrorKind::NotADirectory,
    }
}
