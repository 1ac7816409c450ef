//! Which record a row of the backend stands for.
//!
//! The backend and the server's store share no transaction, and other catalogs write the backend
//! too. So the backend's pointer is what is trusted, and the record is brought into line with it.
//! A file's own UUID counts only where the name or the claims agree, since writers can forge it.

use std::sync::Arc;

use dp_vending::Location;

use super::backend::Entry;
use super::layout::{mark_of, outermost};
use super::{Catalog, MetadataFile};
use crate::error::{Fault, Result, fail};
use crate::known::Known;
use crate::names::Ident;
use crate::store::relations::{self, Relation, State};
use crate::store::{Entity, Kind, claims};

const ATTEMPTS: usize = 10;

/// A table or view that the backend has, under the name and with the pointer that it has there.
pub(crate) type Found = Arc<Relation>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Neighbours {
    Adopt,
    /// The caller is going through them already.
    Leave,
}

/// Whether the pointer alone shows that `entry` is `record`.
fn is_for(record: &Relation, Entry { kind, pointer, .. }: &Entry) -> bool {
    let is_marked = || mark_of(pointer).is_some_and(|mark| record.id().starts_with(&mark));
    record.entity.kind == *kind
        && !pointer.is_empty()
        && (record.pointer == *pointer || is_marked())
}

impl Catalog {
    pub(super) async fn find(
        &self,
        known: &Known,
        kind: Kind,
        ident: &Ident,
    ) -> Result<Option<Found>> {
        for _ in 0..ATTEMPTS {
            let entry = self.backend().await?.entry(ident).await?;
            let Some(entry) = entry.filter(|entry| entry.kind == kind) else { return Ok(None) };
            let relation = match known.relation(&self.id, ident).filter(|r| is_for(r, &entry)) {
                Some(found) if found.pointer == entry.pointer => return Ok(Some(Arc::new(found))),
                Some(earlier) => Some(earlier),
                None => Box::pin(self.identify(&entry, Neighbours::Adopt)).await?,
            };
            let relation = match relation {
                // The commit has landed, and its replica has not said so yet, or has died.
                Some(record) if record.awaited.contains(&entry.pointer) => {
                    Box::pin(self.confirm_claims(&record, &entry.pointer, &[])).await?;
                    relations::by_id(&mut self.store.reader(), record.id()).await?
                }
                relation => relation,
            };
            if let Some(relation) = relation {
                let found =
                    Arc::new(Relation { pointer: entry.pointer, ident: entry.ident, ..relation });
                known.keep_if_live(&self.id, &found);
                return Ok(Some(found));
            }
        }
        fail!(Unavailable, "{ident} keeps changing; try again")
    }

    /// The record of `entry`, or `None` if the backend has moved on meanwhile.
    pub(super) async fn identify(
        &self,
        entry: &Entry,
        neighbours: Neighbours,
    ) -> Result<Option<Relation>> {
        let sql = &mut self.store.reader();
        let is_alike = |record: &Relation| record.entity.kind == entry.kind;
        let named = relations::by_name(sql, &self.id, &entry.ident).await?.filter(is_alike);
        if named.as_ref().is_some_and(|record| is_for(record, entry)) {
            return Ok(named);
        }
        for record in relations::by_pointer(sql, &self.id, &entry.pointer).await? {
            if is_for(&record, entry) && !self.is_elsewhere(&record, entry).await? {
                return self.settle(entry, &record).await;
            }
        }

        let file = match self.file(&entry.pointer).await {
            Ok(file) => file,
            // It cannot be loaded, but its owner must be able to drop it.
            Err(error)
                if matches!(error.fault, Fault::Absent | Fault::BadRequest | Fault::Unsafe) =>
            {
                let unreadable =
                    || Relation { flaw: Some(error.message), ..self.unowned(entry, "") };
                return Ok(Some(named.unwrap_or_else(unreadable)));
            }
            Err(error) => return Err(error),
        };
        if let Some(record) =
            named.filter(|record| record.uuid == file.uuid || record.uuid.is_empty())
        {
            if self.is_current(entry).await? {
                self.record_pointer(record.id(), &file.uuid, &entry.pointer).await?;
            }
            return Ok(Some(record));
        }
        let mark = mark_of(&entry.pointer);
        for record in relations::by_uuid_or_mark(sql, &self.id, &file.uuid, mark.as_deref()).await?
        {
            if is_alike(&record)
                && (record.state != State::Staged || !record.pointer.is_empty())
                && record.holds_file(&entry.pointer)
                && !self.is_elsewhere(&record, entry).await?
            {
                return self.settle(entry, &record).await;
            }
        }
        self.adopt(entry, &file, neighbours).await
    }

    pub(super) async fn record_pointer(&self, id: &str, uuid: &str, pointer: &str) -> Result<()> {
        let mut sql = self.store.db.begin().await?;
        relations::point(&mut sql, id, uuid, pointer).await?;
        sql.commit().await
    }

    async fn is_current(&self, entry: &Entry) -> Result<bool> {
        let now = self.backend().await?.entry(&entry.ident).await?;
        Ok(now.is_some_and(|now| now.pointer == entry.pointer))
    }

