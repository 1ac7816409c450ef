//! Deleting files and trees.

use std::time::Duration;

use dp_fs::{ErrorKind, FilePath, Metadata, Result};

use crate::filter::Filter;
use crate::tree::Source;
use crate::{Event, Observer, Options, Outcome, Place, Summary};

/// Deletes a file or, with [`Options::recursive`], what the options select of a tree.
///
/// A link is deleted and never followed.
pub async fn remove(place: &Place, options: &Options, observer: &dyn Observer) -> Result<Summary> {
    let filter = Filter::new(options)?;
    let mut summary = Summary::default();
    let takes_everything =
        options.include.is_empty() && options.exclude.is_empty() && options.min_age.is_none();
    let inspect = || Source::inspect(place, options.recursive, &filter, "delete");
    let mut source = match link_at(place).await {
        Some(link) => Source::File(link),
        None => inspect().await?,
    };
    if let Source::Tree(tree) = &source
        && takes_everything
        && !options.dry_run
        && !tree.untidy.is_empty()
    {
        // Leftovers would keep their folders. An old file among them comes back, to be listed.
        for folder in &tree.untidy {
            place.connection.clean_up(folder, Duration::ZERO).await?;
        }
        source = inspect().await?;
    }
    let (top, mut tree) = source.into_tree(place, &filter);
    tree.require_files(place, options, &filter)?;
    observer.observe(Event::Planned { files: tree.files.len() as u64, bytes: 0 });
    for (name, _) in tree.files.extract_if(.., |_, file| filter.is_too_young(file)) {
        summary.record(observer, &name, Outcome::Skipped);
    }
    for error in tree.failures {
        summary.record(observer, &FilePath::ROOT, Outcome::Failed(error));
    }
    if top.path == place.path && !top.path.is_root() && options.include.is_empty() {
        tree.folders.insert(FilePath::ROOT);
    }
    let files: Vec<&FilePath> = tree.files.keys().collect();
    let kept =
        delete_all(&top, &files, tree.folders.iter(), options.dry_run, observer, &mut summary)
            .await;
    if let Some(folder) = kept.filter(|_| takes_everything && summary.failures.is_empty()) {
        let error = top.join(&folder).error(
            "remove the folder",
            ErrorKind::DirectoryNotEmpty,
            "it holds new files or an unfinished upload",
        );
        summary.record(observer, &folder, Outcome::Failed(error));
    }
    Ok(summary)
}

/// Only its folder's listing shows that a path is a link.
async fn link_at(place: &Place) -> Option<Metadata> {
    let is_plain_file =
        place.find().await.is_ok_and(|found| found.is_some_and(|found| found.is_file()));
    if is_plain_file || place.path.is_root() || !place.connection.capabilities().real_directories {
        return None;
    }
    let mut listing = place.connection.list(place.parent().path);
    while let Some(item) = listing.next_entry().await {
        if let Some(entry) = item.ok().filter(|entry| entry.path == place.path) {
            return Some(entry.metadata).filter(|metadata| metadata.is_link);
        }
    }
    None
}

/// Deletes `files`, then those of the sorted `folders` that are empty. Returns one that was not.
pub(crate) async fn delete_all<'a>(
    top: &Place,
    files: &[&FilePath],
    folders: impl Iterator<Item = &'a FilePath>,
    dry_run: bool,
    observer: &dyn Observer,
    summary: &mut Summary,
) -> Option<FilePath> {
    let capabilities = top.connection.capabilities();
    for names in files.chunks(capabilities.delete_batch.max(1) * capabilities.concurrency.max(1)) {
        let paths: Vec<FilePath> = names.iter().map(|name| top.path.join(name)).collect();
        let results = if dry_run {
            vec![Ok(()); paths.len()]
        } else {
            top.connection.delete_batch(&paths).await
        };
        for (name, result) in names.iter().zip(results) {
            summary.record(
                observer,
                name,
                result.map_or_else(Outcome::Failed, |()| Outcome::Deleted),
            );
        }
    }
    let mut kept = None;
    for folder in folders.filter(|_| !dry_run).collect::<Vec<_>>().into_iter().rev() {
        match top.connection.remove_directory(top.path.join(folder)).await {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {
                kept = kept.or(Some(folder.clone()))
            }
            // A bucket is emptied, and stays.
            Err(error) if error.kind() == ErrorKind::Unsupported => {}
            Err(error) => summary.record(observer, folder, Outcome::Failed(error)),
            Ok(()) => {}
        }
    }
    kept
}
