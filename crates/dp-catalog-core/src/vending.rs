//! Credentials for a table's claims, each with its audit record.

use std::sync::Arc;

use dp_vending::{Access, Grant, KeySource, Location, Provider, VendRequest, VendingError};

use super::{Catalog, Visit};
use crate::access::Chain;
use crate::audit::Event;
use crate::error::{Error, Result, fail};
use crate::stamps::millis;
use crate::store::relations::Relation;

impl Catalog {
    /// Why only the catalog's owner is vended this table, if that is so.
    pub(crate) fn restriction(&self, relation: &Relation) -> Option<String> {
        let outside = || relation.claims.iter().find_map(|c| self.require_in_warehouse(c).err());
        relation.flaw.clone().or_else(|| outside().map(|error| error.message))
    }
}

impl Visit<'_> {
    pub(crate) fn require_unrestricted(&self, relation: &Relation) -> Result<()> {
        match self.catalog.restriction(relation) {
            Some(cause) if !self.owns_catalog() => fail!(
                Forbidden,
                "only the catalog's owner is vended {} or may move it, since {cause}; the catalog's \
                 storage check lists such tables",
                relation.ident
            ),
            _ => Ok(()),
        }
    }

    fn entered_the_key(&self) -> bool {
        self.catalog.key_entered_by.as_ref() == Some(&self.rights.user.id) && self.owns_catalog()
    }

    /// The provider that serves this user.
    pub(crate) fn provider(&self) -> Option<Provider> {
        let s3 = &self.catalog.settings.s3;
        let is_implied = self.entered_the_key() && matches!(s3.key_source(), KeySource::Catalog(_));
        let provider = s3.provider().or(is_implied.then_some(Provider::S3SecretKey));
        provider.filter(|_| self.catalog.warehouse().bucket().is_some())
    }

    pub(crate) fn require_vendable(&self, relation: &Relation) -> Result<()> {
        self.require_unrestricted(relation)?;
        match relation.claims.first() {
            Some(location) if location.bucket().is_some() && self.provider().is_none() => {
                Err(VendingError::no_provider(location).into())
            }
            Some(_) => Ok(()),
            None => {
                let cause =
                    self.catalog.restriction(relation).unwrap_or("another table took it".into());
                fail!(
                    Unsafe,
                    "{} has no location that could be vended, since {cause}",
                    relation.ident
                )
            }
        }
    }

    /// Vends to a user who has been found to have `access`. A local warehouse needs nothing.
    pub(crate) async fn vend(
        &self,
        relation: &Relation,
        chain: &Chain,
        access: Access,
    ) -> Result<Option<Grant>> {
        if self.catalog.warehouse().bucket().is_none() {
            return Ok(None);
        }
        self.require_vendable(relation)?;
        self.vend_for(&relation.claims, chain, access).await.map(Some)
    }

    pub(super) async fn vend_for(
        &self,
        locations: &[Location],
        chain: &Chain,
        access: Access,
    ) -> Result<Grant> {
        let request = VendRequest::new(&self.rights.user.name, access, locations.iter().cloned())
            .by_key_owner(self.entered_the_key());
        let vended =
            self.app.grants.vend(&self.catalog.version, &self.catalog.vendor, &request).await?;
        let grant = vended.grant().clone();
        let locations: Vec<_> = locations.iter().map(Location::as_str).collect();
        let event = Event {
            access: Some(access.to_string()),
            expires_at: grant.expires_at().map(millis),
            detail: format!("{} for {}", grant.provider(), locations.join(" ")),
            ..Event::about(self.rights, "vend", chain)
        };
        if !vended.is_new() {
            self.app.audit.note(event);
        } else {
            // In a task of its own, so that a client cannot skip the record by hanging up.
            let audit = Arc::clone(&self.app.audit);
            let recording = self.app.tasks.spawn(Box::pin(async move {
                audit.record(&event).await.inspect_err(|_| vended.not_recorded())
            }));
            recording.await.map_err(Error::internal)??;
        }
        self.app.metrics.count_vend(access);
        Ok(grant)
    }
}
