//! Who may claim which location.

use std::sync::Arc;

use dp_catalog_store::db::Sql;
use dp_catalog_store::error::{Result, fail};
use dp_catalog_store::names::Ident;
use dp_catalog_store::relations::{self, Relation};
use dp_catalog_store::{Entity, State, claims, read_only};
use dp_vending::{Access, Location};

use crate::catalog::{MetadataFile, Warehouse};
use crate::context::RequestContext;
use crate::ground::{self, outermost};

const MOST_CLAIMS: usize = 16;

/// A record with the locations that it wants to add. They have passed the checks, and nothing is
/// stored yet.
pub(crate) struct ClaimRequest {
    /// As it is if the request succeeds.
    pub(crate) record: Relation,
    pub(crate) fresh: Vec<Location>,
    /// Whether the store lacks the record itself.
    pub(crate) is_new: bool,
    /// A folder whose name the server has just made up, and which so needs fewer checks.
    generated: Option<Location>,
    /// The dropped or replaced tables that the user owns, and whose folders they may have again.
    predecessors: Vec<Relation>,
}

impl ClaimRequest {
    /// For no more than a stored record has.
    pub(crate) fn unchanged(record: Relation) -> Self {
        Self { record, fresh: Vec::new(), is_new: false, generated: None, predecessors: Vec::new() }
    }

    /// Whether an earlier request staged the record.
    pub(crate) fn was_staged(&self) -> bool {
        self.record.state == State::Staged && !self.is_new
    }

    pub(crate) fn chosen(&self) -> Vec<&Location> {
        self.fresh.iter().filter(|location| self.generated.as_ref() != Some(location)).collect()
    }
}

/// For the locations of a table or view that the user is about to create.
pub(crate) async fn for_new(
    cx: RequestContext<'_>,
    ident: &Ident,
    file: &MetadataFile,
    generated: Option<Location>,
) -> Result<ClaimRequest> {
    checked(cx, new_record(cx, ident, file), file.locations_beyond(None)?, generated, None).await
}

/// As [`for_new`], but goes on with what this user has staged there under this name.
pub(crate) async fn for_staged(
    cx: RequestContext<'_>,
    ident: &Ident,
    file: &MetadataFile,
    generated: Option<Location>,
) -> Result<ClaimRequest> {
    let mut staged = staged(cx, ident).await?.into_iter();
    match staged.find(|record| record.holds_file(&file.location)) {
        Some(record) => for_more(cx, record, file.locations_beyond(None)?).await,
        None => for_new(cx, ident, file, generated).await,
    }
}

/// The tables that this user has staged under this name, newest first.
pub async fn staged(cx: RequestContext<'_>, ident: &Ident) -> Result<Vec<Relation>> {
    let sql = &mut cx.reader();
    relations::staged_by(sql, &cx.catalog.id, ident, &cx.rights.user).await
}

/// To add to the claims of a record that is stored.
pub(crate) async fn for_more(
    cx: RequestContext<'_>,
    record: Relation,
    wanted: Vec<Location>,
) -> Result<ClaimRequest> {
    if wanted.iter().all(|location| record.holds(location)) {
        return Ok(ClaimRequest::unchanged(record));
    }
    checked(cx, record, wanted, None, None).await
}

/// Reads the file at `pointer`, and asks for its folders for `ident`, which may be `replaced`.
pub(crate) async fn for_registered(
    cx: RequestContext<'_>,
    ident: &Ident,
    pointer: &str,
    replaced: Option<&Relation>,
    check: impl FnOnce(&MetadataFile) -> Result<()>,
) -> Result<(ClaimRequest, Arc<MetadataFile>)> {
    let place = Location::parse(pointer)?;
    let former = former_holder(cx, ident, &place, replaced).await?;
    let file = cx.catalog.files.read_afresh(pointer).await?;
    let lease = file.lease_to_parse(cx.account()).await?;
    check(&file)?;
    drop(lease);
    let mut wanted = file.locations_beyond(None)?;
    wanted.extend(place.parent());

    let is_same = |record: &&Relation| record.uuid == file.uuid && record.entity.kind == file.kind;
    if let Some(record) = replaced.filter(is_same) {
        return Ok((for_more(cx, record.clone(), wanted).await?, file));
    }
    let former = former.as_ref().or(replaced);
    let inherited = former.filter(is_same).into_iter().flat_map(|record| &record.claims);
    wanted.extend(
        inherited.filter(|claim| cx.catalog.warehouse().location().contains(claim)).cloned(),
    );
    Ok((checked(cx, new_record(cx, ident, &file), wanted, None, former.cloned()).await?, file))
}

/// Decides, before it is read, whether the user may register a file, and as whose heir.
async fn former_holder(
    cx: RequestContext<'_>,
    ident: &Ident,
    file: &Location,
    replaced: Option<&Relation>,
) -> Result<Option<Relation>> {
    cx.catalog.warehouse().require_inside(file)?;
    cx.reconciler().adopt_near(file, Some(ident)).await?;
    let sql = &mut cx.reader();
    let mut former = replaced.filter(|record| record.holds(file)).cloned();
    for claim in claims::overlapping(sql, file).await? {
        if replaced.is_some_and(|record| record.id() == claim.relation_id) {
            continue;
        }
        if claim.state != State::Dropped {
            fail!(Unsafe, "{file} lies in the location of another table");
        }
        let dropped = relations::by_id(sql, &claim.relation_id).await?;
        former = former.or(dropped.filter(|record| {
            let is_owner = cx.rights.is_owner_of(&record.entity);
            claim.catalog_id == cx.catalog.id && (is_owner || cx.owns_catalog())
        }));
    }
    if former.is_none() && !cx.owns_catalog() {
        fail!(
            Forbidden,
            "only the catalog's owner may register files that are already there, or the last \
             owner of the dropped table that they belonged to"
        );
    }
    Ok(former)
}

