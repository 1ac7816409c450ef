//! Who may claim which location.

use std::sync::Arc;

use dp_vending::{Access, Location};

use super::layout::outermost;
use super::{MetadataFile, Visit};
use crate::db::Sql;
use crate::error::{Result, fail};
use crate::names::Ident;
use crate::store::relations::{self, Relation, State};
use crate::store::{Entity, claims};

const MOST_CLAIMS: usize = 16;

/// A record with the locations that it wants to add. They have passed the checks, and nothing is
/// stored yet.
pub(crate) struct Bid {
    /// As it is if the bid succeeds.
    pub(crate) record: Relation,
    pub(super) fresh: Vec<Location>,
    /// Whether the store lacks the record itself.
    pub(super) is_new: bool,
    title: Title,
}

/// What spares a location the checks that are made of one that a user chose.
enum Title {
    None,
    /// The server has just made this name up.
    Generated(Location),
    /// The user owns this dropped or replaced table.
    HeirOf(Box<Relation>),
}

impl Bid {
    /// For no more than a stored record has.
    pub(crate) fn unchanged(record: Relation) -> Self {
        Self { record, fresh: Vec::new(), is_new: false, title: Title::None }
    }

    /// Whether an earlier request staged the record.
    pub(super) fn was_staged(&self) -> bool {
        self.record.state == State::Staged && !self.is_new
    }

    pub(super) fn chosen(&self) -> Vec<&Location> {
        let is_chosen =
            |location: &&Location| !matches!(&self.title, Title::Generated(g) if g == *location);
        self.fresh.iter().filter(is_chosen).collect()
    }
}

