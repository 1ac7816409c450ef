use std::sync::Arc;

use dp_fs::connector::{Listed, More, Page};
use dp_fs::{Error, ErrorKind, Result};
use futures::{StreamExt, stream};

use crate::name_node::NameNode;
use crate::session::{describe, missing_below_a_file};

/// The highest `dfs.namenode.fs-limits.max-directory-items` that a NameNode accepts.
const MOST_ENTRIES: usize = 6_400_000;

pub(crate) async fn start(name_node: Arc<NameNode>, folder: String) -> Result<Page> {
    let listing =
        Listing { name_node, folder, after: String::new(), progress: Progress::default() };
    let (entries, rest) = listing.next_batch().await?;
    let more = rest.map_or(More::Done, |rest| {
        let batches = stream::try_unfold(Some(rest), |rest| async move {
            match rest {
                Some(listing) => listing.next_batch().await.map(Some),
                None => Ok(None),
            }
        });
        More::Stream(batches.boxed())
    });
    Ok(Page { entries, more })
}

struct Listing {
    name_node: Arc<NameNode>,
    folder: String,
    after: String,
    progress: Progress,
}

impl Listing {
    /// Some entries, and the listing if it has more.
    async fn next_batch(mut self) -> Result<(Vec<Listed>, Option<Self>)> {
        let page = self.name_node.list(&self.folder, &self.after).await;
        let (statuses, has_more) = page.map_err(missing_below_a_file)?;
        let mut batch = Vec::with_capacity(statuses.len());
        for status in &statuses {
            // The listing of a file is that file itself, with no name.
            if status.name.is_empty() {
                return Err(ErrorKind::NotADirectory.into());
            }
            self.progress.advance(&status.name)?;
            batch.push(Listed::new(status.name.as_str(), describe(status)));
        }
        if !has_more {
            return Ok((batch, None));
        }
        self.after.clone_from(&statuses.last().ok_or_else(endless)?.name);
        Ok((batch, Some(self)))
    }
}

fn endless() -> Error {
    Error::new(ErrorKind::Corrupt, "the NameNode's listing does not end")
}

/// Notices a listing that goes round in a circle, or on for longer than any folder can.
#[derive(Default)]
struct Progress {
    entries: usize,
    /// Moved up at each power of two, so that a circle of any length comes back to it.
    landmark: Option<String>,
}

impl Progress {
    fn advance(&mut self, name: &str) -> Result<()> {
        self.entries += 1;
        if self.entries > MOST_ENTRIES || self.landmark.as_deref() == Some(name) {
            return Err(endless());
        }
        if self.entries.is_power_of_two() {
            self.landmark = Some(name.to_owned());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_of_ever_new_names_ends_just_past_the_largest_folder() {
        let mut progress = Progress { entries: MOST_ENTRIES - 1, landmark: None };
        progress.advance("last").unwrap();
        assert_eq!(progress.advance("more").unwrap_err().kind(), ErrorKind::Corrupt);
    }
}
