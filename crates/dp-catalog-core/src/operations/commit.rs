//! Commits to a table, to several tables at once, and to a view.

use std::collections::BTreeSet;
use std::sync::Arc;

use dp_vending::Location;
use serde::Deserialize;

use super::Attempts;
use super::load::{Extras, loaded};
use crate::access::{Need, Privilege};
use crate::catalog::{Bid, Found, Landing, MetadataFile, Visit};
use crate::error::{Fault, Result, fail};
use crate::heavy::compute;
use crate::http::{Call, Reply, reply};
use crate::json::or_default;
use crate::metadata::{Requirement, TableMetadata, TableUpdate, ViewMetadata, ViewUpdate};
use crate::names::Ident;
use crate::store::Kind;

const MOST_TABLES: usize = 100;
const MOST_UPDATES: usize = 20_000;

#[derive(Deserialize)]
struct Request<U> {
    identifier: Option<Ident>,
    #[serde(default, deserialize_with = "or_default")]
    requirements: Vec<Requirement>,
    updates: Vec<U>,
}

/// Each update may go through all of the metadata, so their number bounds the work.
fn check_size(updates: usize) -> Result<()> {
    if updates > MOST_UPDATES {
        fail!(BadRequest, "a commit may have at most {MOST_UPDATES} updates");
    }
    Ok(())
}

/// A change that is authorized and applied, but has claimed and written nothing.
enum Draft {
    Create { ident: Ident, file: Arc<MetadataFile>, generated: Location },
    Update { found: Found, base: Arc<MetadataFile>, file: Option<Arc<MetadataFile>> },
}

pub(crate) async fn table(call: &Call) -> Reply {
    let (ident, request) = (call.ident()?, call.json()?);
    let _turn = call.visit().await?.catalog.turn(&ident).await;
    committed(&commit_tables(call, &[(ident, request)]).await?[0])
}

pub(crate) async fn transaction(call: &Call) -> Reply {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Transaction {
        table_changes: Vec<Request<TableUpdate>>,
    }
    let requests = call.json::<Transaction>()?.table_changes;
    if requests.len() > MOST_TABLES {
        fail!(BadRequest, "a transaction may change at most {MOST_TABLES} tables");
    }
    let (mut changes, mut named) = (Vec::new(), BTreeSet::new());
    for request in requests {
        match request.identifier.clone() {
            Some(ident) if named.insert(ident.clone()) => changes.push((ident, request)),
            Some(ident) => {
                fail!(BadRequest, "{ident} is in the transaction twice; join its changes")
            }
            None => fail!(BadRequest, "each change of a transaction needs an `identifier`"),
        }
    }
    if let Some(first) = named.first() {
        let _turn = call.visit().await?.catalog.turn(first).await;
        commit_tables(call, &changes).await?;
    }
    reply::no_content()
}

pub(crate) async fn view(call: &Call) -> Reply {
    let (visit, ident) = (call.visit().await?, call.ident()?);
    let (request, mut attempts) = (call.json::<Request<ViewUpdate>>()?, Attempts::default());
    check_size(request.updates.len())?;
    loop {
        let (found, base) = current(call, Kind::View, &ident).await?;
        request
            .requirements
            .iter()
            .try_for_each(|requirement| requirement.check_view(&base.uuid))?;
        let file = compute(base.json.len() + call.body.len(), || {
            let updated = ViewMetadata::parse(&base.json)?.updated(&request.updates)?;
            updated.as_ref().map(MetadataFile::of).transpose()
        })?;
        if let Some(landed) = land(visit, vec![Draft::Update { found, base, file }]).await? {
            return committed(&landed[0]);
        }
        attempts.lost(call).await?;
    }
}

fn committed(landing: &Landing) -> Reply {
    loaded(Some(&landing.pointer), &landing.file, &Extras::default())
}

/// A lost swap starts again from what is then current. A failed requirement ends the commit.
async fn commit_tables(
    call: &Call,
    changes: &[(Ident, Request<TableUpdate>)],
) -> Result<Vec<Landing>> {
    let (visit, mut attempts) = (call.visit().await?, Attempts::default());
    check_size(changes.iter().map(|(_, request)| request.updates.len()).sum())?;
    loop {
        let (mut drafts, mut expired) = (Vec::new(), Vec::new());
        for (ident, request) in changes {
            drafts.push(match request.requirements.contains(&Requirement::Create) {
                true => draft_create(call, ident, request).await?,
                false => draft_update(call, ident, request, &mut expired).await?,
            });
        }
        if let Some(landed) = land(visit, drafts).await? {
            for file in &expired {
                visit.catalog.discard_file(file).await;
            }
            return Ok(landed);
        }
        attempts.lost(call).await?;
    }
}

