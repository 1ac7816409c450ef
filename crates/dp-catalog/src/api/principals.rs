//! Users and groups, and the roles that they hold.

use std::collections::BTreeSet;

use dp_catalog_store::audit::Event;
use dp_catalog_store::db::Sql;
use dp_catalog_store::error::{Fault, Result, fail};
use dp_catalog_store::names::check_name;
use dp_catalog_store::privilege::Privilege;
use dp_catalog_store::{ADMIN, Change, Entity, Kind, entities, memberships};
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{described, names};
use crate::reply::{self, Reply};
use crate::request::Member;

async fn shown(sql: &mut Sql, principal: &Entity) -> Result<Value> {
    let roles = memberships::holders(sql, principal, Kind::Role).await?;
    let mut fields = json!({"roles": names(&roles), "externalId": principal.details.external_id});
    if principal.kind == Kind::User {
        fields["enabled"] = json!(!principal.details.disabled);
    } else {
        fields["users"] = json!(names(&memberships::members(sql, principal).await?));
    }
    Ok(described(principal, fields))
}

async fn answer(call: &Member<'_>, principal: &Entity) -> Reply {
    reply::success(principal.kind.as_str(), shown(&mut call.reader(), principal).await?)
}

/// Users see themselves and their groups. Those who manage them or their roles see all.
fn sees_all(call: &Member<'_>, kind: Kind) -> bool {
    let manage = if kind == Kind::User { Privilege::ManageUsers } else { Privilege::ManageGroups };
    let (rights, chain) = (&call.rights, &call.chain);
    rights.holds(manage, chain) || rights.holds(Privilege::ManageGrants, chain)
}

pub(super) fn event(call: &Member<'_>, action: &str, about: &Entity) -> Event {
    Event { object: format!("{} {}", about.kind, about.name), ..call.event(action) }
}

pub(crate) async fn list(call: Member<'_>, kind: Kind) -> Reply {
    let (rights, sql) = (&call.rights, &mut call.reader());
    let mut principals = entities::children(sql, call.metalake(), kind).await?;
    if !sees_all(&call, kind) {
        principals.retain(|principal| rights.includes(&principal.id));
    }
    if !call.flag("details")? {
        return reply::success("names", names(&principals));
    }
    let mut detailed = Vec::new();
    for principal in &principals {
        detailed.push(shown(sql, principal).await?);
    }
    reply::success(&format!("{kind}s"), detailed)
}

pub(crate) async fn load(call: Member<'_>, kind: Kind, name: &str) -> Reply {
    let rights = &call.rights;
    let principal = entities::require(&mut call.reader(), call.metalake(), kind, name).await;
    if !sees_all(&call, kind)
        && !principal.as_ref().is_ok_and(|principal| rights.includes(&principal.id))
    {
        fail!(
            Forbidden,
            "{} may not see other {kind}s; that takes MANAGE_GRANTS, or managing them",
            rights.user.name
        );
    }
    answer(&call, &principal?).await
}

pub(crate) async fn add(call: Member<'_>, kind: Kind) -> Reply {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        name: String,
        external_id: Option<String>,
        enabled: Option<bool>,
    }
    let Request { name, external_id, enabled } = call.json().await?;
    check_name(kind.as_str(), &name)?;
    let mut principal = Entity::new(Some(&call.metalake().id), kind, &name, call.identity.name());
    principal.details.external_id = external_id;
    principal.details.disabled = enabled == Some(false);
    let mut change = call.change().await?;
    entities::insert(&mut change, &principal).await?;
    event(&call, "create", &principal).record(&mut change).await?;
    change.commit_in_time().await?;
    answer(&call, &principal).await
}

pub(crate) async fn remove(call: Member<'_>, kind: Kind, name: &str) -> Reply {
    let mut change = call.change_server().await?;
    let principal = match entities::require(&mut change, call.metalake(), kind, name).await {
        Err(error) if error.fault == Fault::NotFound(kind) => {
            return reply::success("removed", false);
        }
        principal => principal?,
    };
    if kind == Kind::User && principal.name == ADMIN {
        fail!(BadRequest, "the service admin cannot be removed");
    }
    if entities::reload(&mut change, call.metalake()).await?.owner_id.as_ref()
        == Some(&principal.id)
    {
        fail!(BadRequest, "{} owns the metalake; give it another owner first", principal.name);
    }
    entities::delete(&mut change, &principal).await?;
    event(&call, "drop", &principal).record(&mut change).await?;
    change.commit_in_time().await?;
    reply::success("removed", true)
}

pub(crate) async fn grant(call: Member<'_>, kind: Kind, name: &str) -> Reply {
    set_roles(&call, kind, name, true).await
}

pub(crate) async fn revoke(call: Member<'_>, kind: Kind, name: &str) -> Reply {
    set_roles(&call, kind, name, false).await
}

pub(super) fn action(held: bool) -> &'static str {
    if held { "grant" } else { "revoke" }
}

async fn set_roles(call: &Member<'_>, kind: Kind, name: &str, held: bool) -> Reply {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Request {
        role_names: BTreeSet<String>,
    }
    let Request { role_names } = call.json().await?;
    let mut change = call.change().await?;
    let principal = entities::require(&mut change, call.metalake(), kind, name).await?;
    for name in role_names {
        let role =
            entities::find(&mut change, Some(&call.metalake().id), Kind::Role, &name).await?;
        let Some(role) = role else {
            fail!(Illegal("IllegalRoleException"), "Role does not exist: {name}")
        };
        set_membership(call, &mut change, &principal, &role, held).await?;
    }
    change.commit_in_time().await?;
    answer(call, &principal).await
}

pub(crate) async fn join(call: Member<'_>, group: &str, user: &str) -> Reply {
    set_group(&call, group, user, true).await
}

pub(crate) async fn leave(call: Member<'_>, group: &str, user: &str) -> Reply {
    set_group(&call, group, user, false).await
}

async fn set_group(call: &Member<'_>, group: &str, user: &str, held: bool) -> Reply {
    let mut change = call.change().await?;
    let group = entities::require(&mut change, call.metalake(), Kind::Group, group).await?;
    let user = entities::require(&mut change, call.metalake(), Kind::User, user).await?;
    set_membership(call, &mut change, &user, &group, held).await?;
    change.commit_in_time().await?;
    answer(call, &group).await
}

async fn set_membership(
    call: &Member<'_>,
    sql: &mut Change,
    member: &Entity,
    holder: &Entity,
    held: bool,
) -> Result<()> {
    memberships::set(sql, member, holder, held).await?;
    let detail = format!("the {} {}", holder.kind, holder.name);
    event(call, action(held), member).with_detail(detail).record(sql).await
}