    /// Whether `record` stands for another row than `entry`, which is then a second registration.
    async fn is_elsewhere(&self, record: &Relation, entry: &Entry) -> Result<bool> {
        if record.state != State::Live || record.ident == entry.ident {
            return Ok(false);
        }
        let there = self.backend().await?.entry(&record.ident).await?;
        Ok(there
            .is_some_and(|row| row.pointer == record.pointer || record.holds_file(&row.pointer)))
    }

    /// Finishes a create or a rename that the backend has and the record lacks.
    async fn settle(&self, entry: &Entry, record: &Relation) -> Result<Option<Relation>> {
        if !self.is_current(entry).await? {
            return Ok(None);
        }
        self.enliven(record, &entry.ident, &record.uuid, &entry.pointer).await?;
        relations::by_id(&mut self.store.reader(), record.id()).await
    }

    /// Records that the backend has `record` under `ident`, with `pointer`.
    pub(super) async fn enliven(
        &self,
        record: &Relation,
        ident: &Ident,
        uuid: &str,
        pointer: &str,
    ) -> Result<()> {
        let mut change = self.store.change().await?;
        relations::point(&mut change, record.id(), uuid, pointer).await?;
        let displaced = relations::enliven(&mut change, record, ident).await?;
        if record.state != State::Staged {
            return change.publish().await;
        }
        for location in &record.claims {
            claims::take_over(&mut change, record.id(), location).await?;
        }
        if displaced { change.publish().await } else { change.commit_quietly().await }
    }

    fn unowned(&self, entry: &Entry, uuid: &str) -> Relation {
        let entity = Entity::new(Some(&self.id), entry.kind, "", "");
        Relation {
            pointer: entry.pointer.clone(),
            ..Relation::staged(entity, entry.ident.clone(), uuid)
        }
    }

    /// Checks and claims a table that another writer added.
    async fn adopt(
        &self,
        entry: &Entry,
        file: &MetadataFile,
        neighbours: Neighbours,
    ) -> Result<Option<Relation>> {
        let mut record = self.unowned(entry, &file.uuid);
        let folder = entry.pointer.rsplit_once('/').map_or("", |(folder, _)| folder);
        let mut places = Vec::new();
        for (key, text) in file.places().chain([("metadata-location", folder)]) {
            match Location::parse(text) {
                Ok(location) if self.is_foreign_ground(&location).await? => {
                    record.flaw = Some(format!("its `{key}` is in another catalog's warehouse"));
                }
                Ok(location) if self.is_common_ground(&location).await? => {
                    record.flaw =
                        Some(format!("its `{key}` is the folder of a namespace or warehouse"));
                }
                Ok(location) => places.push(location),
                Err(error) => record.flaw = Some(format!("its `{key}` is unsafe: {error}")),
            }
        }
        // In a claimed folder the file may be a writer's forgery, and so it claims nothing further.
        if let Ok(folder) = Location::parse(folder)
            && !claims::overlapping(&mut self.store.reader(), &folder).await?.is_empty()
        {
            let table = folder.parent().unwrap_or(folder);
            places.retain(|place| table.contains(place));
        }
        let places = outermost(places);
        for location in places.iter().filter(|_| neighbours == Neighbours::Adopt) {
            Box::pin(self.adopt_near(location, Some(&entry.ident))).await?;
        }
        if !self.is_current(entry).await? {
            return Ok(None);
        }

        let mut change = self.store.change().await?;
        let rival = relations::by_name(&mut change, &self.id, &entry.ident).await?;
        if let Some(rival) = rival.filter(|r| r.uuid == file.uuid && r.entity.kind == entry.kind) {
            return Ok(Some(rival));
        }
        relations::insert(&mut change, &record).await?;
        let mut affects_others = relations::enliven(&mut change, &record, &entry.ident).await?;
        for location in &places {
            affects_others |= !claims::overlapping(&mut change, location).await?.is_empty();
            claims::add(&mut change, record.id(), location, "").await?;
        }
        let record = relations::by_id(&mut change, record.id()).await?;
        if affects_others { change.publish().await } else { change.commit_quietly().await }?;
        Ok(record)
    }

    /// Brings the claims around `location` up to date with what other writers have done, under
    /// any catalog. `except` is a name in this one.
    pub(super) async fn adopt_near(
        &self,
        location: &Location,
        except: Option<&Ident>,
    ) -> Result<()> {
        for catalog in self.neighbours(location).await? {
            Box::pin(catalog.adopt_own_near(location, None)).await?;
        }
        Box::pin(self.adopt_own_near(location, except)).await
    }

    async fn adopt_own_near(&self, location: &Location, except: Option<&Ident>) -> Result<()> {
        let (backend, sql) = (self.backend().await?, &mut self.store.reader());
        for entry in backend.entries_near(location).await? {
            if Some(&entry.ident) != except {
                self.identify(&entry, Neighbours::Leave).await?;
            }
        }
        for claim in claims::overlapping(sql, location).await? {
            if claim.catalog_id == self.id
                && claim.state == State::Live
                && let Some(record) = relations::by_id(sql, &claim.relation_id).await?
                && backend.entry(&record.ident).await?.is_none()
            {
                let mut change = self.store.change().await?;
                relations::retire(&mut change, record.id()).await?;
                change.publish().await?;
            }
        }
        Ok(())
    }
}