fn new_record(cx: RequestContext<'_>, ident: &Ident, file: &MetadataFile) -> Relation {
    let user = &cx.rights.user;
    let entity = Entity::new(Some(&cx.catalog.id), file.kind, "", &user.name);
    Relation::staged(
        Entity { owner_id: Some(user.id.clone()), ..entity },
        ident.clone(),
        &file.uuid,
    )
}

async fn checked(
    cx: RequestContext<'_>,
    mut record: Relation,
    wanted: Vec<Location>,
    generated: Option<Location>,
    predecessor: Option<Relation>,
) -> Result<ClaimRequest> {
    let is_new = record.state == State::Staged && record.claims.is_empty();
    let mut fresh = outermost(wanted);
    fresh.retain(|location| !record.holds(location));
    for location in &fresh {
        cx.catalog.warehouse().require_inside(location)?;
    }
    record.claims.extend(fresh.iter().cloned());
    let mut request = ClaimRequest {
        record,
        fresh,
        is_new,
        generated,
        predecessors: Vec::from_iter(predecessor),
    };
    let chosen: Vec<_> = request.chosen().into_iter().cloned().collect();
    for location in &chosen {
        ground::require_not_common(cx.service, cx.catalog, location).await?;
        cx.reconciler().adopt_near(location, Some(&request.record.ident)).await?;
        request.predecessors.extend(own_dropped_around(cx, location).await?);
        check_rivals(cx, &mut cx.reader(), &request, location).await?;
        check_right_to_choose(cx, &request, location).await?;
    }
    check_vendable(cx, &request.record)?;
    Ok(request)
}

/// The dropped tables that hold `location`, and that this user owned. Spark purges a table by
/// deleting its files and sending a plain drop, after which its owner expects the folder to be free.
async fn own_dropped_around(cx: RequestContext<'_>, location: &Location) -> Result<Vec<Relation>> {
    let (sql, mut dropped) = (&mut cx.reader(), Vec::new());
    for claim in claims::overlapping(sql, location).await? {
        if claim.state == State::Dropped && claim.catalog_id == cx.catalog.id {
            dropped.extend(relations::by_id(sql, &claim.relation_id).await?);
        }
    }
    dropped.retain(|old| {
        cx.rights.is_owner_of(&old.entity) && old.flaw.is_none() && old.holds(location)
    });
    Ok(dropped)
}

async fn check_right_to_choose(
    cx: RequestContext<'_>,
    request: &ClaimRequest,
    location: &Location,
) -> Result<()> {
    let ClaimRequest { record, predecessors, .. } = request;
    if cx.owns_catalog() || predecessors.iter().any(|former| former.holds(location)) {
        return Ok(());
    }
    let folder = cx.catalog.warehouse().folder_of(&record.ident.namespace)?;
    if !folder.contains(location) {
        fail!(
            Forbidden,
            "only the catalog's owner may choose a location outside {folder}, the namespace's folder"
        );
    }
    if cx.catalog.storage.holds_files(location).await? {
        fail!(
            Forbidden,
            "{location} already holds files, and so only the catalog's owner may choose it"
        );
    }
    Ok(())
}

pub(crate) async fn check_rivals(
    cx: RequestContext<'_>,
    sql: &mut Sql,
    ClaimRequest { record, predecessors, .. }: &ClaimRequest,
    location: &Location,
) -> Result<()> {
    let mut rivals = claims::overlapping(sql, location).await?;
    rivals.retain(|claim| {
        // A former table that is live again under another name is a rival like any other.
        let is_inherited = (predecessors.iter())
            .any(|former| former.id() == claim.relation_id && former.state == claim.state);
        claim.relation_id != record.id() && !is_inherited
    });
    if rivals.iter().any(|claim| claim.state != State::Dropped) {
        fail!(
            Unsafe,
            "{location} equals, holds or lies in the location of another table; choose another"
        );
    }
    if read_only::any_overlaps(sql, location).await? {
        fail!(Unsafe, "{location} overlaps a read-only folder of a table; choose another");
    }
    if !rivals.is_empty() && !cx.owns_catalog() {
        fail!(
            Forbidden,
            "{location} overlaps a dropped table's location, and so only that table's last owner or the catalog's owner may choose it"
        );
    }
    Ok(())
}

/// A table whose claims outgrew a session policy could never be read again.
pub(super) fn check_vendable(cx: RequestContext<'_>, record: &Relation) -> Result<()> {
    let Relation { claims, read_only, .. } = record;
    if claims.len() + read_only.len() > MOST_CLAIMS {
        fail!(Unsafe, "a table may have had at most {MOST_CLAIMS} locations");
    }
    if let (Warehouse::S3(_), Some(role)) = (cx.catalog.warehouse(), cx.catalog.settings.s3.role())
    {
        role.session_policy_with_read_only(claims, Access::Write, read_only)?;
    }
    Ok(())
}
