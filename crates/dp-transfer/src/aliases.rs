//! Finding out that two ends are one place, when their names do not show it: two logins to one
//! server, or a server that serves a local folder.
//!
//! Only writing a hidden file can prove that, so it is done where the listings show that a file would be
//! lost if it were so.

use std::collections::BTreeMap;

use dp_fs::{Error, ErrorKind, FilePath, Result, Route};

use crate::plan::Plan;
use crate::{Action, Place};

pub(crate) fn overlap(target: &Place) -> Error {
    target.error("write to", ErrorKind::InvalidInput, "the source and the target overlap")
}

/// Fails if one end of a tree's move or sync lies in the other.
pub(crate) async fn refuse_nesting(
    plan: &Plan,
    route: &Route,
    action: Action,
    dry_run: bool,
) -> Result<()> {
    let suspects = match action {
        Action::Move => suspects_of_move(plan).await?,
        Action::Sync => suspects_of_sync(plan),
        Action::Copy => Vec::new(),
    };
    if dry_run && !suspects.is_empty() {
        tracing::warn!("a dry run cannot find out whether these ends overlap; a real run does");
        return Ok(());
    }
    for (in_source, in_target) in suspects {
        let (from, to) =
            (plan.source_top.path.join(&in_source), plan.target_top.path.join(&in_target));
        if route.is_one_folder(&from, &to).await? {
            return Err(overlap(&plan.target_top));
        }
    }
    Ok(())
}

/// A move between nested ends would put `x` over `folder/x`, or the reverse, before that has moved.
async fn suspects_of_move(plan: &Plan) -> Result<Vec<(FilePath, FilePath)>> {
    let mut suspects = Vec::new();
    for (folder, name) in
        repeats(plan.source.files.keys(), |name| plan.source.files.contains_key(name))
    {
        if plan.target_top.join(&name).find_if_allowed().await?.is_some() {
            suspects.push((folder.clone(), FilePath::ROOT));
        }
        if plan.target_top.join(&folder).join(&name).find_if_allowed().await?.is_some() {
            suspects.push((FilePath::ROOT, folder));
        }
    }
    Ok(suspects)
}

fn suspects_of_sync(Plan { source, target, .. }: &Plan) -> Vec<(FilePath, FilePath)> {
    // A source that lies in the target shows up there as files that the source lacks.
    let extra = target.files.keys().filter(|name| !source.has(name));
    let in_target = repeats(extra, |name| source.has(name)).into_keys();
    let in_source = repeats(source.all_names(), |name| target.has(name)).into_keys();
    let in_source =
        in_source.filter(|folder| target.all_names().all(|name| source.has(&folder.join(name))));
    in_target
        .map(|folder| (FilePath::ROOT, folder))
        .chain(in_source.map(|folder| (folder, FilePath::ROOT)))
        .collect()
}

/// Each `folder`, with one `name`, for which `folder/name` is among `paths` and `name` is known.
fn repeats<'a>(
    paths: impl Iterator<Item = &'a FilePath>,
    is_known: impl Fn(&FilePath) -> bool,
) -> BTreeMap<FilePath, FilePath> {
    let mut found = BTreeMap::new();
    for path in paths {
        for folder in std::iter::successors(path.parent(), FilePath::parent)
            .filter(|folder| !folder.is_root())
        {
            if let Some(name) = path.strip_prefix(&folder).filter(&is_known) {
                found.entry(folder).or_insert(name);
            }
        }
    }
    found
}
