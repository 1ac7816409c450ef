//! What one user may do in one metalake, and why.

use std::collections::HashMap;
use std::sync::Arc;

use dp_vending::{Access, VendingError};

use super::chain::Link;
use super::{Chain, Effect, Privilege};
use crate::error::{Fault, Result, fail};
use crate::known::Known;
use crate::store::grants::{self, Grant};
use crate::store::{Entity, Kind};

/// What a request needs on its object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// No more than to get there, with USE_CATALOG and USE_SCHEMA.
    Reach,
    Own,
    Hold(Privilege),
    /// To load a table or a view.
    Read,
    /// To commit to a table or a view. Views have no privilege for it, and so need ownership.
    Modify,
}

/// Why a user holds a privilege or not.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Reason<'a> {
    Admin,
    Owner(&'a Link),
    Allowed { role: &'a str, on: &'a Link },
    Denied { role: &'a str, on: &'a Link },
    Lacking,
}

impl Reason<'_> {
    pub(crate) fn holds(self) -> bool {
        matches!(self, Self::Admin | Self::Owner(_) | Self::Allowed { .. })
    }
}

#[derive(Debug)]
pub(crate) struct Rights {
    pub(crate) user: Arc<Entity>,
    pub(crate) is_admin: bool,
    groups: Vec<Entity>,
    roles: Vec<Entity>,
    /// By object id, each with the index of its role.
    grants: HashMap<String, Vec<(usize, Grant)>>,
}

impl Rights {
    pub(crate) fn of_admin(user: Arc<Entity>) -> Self {
        Self { user, is_admin: true, groups: Vec::new(), roles: Vec::new(), grants: HashMap::new() }
    }

    /// `named_groups` come from a JWT, and add to the groups that the store has the user in.
    pub(crate) async fn load(
        known: &Known,
        metalake: &Entity,
        user: Arc<Entity>,
        named_groups: &[String],
    ) -> Result<Arc<Self>> {
        let key = (user.id.clone(), named_groups.to_vec());
        let load = || async {
            let sql = &mut known.reader();
            let mut groups = grants::holders(sql, &user, Kind::Group).await?;
            for name in named_groups {
                let group = known.entity(Some(metalake), Kind::Group, name).await?;
                groups.extend(group.as_deref().cloned());
            }
            let mut roles = grants::holders(sql, &user, Kind::Role).await?;
            for group in &groups {
                roles.extend(grants::holders(sql, group, Kind::Role).await?);
            }
            let mut grants = HashMap::<_, Vec<_>>::new();
            for (index, role) in roles.iter().enumerate() {
                for granted in grants::of_role(sql, role).await? {
                    grants.entry(granted.object_id).or_default().push((index, granted.grant));
                }
            }
            Ok(Arc::new(Self { user, is_admin: false, groups, roles, grants }))
        };
        known.rights.or_load(key, load).await
    }

    /// Whether this is the user, or one of the user's groups or roles.
    pub(crate) fn includes(&self, id: &str) -> bool {
        self.user.id == id || self.groups.iter().chain(&self.roles).any(|holder| holder.id == id)
    }

