//! Files that were listed, and then not found.

use std::collections::BTreeMap;

use dp_fs::{ErrorKind, FilePath, Metadata};

use crate::file::FileTask;
use crate::{Outcome, Place};

/// Most have been taken by another program. But one that is still listed has a name by which the
/// server does not find it, and no run would ever deliver it.
pub(crate) async fn judge(files: Vec<FileTask>) -> Vec<(FilePath, Outcome)> {
    let mut listings = BTreeMap::new();
    let mut outcomes = Vec::new();
    for FileTask { name, source, metadata, .. } in files {
        let folder = source.parent();
        if !listings.contains_key(&folder.path) {
            listings.insert(folder.path.clone(), list(&folder).await);
        }
        let listed = listings[&folder.path].get(&source.path);
        // Another run may also have hidden it for a moment.
        let is_unreachable = listed.is_some_and(|listed| !listed.differs_from(&metadata))
            && source.find().await.is_ok_and(|found| found.is_none())
            && list(&folder).await.contains_key(&source.path);
        let outcome = match is_unreachable {
            true => {
                let message = "the server lists it, but does not find it by that name";
                let error = source.error("read", ErrorKind::InvalidName, message);
                Outcome::Failed(error.with_advice("rename it where it is stored"))
            }
            false => Outcome::Skipped,
        };
        outcomes.push((name, outcome));
    }
    outcomes
}

async fn list(folder: &Place) -> BTreeMap<FilePath, Metadata> {
    let (mut listing, mut entries) = (folder.connection.list(&folder.path), BTreeMap::new());
    while let Some(item) = listing.next_entry().await {
        entries.extend(item.ok().map(|entry| (entry.path, entry.metadata)));
    }
    entries
}