impl Visit<'_> {
    /// For the locations of a table or view that the user is about to create.
    pub(crate) async fn bid_for_new(
        &self,
        ident: &Ident,
        file: &MetadataFile,
        generated: Option<Location>,
    ) -> Result<Bid> {
        let title = generated.map_or(Title::None, Title::Generated);
        self.bid(self.new_record(ident, file), file.locations_beyond(None)?, title).await
    }

    /// As [`Self::bid_for_new`], but goes on with what this user has staged there under this name.
    pub(crate) async fn bid_for_staged(
        &self,
        ident: &Ident,
        file: &MetadataFile,
        generated: Option<Location>,
    ) -> Result<Bid> {
        let mut staged = self.staged(ident).await?.into_iter();
        match staged.find(|record| record.holds_file(&file.location)) {
            Some(record) => self.bid_for_more(record, file.locations_beyond(None)?).await,
            None => self.bid_for_new(ident, file, generated).await,
        }
    }

    /// The tables that this user has staged under this name, newest first.
    pub(crate) async fn staged(&self, ident: &Ident) -> Result<Vec<Relation>> {
        let sql = &mut self.known.reader();
        relations::staged_by(sql, &self.catalog.id, ident, &self.rights.user).await
    }

    /// To add to the claims of a record that is stored.
    pub(super) async fn bid_for_more(
        &self,
        record: Relation,
        wanted: Vec<Location>,
    ) -> Result<Bid> {
        if wanted.iter().all(|location| record.holds(location)) {
            return Ok(Bid::unchanged(record));
        }
        self.bid(record, wanted, Title::None).await
    }

    /// Reads and bids for what `pointer` describes, for `ident`, which may be `replaced`.
    pub(crate) async fn bid_for_registered(
        &self,
        ident: &Ident,
        pointer: &str,
        replaced: Option<&Relation>,
        check: impl Fn(&MetadataFile) -> Result<()>,
    ) -> Result<(Bid, Arc<MetadataFile>)> {
        let place = Location::parse(pointer)?;
        let former = self.former_holder(ident, &place, replaced).await?;
        let file = self.catalog.read_file(pointer).await?;
        check(&file)?;
        let mut wanted = file.locations_beyond(None)?;
        wanted.extend(place.parent());

        let is_same =
            |record: &&Relation| record.uuid == file.uuid && record.entity.kind == file.kind;
        if let Some(record) = replaced.filter(is_same) {
            return Ok((self.bid_for_more(record.clone(), wanted).await?, file));
        }
        let former = former.as_ref().or(replaced);
        let inherited = former.filter(is_same).into_iter().flat_map(|record| &record.claims);
        wanted.extend(inherited.filter(|claim| self.catalog.warehouse().contains(claim)).cloned());
        let title = former.cloned().map(Box::new).map_or(Title::None, Title::HeirOf);
        Ok((self.bid(self.new_record(ident, &file), wanted, title).await?, file))
    }

    /// Decides, before it is read, whether the user may register a file, and as whose heir.
    async fn former_holder(
        &self,
        ident: &Ident,
        file: &Location,
        replaced: Option<&Relation>,
    ) -> Result<Option<Relation>> {
        self.catalog.require_in_warehouse(file)?;
        self.catalog.adopt_near(file, Some(ident)).await?;
        let sql = &mut self.known.reader();
        let mut former = replaced.filter(|record| record.holds(file)).cloned();
        for claim in claims::overlapping(sql, file).await? {
            if replaced.is_some_and(|record| record.id() == claim.relation_id) {
                continue;
            }
            if claim.state != State::Dropped {
                fail!(Unsafe, "{file} lies in the location of another table");
            }
            let dropped = relations::by_id(sql, &claim.relation_id).await?;
            former = former.or(dropped.filter(|record| {
                let is_owner =
                    record.entity.owner_id.as_ref().is_some_and(|id| self.rights.includes(id));
                claim.catalog_id == self.catalog.id && (is_owner || self.owns_catalog())
            }));
        }
        if former.is_none() && !self.owns_catalog() {
            fail!(
                Forbidden,
                "only the catalog's owner may register files that are already there, or the last \
                 owner of the dropped table that they belonged to"
            );
        }
        Ok(former)
    }

    fn new_record(&self, ident: &Ident, file: &MetadataFile) -> Relation {
        let user = &self.rights.user;
        let entity = Entity::new(Some(&self.catalog.id), file.kind, "", &user.name);
        Relation::staged(
            Entity { owner_id: Some(user.id.clone()), ..entity },
            ident.clone(),
            &file.uuid,
        )
    }

    async fn bid(&self, mut record: Relation, wanted: Vec<Location>, title: Title) -> Result<Bid> {
        let is_new = record.state == State::Staged && record.claims.is_empty();
        let mut fresh = outermost(wanted);
        fresh.retain(|location| !record.holds(location));
        for location in &fresh {
            self.catalog.require_in_warehouse(location)?;
        }
        record.claims.extend(fresh.iter().cloned());
        let bid = Bid { record, fresh, is_new, title };
        for location in bid.chosen() {
            self.check_chosen(&bid, location).await?;
        }
        self.check_vendable(&bid.record.claims)?;
        Ok(bid)
    }

    async fn check_chosen(&self, bid: &Bid, location: &Location) -> Result<()> {
        let Bid { record, title, .. } = bid;
        self.catalog.require_own_ground(location).await?;
        self.catalog.adopt_near(location, Some(&record.ident)).await?;
        self.check_rivals(&mut self.known.reader(), bid, location).await?;
        if self.owns_catalog() || matches!(title, Title::HeirOf(former) if former.holds(location)) {
            return Ok(());
        }
        let folder = self.catalog.folder_of(&record.ident.namespace)?;
        if !folder.contains(location) {
            fail!(
                Forbidden,
                "only the catalog's owner may choose a location outside {folder}, the namespace's folder"
            );
        }
        if self.catalog.storage.holds_files(location).await? {
            fail!(
                Forbidden,
                "{location} already holds files, and so only the catalog's owner may choose it"
            );
        }
        Ok(())
    }

    pub(super) async fn check_rivals(
        &self,
        sql: &mut Sql,
        Bid { record, title, .. }: &Bid,
        location: &Location,
    ) -> Result<()> {
        let mut rivals = claims::overlapping(sql, location).await?;
        rivals.retain(|claim| {
            // A former table that is live again under another name is a rival like any other.
            let is_inherited = matches!(title, Title::HeirOf(former)
                if former.id() == claim.relation_id && former.state == claim.state);
            claim.relation_id != record.id() && !is_inherited
        });
        if rivals.iter().any(|claim| claim.state != State::Dropped) {
            fail!(
                Unsafe,
                "{location} equals, holds or lies in the location of another table; choose another"
            );
        }
        if !rivals.is_empty() && !self.owns_catalog() {
            fail!(
                Forbidden,
                "{location} overlaps a dropped table's location, and so only the catalog's owner may choose it"
            );
        }
        Ok(())
    }

    /// A table whose claims outgrew a session policy could never be read again.
    fn check_vendable(&self, claims: &[Location]) -> Result<()> {
        if claims.len() > MOST_CLAIMS {
            fail!(Unsafe, "a table may have had at most {MOST_CLAIMS} locations");
        }
        match self.catalog.settings.s3.role() {
            Some(role) if self.catalog.warehouse().bucket().is_some() => {
                Ok(role.session_policy(claims, Access::Write).map(drop)?)
            }
            _ => Ok(()),
        }
    }
}