/// The commit of a staged create, which is authorized as a create.
async fn draft_create(call: &Call, ident: &Ident, request: &Request<TableUpdate>) -> Result<Draft> {
    let visit = call.visit().await?;
    visit.namespace(&ident.namespace, Need::Hold(Privilege::CreateTable)).await?;
    if request.requirements.iter().any(|requirement| *requirement != Requirement::Create) {
        fail!(BadRequest, "Invalid create requirements: assert-create must stand alone");
    }
    match visit.backend().await?.entry(ident).await? {
        Some(entry) if entry.kind == Kind::Table => {
            fail!(CommitFailed, "Requirement failed: table already exists")
        }
        Some(_) => visit.require_free(Kind::Table, ident).await?,
        None => {}
    }
    let generated = visit.catalog.new_location(ident)?;
    let staged = visit.staged(ident).await?;
    let default = staged.first().and_then(|record| record.claims.first()).unwrap_or(&generated);
    let file = compute(call.body.len(), || {
        MetadataFile::of(&TableMetadata::from_updates(&request.updates, default.as_str())?)
    })?;
    Ok(Draft::Create { ident: ident.clone(), file, generated })
}

/// What a commit starts from.
async fn current(call: &Call, kind: Kind, ident: &Ident) -> Result<(Found, Arc<MetadataFile>)> {
    let (visit, mut attempts, mut missing) = (call.visit().await?, Attempts::default(), None);
    loop {
        let (found, _) = visit.get(kind, ident, call.need()?).await?;
        if missing.as_ref() == Some(&found.pointer) {
            fail!(
                BadRequest,
                "the metadata file of {ident}, {}, is missing; restore it, register an earlier one \
                 with `overwrite`, or drop the {kind}",
                found.pointer
            );
        }
        match visit.catalog.file(&found.pointer).await {
            // Another commit may just have replaced this file, and deleted it.
            Err(error) if error.fault == Fault::Absent => missing = Some(found.pointer.clone()),
            base => return Ok((found, base?)),
        }
        attempts.lost(call).await?;
    }
}

/// Adds to `expired` the metadata files that the table wants deleted after the commit.
async fn draft_update(
    call: &Call,
    ident: &Ident,
    request: &Request<TableUpdate>,
    expired: &mut Vec<String>,
) -> Result<Draft> {
    let (found, base) = current(call, Kind::Table, ident).await?;
    let may_delete = call.visit().await?.catalog.restriction(&found).is_none();
    let file = compute(base.json.len() + call.body.len(), || {
        let before = TableMetadata::parse(&base.json)?;
        request.requirements.iter().try_for_each(|requirement| requirement.check(&before))?;
        let Some(mut after) = before.updated(&request.updates)? else { return Ok(None) };
        // The log may be forged, so only the table's own metadata files are deleted.
        let is_own = |file: &String| file.ends_with(".metadata.json") && found.holds_file(file);
        let logged = after.follow(&before, &found.pointer).into_iter();
        expired.extend(logged.filter(|file| may_delete && is_own(file)));
        MetadataFile::of(&after).map(Some)
    })?;
    Ok(Draft::Update { found, base, file })
}

/// Lands all drafts, or none if another commit came first.
async fn land(visit: Visit<'_>, drafts: Vec<Draft>) -> Result<Option<Vec<Landing>>> {
    let mut landings = Vec::new();
    for draft in drafts {
        landings.push(match draft {
            Draft::Create { ident, file, generated } => {
                Landing::first(visit.bid_for_staged(&ident, &file, Some(generated)).await?, file)?
            }
            Draft::Update { found, base, file: Some(file) } => {
                visit.next_landing(&found, &base, file).await?
            }
            // It is swapped for itself, so that its requirements hold when the others land.
            Draft::Update { found, base, file: None } => {
                let pointer = found.pointer.clone();
                Landing::existing(
                    Bid::unchanged(Arc::unwrap_or_clone(found)),
                    Some(pointer.clone()),
                    pointer,
                    base,
                )?
            }
        });
    }
    Ok(visit.land(&landings, async { Ok(()) }).await?.map(|()| landings))
}
