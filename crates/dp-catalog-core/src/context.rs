//! One user's request in one catalog. Tables and views are only ever reached through here.

use std::sync::Arc;

use super::backend::Backend;
use super::{Catalog, Found};
use crate::access::{Chain, Need, Privilege, Rights};
use crate::app::App;
use crate::error::{Error, Result, fail};
use crate::known::Known;
use crate::names::{Ident, Namespace};
use crate::store::Kind;

#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub(crate) app: &'a App,
    pub(crate) known: &'a Known,
    pub(crate) rights: &'a Rights,
    /// Down to the catalog, at least.
    pub(crate) chain: &'a Chain,
    pub(crate) catalog: &'a Catalog,
}

impl<'a> Visit<'a> {
    pub(crate) async fn backend(&self) -> Result<&'a Backend> {
        self.catalog.backend().await
    }

    pub(crate) fn owns_catalog(&self) -> bool {
        self.rights.owns_catalog(self.chain)
    }

    pub(crate) async fn chain_to(&self, namespace: &Namespace) -> Result<Chain> {
        self.chain.to_namespace(self.known, namespace).await
    }

    /// Requires `need` on a namespace that exists.
    pub(crate) async fn namespace(&self, namespace: &Namespace, need: Need) -> Result<Chain> {
        let chain = self.chain_to(namespace).await?;
        let allowed = self.rights.require(need, &chain);
        // Whoever may use or create it may also learn that it is missing.
        let may_know = [Privilege::UseSchema, Privilege::CreateSchema];
        if may_know.into_iter().any(|privilege| self.rights.holds(privilege, &chain)) {
            self.backend().await?.require_namespace(namespace).await?;
        }
        allowed.map(|()| chain)
    }

    /// Requires `need` on a table or view. Whoever may use its namespace learns if it is missing.
    pub(crate) async fn find(
        &self,
        kind: Kind,
        ident: &Ident,
        need: Need,
    ) -> Result<Option<(Found, Chain)>> {
        let namespace = self.chain_to(&ident.namespace).await?;
        self.rights.require(Need::Reach, &namespace)?;
        let Some((found, chain)) = self.look_up(kind, ident, &namespace).await? else {
            return Ok(None);
        };
        self.rights.require_here(need, &chain)?;
        Ok(Some((found, chain)))
    }

    pub(crate) async fn get(
        &self,
        kind: Kind,
        ident: &Ident,
        need: Need,
    ) -> Result<(Found, Chain)> {
        self.find(kind, ident, need).await?.ok_or_else(|| Error::not_found(kind, ident))
    }

    /// Finds a table or view, and leaves authorizing to the caller.
    pub(crate) async fn look_up(
        &self,
        kind: Kind,
        ident: &Ident,
        namespace: &Chain,
    ) -> Result<Option<(Found, Chain)>> {
        Ok(self.catalog.find(self.known, kind, ident).await?.map(|found| {
            let chain = namespace.with_relation(kind, ident, Some(Arc::clone(&found.entity)));
            (found, chain)
        }))
    }

    /// Requires that no table or view is called `ident`, in Java's words.
    pub(crate) async fn require_free(&self, kind: Kind, ident: &Ident) -> Result<()> {
        let backend = self.backend().await?;
        backend.require_room_for(kind).await?;
        match backend.entry(ident).await? {
            None => Ok(()),
            Some(entry) if entry.kind == kind => Err(Error::exists(kind, ident)),
            Some(entry) => {
                fail!(Exists(kind), "{} with same name already exists: {ident}", entry.kind.title())
            }
        }
    }
}
