//! Deleting from a target what its source lacks.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use dp_fs::{ErrorKind, FilePath, Result};
use futures::{StreamExt, stream};

use crate::collisions::Twins;
use crate::filter::Filter;
use crate::plan::Plan;
use crate::remove::delete_all;
use crate::{Observer, Outcome, Place, Summary};

pub(crate) async fn prune(
    Plan { source, source_top, target, target_top: top, .. }: &Plan,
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

    // A file may have come since the listing, or the listing may have been cut short unnoticed.
    let source_twins = LazyLock::new(|| Twins::among(source.all_names(), source_top));
    let look = |index: usize| is_file(source_top.join(files[index]));
    let at_once = source_top.connection.capabilities().concurrency;
    let looks: Vec<_> = stream::iter(0..files.len()).map(look).buffered(at_once).collect().await;
    let mut unwanted = Vec::new();
    for (name, is_in_source) in files.into_iter().zip(looks) {
        match is_in_source {
            // A source that ignores case answers for the file under its new spelling.
            Ok(true) if source_twins.before(name).is_empty() => {
                summary.record(observer, name, Outcome::Skipped)
            }
            Ok(_) => unwanted.push(name),
            Err(error) => return summary.record(observer, name, Outcome::Failed(error)),
        }
    }
    delete_all(top, &unwanted, unwanted_folders, dry_run, observer, summary).await;
}

async fn is_file(place: Place) -> Result<bool> {
    match place.find().await {
        Err(error) if error.kind() == ErrorKind::InvalidName => Ok(false),
        found => Ok(found?.is_some_and(|found| found.is_file())),
    }
}
