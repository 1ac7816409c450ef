//! From new metadata to the backend: claim, write the file, swap the pointer, record it.

use std::sync::Arc;

use dp_vending::Location;

use super::backend::{LONGEST_VALUE, Swap};
use super::layout::next_file_name;
use super::{Bid, MetadataFile, Visit};
use crate::error::{Fault, Result, fail};
use crate::store::relations::{self, Relation, State};

/// A metadata file that is to become the current one of its relation.
pub(crate) struct Landing {
    pub(crate) bid: Bid,
    /// The pointer that it replaces, or `None` for a new name.
    pub(crate) from: Option<String>,
    pub(crate) pointer: String,
    pub(crate) file: Arc<MetadataFile>,
    /// Whether the file is new, and so is ours to write and, if it does not land, to delete.
    is_new: bool,
}

impl Landing {
    /// The first file of a staged relation.
    pub(crate) fn first(bid: Bid, file: Arc<MetadataFile>) -> Result<Self> {
        Self::new(bid, None, file)
    }

    /// A file that is already in the warehouse.
    pub(crate) fn existing(
        mut bid: Bid,
        from: Option<String>,
        pointer: String,
        file: Arc<MetadataFile>,
    ) -> Result<Self> {
        if pointer.chars().count() > LONGEST_VALUE {
            fail!(
                BadRequest,
                "a metadata file's location may have at most {LONGEST_VALUE} characters"
            );
        }
        // With a pointer, it never passes for a staged table that its user may be vended.
        if bid.is_new {
            bid.record.pointer.clone_from(&pointer);
        }
        Ok(Self { bid, from, pointer, file, is_new: false })
    }

    fn new(bid: Bid, from: Option<String>, file: Arc<MetadataFile>) -> Result<Self> {
        let name = next_file_name(bid.record.id(), from.as_deref())?;
        let pointer = format!("{}/{name}", file.metadata_home().1);
        Ok(Self { is_new: true, ..Self::existing(bid, from, pointer, file)? })
    }
}

impl Visit<'_> {
    /// Bids for whatever locations `file` has beyond those of `base`, which it follows.
    pub(crate) async fn next_landing(
        &self,
        found: &Relation,
        base: &MetadataFile,
        file: Arc<MetadataFile>,
    ) -> Result<Landing> {
        let mut wanted = file.locations_beyond(Some(base))?;
        let (home, folder) = file.metadata_home();
        // `base` may be forged, but the backend's own pointer is not.
        if found.pointer.rsplit_once('/').is_none_or(|(present, _)| present != folder) {
            wanted.push(Location::parse(home)?);
        }
        if !wanted.is_empty() {
            self.require_unrestricted(found)?;
        }
        let bid = self.bid_for_more(found.clone(), wanted).await?;
        Landing::new(bid, Some(found.pointer.clone()), file)
    }

    /// Lands all or none. None land if a pointer has moved or a name is taken.
    ///
    /// `first` runs once the locations are held, and its output is the sign of success.
    pub(crate) async fn land<T>(
        &self,
        landings: &[Landing],
        first: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        let bids: Vec<_> = landings.iter().map(|one| (&one.bid, one.pointer.as_str())).collect();
        self.hold(&bids).await?;
        let landed = async {
            for landing in landings {
                self.recheck(&landing.bid).await?;
            }
            let output = first.await?;
            Result::<_>::Ok(self.write_and_swap(landings).await?.then_some(output))
        };
        let landed = landed.await;
        for landing in landings {
            let tidied = match &landed {
                Ok(Some(_)) => self.record(landing).await,
                Err(error) if error.fault == Fault::CommitUnknown => Ok(()),
                Ok(None) | Err(_) => self.withdraw(landing).await,
            };
            // The outcome stands. The next request brings the record into line with the backend.
            if let Err(error) = tidied {
                tracing::warn!("the record of {} is behind: {error}", landing.bid.record.ident);
            }
        }
        landed
    }

    async fn write_and_swap(&self, landings: &[Landing]) -> Result<bool> {
        for Landing { bid, pointer, file, is_new, .. } in landings {
            if *is_new {
                self.catalog.write_file(pointer, file).await?;
            }
            // From here on, whoever sees this pointer in the backend finds its record.
            if bid.was_staged() && !self.point_staged(&bid.record, "", pointer).await? {
                return Ok(false);
            }
        }
        let swaps = landings.iter().map(|landing| Swap {
            kind: landing.bid.record.entity.kind,
            ident: &landing.bid.record.ident,
            from: landing.from.as_deref(),
            to: &landing.pointer,
        });
        let swaps = swaps.collect();
        self.backend().await?.swap(swaps).await
    }

    async fn record(&self, landing: &Landing) -> Result<()> {
        let Landing { bid, from, pointer, file, is_new } = landing;
        let relation = &bid.record;
        self.confirm(bid, pointer).await?;
        if from.as_ref() == Some(pointer) && relation.state == State::Live {
            return Ok(());
        }
        from.iter().for_each(|replaced| self.catalog.forget_file(replaced));
        match relation.state {
            // The new file's name already says whose it is.
            State::Live if *is_new && relation.uuid == file.uuid => Ok(()),
            State::Live => self.catalog.record_pointer(relation.id(), &file.uuid, pointer).await,
            _ => self.catalog.enliven(relation, &relation.ident, &file.uuid, pointer).await,
        }
    }

    async fn withdraw(&self, Landing { bid, pointer, is_new, .. }: &Landing) -> Result<()> {
        if *is_new {
            self.catalog.discard_file(pointer).await;
        }
        if bid.was_staged() {
            self.point_staged(&bid.record, pointer, "").await?;
        }
        self.give_up(bid, pointer).await
    }

    async fn point_staged(&self, relation: &Relation, from: &str, to: &str) -> Result<bool> {
        let mut sql = self.app.store.db.begin().await?;
        let changed = relations::point_staged(&mut sql, relation.id(), from, to).await?;
        sql.commit().await.map(|()| changed)
    }
}
