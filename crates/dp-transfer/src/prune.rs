//! Deleting from a target what its source lacks.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use dp_fs::FilePath;

use crate::collisions::Twins;
use crate::filter::Filter;
use crate::plan::Plan;
use crate::remove::delete_all;
use crate::{Observer, Outcome, Summary};

pub(crate) async fn prune(
    Plan { source, target, target_top: top, .. }: &Plan,
    filter: &Filter,
    dry_run: bool,
    observer: &dyn Observer,
    summary: &mut Summary,
) {
    let twins = LazyLock::new(|| Twins::among(source.files.keys(), top));
    // An object store lists no folders, so those that hold files are added.
    let mut wanted_folders: BTreeSet<FilePath> = source.folders.clone();
    for name in source.files.keys().chain(&source.folders) {
        wanted_folders.extend(std::iter::successors(name.parent(), FilePath::parent));
    }

    let twin_folders = Twins::among(wanted_folders.iter(), top);
    let unwanted_folders = target
        .folders
        .difference(&wanted_folders)
        .filter(|folder| twin_folders.before(folder).is_empty());

    let mut files = Vec::new();
    for (name, found) in &target.files {
        let is_written_through = found.is_directory() && wanted_folders.contains(name);
        if source.files.contains_key(name) || is_written_through || filter.is_too_young(found) {
            continue;
        }
        // In a target that ignores case, this may be the file that was just copied.
        match twins.colliding(name, top).await {
            Ok(Some(_)) => {}
            Ok(None) => files.push(name),
            Err(error) => return summary.record(observer, name, Outcome::Failed(error)),
        }
    }
    delete_all(top, &files, unwanted_folders, dry_run, observer, summary).await;
}
