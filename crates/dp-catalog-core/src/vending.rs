//! Credentials for a table's claims, each with its audit record.

use std::sync::Arc;

use dp_catalog_store::audit::Event;
use dp_catalog_store::error::{Error, Result, fail};
use dp_catalog_store::relations::Relation;
use dp_catalog_store::stamps::millis;
use dp_vending::{Access, Grant, KeySource, Location, Provider, VendRequest, VendingError};

use crate::access::Chain;
use crate::catalog::{Catalog, Warehouse};
use crate::context::RequestContext;

/// Why only the catalog's owner is vended this table, if that is so.
pub(crate) fn restriction(catalog: &Catalog, relation: &Relation) -> Option<String> {
    let outside =
        || relation.claims.iter().find_map(|c| catalog.warehouse().require_inside(c).err());
    relation.flaw.clone().or_else(|| outside().map(|error| error.message))
}

pub(crate) fn require_unrestricted(cx: RequestContext<'_>, relation: &Relation) -> Result<()> {
    match restriction(cx.catalog, relation) {
        Some(cause) if !cx.owns_catalog() => fail!(
            Forbidden,
            "only the catalog's owner is vended {} or may move it, since {cause}; the catalog's \
             storage check lists such tables",
            relation.ident
        ),
        _ => Ok(()),
    }
}

/// A catalog that has never had a provider vends its key to the owner who entered it.
fn is_due_own_key(cx: RequestContext<'_>) -> bool {
    !cx.catalog.had_provider
        && cx.catalog.key_entered_by.as_ref() == Some(&cx.rights.user.id)
        && cx.owns_catalog()
}

/// The provider that serves this user.
pub fn provider(cx: RequestContext<'_>) -> Option<Provider> {
    let s3 = &cx.catalog.settings.s3;
    let is_implied = is_due_own_key(cx) && matches!(s3.key_source(), KeySource::Catalog(_));
    let provider = s3.provider().or(is_implied.then_some(Provider::S3SecretKey));
    provider.filter(|_| matches!(cx.catalog.warehouse(), Warehouse::S3(_)))
}

pub fn require_vendable(cx: RequestContext<'_>, relation: &Relation) -> Result<()> {
    require_unrestricted(cx, relation)?;
    match relation.claims.first() {
        Some(location)
            if matches!(cx.catalog.warehouse(), Warehouse::S3(_)) && provider(cx).is_none() =>
        {
            Err(VendingError::no_provider(location).into())
        }
        Some(_) => Ok(()),
        None => {
            let cause = restriction(cx.catalog, relation).unwrap_or("another table took it".into());
            fail!(Unsafe, "{} has no location that could be vended, since {cause}", relation.ident)
        }
    }
}

/// Vends to a user who has been found to have `access`. A local warehouse needs nothing.
pub async fn vend(
    cx: RequestContext<'_>,
    relation: &Relation,
    chain: &Chain,
    access: Access,
) -> Result<Option<Grant>> {
    if let Warehouse::Local(_) = cx.catalog.warehouse() {
        return Ok(None);
    }
    require_vendable(cx, relation)?;
    vend_for(cx, &relation.claims, &relation.read_only, chain, access).await.map(Some)
}

pub(crate) async fn vend_for(
    cx: RequestContext<'_>,
    locations: &[Location],
    read_only: &[Location],
    chain: &Chain,
    access: Access,
) -> Result<Grant> {
    let request = VendRequest::new(&cx.rights.user.name, access, locations.iter().cloned())
        .with_read_only(read_only.iter().cloned())
        .by_key_owner(is_due_own_key(cx));
    let vended = cx.service.vended.vend(&cx.catalog.version, &cx.catalog.vendor, &request).await?;
    let grant = vended.grant().clone();
    let locations: Vec<_> = locations
        .iter()
        .map(Location::to_string)
        .chain(read_only.iter().map(|folder| format!("{folder} (read-only)")))
        .collect();
    let event = Event {
        access: Some(access.to_string()),
        expires_at: grant.expires_at().map(millis),
        detail: format!("{} for {}", grant.provider(), locations.join(" ")),
        ..cx.rights.event("vend", chain)
    };
    if !vended.is_new() {
        cx.service.audit.note(event);
    } else {
        // In a task of its own, so that a client cannot skip the record by hanging up.
        let audit = Arc::clone(&cx.service.audit);
        let recording = cx.service.under_way.spawn(Box::pin(async move {
            audit.record(&event).await.inspect_err(|_| vended.not_recorded())
        }));
        recording.await.map_err(Error::internal)??;
    }
    let label = if access == Access::Write { "write" } else { "read" };
    cx.service.counters.vends.get_or_create(&[("access", label)]).inc();
    Ok(grant)
}
