//! Changes that the admin makes through a server, and to the model alike.

use std::collections::BTreeSet;

use serde_json::json;

use super::rules::{Grant, Model, Name, Object, Place, Table};
use crate::harness::*;

pub(super) const GROUP: Name = "team";

#[derive(Debug, Clone, Copy)]
pub(super) enum Change {
    Grant(Object, Grant),
    Revoke(Object, Grant),
    /// Gives the role to a user or the group, or takes it away if they have it.
    ToggleRole(Name, Name),
    ToggleGroup(Name),
    /// Deletes a role, and makes an empty one of that name.
    ReplaceRole(Name),
    /// Revokes a user's tokens, and issues another.
    ReplaceToken(Name),
    Create(Place),
    SetOwner(Place, Name),
    Rename(Place, Place),
    Drop {
        place: Place,
        purge: bool,
    },
}

impl Place {
    pub(super) fn path(self) -> String {
        format!("{REST}/namespaces/{}/tables/{}", self.namespace, self.name)
    }
}

impl Object {
    fn path(self) -> String {
        match self {
            Self::Catalog => "catalog/lake".to_owned(),
            Self::Namespace(namespace) => format!("schema/lake.{namespace}"),
            Self::Place(Place { namespace, name }) => format!("table/lake.{namespace}.{name}"),
        }
    }
}

impl Grant {
    fn send(self, admin: &Client, action: &str, object: Object) {
        let privilege = format!("{}{}", if self.denies { "!" } else { "" }, self.privilege);
        admin.set_privileges(action, self.role, &object.path(), &[&privilege]).ok();
    }
}

impl Change {
    pub(super) fn make(self, admin: &Client, model: &mut Model) {
        match self {
            Self::Grant(object, grant) => {
                grant.send(admin, "grant", object);
                model.grant(object, grant);
            }
            Self::Revoke(object, grant) => {
                grant.send(admin, "revoke", object);
                model.revoke(object, grant);
            }
            Self::ToggleRole(member, role) => {
                let kind = if member == GROUP { "groups" } else { "users" };
                let action = if toggle(model, member, role) { "grant" } else { "revoke" };
                let path = format!("{API}/permissions/{kind}/{member}/{action}");
                admin.put(&path, json!({"roleNames": [role]})).ok();
            }
            Self::ToggleGroup(user) => {
                let method = if toggle(model, user, GROUP) { "PUT" } else { "DELETE" };
                admin.send(method, &format!("{API}/groups/{GROUP}/users/{user}"), "").ok();
            }
            Self::ReplaceRole(role) => {
                admin.delete(&format!("{API}/roles/{role}")).ok();
                admin.post(&format!("{API}/roles"), json!({"name": role})).ok();
                model.delete_role(role);
            }
            Self::ReplaceToken(user) => {
                let tokens = format!("{API}/users/{user}/tokens");
                let (old, new) = (admin.get(&tokens).ok(), admin.post(&tokens, json!({})).ok());
                for token in old["tokens"].as_array().unwrap() {
                    admin.delete(&format!("{tokens}/{}", text(&token["id"]))).ok();
                }
                model.tokens.retain(|_, holder| *holder != user);
                model.tokens.insert(text(&new["token"]).to_owned(), user);
            }
            Self::Create(place) => {
                let tables = format!("{REST}/namespaces/{}/tables", place.namespace);
                let created = admin.post(&tables, new_table(place.name, json!({}))).ok();
                let uuid = text(&created["metadata"]["table-uuid"]).to_owned();
                model.tables.insert(place, Table { uuid, owner: "admin", grants: BTreeSet::new() });
            }
            Self::SetOwner(place, user) => {
                admin.set_owner(&Object::Place(place).path(), user).ok();
                model.tables.get_mut(&place).unwrap().owner = user;
            }
            Self::Rename(from, to) => {
                let [source, destination] = [from, to]
                    .map(|place| json!({"namespace": [place.namespace], "name": place.name}));
                let request = json!({"source": source, "destination": destination});
                admin.post(&format!("{REST}/tables/rename"), request).ok();
                model.rename(from, to);
            }
            Self::Drop { place, purge } => {
                admin.delete(&format!("{}?purgeRequested={purge}", place.path())).ok();
                model.tables.remove(&place);
            }
        }
    }
}

/// Says whether the membership now holds.
fn toggle(model: &mut Model, member: Name, holder: Name) -> bool {
    !model.memberships.remove(&(member, holder)) && model.memberships.insert((member, holder))
}
