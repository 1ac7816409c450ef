//! What each role is allowed and denied.
//!
//! A grant is bound to its object, and follows it through renames. A DENY is also kept at the name
//! where it was set, so that a table that is swapped into that place is denied too, and takes
//! the DENY along when it is renamed in its turn.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::db::{Sql, params};
use crate::entities::{self, Entity};
use crate::error::{Error, Result};
use crate::kind::Kind;
use crate::names::{Ident, Namespace};
use crate::privilege::{Effect, Privilege};
use crate::subject::Subject;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub privilege: Privilege,
    pub effect: Effect,
}

impl Grant {
    pub fn parse(privilege: &str, effect: &str) -> Result<Self> {
        Ok(Self { privilege: Privilege::parse(privilege)?, effect: Effect::parse(effect)? })
    }
}

/// The grants that count for one object, sorted by the id of their role.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Grants(Vec<(String, Grant)>);

impl Grants {
    fn new(mut grants: Vec<(String, Grant)>) -> Self {
        grants.sort_by(|one, other| one.0.cmp(&other.0));
        Self(grants)
    }

    pub fn has(&self, role_id: &str, grant: Grant) -> bool {
        let from_role = &self.0[self.0.partition_point(|(id, _)| id.as_str() < role_id)..];
        from_role.iter().take_while(|(id, _)| id == role_id).any(|(_, held)| *held == grant)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The name of a namespace, table or view in one catalog, whether or not anything has it.
#[derive(Debug, Clone)]
pub struct Name {
    catalog_id: String,
    kind: Kind,
    namespace: String,
    /// `None` for a namespace.
    relation: Option<String>,
}

impl Name {
    pub fn of_namespace(catalog_id: &str, namespace: &str) -> Self {
        let (catalog_id, namespace) = (catalog_id.to_owned(), namespace.to_owned());
        Self { catalog_id, kind: Kind::Schema, namespace, relation: None }
    }

    pub fn of_relation(catalog_id: &str, kind: Kind, ident: &Ident) -> Self {
        let namespace = Self::of_namespace(catalog_id, ident.namespace.as_str());
        Self { kind, relation: Some(ident.name.clone()), ..namespace }
    }

    fn columns(&self) -> [&str; 4] {
        let name = self.relation.as_deref().unwrap_or_default();
        [&self.catalog_id, &self.namespace, name, self.kind.as_str()]
    }

    fn subject(&self) -> Subject {
        let Self { catalog_id, kind, namespace, relation } = self;
        match relation {
            Some(name) => {
                Subject::relation(catalog_id, &Ident::stored(namespace.clone(), name.clone()))
            }
            None => Subject::entity(Some(catalog_id), *kind, namespace),
        }
    }
}

const AT_NAME: &str = "catalog_id = $1 AND namespace = $2 AND name = $3 AND kind = $4";

/// The grants on the object with this id, and the denials at this name.
pub async fn on(sql: &mut Sql, object_id: Option<&str>, name: Option<&Name>) -> Result<Grants> {
    let [catalog_id, namespace, name, kind] = name.map(Name::columns).unwrap_or_default();
    let query = format!(
        "SELECT role_id, privilege, 'deny' FROM dp_denied_names WHERE {AT_NAME} \
         UNION ALL SELECT role_id, privilege, effect FROM dp_grants WHERE object_id = $5"
    );
    let rows: Vec<(String, String, String)> =
        sql.all(&query, params![catalog_id, namespace, name, kind, object_id]).await?;
    let grants =
        rows.into_iter().map(|(role, what, effect)| Ok((role, Grant::parse(&what, &effect)?)));
    grants.collect::<Result<_>>().map(Grants::new)
}

/// What decides who sees a table or view in a list.
#[derive(Default)]
pub struct Listed {
    pub owner_id: Option<String>,
    pub grants: Grants,
}

/// The owner and the grants of each of `names` that has any, in one query.
pub async fn on_listed(
    sql: &mut Sql,
    catalog_id: &str,
    kind: Kind,
    namespace: &Namespace,
    names: &[&str],
) -> Result<HashMap<String, Listed>> {
    let filter =
        format!("r.catalog_id = $1 AND r.namespace = $2 AND {}", sql.is_one_of("r.name", "$3"));
    let query = format!(
        "SELECT r.name, (SELECT owner_id FROM dp_entities e WHERE e.id = r.id), g.role_id, g.privilege, g.effect \
         FROM dp_relations r LEFT JOIN dp_grants g ON g.object_id = r.id WHERE {filter} AND r.state = 'live' \
         UNION ALL SELECT r.name, NULL, r.role_id, r.privilege, 'deny' \
         FROM dp_denied_names r WHERE {filter} AND r.kind = $4"
    );
    let names = serde_json::to_string(names).map_err(Error::internal)?;
    type Text = Option<String>;
    let rows: Vec<(String, Text, Text, Text, Text)> =
        sql.all(&query, params![catalog_id, namespace.as_str(), &names, kind.as_str()]).await?;
    let mut found = HashMap::<_, (Text, Vec<_>)>::new();
    for (name, owner_id, role_id, privilege, effect) in rows {
        let (owner, grants) = found.entry(name).or_default();
        *owner = owner.take().or(owner_id);
        if let (Some(role_id), Some(privilege), Some(effect)) = (role_id, privilege, effect) {
            grants.push((role_id, Grant::parse(&privilege, &effect)?));
        }
    }
    let listed =
        |(name, (owner_id, grants))| (name, Listed { owner_id, grants: Grants::new(grants) });
    Ok(found.into_iter().map(listed).collect())
}

/// A grant of a role, with the object or the name that it is on.
pub struct Granted {
    pub kind: Kind,
    pub full_name: String,
    pub grant: Grant,
}

/// In the order of their objects. It leaves out the tables that have left the backend.
pub async fn of_role(sql: &mut Sql, role: &Entity) -> Result<Vec<Granted>> {
    type Row = (String, String, String, String, String, String);
    let query = "SELECT e.kind, COALESCE(p.name, ''), COALESCE(r.namespace, e.name), COALESCE(r.name, ''), \
                 g.privilege, g.effect FROM dp_grants g JOIN dp_entities e ON e.id = g.object_id \
                 LEFT JOIN dp_entities p ON p.id = e.parent_id LEFT JOIN dp_relations r ON r.id = e.id \
                 WHERE g.role_id = $1 AND (r.id IS NULL OR r.state = 'live') \
                 UNION SELECT d.kind, c.name, d.namespace, d.name, d.privilege, 'deny' \
                 FROM dp_denied_names d JOIN dp_entities c ON c.id = d.catalog_id WHERE d.role_id = $1 \
                 ORDER BY 1, 2, 3, 4, 5, 6";
    let granted = |(kind, parent, name, relation, privilege, effect): Row| {
        let kind = Kind::parse(&kind)?;
        let full_name = match kind {
            Kind::Table | Kind::View => Ident::stored(name, relation).full_name(&parent),
            Kind::Schema => format!("{parent}.{name}"),
            _ => name,
        };
        Ok(Granted { kind, full_name, grant: Grant::parse(&privilege, &effect)? })
    };
    sql.all(query, params![&role.id]).await?.into_iter().map(granted).collect()
}

/// Adds the grant to `object` and, if it is a DENY, to `name`. With `held` false, takes it away.
pub async fn set(
    change: &mut Change,
    role: &Entity,
    object: Option<&Entity>,
    name: Option<&Name>,
    grant: Grant,
    held: bool,
) -> Result<()> {
    let (privilege, effect) = (grant.privilege.as_str(), grant.effect.as_str());
    if let Some(object) = object {
        let statement = if held {
            "INSERT INTO dp_grants (role_id, object_id, privilege, effect) VALUES ($1, $2, $3, $4) \
             ON CONFLICT DO NOTHING"
        } else {
            "DELETE FROM dp_grants \
             WHERE role_id = $1 AND object_id = $2 AND privilege = $3 AND effect = $4"
        };
        change.execute(statement, params![&role.id, &object.id, privilege, effect]).await?;
        change.outdate_entity(&object.id).await?;
    }
    if let Some(name) = name.filter(|_| grant.effect == Effect::Deny) {
        let statement = if held {
            "INSERT INTO dp_denied_names (catalog_id, namespace, name, kind, role_id, privilege) \
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING"
        } else {
            &format!(
                "DELETE FROM dp_denied_names WHERE {AT_NAME} AND role_id = $5 AND privilege = $6"
            )
        };
        let [catalog_id, namespace, relation, kind] = name.columns();
        let row = params![catalog_id, namespace, relation, kind, &role.id, privilege];
        change.execute(statement, row).await?;
        change.outdate(name.subject());
    }
    Ok(())
}

pub async fn clear_role(change: &mut Change, role: &Entity) -> Result<()> {
    let on_objects = "DELETE FROM dp_grants WHERE role_id = $1 RETURNING object_id";
    for id in change.texts(on_objects, params![&role.id]).await? {
        change.outdate_entity(&id).await?;
    }
    let on_names = "DELETE FROM dp_denied_names WHERE role_id = $1 RETURNING catalog_id, namespace, name, kind";
    let rows: Vec<(String, String, String, String)> =
        change.all(on_names, params![&role.id]).await?;
    for (catalog_id, namespace, name, kind) in rows {
        let kind = Kind::parse(&kind)?;
        let relation = (kind != Kind::Schema).then_some(name);
        change.outdate(Name { catalog_id, kind, namespace, relation }.subject());
    }
    Ok(())
}

/// Binds the denials at a relation's present name to the relation, unless that name is `new_name`.
pub(crate) async fn take_along(change: &mut Change, id: &str, new_name: &Ident) -> Result<()> {
    let statement = "INSERT INTO dp_grants (role_id, object_id, privilege, effect) \
                     SELECT d.role_id, r.id, d.privilege, 'deny' FROM dp_relations r \
                     JOIN dp_entities e ON e.id = r.id JOIN dp_denied_names d \
                     ON d.catalog_id = r.catalog_id AND d.namespace = r.namespace \
                     AND d.name = r.name AND d.kind = e.kind \
                     WHERE r.id = $1 AND (r.namespace <> $2 OR r.name <> $3) ON CONFLICT DO NOTHING";
    let row = params![id, new_name.namespace.as_str(), &new_name.name];
    change.execute(statement, row).await.map(drop)
}

/// The denials at the object's name stay.
pub async fn clear_object(change: &mut Change, id: &str) -> Result<()> {
    change.outdate_entity(id).await?;
    change.execute("DELETE FROM dp_grants WHERE object_id = $1", params![id]).await.map(drop)
}

/// The roles that have any of `grants`.
pub async fn roles_with(sql: &mut Sql, grants: &Grants) -> Result<Vec<Entity>> {
    let ids: Vec<_> = grants.0.iter().map(|(role_id, _)| role_id).collect();
    let ids = serde_json::to_string(&ids).map_err(Error::internal)?;
    let filter = format!("WHERE {} ORDER BY name", sql.is_one_of("id", "$1"));
    entities::select(sql, &filter, params![&ids]).await
}
