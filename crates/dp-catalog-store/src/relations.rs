//! The server's record of each table and view: what grants and claims are bound to.

use std::sync::Arc;

use dp_vending::Location;

use super::{Entity, claims, entities};
use crate::db::{Param, Sql, params};
use crate::error::{Result, fail};
use crate::names::{Ident, Namespace};
use crate::stamps::now_ms;

/// Twice the longest life of vended credentials.
const STAGED_LIFETIME_MS: i64 = 24 * 60 * 60 * 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    /// Not in the backend yet. The record expires.
    Staged,
    Live,
    /// No longer in the backend, but its files may be there still.
    Dropped,
}

impl State {
    pub(super) fn parse(text: &str) -> Result<Self> {
        Ok(match text {
            "staged" => Self::Staged,
            "live" => Self::Live,
            "dropped" => Self::Dropped,
            _ => fail!(Internal, "a relation has the unknown state {text}"),
        })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Relation {
    pub(crate) entity: Arc<Entity>,
    pub(crate) ident: Ident,
    pub(crate) uuid: String,
    /// A metadata file that is known to be this relation's. Later ones are known by their names.
    pub(crate) pointer: String,
    pub(crate) state: State,
    pub(crate) claims: Vec<Location>,
    /// The metadata files that bring it further claims, if they land.
    pub(crate) awaited: Vec<String>,
    /// What was wrong with its locations when it was first seen, or that they overlap another's.
    pub(crate) flaw: Option<String>,
}

impl Relation {
    /// A record that is not stored yet.
    pub(crate) fn staged(mut entity: Entity, ident: Ident, uuid: &str) -> Self {
        entity.name.clone_from(&entity.id);
        Self {
            entity: Arc::new(entity),
            ident,
            uuid: uuid.to_owned(),
            pointer: String::new(),
            state: State::Staged,
            claims: Vec::new(),
            awaited: Vec::new(),
            flaw: None,
        }
    }

    pub(crate) fn id(&self) -> &str {
        &self.entity.id
    }

    pub(crate) fn holds(&self, location: &Location) -> bool {
        self.claims.iter().any(|claim| claim.contains(location))
    }

    pub(crate) fn holds_file(&self, file: &str) -> bool {
        file.parse().is_ok_and(|file| self.holds(&file))
    }
}

async fn select(sql: &mut Sql, filter: &str, params: &[Param<'_>]) -> Result<Vec<Relation>> {
    let query = format!(
        "SELECT id, namespace, name, uuid, pointer, state, flaw FROM dp_relations WHERE {filter}"
    );
    type Row = (String, String, String, String, String, String, Option<String>);
    let mut relations = Vec::new();
    for row in sql.all::<Row>(&query, params).await? {
        let (id, namespace, name, uuid, pointer, state, mut flaw) = row;
        let Some(entity) = entities::by_id(sql, &id).await? else { continue };
        let (held, waiting): (Vec<_>, Vec<_>) =
            claims::of(sql, &id).await?.into_iter().partition(|claim| claim.awaits.is_empty());
        for claim in &held {
            if is_contested(sql, claim, &entity).await? {
                flaw = Some(format!("{} overlaps the location of another table", claim.location));
            }
        }
        relations.push(Relation {
            entity: Arc::new(entity),
            ident: Ident::stored(namespace, name),
            uuid,
            pointer,
            state: State::parse(&state)?,
            claims: held.into_iter().map(|claim| claim.location).collect(),
            awaited: waiting.into_iter().map(|claim| claim.awaits).collect(),
            flaw,
        });
    }
    Ok(relations)
}

/// Only a table that another writer added can overlap. The later of two gives way. So does the
/// earlier, in the same catalog, if it was added likewise or its credentials reach all of the other.
async fn is_contested(sql: &mut Sql, claim: &claims::Claim, holder: &Entity) -> Result<bool> {
    let was_adopted = holder.details.creator.is_empty();
    let others = claims::overlapping(sql, &claim.location).await?;
    Ok(others.iter().filter(|other| other.relation_id != claim.relation_id).any(|other| {
        let is_neighbour = other.catalog_id == claim.catalog_id && other.state == State::Live;
        other.serial < claim.serial
            || (is_neighbour && (was_adopted || claim.location.contains(&other.location)))
    }))
}

pub(crate) async fn by_id(sql: &mut Sql, id: &str) -> Result<Option<Relation>> {
    Ok(select(sql, "id = $1", params![id]).await?.pop())
}

pub(crate) async fn by_name(
    sql: &mut Sql,
    catalog_id: &str,
    ident: &Ident,
) -> Result<Option<Relation>> {
    let filter = "catalog_id = $1 AND namespace = $2 AND name = $3 AND state = 'live'";
    Ok(select(sql, filter, params![catalog_id, ident.namespace.as_str(), &ident.name]).await?.pop())
}

/// Staged records come first, since the newest record of a file is the one that is meant.
pub(crate) async fn by_pointer(
    sql: &mut Sql,
    catalog_id: &str,
    pointer: &str,
) -> Result<Vec<Relation>> {
    let filter = "catalog_id = $1 AND pointer = $2 ORDER BY state DESC";
    select(sql, filter, params![catalog_id, pointer]).await
}

/// The records that have this UUID, or whose id starts with `mark`.
pub(crate) async fn by_uuid_or_mark(
    sql: &mut Sql,
    catalog_id: &str,
    uuid: &str,
    mark: Option<&str>,
) -> Result<Vec<Relation>> {
    let filter = "catalog_id = $1 AND ((uuid = $2 AND uuid <> '') OR (id >= $3 AND id < $3 || 'g')) \
                  ORDER BY state DESC";
    select(sql, filter, params![catalog_id, uuid, mark]).await
}

/// What `user` has lately staged under this name, newest first.
pub(crate) async fn staged_by(
    sql: &mut Sql,
    catalog_id: &str,
    ident: &Ident,
    user: &Entity,
) -> Result<Vec<Relation>> {
    let filter = "catalog_id = $1 AND namespace = $2 AND name = $3 AND state = 'staged' \
                  AND pointer = '' AND expires_at > $5 \
                  AND (SELECT owner_id FROM dp_entities e WHERE e.id = dp_relations.id) = $4 \
                  ORDER BY expires_at DESC LIMIT 32";
    let namespace = ident.namespace.as_str();
    select(sql, filter, params![catalog_id, namespace, &ident.name, &user.id, now_ms()]).await
}

/// The name, id and owner of each live relation in a namespace.
pub(crate) async fn owners_in(
    sql: &mut Sql,
    catalog_id: &str,
    namespace: &Namespace,
) -> Result<Vec<(String, String, Option<String>)>> {
    let query = "SELECT r.name, r.id, e.owner_id FROM dp_relations r JOIN dp_entities e ON e.id = r.id \
                 WHERE r.catalog_id = $1 AND r.namespace = $2 AND r.state = 'live'";
    sql.all(query, params![catalog_id, namespace.as_str()]).await
}

/// Stores a staged record, without claims, and forgets those that have expired.
pub(crate) async fn insert(sql: &mut Sql, relation: &Relation) -> Result<()> {
    let expired = "DELETE FROM dp_entities \
                   WHERE id IN (SELECT id FROM dp_relations WHERE expires_at < $1)";
    sql.execute(expired, params![now_ms()]).await?;
    entities::insert(sql, &relation.entity).await?;
    sql.execute(
        "INSERT INTO dp_relations (id, catalog_id, namespace, name, uuid, pointer, state, expires_at, flaw) \
         VALUES ($1, $2, $3, $4, $5, $6, 'staged', $7, $8)",
        params![
            relation.id(),
            relation.entity.parent_id.as_deref(),
            relation.ident.namespace.as_str(),
            &relation.ident.name,
            &relation.uuid,
            &relation.pointer,
            now_ms() + STAGED_LIFETIME_MS,
            relation.flaw.as_deref()
        ],
    )
    .await
    .map(drop)
}

/// Gives a staged record its whole lifetime again.
pub(crate) async fn prolong(sql: &mut Sql, id: &str) -> Result<()> {
    let statement = "UPDATE dp_relations SET expires_at = $2 WHERE id = $1 AND state = 'staged'";
    sql.execute(statement, params![id, now_ms() + STAGED_LIFETIME_MS]).await.map(drop)
}

/// Records that `pointer` is this relation's.
pub(crate) async fn point(sql: &mut Sql, id: &str, uuid: &str, pointer: &str) -> Result<()> {
    let statement = "UPDATE dp_relations SET uuid = $2, pointer = $3 WHERE id = $1";
    sql.execute(statement, params![id, uuid, pointer]).await.map(drop)
}

/// Changes the pointer of a record that is still staged and has the pointer `from`.
pub(crate) async fn point_staged(sql: &mut Sql, id: &str, from: &str, to: &str) -> Result<bool> {
    let statement =
        "UPDATE dp_relations SET pointer = $3 WHERE id = $1 AND state = 'staged' AND pointer = $2";
    Ok(sql.execute(statement, params![id, from, to]).await? > 0)
}

/// Makes `relation` the one that is called `ident`, and says whether that displaced another.
pub(crate) async fn enliven(sql: &mut Sql, relation: &Relation, ident: &Ident) -> Result<bool> {
    let (id, namespace) = (relation.id(), ident.namespace.as_str());
    let displaced = sql
        .execute(
            "UPDATE dp_relations SET state = 'dropped' WHERE id <> $1 AND namespace = $2 \
             AND name = $3 AND catalog_id = $4 AND state = 'live'",
            params![id, namespace, &ident.name, relation.entity.parent_id.as_deref()],
        )
        .await?;
    sql.execute(
        "UPDATE dp_relations SET state = 'live', expires_at = NULL, namespace = $2, name = $3 \
         WHERE id = $1",
        params![id, namespace, &ident.name],
    )
    .await?;
    Ok(displaced > 0)
}

pub(crate) async fn retire(sql: &mut Sql, id: &str) -> Result<()> {
    let statement = "UPDATE dp_relations SET state = 'dropped', expires_at = NULL WHERE id = $1";
    sql.execute(statement, params![id]).await.map(drop)
}

pub(crate) async fn clear_flaw(sql: &mut Sql, id: &str) -> Result<()> {
    sql.execute("UPDATE dp_relations SET flaw = NULL WHERE id = $1", params![id]).await.map(drop)
}

/// Makes a record hold its claims against everybody, for nobody, until it expires.
pub(crate) async fn reserve(sql: &mut Sql, id: &str) -> Result<()> {
    let statement = "UPDATE dp_relations SET state = 'staged', expires_at = $2, uuid = '', \
                     pointer = 'reserved' WHERE id = $1";
    sql.execute(statement, params![id, now_ms() + STAGED_LIFETIME_MS]).await.map(drop)
}
