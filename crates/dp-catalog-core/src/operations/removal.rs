//! Dropping, purging and renaming.

use std::time::Duration;

use dp_catalog_store::error::{Fault, Result, fail};
use dp_catalog_store::names::Ident;
use dp_catalog_store::privilege::Privilege;
use dp_catalog_store::relations::{self, Relation};
use dp_catalog_store::tasks::{self, TaskKind};
use dp_catalog_store::{Kind, State, deadline, grants};
use dp_vending::Location;
use tokio::time::Instant;

use super::attempts::Attempts;
use crate::access::{Chain, Need};
use crate::context::{Found, RequestContext};
use crate::vending::restriction;
use crate::worker::{self, purge};

/// Most purges end within this, so that their folders are free when the client hears back.
const PURGE_WAIT: Duration = Duration::from_secs(10);

/// Drops a table or view that the user owns, and returns it as it last was. Its claims last until
/// it is purged.
pub async fn drop_relation(
    cx: RequestContext<'_>,
    mut found: Found,
    mut chain: Chain,
    purges: bool,
) -> Result<Found> {
    let mut attempts = Attempts::default();
    loop {
        if purges {
            check_purge(cx, &found).await?;
        }
        if cx.backend().await?.delete(&found.ident, &found.pointer).await? {
            break;
        }
        attempts.lost(cx).await?;
        (found, chain) = cx.get(found.entity.kind, &found.ident, Need::Own).await?;
    }
    cx.catalog.files.forget(&found.pointer);

    let (id, mut change) = (found.id(), cx.change().await?);
    grants::clear_object(&mut change, id).await?;
    relations::transition(&mut change, id, State::Live, State::Dropped).await?;
    let folders = Vec::from_iter(found.claims.iter().map(Location::as_str)).join(" ");
    let event = cx.rights.event(if purges { "purge" } else { "drop" }, &chain).with_detail(folders);
    event.record(&mut change).await?;
    if !purges {
        return change.commit().await.map(|()| found);
    }
    relations::transition(&mut change, id, State::Dropped, State::Purging).await?;
    let task =
        tasks::add(&mut change, TaskKind::Purge, &cx.catalog.id, id, &event.object, &event.user)
            .await?;
    change.commit().await?;

    let time_left = deadline::current().map_or(Duration::MAX, |at| at - Instant::now());
    worker::await_first_try(cx.service, &task, PURGE_WAIT.min(time_left / 2)).await;
    Ok(found)
}

async fn check_purge(cx: RequestContext<'_>, found: &Relation) -> Result<()> {
    let refuse = |cause: &str| {
        fail!(Unsafe, "{} is not purged, since {cause}; drop it without purging", found.ident)
    };
    for location in &found.claims {
        cx.reconciler().adopt_near(location, Some(&found.ident)).await?;
    }
    if let Some(cause) =
        purge::obstacle(&mut cx.reader(), found).await?.or_else(|| restriction(cx.catalog, found))
    {
        return refuse(&cause);
    }
    match cx.catalog.files.get(&found.pointer).await {
        Ok(file) if !file.allows_purge => refuse("its `gc.enabled` is false"),
        Err(error) if error.fault == Fault::Busy => Err(error),
        Err(error) if error.fault != Fault::Absent => refuse(&error.message),
        _ => Ok(()),
    }
}

pub async fn rename(
    cx: RequestContext<'_>,
    kind: Kind,
    source: &Ident,
    destination: &Ident,
) -> Result<()> {
    let mut attempts = Attempts::default();
    loop {
        let (found, chain) = cx.get(kind, source, Need::Modify).await?;
        if source.namespace != destination.namespace {
            cx.rights.require(Need::Own, &chain)?;
            cx.namespace(&destination.namespace, Need::Hold(Privilege::to_create(kind))).await?;
        }
        if source == destination {
            return Ok(());
        }
        if let Some(taken) = cx.backend().await?.entry(destination).await? {
            let other = taken.kind.title();
            fail!(Exists(kind), "Cannot rename {source} to {destination}. {other} already exists");
        }
        match cx.backend().await?.rename(source, &found.pointer, destination).await {
            Ok(true) => {}
            Err(error) if error.fault != Fault::CommitFailed => return Err(error),
            _ => {
                attempts.lost(cx).await?;
                continue;
            }
        }
        if let Err(error) =
            cx.reconciler().make_live(&found, destination, &found.uuid, &found.pointer).await
        {
            tracing::warn!("the record of {destination} is behind: {error}");
        }
        let event = cx.rights.event("rename", &chain);
        cx.service.audit.note(event.with_detail(format_args!("to {destination}")));
        return Ok(());
    }
}
