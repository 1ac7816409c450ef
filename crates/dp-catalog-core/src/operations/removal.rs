//! Dropping, purging and renaming.

use super::Visit;
use crate::access::Chain;
use crate::audit::Event;
use crate::error::{Fault, Result, fail};
use crate::names::Ident;
use crate::store::relations::{self, Relation};
use crate::store::{claims, entities, grants};

impl Visit<'_> {
    /// Says whether `found` was still current. Its claims last until it is purged.
    pub(crate) async fn drop_relation(
        &self,
        found: &Relation,
        chain: &Chain,
        purge: bool,
    ) -> Result<bool> {
        if purge {
            self.check_purge(found).await?;
        }
        if !self.backend().await?.delete(&found.ident, &found.pointer).await? {
            return Ok(false);
        }
        self.catalog.forget_file(&found.pointer);
        let mut change = self.app.store.change().await?;
        relations::retire(&mut change, found.id()).await?;
        grants::clear_object(&mut change, found.id()).await?;
        let action = if purge { "purge" } else { "drop" };
        Event::about(self.rights, action, chain).record(&mut change).await?;
        if !purge {
            return change.publish().await.map(|()| true);
        }
        // Nobody, not even the catalog's owner, takes these folders while they are emptied.
        relations::reserve(&mut change, found.id()).await?;
        change.publish().await?;
        self.purge(found).await.map(|()| true)
    }

    async fn check_purge(&self, found: &Relation) -> Result<()> {
        let refuse = |cause: &str| {
            fail!(Unsafe, "{} is not purged, since {cause}; drop it without purging", found.ident)
        };
        for location in &found.claims {
            self.catalog.adopt_near(location, Some(&found.ident)).await?;
            let others = claims::overlapping(&mut self.known.reader(), location).await?;
            if others.iter().any(|claim| claim.relation_id != found.id()) {
                return refuse(&format!("another table shares {location}"));
            }
        }
        if let Some(cause) = self.catalog.restriction(found) {
            return refuse(&cause);
        }
        match self.catalog.file(&found.pointer).await {
            Ok(file) if !file.allows_purge => refuse("its `gc.enabled` is false"),
            Err(error) if error.fault != Fault::Absent => refuse(&error.message),
            _ => Ok(()),
        }
    }

    async fn purge(&self, found: &Relation) -> Result<()> {
        let mut outcome = Ok(());
        for location in &found.claims {
            outcome = outcome.and(self.catalog.storage.delete_all(location).await);
        }
        let mut change = self.app.store.change().await?;
        match outcome {
            Ok(()) => entities::delete(&mut change, found.id()).await?,
            Err(_) => relations::retire(&mut change, found.id()).await?,
        }
        change.publish().await?;
        outcome.map_err(|error| {
            let name = &found.ident;
            Fault::Unavailable.because(format_args!("{name} is dropped, but files remain: {error}"))
        })
    }

    /// Says whether `found` was still current, and the new name free.
    pub(crate) async fn rename(&self, found: &Relation, to: &Ident) -> Result<bool> {
        match self.backend().await?.rename(&found.ident, &found.pointer, to).await {
            Ok(true) => {}
            Err(error) if error.fault != Fault::CommitFailed => return Err(error),
            _ => return Ok(false),
        }
        if let Err(error) = self.catalog.enliven(found, to, &found.uuid, &found.pointer).await {
            tracing::warn!("the record of {to} is behind: {error}");
        }
        Ok(true)
    }
}
