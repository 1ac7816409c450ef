//! Whether a sync has to copy a file.

use std::time::{Duration, SystemTime};

use dp_fs::{Bytes, Metadata, Result};

use crate::Place;

/// What is assumed of a server that does not say how fine its times are.
const COARSE_PRECISION: Duration = Duration::from_secs(1);

pub(crate) async fn is_current(
    (source, source_listed): (&Place, &Metadata),
    (target, target_listed): (&Place, &Metadata),
    by_content: bool,
) -> Result<bool> {
    let sizes_are_known = source_listed.is_size_known && target_listed.is_size_known;
    // What a link points to may be replaced or deleted by this very run.
    if !target_listed.is_file()
        || target_listed.is_link
        || (sizes_are_known && source_listed.size != target_listed.size)
    {
        return Ok(false);
    }
    if !by_content && target.connection.capabilities().time_precision.is_some() {
        let times = futures::try_join!(
            exact_time(source, source_listed),
            exact_time(target, target_listed)
        )?;
        if let (Some(theirs), Some(ours)) = times {
            let apart = theirs.duration_since(ours).unwrap_or_else(|earlier| earlier.duration());
            let is_same_time = apart < precision(source).max(precision(target));
            if is_same_time || !target.connection.capabilities().ignores_identical_writes {
                return Ok(is_same_time);
            }
        }
    }
    Ok((sizes_are_known && source_listed.size == 0)
        || Box::pin(has_same_content(source, target)).await?)
}

/// Waits until a file that has only just changed would get another time if it changed again.
/// Without that, a later sync could not tell the two states apart.
pub(crate) async fn let_time_settle(source: &Place, metadata: &Metadata, target: &Place) {
    let precision = precision(source).max(precision(target));
    let settled = metadata.modified.and_then(|modified| modified.checked_add(precision));
    let left = settled.and_then(|settled| settled.duration_since(SystemTime::now()).ok());
    if let Some(left) = left.filter(|left| *left <= precision) {
        tokio::time::sleep(left).await;
    }
}

fn precision(place: &Place) -> Duration {
    place.connection.capabilities().time_precision.unwrap_or(COARSE_PRECISION)
}

async fn exact_metadata(place: &Place, listed: &Metadata) -> Result<Metadata> {
    // A listing that is too vague to give a version is too vague to give a time.
    match place.connection.capabilities().lists_upload_times || listed.version.is_none() {
        true => Box::pin(place.connection.stat(&place.path)).await,
        false => Ok(listed.clone()),
    }
}

async fn exact_time(place: &Place, listed: &Metadata) -> Result<Option<SystemTime>> {
    Ok(exact_metadata(place, listed).await?.modified)
}

async fn has_same_content(source: &Place, target: &Place) -> Result<bool> {
    let mut readers = futures::try_join!(
        source.connection.read(&source.path),
        target.connection.read(&target.path)
    )?;
    let (mut theirs, mut ours) = (Bytes::new(), Bytes::new());
    loop {
        if theirs.is_empty() {
            theirs = readers.0.chunk().await?.unwrap_or_default();
        }
        if ours.is_empty() {
            ours = readers.1.chunk().await?.unwrap_or_default();
        }
        let shared = theirs.len().min(ours.len());
        if shared == 0 || theirs.split_to(shared) != ours.split_to(shared) {
            return Ok(shared == 0 && theirs.is_empty() && ours.is_empty());
        }
    }
}
