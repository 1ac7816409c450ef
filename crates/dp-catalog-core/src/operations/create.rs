//! Creating and registering tables and views.

use std::sync::Arc;

use dp_vending::Location;
use serde::Deserialize;

use super::load::{Extras, loaded};
use crate::access::Need;
use crate::audit::Event;
use crate::catalog::{Landing, MetadataFile, Visit};
use crate::error::{Error, Fault, Result, fail};
use crate::heavy::compute;
use crate::http::{Call, Reply};
use crate::json::or_default;
use crate::metadata::{NewTable, NewView, TableMetadata, ViewMetadata};
use crate::names::Ident;
use crate::store::Kind;
use crate::store::relations::{Relation, State};

/// Where a new table or view goes: where the request says, or else in a generated folder.
async fn place(
    call: &Call,
    name: &str,
    chosen: Option<&str>,
) -> Result<(Ident, String, Option<Location>)> {
    let (visit, ident) = (call.visit().await?, Ident::new(call.namespace()?, name.to_owned())?);
    visit.require_free(call.kind()?, &ident).await?;
    if let Some(chosen) = chosen.filter(|location| !location.is_empty()) {
        return Ok((ident, chosen.to_owned(), None));
    }
    let generated = visit.catalog.new_location(&ident)?;
    Ok((ident, generated.to_string(), Some(generated)))
}

pub(crate) async fn table(call: &Call) -> Reply {
    let (visit, request) = (call.visit().await?, call.json::<NewTable>()?);
    let (ident, location, generated) =
        place(call, &request.name, request.location.as_deref()).await?;
    let is_staged = request.stage_create;
    let file = compute(call.body.len(), || MetadataFile::of(&request.into_metadata(location)?))?;
    if is_staged {
        let bid = visit.bid_for_staged(&ident, &file, generated).await?;
        let extras = visit.keep_staged(&bid, extras(call, &bid.record, &file)).await?;
        return loaded(None, &file, &extras);
    }
    let bid = visit.bid_for_new(&ident, &file, generated).await?;
    finish(call, visit, &Landing::first(bid, file)?).await
}

pub(crate) async fn view(call: &Call) -> Reply {
    let (visit, request) = (call.visit().await?, call.json::<NewView>()?);
    let (ident, location, generated) =
        place(call, &request.name, request.location.as_deref()).await?;
    let file = compute(call.body.len(), || MetadataFile::of(&request.into_metadata(location)?))?;
    let bid = visit.bid_for_new(&ident, &file, generated).await?;
    finish(call, visit, &Landing::first(bid, file)?).await
}

pub(crate) async fn register(call: &Call) -> Reply {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Request {
        name: String,
        metadata_location: String,
        #[serde(default, deserialize_with = "or_default")]
        overwrite: bool,
    }
    let Request { name, metadata_location: pointer, overwrite } = call.json()?;
    let (visit, kind, ident) =
        (call.visit().await?, call.kind()?, Ident::new(call.namespace()?, name)?);
    let replaced = match overwrite {
        true => visit.find(kind, &ident, Need::Own).await?.map(|(found, _)| found),
        false => None,
    };
    if replaced.is_none() {
        visit.require_free(kind, &ident).await?;
    }
    let check = |file: &MetadataFile| match kind {
        _ if file.kind != kind => {
            fail!(BadRequest, "{pointer} describes a {}, not a {kind}", file.kind)
        }
        Kind::View => ViewMetadata::parse(&file.json).map(drop),
        _ => TableMetadata::parse(&file.json).map(drop),
    };
    let claimed = visit.bid_for_registered(&ident, &pointer, replaced.as_deref(), check).await;
    let (bid, file) = claimed.map_err(|error| match error.fault {
        // As a 404, a missing file would pass for a missing namespace.
        Fault::Absent => Fault::BadRequest.because(error),
        _ => error,
    })?;
    let from = replaced.as_ref().map(|found| found.pointer.clone());
    let landing = Landing::existing(bid, from, pointer, file)?;
    let reply = finish(call, visit, &landing).await?;

    let record = &landing.bid.record;
    let outcome = match replaced {
        None => String::new(),
        Some(old) if old.id() == record.id() => format!(", overwriting {}", old.pointer),
        Some(old) => format!(", overwriting {} and ending its owner and grants", old.pointer),
    };
    let event =
        Event::about(visit.rights, "register", &call.chain()?.with_relation(kind, &ident, None))
            .with_detail(format_args!("{}{outcome}", landing.pointer));
    // It has landed, so nothing below may turn the answer into a failure.
    if call.app.audit.record(&event).await.is_err() {
        call.app.audit.note(event);
    }
    if record.state == State::Live
        && visit.owns_catalog()
        && let Err(error) = visit.vouch_for(record).await
    {
        tracing::warn!("{ident} stays restricted until it is registered again: {error}");
    }
    Ok(reply)
}

async fn extras(call: &Call, relation: &Relation, file: &MetadataFile) -> Result<Extras> {
    if file.kind == Kind::View {
        return Ok(Extras::of_view());
    }
    let entity = Some(Arc::clone(&relation.entity));
    let chain = call.chain()?.with_relation(file.kind, &relation.ident, entity);
    Extras::of_table(call, relation, &chain, file).await
}

/// Vends first, so that a request that cannot have its credentials creates nothing.
async fn finish(call: &Call, visit: Visit<'_>, landing: &Landing) -> Reply {
    let Landing { bid, from, pointer, file, .. } = landing;
    let (vending, ident) = (extras(call, &bid.record, file), &bid.record.ident);
    if let Some(extras) = visit.land(std::slice::from_ref(landing), vending).await? {
        return loaded(Some(pointer), file, &extras);
    }
    if from.is_some() {
        fail!(CommitFailed, "Cannot overwrite {ident}: it has just changed; try again");
    }
    visit.require_free(file.kind, ident).await?;
    Err(Error::exists(file.kind, ident))
}