    fn ownership<'a>(&self, links: &'a [Link]) -> Option<Reason<'a>> {
        let is_owned = |link: &&Link| {
            let owner = link.entity.as_ref().and_then(|entity| entity.owner_id.as_deref());
            owner.is_some_and(|owner| self.includes(owner))
        };
        self.is_admin
            .then_some(Reason::Admin)
            .or_else(|| links.iter().rfind(is_owned).map(Reason::Owner))
    }

    /// Whether the user owns the object, or one above it.
    pub(crate) fn owns(&self, chain: &Chain) -> bool {
        self.ownership(&chain.links).is_some()
    }

    pub(crate) fn owns_catalog(&self, chain: &Chain) -> bool {
        self.ownership(chain.links_to(Kind::Catalog)).is_some()
    }

    pub(crate) fn reason<'a>(&'a self, privilege: Privilege, chain: &'a Chain) -> Reason<'a> {
        let links = match privilege {
            Privilege::UseCatalog => chain.links_to(Kind::Catalog),
            Privilege::UseSchema => chain.links_to(Kind::Schema),
            _ => &chain.links,
        };
        let granted = |effect| {
            links.iter().rev().find_map(|link| {
                let grants = self.grants.get(&link.entity.as_ref()?.id)?;
                let (role, _) = grants.iter().find(|(_, g)| *g == Grant { privilege, effect })?;
                Some((self.roles[*role].name.as_str(), link))
            })
        };
        self.ownership(links)
            .or_else(|| granted(Effect::Deny).map(|(role, on)| Reason::Denied { role, on }))
            .or_else(|| granted(Effect::Allow).map(|(role, on)| Reason::Allowed { role, on }))
            .unwrap_or(Reason::Lacking)
    }

    pub(crate) fn holds(&self, privilege: Privilege, chain: &Chain) -> bool {
        self.reason(privilege, chain).holds()
    }

    /// The credentials that the user gets for a table, once there.
    pub(crate) fn access(&self, table: &Chain) -> Option<Access> {
        match self.reason(Privilege::SelectTable, table) {
            Reason::Denied { .. } => None,
            _ if self.holds(Privilege::ModifyTable, table) => Some(Access::Write),
            select => select.holds().then_some(Access::Read),
        }
    }

    pub(crate) fn may(&self, need: Need, chain: &Chain) -> bool {
        self.require(need, chain).is_ok()
    }

    /// Checks the way to the object, and then `need` on it.
    pub(crate) fn require(&self, need: Need, chain: &Chain) -> Result<()> {
        for (kind, privilege) in
            [(Kind::Catalog, Privilege::UseCatalog), (Kind::Schema, Privilege::UseSchema)]
        {
            if chain.has(kind) && !self.holds(privilege, chain) {
                self.require_privilege(privilege, &chain.up_to(kind))?;
            }
        }
        self.require_here(need, chain)
    }

    /// Checks `need` alone, for managing an object that the user need not be able to use.
    pub(crate) fn require_here(&self, need: Need, chain: &Chain) -> Result<()> {
        let (user, Link { kind, full_name, .. }) = (&self.user.name, chain.last());
        match (need, kind) {
            (Need::Reach, _) => Ok(()),
            (Need::Hold(privilege), _) => self.require_privilege(privilege, chain),
            (Need::Read, Kind::View) => self.require_privilege(Privilege::SelectView, chain),
            (Need::Read | Need::Modify, Kind::Table) => match (need, self.access(chain)) {
                (Need::Read, Some(_)) | (_, Some(Access::Write)) => Ok(()),
                (_, Some(Access::Read)) => Err(VendingError::read_only(user, full_name).into()),
                (Need::Read, None) => self.require_privilege(Privilege::SelectTable, chain),
                (_, None) => self
                    .require_privilege(Privilege::ModifyTable, chain)
                    .and(self.require_privilege(Privilege::SelectTable, chain)),
            },
            (Need::Read, _) => Ok(()),
            _ if self.owns(chain) => Ok(()),
            _ => fail!(Forbidden, "{user} does not own the {kind} {full_name}; ask its owner"),
        }
    }

    fn require_privilege(&self, privilege: Privilege, chain: &Chain) -> Result<()> {
        let (user, Link { kind, full_name, .. }) = (&self.user.name, chain.last());
        // A denial reads like a lack, which does not tell whether the object exists.
        self.holds(privilege, chain).then_some(()).ok_or_else(|| {
            Fault::Forbidden.because(format_args!(
                "{user} lacks {privilege} on the {kind} {full_name}; grant it to a role of theirs, \
                 and revoke any DENY of it"
            ))
        })
    }
}
