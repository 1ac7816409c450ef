//! Roles and their privileges.

use std::collections::BTreeMap;
use std::sync::Arc;

use dp_catalog_core::access::{Chain, Need};
use dp_catalog_core::operations::objects::{self, Object};
use dp_catalog_metadata::json::or_default;
use dp_catalog_store::error::{Fault, Result, fail};
use dp_catalog_store::grants::{self, Grant};
use dp_catalog_store::names::check_name;
use dp_catalog_store::privilege::{Effect, Privilege};
use dp_catalog_store::{Change, Entity, Kind, entities};
use serde::Deserialize;
use serde_json::json;

use super::principals::{action, event};
use super::wire::{Text, described, names, texts};
use crate::reply::{self, Reply};
use crate::request::{Member, OnEntity};

const MOST_OBJECTS: usize = 1000;

#[derive(Deserialize)]
struct WirePrivilege {
    name: String,
    condition: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireObject {
    full_name: String,
    r#type: String,
    #[serde(default, deserialize_with = "or_default")]
    privileges: Vec<WirePrivilege>,
}

fn grants_on(chain: &Chain, privileges: &[WirePrivilege]) -> Result<Vec<Grant>> {
    let (kind, mut grants) = (chain.last().kind, Vec::new());
    for WirePrivilege { name, condition } in privileges {
        let grant = Grant::parse(name, condition)?;
        if !grant.privilege.applies_to(kind) {
            fail!(
                Illegal("IllegalPrivilegeException"),
                "{} means nothing on a {kind}",
                grant.privilege
            );
        }
        if !grants.contains(&grant) {
            grants.push(grant);
        }
    }
    Ok(grants)
}

/// Whoever lists an object in a role must be able to grant on it.
async fn authorized(
    call: &Member<'_>,
    objects: &[WireObject],
) -> Result<Vec<(Object, Vec<Grant>)>> {
    if objects.len() > MOST_OBJECTS {
        fail!(BadRequest, "one request may name at most {MOST_OBJECTS} objects");
    }
    let mut all = Vec::new();
    for WireObject { full_name, r#type, privileges } in objects {
        let need = Need::Hold(Privilege::ManageGrants);
        let (service, kind) = (call.service(), Kind::parse(r#type)?);
        let object =
            objects::authorize(service, &call.rights, &call.chain, kind, full_name, need).await;
        let object = object.map_err(|error| match error.fault {
            Fault::NoSuchObject => Fault::Illegal("IllegalMetadataObjectException").because(error),
            _ => error,
        })?;
        let grants = grants_on(object.chain(), privileges)?;
        all.push((object, grants));
    }
    Ok(all)
}

async fn set(
    call: &Member<'_>,
    sql: &mut Change,
    role: &Entity,
    objects: &[(Object, Vec<Grant>)],
    held: bool,
) -> Result<()> {
    for (object, grants) in objects {
        let (chain, name) = (object.chain(), object.chain().name()?);
        let entity = match object {
            Object::Present(chain) => Some(objects::entity_of(sql, chain).await?),
            Object::DeniedName(_) if grants.iter().all(|grant| grant.effect == Effect::Deny) => {
                None
            }
            Object::DeniedName(_) => {
                return Err(objects::missing(chain.last().kind, &chain.last().full_name));
            }
        };
        for grant in grants {
            grants::set(sql, role, entity.as_ref(), name.as_ref(), *grant, held).await?;
            let detail =
                format!("{} {} for the role {}", grant.effect.as_str(), grant.privilege, role.name);
            call.rights.event(action(held), chain).with_detail(detail).record(sql).await?;
        }
    }
    Ok(())
}

/// A role is seen by those who hold it, own it or manage the metalake's grants.
fn may_see(call: &Member<'_>, role: &Entity) -> bool {
    call.rights.may(Need::Read, &call.chain.to_ungranted(Arc::new(role.clone())))
}

/// Whoever may not see the role is shown its grants on the request's own object alone.
async fn answer(call: &Member<'_>, role: &Entity) -> Reply {
    let (sees_all, object) = (may_see(call, role), call.chain.last());
    let mut granted = grants::of_role(&mut call.reader(), role).await?;
    granted.retain(|g| sees_all || (g.kind == object.kind && *g.full_name == *object.full_name));
    let objects = granted.chunk_by(|one, other| one.kind == other.kind && one.full_name == other.full_name).map(|grants| {
        let privileges = grants.iter().map(|granted| granted.grant);
        let privileges = privileges.map(|g| json!({"name": g.privilege.as_str(), "condition": g.effect.as_str()}));
        let privileges: Vec<_> = privileges.collect();
        json!({"fullName": grants[0].full_name, "type": grants[0].kind.as_str(), "privileges": privileges})
    });
    let properties = sees_all.then_some(&role.details.properties);
    let fields = json!({"properties": properties, "securableObjects": objects.collect::<Vec<_>>()});
    reply::success("role", described(role, fields))
}

pub(crate) async fn list(call: Member<'_>) -> Reply {
    let mut roles = entities::children(&mut call.reader(), call.metalake(), Kind::Role).await?;
    roles.retain(|role| may_see(&call, role));
    reply::success("names", names(&roles))
}

pub(crate) async fn load(call: OnEntity<'_>) -> Reply {
    answer(&call, &call.entity).await
}

pub(crate) async fn create(call: Member<'_>) -> Reply {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        name: String,
        properties: Option<BTreeMap<String, Text>>,
        #[serde(default, deserialize_with = "or_default")]
        securable_objects: Vec<WireObject>,
    }
    let Request { name, properties, securable_objects } = call.json().await?;
    check_name("role", &name)?;
    let objects = authorized(&call, &securable_objects).await?;
    let mut role = Entity::created_by(&call.rights.user, call.metalake(), Kind::Role, &name);
    role.details.properties = texts(properties);
    // Its grants may be in any catalog.
    let mut change =
        if objects.is_empty() { call.change().await? } else { call.change_server().await? };
    entities::insert(&mut change, &role).await?;
    set(&call, &mut change, &role, &objects, true).await?;
    change.commit_in_time().await?;
    answer(&call, &role).await
}

pub(crate) async fn delete(call: Option<OnEntity<'_>>) -> Reply {
    let Some(call) = call else { return reply::role_deleted(false) };
    let (role, mut change) = (&*call.entity, call.change_server().await?);
    entities::delete(&mut change, role).await?;
    event(&call, "drop", role).record(&mut change).await?;
    change.commit_in_time().await?;
    reply::role_deleted(true)
}

/// Replaces all privileges of a role.
pub(crate) async fn replace(call: Member<'_>, role: &str) -> Reply {
    #[derive(Deserialize)]
    struct Request {
        #[serde(default, deserialize_with = "or_default")]
        overrides: Vec<WireObject>,
    }
    let objects = authorized(&call, &call.json::<Request>().await?.overrides).await?;
    let mut change = call.change_server().await?;
    let role = entities::require(&mut change, call.metalake(), Kind::Role, role).await?;
    grants::clear_role(&mut change, &role).await?;
    event(&call, "revoke", &role).with_detail("every privilege").record(&mut change).await?;
    set(&call, &mut change, &role, &objects, true).await?;
    change.commit_in_time().await?;
    answer(&call, &role).await
}

pub(crate) async fn grant(call: (Member<'_>, Object), role: &str) -> Reply {
    set_privileges(call, role, true).await
}

pub(crate) async fn revoke(call: (Member<'_>, Object), role: &str) -> Reply {
    set_privileges(call, role, false).await
}

async fn set_privileges((call, object): (Member<'_>, Object), role: &str, held: bool) -> Reply {
    #[derive(Deserialize)]
    struct Request {
        privileges: Vec<WirePrivilege>,
    }
    let grants = grants_on(&call.chain, &call.json::<Request>().await?.privileges)?;
    let mut change = call.change().await?;
    let role = entities::require(&mut change, call.metalake(), Kind::Role, role).await?;
    set(&call, &mut change, &role, &[(object, grants)], held).await?;
    change.commit_in_time().await?;
    answer(&call, &role).await
}
