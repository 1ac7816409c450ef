//! An object with everything above it, from which privileges flow down.

use std::sync::Arc;

use crate::error::Result;
use crate::known::Known;
use crate::names::{Ident, Namespace};
use crate::store::{Entity, Kind};

#[derive(Debug, Clone)]
pub(crate) struct Link {
    pub(crate) kind: Kind,
    pub(crate) full_name: Arc<str>,
    /// A namespace that another writer made has none until something is granted on it.
    pub(crate) entity: Option<Arc<Entity>>,
}

/// A metalake, then as far as it goes a catalog, each level of a namespace, and a table or view.
#[derive(Debug, Clone)]
pub(crate) struct Chain {
    pub(crate) metalake: Arc<Entity>,
    pub(super) links: Vec<Link>,
}

impl Chain {
    pub(crate) fn of(metalake: Arc<Entity>) -> Self {
        Self { metalake: Arc::clone(&metalake), links: Vec::new() }.with(metalake)
    }

    /// Adds a catalog or a role.
    pub(crate) fn with(&self, entity: Arc<Entity>) -> Self {
        self.then(Link {
            kind: entity.kind,
            full_name: entity.name[..].into(),
            entity: Some(entity),
        })
    }

    /// This chain's catalog, then `namespace`.
    pub(crate) async fn to_namespace(&self, known: &Known, namespace: &Namespace) -> Result<Self> {
        let mut chain = self.up_to(Kind::Catalog);
        let catalog = chain.last().clone();
        for level in namespace.lineage() {
            let entity =
                known.entity(catalog.entity.as_deref(), Kind::Schema, level.as_str()).await?;
            let full_name = format!("{}.{level}", catalog.full_name).into();
            chain.links.push(Link { kind: Kind::Schema, full_name, entity });
        }
        Ok(chain)
    }

    pub(crate) fn with_relation(
        &self,
        kind: Kind,
        ident: &Ident,
        entity: Option<Arc<Entity>>,
    ) -> Self {
        let catalog = self.catalog().map_or("", |catalog| &catalog.name);
        self.then(Link { kind, full_name: ident.full_name(catalog).into(), entity })
    }

    fn then(&self, link: Link) -> Self {
        let mut chain = self.clone();
        chain.links.push(link);
        chain
    }

    /// The links down to the last of `kind`, or all of them if there is none.
    pub(super) fn links_to(&self, kind: Kind) -> &[Link] {
        let end = self.links.iter().rposition(|link| link.kind == kind);
        end.map_or(&self.links, |end| &self.links[..=end])
    }

    pub(crate) fn up_to(&self, kind: Kind) -> Self {
        Self { metalake: Arc::clone(&self.metalake), links: self.links_to(kind).to_vec() }
    }

    pub(crate) fn last(&self) -> &Link {
        &self.links[self.links.len() - 1]
    }

    pub(crate) fn catalog(&self) -> Option<&Entity> {
        self.links.iter().find(|link| link.kind == Kind::Catalog)?.entity.as_deref()
    }

    pub(super) fn has(&self, kind: Kind) -> bool {
        self.links.iter().any(|link| link.kind == kind)
    }
}
