//! The documented privileges, on plain collections and with nothing cached.

use std::collections::{BTreeMap, BTreeSet};

pub(super) type Name = &'static str;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) namespace: Name,
    pub(super) name: Name,
}

/// What a request names. On a place, it means the table that is there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Object {
    Catalog,
    Namespace(Name),
    Place(Place),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Grant {
    pub(super) role: Name,
    pub(super) privilege: Name,
    pub(super) denies: bool,
}

pub(super) struct Table {
    pub(super) uuid: String,
    pub(super) owner: Name,
    pub(super) grants: BTreeSet<Grant>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Question {
    Load(Place),
    /// A commit whose requirement fails, and which therefore changes nothing.
    Commit(Place),
    List(Name),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Answer {
    Table { uuid: String },
    Names(Vec<String>),
    Status(u16),
}

#[derive(Default)]
pub(super) struct Model {
    pub(super) tables: BTreeMap<Place, Table>,
    /// The grants that stay where they were set. On a place, those are its denials.
    pub(super) grants: BTreeSet<(Object, Grant)>,
    /// A user in a group, or a user or a group in a role.
    pub(super) memberships: BTreeSet<(Name, Name)>,
    /// The user of each token that is not revoked.
    pub(super) tokens: BTreeMap<String, Name>,
}

impl Model {
    pub(super) fn grant(&mut self, object: Object, grant: Grant) {
        if let Object::Place(place) = object {
            self.tables.get_mut(&place).unwrap().grants.insert(grant);
            if !grant.denies {
                return;
            }
        }
        self.grants.insert((object, grant));
    }

    pub(super) fn revoke(&mut self, object: Object, grant: Grant) {
        self.grants.remove(&(object, grant));
        if let Object::Place(place) = object
            && let Some(table) = self.tables.get_mut(&place)
        {
            table.grants.remove(&grant);
        }
    }

    /// The table takes the denials of its old name along.
    pub(super) fn rename(&mut self, from: Place, to: Place) {
        let mut table = self.tables.remove(&from).unwrap();
        let denials = self.grants.iter().filter(|(object, _)| *object == Object::Place(from));
        table.grants.extend(denials.map(|(_, grant)| *grant));
        self.tables.insert(to, table);
    }

    pub(super) fn delete_role(&mut self, role: Name) {
        self.memberships.retain(|(_, holder)| *holder != role);
        self.grants.retain(|(_, grant)| grant.role != role);
        for table in self.tables.values_mut() {
            table.grants.retain(|grant| grant.role != role);
        }
    }

    /// Every grant, with the object by which it is revoked now.
    pub(super) fn all_grants(&self) -> impl Iterator<Item = (Object, Grant)> {
        let on_tables = self.tables.iter().flat_map(|(place, table)| {
            table.grants.iter().map(|grant| (Object::Place(*place), *grant))
        });
        self.grants.iter().copied().chain(on_tables)
    }

    pub(super) fn answer(&self, token: &str, question: Question) -> Answer {
        let Some(user) = self.tokens.get(token) else { return Answer::Status(401) };
        let (Question::Load(Place { namespace, .. })
        | Question::Commit(Place { namespace, .. })
        | Question::List(namespace)) = question;
        let way = [Object::Catalog, Object::Namespace(namespace)];
        if self.verdict(user, "USE_CATALOG", &way[..1]) != Some(true)
            || self.verdict(user, "USE_SCHEMA", &way) != Some(true)
        {
            return Answer::Status(403);
        }
        match question {
            Question::List(_) => {
                let places = self.tables.keys().filter(|place| place.namespace == namespace);
                let visible = places.filter(|place| self.may_read(user, **place));
                Answer::Names(visible.map(|place| place.name.to_owned()).collect())
            }
            Question::Load(place) | Question::Commit(place)
                if !self.tables.contains_key(&place) =>
            {
                Answer::Status(404)
            }
            Question::Load(place) if self.may_read(user, place) => {
                Answer::Table { uuid: self.tables[&place].uuid.clone() }
            }
            Question::Commit(place) if self.may_write(user, place) => Answer::Status(409),
            _ => Answer::Status(403),
        }
    }

    fn may_read(&self, user: Name, place: Place) -> bool {
        self.on_table(user, "SELECT_TABLE", place) == Some(true) || self.may_write(user, place)
    }

    fn may_write(&self, user: Name, place: Place) -> bool {
        self.on_table(user, "MODIFY_TABLE", place) == Some(true)
            && self.on_table(user, "SELECT_TABLE", place) != Some(false)
    }

    fn on_table(&self, user: Name, privilege: Name, place: Place) -> Option<bool> {
        if self.tables[&place].owner == user {
            return Some(true);
        }
        let way = [Object::Catalog, Object::Namespace(place.namespace), Object::Place(place)];
        self.verdict(user, privilege, &way)
    }

    /// False if any of the objects has a denial, else true if any has a grant.
    fn verdict(&self, user: Name, privilege: Name, objects: &[Object]) -> Option<bool> {
        self.all_grants()
            .filter(|(object, grant)| objects.contains(object) && grant.privilege == privilege)
            .filter(|(_, grant)| self.is_in(user, grant.role))
            .map(|(_, grant)| !grant.denies)
            .min()
    }

    fn is_in(&self, member: Name, role: Name) -> bool {
        let mut holders = self.memberships.iter().filter(|(other, _)| *other == member);
        holders.any(|(_, holder)| *holder == role || self.is_in(holder, role))
    }
}
