//! Creating and registering tables and views. The user has been found to have the privilege.

use std::sync::Arc;

use bytes::Bytes;
use dp_catalog_metadata::{NewTable, NewView, TableMetadata, ViewMetadata};
use dp_catalog_store::error::{Error, Fault, Result, fail};
use dp_catalog_store::names::{Ident, Namespace};
use dp_catalog_store::relations::Relation;
use dp_catalog_store::{Kind, State};
use dp_vending::{Access, Grant, Location};

use super::publishing::{self, NewVersion};
use crate::access::Need;
use crate::blocking::compute;
use crate::catalog::MetadataFile;
use crate::claims::{holding, request};
use crate::context::RequestContext;
use crate::vending;

/// A table or view that has been created, staged or registered.
pub struct Created {
    /// As it was before it landed.
    pub record: Relation,
    /// `None` for a staged table.
    pub pointer: Option<String>,
    pub file: Arc<MetadataFile>,
    /// The file, counted against the memory budget.
    pub json: Bytes,
    pub grant: Option<Grant>,
}

/// Where a new table or view goes: where the request says, or else in a generated folder.
async fn place(
    cx: RequestContext<'_>,
    kind: Kind,
    ident: &Ident,
    chosen: Option<&str>,
) -> Result<(String, Option<Location>)> {
    cx.require_free(kind, ident).await?;
    if let Some(chosen) = chosen.filter(|location| !location.is_empty()) {
        return Ok((chosen.to_owned(), None));
    }
    let generated = cx.catalog.warehouse().new_location(ident)?;
    Ok((generated.to_string(), Some(generated)))
}

/// `size` is that of the request, in bytes.
pub async fn table(
    cx: RequestContext<'_>,
    namespace: Namespace,
    new: NewTable,
    size: usize,
    vends: bool,
) -> Result<Created> {
    let (ident, is_staged) = (Ident::new(namespace, new.name.clone())?, new.stage_create);
    let (location, generated) = place(cx, Kind::Table, &ident, new.location.as_deref()).await?;
    let file = compute(size, || MetadataFile::of(&new.into_metadata(location)?))?;
    if is_staged {
        let json = file.for_reply(cx.account()).await?;
        let request = request::for_staged(cx, &ident, &file, generated).await?;
        let grant = holding::keep_staged(cx, &request, vend(cx, &request.record, vends)).await?;
        return Ok(Created { record: request.record, pointer: None, file, json, grant });
    }
    let request = request::for_new(cx, &ident, &file, generated).await?;
    finish(cx, NewVersion::first(request, file)?, vends).await
}

pub async fn view(
    cx: RequestContext<'_>,
    namespace: Namespace,
    new: NewView,
    size: usize,
) -> Result<Created> {
    let ident = Ident::new(namespace, new.name.clone())?;
    let (location, generated) = place(cx, Kind::View, &ident, new.location.as_deref()).await?;
    let file = compute(size, || MetadataFile::of(&new.into_metadata(location)?))?;
    let request = request::for_new(cx, &ident, &file, generated).await?;
    finish(cx, NewVersion::first(request, file)?, false).await
}

pub async fn register(
    cx: RequestContext<'_>,
    kind: Kind,
    ident: &Ident,
    pointer: &str,
    overwrite: bool,
    vends: bool,
) -> Result<Created> {
    let replaced = match overwrite {
        true => cx.find(kind, ident, Need::Own).await?.map(|(found, _)| found),
        false => None,
    };
    if replaced.is_none() {
        cx.require_free(kind, ident).await?;
    }
    let check = |file: &MetadataFile| {
        compute(file.json.len(), || match kind {
            _ if file.kind != kind => {
                fail!(BadRequest, "{pointer} describes a {}, not a {kind}", file.kind)
            }
            Kind::View => Ok(ViewMetadata::parse(&file.json).map(drop)?),
            _ => Ok(TableMetadata::parse(&file.json).map(drop)?),
        })
    };
    let checked = request::for_registered(cx, ident, pointer, replaced.as_deref(), check).await;
    let (request, file) = checked.map_err(|error| match error.fault {
        // As a 404, a missing file would pass for a missing namespace.
        Fault::Absent => Fault::BadRequest.because(error),
        _ => error,
    })?;
    let event = cx.rights.event("register", &cx.chain_to_own(&request.record).await?);
    let from = replaced.as_ref().map(|found| found.pointer.clone());
    let version = NewVersion::existing(request, from, pointer.to_owned(), file)?;
    let created = finish(cx, version, vends && kind == Kind::Table).await?;

    let outcome = match replaced {
        None => String::new(),
        Some(old) if old.id() == created.record.id() => format!(", overwriting {}", old.pointer),
        Some(old) => format!(", overwriting {} and ending its owner and grants", old.pointer),
    };
    let event = event.with_detail(format_args!("{pointer}{outcome}"));
    // It has landed, so nothing below may turn the answer into a failure.
    if cx.service.audit.record(&event).await.is_err() {
        cx.service.audit.note(event);
    }
    if created.record.state == State::Live
        && cx.owns_catalog()
        && let Err(error) = holding::vouch_for(cx, &created.record).await
    {
        tracing::warn!("{ident} stays restricted until it is registered again: {error}");
    }
    Ok(created)
}

/// Whoever creates or overwrites a table owns it, and so may write it.
async fn vend(cx: RequestContext<'_>, record: &Relation, is_wanted: bool) -> Result<Option<Grant>> {
    if !is_wanted {
        return Ok(None);
    }
    vending::vend(cx, record, &cx.chain_to_own(record).await?, Access::Write).await
}

/// Vends first, so that a request that cannot have its credentials creates nothing.
async fn finish(cx: RequestContext<'_>, version: NewVersion, vends: bool) -> Result<Created> {
    let json = version.file.for_reply(cx.account()).await?;
    let vending = vend(cx, &version.request.record, vends);
    let landed = publishing::land(cx, std::slice::from_ref(&version), vending).await?;
    let NewVersion { request, from, pointer, file, .. } = version;
    if let Some(grant) = landed {
        return Ok(Created { record: request.record, pointer: Some(pointer), file, json, grant });
    }
    let ident = &request.record.ident;
    if from.is_some() {
        fail!(CommitFailed, "Cannot overwrite {ident}: it has just changed; try again");
    }
    cx.require_free(file.kind, ident).await?;
    Err(Error::exists(file.kind, ident))
}
