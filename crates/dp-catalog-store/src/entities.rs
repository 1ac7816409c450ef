//! Metalakes, catalogs, namespaces, tables, views, users, groups and roles, as far as they are alike.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ADMIN, Kind};
use crate::db::{Param, Sql, params};
use crate::error::{Error, Result};
use crate::stamps::{new_id, now_ms};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entity {
    pub(crate) id: String,
    pub(crate) parent_id: Option<String>,
    pub(crate) kind: Kind,
    pub(crate) name: String,
    /// A user or a group.
    pub(crate) owner_id: Option<String>,
    pub(crate) details: Details,
}

/// Stored as JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Details {
    /// Empty for what another writer made.
    pub(crate) creator: String,
    pub(crate) created_at: i64,
    pub(crate) modified: Option<(String, i64)>,
    pub(crate) comment: Option<String>,
    pub(crate) external_id: Option<String>,
    pub(crate) disabled: bool,
    /// A catalog's properties are not here, but sealed in a row of their own.
    pub(crate) properties: BTreeMap<String, String>,
}

impl Entity {
    pub(crate) fn new(parent_id: Option<&str>, kind: Kind, name: &str, creator: &str) -> Self {
        Self {
            id: new_id(),
            parent_id: parent_id.map(str::to_owned),
            kind,
            name: name.to_owned(),
            owner_id: None,
            details: Details {
                creator: creator.to_owned(),
                created_at: now_ms(),
                ..Details::default()
            },
        }
    }

    /// A new entity in `parent` that its creator owns.
    pub(crate) fn created_by(user: &Self, parent: &Self, kind: Kind, name: &str) -> Self {
        let entity = Self::new(Some(&parent.id), kind, name, &user.name);
        Self { owner_id: Some(user.id.clone()), ..entity }
    }

    pub(crate) fn mark_modified_by(&mut self, user: &str) {
        self.details.modified = Some((user.to_owned(), now_ms()));
    }
}

pub(super) async fn select(sql: &mut Sql, rest: &str, params: &[Param<'_>]) -> Result<Vec<Entity>> {
    let query = format!(
        "SELECT e.id, e.parent_id, e.kind, e.name, e.owner_id, e.details FROM dp_entities e {rest}"
    );
    type Row = (String, Option<String>, String, String, Option<String>, String);
    let entity = |(id, parent_id, kind, name, owner_id, details): Row| {
        let details = serde_json::from_str(&details).map_err(Error::internal)?;
        Ok(Entity { id, parent_id, kind: Kind::parse(&kind)?, name, owner_id, details })
    };
    sql.all(&query, params).await?.into_iter().map(entity).collect()
}

pub(crate) async fn by_id(sql: &mut Sql, id: &str) -> Result<Option<Entity>> {
    Ok(select(sql, "WHERE id = $1", params![id]).await?.pop())
}

/// The present state of `entity`, which may have been cached.
pub(crate) async fn reload(sql: &mut Sql, entity: &Entity) -> Result<Entity> {
    by_id(sql, &entity.id).await?.ok_or_else(|| Error::not_found(entity.kind, &entity.name))
}

pub(crate) async fn find(
    sql: &mut Sql,
    parent_id: Option<&str>,
    kind: Kind,
    name: &str,
) -> Result<Option<Entity>> {
    let Some(parent_id) = parent_id else {
        return Ok(select(sql, "WHERE parent_id IS NULL AND name = $1", params![name])
            .await?
            .pop());
    };
    let filter = "WHERE parent_id = $1 AND kind = $2 AND name = $3";
    Ok(select(sql, filter, params![parent_id, kind.as_str(), name]).await?.pop())
}

pub(crate) async fn require(
    sql: &mut Sql,
    parent: &Entity,
    kind: Kind,
    name: &str,
) -> Result<Entity> {
    find(sql, Some(&parent.id), kind, name).await?.ok_or_else(|| Error::not_found(kind, name))
}

pub(crate) async fn metalakes(sql: &mut Sql) -> Result<Vec<Entity>> {
    select(sql, "WHERE parent_id IS NULL ORDER BY name", &[]).await
}

pub(crate) async fn children(sql: &mut Sql, parent: &Entity, kind: Kind) -> Result<Vec<Entity>> {
    let filter = "WHERE parent_id = $1 AND kind = $2 ORDER BY name";
    select(sql, filter, params![&parent.id, kind.as_str()]).await
}

async fn check_name_is_free(sql: &mut Sql, entity: &Entity) -> Result<()> {
    match find(sql, entity.parent_id.as_deref(), entity.kind, &entity.name).await? {
        Some(other) if other.id != entity.id => Err(Error::exists(entity.kind, &entity.name)),
        _ => Ok(()),
    }
}

pub(crate) async fn insert(sql: &mut Sql, entity: &Entity) -> Result<()> {
    check_name_is_free(sql, entity).await?;
    let Entity { id, parent_id, kind, name, owner_id, details } = entity;
    let details = serde_json::to_string(details).map_err(Error::internal)?;
    sql.execute(
        "INSERT INTO dp_entities (id, parent_id, kind, name, owner_id, details) \
         VALUES ($1, $2, $3, $4, $5, $6)",
        params![id, parent_id.as_deref(), kind.as_str(), name, owner_id.as_deref(), &details],
    )
    .await
    .map(drop)
}

/// Adds a metalake with the admin as its first user and its owner.
pub(crate) async fn insert_metalake(sql: &mut Sql, mut metalake: Entity) -> Result<Entity> {
    let admin = Entity::new(Some(&metalake.id), Kind::User, ADMIN, ADMIN);
    insert(sql, &metalake).await?;
    insert(sql, &admin).await?;
    metalake.owner_id = Some(admin.id);
    update(sql, &metalake).await?;
    Ok(metalake)
}

pub(crate) async fn update(sql: &mut Sql, entity: &Entity) -> Result<()> {
    check_name_is_free(sql, entity).await?;
    let details = serde_json::to_string(&entity.details).map_err(Error::internal)?;
    sql.execute(
        "UPDATE dp_entities SET name = $2, owner_id = $3, details = $4 WHERE id = $1",
        params![&entity.id, &entity.name, entity.owner_id.as_deref(), &details],
    )
    .await
    .map(drop)
}

/// Also deletes what lies below it, with every grant, membership, token and claim.
pub(crate) async fn delete(sql: &mut Sql, id: &str) -> Result<()> {
    sql.execute("DELETE FROM dp_entities WHERE id = $1", params![id]).await.map(drop)
}
