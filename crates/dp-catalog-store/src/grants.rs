//! Who holds which role, and what each role may do.

use super::{Entity, Kind, entities};
use crate::access::{Effect, Privilege};
use crate::db::{Sql, params};
use crate::error::Result;
use crate::names::Ident;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Grant {
    pub(crate) privilege: Privilege,
    pub(crate) effect: Effect,
}

/// A grant of a role, with the object that it is on.
pub(crate) struct Granted {
    pub(crate) object_id: String,
    pub(crate) kind: Kind,
    pub(crate) full_name: String,
    /// False for a table that has left the backend. Its grants hold again if it is found renamed.
    pub(crate) is_live: bool,
    pub(crate) grant: Grant,
}

pub(crate) async fn of_role(sql: &mut Sql, role: &Entity) -> Result<Vec<Granted>> {
    type Text = Option<String>;
    type Row = (String, String, String, String, String, Text, Text, Text, Text);
    let query = "SELECT g.privilege, g.effect, e.id, e.kind, e.name, p.name, r.namespace, r.name, r.state \
                 FROM dp_grants g JOIN dp_entities e ON e.id = g.object_id \
                 LEFT JOIN dp_entities p ON p.id = e.parent_id \
                 LEFT JOIN dp_relations r ON r.id = e.id \
                 WHERE g.role_id = $1 ORDER BY e.kind, p.name, r.namespace, r.name, e.name, 1, 2";
    let granted =
        |(privilege, effect, object_id, kind, name, parent, namespace, table, state): Row| {
            let (kind, parent) = (Kind::parse(&kind)?, parent.unwrap_or_default());
            let full_name = match (kind, namespace.zip(table)) {
                (_, Some((namespace, table))) => Ident::stored(namespace, table).full_name(&parent),
                (Kind::Schema, _) => format!("{parent}.{name}"),
                _ => name,
            };
            let grant =
                Grant { privilege: Privilege::parse(&privilege)?, effect: Effect::parse(&effect)? };
            let is_live = state.is_none_or(|state| state == "live");
            Ok(Granted { object_id, kind, full_name, is_live, grant })
        };
    sql.all(query, params![&role.id]).await?.into_iter().map(granted).collect()
}

/// Adds the grant, or with `held` false takes it away.
pub(crate) async fn set(
    sql: &mut Sql,
    role: &Entity,
    object: &Entity,
    grant: Grant,
    held: bool,
) -> Result<()> {
    let statement = if held {
        "INSERT INTO dp_grants (role_id, object_id, privilege, effect) VALUES ($1, $2, $3, $4) \
         ON CONFLICT DO NOTHING"
    } else {
        "DELETE FROM dp_grants \
         WHERE role_id = $1 AND object_id = $2 AND privilege = $3 AND effect = $4"
    };
    let (privilege, effect) = (grant.privilege.as_str(), grant.effect.as_str());
    sql.execute(statement, params![&role.id, &object.id, privilege, effect]).await.map(drop)
}

pub(crate) async fn clear_role(sql: &mut Sql, role: &Entity) -> Result<()> {
    sql.execute("DELETE FROM dp_grants WHERE role_id = $1", params![&role.id]).await.map(drop)
}

pub(crate) async fn clear_object(sql: &mut Sql, id: &str) -> Result<()> {
    sql.execute("DELETE FROM dp_grants WHERE object_id = $1", params![id]).await.map(drop)
}

pub(crate) async fn roles_on(sql: &mut Sql, object: &Entity) -> Result<Vec<Entity>> {
    let filter = "WHERE id IN (SELECT role_id FROM dp_grants WHERE object_id = $1) ORDER BY name";
    entities::select(sql, filter, params![&object.id]).await
}

/// The groups or roles that `member` is directly in.
pub(crate) async fn holders(sql: &mut Sql, member: &Entity, kind: Kind) -> Result<Vec<Entity>> {
    let filter = "JOIN dp_memberships m ON m.holder_id = e.id \
                  WHERE m.member_id = $1 AND e.kind = $2 ORDER BY e.name";
    entities::select(sql, filter, params![&member.id, kind.as_str()]).await
}

pub(crate) async fn members(sql: &mut Sql, holder: &Entity) -> Result<Vec<Entity>> {
    let filter =
        "JOIN dp_memberships m ON m.member_id = e.id WHERE m.holder_id = $1 ORDER BY e.name";
    entities::select(sql, filter, params![&holder.id]).await
}

pub(crate) async fn set_membership(
    sql: &mut Sql,
    member: &Entity,
    holder: &Entity,
    held: bool,
) -> Result<()> {
    let statement = if held {
        "INSERT INTO dp_memberships (member_id, holder_id) VALUES ($1, $2) ON CONFLICT DO NOTHING"
    } else {
        "DELETE FROM dp_memberships WHERE member_id = $1 AND holder_id = $2"
    };
    sql.execute(statement, params![&member.id, &holder.id]).await.map(drop)
}
