//! Folders that a table reads and does not own, such as those whose files Spark's `add_files` added.

use dp_catalog_store::error::{Result, fail};
use dp_catalog_store::relations::Relation;
use dp_catalog_store::{claims, read_only};
use dp_vending::Location;

use super::request::check_vendable;
use crate::access::Chain;
use crate::catalog::Warehouse;
use crate::context::RequestContext;
use crate::ground::{self, outermost};

const MOST_FOLDERS: usize = 16;

/// Replaces the read-only folders of the table at the end of `chain`, and returns them.
pub async fn set(
    cx: RequestContext<'_>,
    table: &Relation,
    chain: &Chain,
    folders: &[String],
) -> Result<Vec<Location>> {
    if !cx.owns_catalog() {
        fail!(Forbidden, "only the catalog's owner may give a table read-only folders");
    }
    if folders.len() > MOST_FOLDERS {
        fail!(BadRequest, "a table may have at most {MOST_FOLDERS} read-only folders");
    }
    let folders = outermost(folders.iter().map(|text| text.parse()).collect::<Result<_, _>>()?);
    let added: Vec<_> = folders.iter().filter(|folder| !table.read_only.contains(folder)).collect();
    for folder in &added {
        check_reach(cx, folder).await?;
    }
    check_vendable(cx, &Relation { read_only: folders.clone(), ..table.clone() })?;

    let mut change = cx.change().await?;
    for folder in added {
        if !claims::overlapping(&mut change, folder).await?.is_empty() {
            fail!(
                Unsafe,
                "{folder} overlaps the location of a table, whose privileges it would bypass"
            );
        }
    }
    read_only::replace(&mut change, table.id(), &folders).await?;
    let listed: Vec<_> = folders.iter().map(Location::as_str).collect();
    let event = cx.rights.event("alter", chain);
    event
        .with_detail(format!("read-only folders: [{}]", listed.join(" ")))
        .record(&mut change)
        .await?;
    change.commit_in_time().await.map(|()| folders)
}

async fn check_reach(cx: RequestContext<'_>, folder: &Location) -> Result<()> {
    let (Warehouse::S3(warehouse), Some(_)) = (cx.catalog.warehouse(), folder.bucket()) else {
        fail!(BadRequest, "read-only folders are for S3, where keys are vended");
    };
    if ground::is_foreign(cx.service, cx.catalog, folder).await? {
        fail!(Unsafe, "{folder} overlaps the warehouse of another catalog");
    }
    // As with a new warehouse, the key's reach is for whoever it belongs to to decide.
    let is_own_key = cx.catalog.settings.server_resource().is_none()
        && cx.catalog.key_entered_by.as_ref() == Some(&cx.rights.user.id);
    if !warehouse.contains(folder) && !is_own_key && !cx.rights.is_admin {
        fail!(
            Forbidden,
            "{folder} is outside the warehouse, and so only the owner who entered the catalog's \
             key, or the service admin, may allow it"
        );
    }
    ground::require_not_common(cx.service, cx.catalog, folder).await?;
    cx.reconciler().adopt_near(folder, None).await
}
