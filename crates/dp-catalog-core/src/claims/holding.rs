//! Claims in the store: held before a change lands, then confirmed or given up.

use dp_vending::Location;

use super::claiming::Bid;
use super::{Catalog, Visit};
use crate::error::{Result, fail};
use crate::names::Namespace;
use crate::stamps::new_id;
use crate::store::relations::{self, Relation, State};
use crate::store::{claims, entities, new_folders};

impl Visit<'_> {
    /// Keeps everybody else from the locations of all bids, or of none.
    ///
    /// A stored record gains nothing by it until the key that comes with its bid is confirmed.
    pub(super) async fn hold(&self, bids: &[(&Bid, &str)]) -> Result<()> {
        if bids.iter().all(|(bid, _)| bid.fresh.is_empty()) {
            return Ok(());
        }
        let mut change = self.app.store.change().await?;
        for (bid, key) in bids {
            if bid.is_new {
                relations::insert(&mut change, &bid.record).await?;
            }
            for location in &bid.fresh {
                // Under the lock, these are the checks that hold against concurrent requests.
                self.check_rivals(&mut change, bid, location).await?;
                if new_folders::any_in(&mut change, location).await? {
                    fail!(Unsafe, "{location} is or holds the folder of a namespace being created");
                }
                let awaits = if bid.is_new { "" } else { key };
                claims::add(&mut change, bid.record.id(), location, awaits).await?;
            }
        }
        match bids.iter().any(|(bid, _)| bid.record.state == State::Live) {
            true => change.publish().await,
            false => change.commit_quietly().await,
        }
    }

    /// Finds a namespace whose creation began and ended between a bid's checks and its hold.
    pub(super) async fn recheck(&self, bid: &Bid) -> Result<()> {
        for location in bid.chosen() {
            self.catalog.require_own_ground(location).await?;
        }
        Ok(())
    }

    pub(super) async fn confirm(&self, bid: &Bid, key: &str) -> Result<()> {
        if bid.is_new || bid.fresh.is_empty() {
            return Ok(());
        }
        self.catalog.confirm_claims(&bid.record, key, &bid.fresh).await
    }

    /// Undoes the hold of a change that surely failed.
    pub(super) async fn give_up(&self, bid: &Bid, key: &str) -> Result<()> {
        let Bid { record, fresh, is_new, .. } = bid;
        if fresh.is_empty() {
            return Ok(());
        }
        let mut change = self.app.store.change().await?;
        claims::end_waiting(&mut change, record.id(), key).await?;
        if *is_new && relations::point_staged(&mut change, record.id(), &record.pointer, "").await?
        {
            entities::delete(&mut change, record.id()).await?;
        }
        match record.state {
            State::Live => change.publish().await,
            _ => change.commit_quietly().await,
        }
    }

    /// Keeps a staged table's claims for a whole lifetime from now, if `vend` succeeds.
    pub(crate) async fn keep_staged<T>(
        &self,
        bid: &Bid,
        vend: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let key = new_id();
        self.hold(&[(bid, &key)]).await?;
        let vended = async {
            self.recheck(bid).await?;
            let vended = vend.await?;
            if !bid.is_new {
                self.prolong(&bid.record).await?;
            }
            self.confirm(bid, &key).await.map(|()| vended)
        };
        let vended = vended.await;
        if vended.is_err()
            && let Err(error) = self.give_up(bid, &key).await
        {
            tracing::warn!("the claim for {} stays until it expires: {error}", bid.record.ident);
        }
        vended
    }

    pub(crate) async fn prolong(&self, staged: &Relation) -> Result<()> {
        let mut change = self.app.store.change().await?;
        relations::prolong(&mut change, staged.id()).await?;
        change.commit_quietly().await
    }

    /// The catalog's owner has registered a table again, and all its locations have passed.
    pub(crate) async fn vouch_for(&self, record: &Relation) -> Result<()> {
        let mut change = self.app.store.change().await?;
        relations::clear_flaw(&mut change, record.id()).await?;
        for location in &record.claims {
            claims::take_over(&mut change, record.id(), location).await?;
        }
        change.publish().await
    }

    /// Runs `create` while no table has, or can claim, the folder of the new `namespace`.
    pub(crate) async fn with_free_folder(
        &self,
        namespace: &Namespace,
        create: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        self.catalog.adopt_near(&self.catalog.folder_of(namespace)?, None).await?;
        let (id, mut change) = (new_id(), self.app.store.change().await?);
        for folder in self.catalog.folders_of(namespace) {
            let around = claims::overlapping(&mut change, &folder).await?;
            match around.iter().find(|claim| claim.location.contains(&folder)) {
                Some(claim) if claim.state == State::Dropped => fail!(
                    Unsafe,
                    "the folder {folder} belongs to a dropped table; register that table again and \
                     purge it, or choose another name for the namespace"
                ),
                Some(_) => fail!(
                    Unsafe,
                    "the folder {folder} belongs to a table; choose another name for the namespace"
                ),
                None => new_folders::add(&mut change, &id, &folder).await?,
            }
        }
        change.commit_quietly().await?;
        let created = create.await;
        if let Err(error) = new_folders::remove(&self.app.store.db, &id).await {
            tracing::warn!("the folder of {namespace} stays reserved for a while: {error}");
        }
        created
    }
}

impl Catalog {
    /// Gives `record` the claims that waited for `key`. Among them are `known`, even if a failed
    /// twin of the request has given them up.
    pub(super) async fn confirm_claims(
        &self,
        record: &Relation,
        key: &str,
        known: &[Location],
    ) -> Result<()> {
        let mut change = self.store.change().await?;
        let waited = claims::confirm(&mut change, record.id(), key).await?;
        for location in waited.iter().chain(known) {
            claims::add(&mut change, record.id(), location, "").await?;
            if record.state == State::Live {
                claims::take_over(&mut change, record.id(), location).await?;
            }
        }
        change.publish().await
    }
}
