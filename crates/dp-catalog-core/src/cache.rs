//! What a replica remembers of the store. It holds for one revision, which each request reads first.

use std::sync::Arc;

use dp_vending::Location;

use crate::access::Rights;
use crate::catalog::Catalog;
use crate::db::{Db, Sql};
use crate::error::Result;
use crate::memo::Memo;
use crate::names::{Ident, check_name};
use crate::packed::Packed;
use crate::store::relations::{Relation, State};
use crate::store::tokens::{Token, TokenKey};
use crate::store::{Entity, Kind, entities};

/// Everything in it was read after its revision was, and so is no older.
pub(crate) struct Known {
    pub(crate) revision: i64,
    db: Db,
    entities: Memo<(Option<String>, Kind, String), Option<Arc<Entity>>>,
    pub(crate) tokens: Memo<TokenKey, Arc<Token>>,
    /// By user id and the groups that a JWT names.
    pub(crate) rights: Memo<(String, Vec<String>), Arc<Rights>>,
    pub(crate) catalogs: Memo<String, Arc<Catalog>>,
    /// The live ones, by catalog id and name.
    relations: Memo<Packed, Packed>,
}

impl Known {
    pub(crate) fn new(db: Db, revision: i64) -> Self {
        Self {
            revision,
            db,
            entities: Memo::new(10_000),
            tokens: Memo::new(10_000),
            rights: Memo::new(2_000),
            catalogs: Memo::new(256),
            relations: Memo::new(20_000),
        }
    }

    pub(crate) fn reader(&self) -> Sql {
        self.db.reader()
    }

    pub(crate) async fn entity(
        &self,
        parent: Option<&Entity>,
        kind: Kind,
        name: &str,
    ) -> Result<Option<Arc<Entity>>> {
        if check_name(kind.as_str(), name).is_err() {
            return Ok(None);
        }
        let parent_id = parent.map(|parent| parent.id.as_str());
        let load = || async {
            Ok(entities::find(&mut self.reader(), parent_id, kind, name).await?.map(Arc::new))
        };
        self.entities.or_load((parent_id.map(str::to_owned), kind, name.to_owned()), load).await
    }

    /// What was last kept under this name. It counts only while the backend has its pointer.
    pub(crate) fn relation(&self, catalog_id: &str, ident: &Ident) -> Option<Relation> {
        let packed = self.relations.get(&relation_key(catalog_id, ident))?;
        let (entity, uuid, pointer, claims, awaited, flaw): (_, _, _, Vec<&str>, _, _) =
            packed.unpack();
        let claims = claims.into_iter().map(|claim| claim.parse().ok()).collect::<Option<_>>()?;
        let (entity, ident) = (Arc::new(entity), ident.clone());
        Some(Relation { entity, ident, uuid, pointer, state: State::Live, claims, awaited, flaw })
    }

    pub(crate) fn keep_if_live(&self, catalog_id: &str, relation: &Relation) {
        let Relation { entity, ident, uuid, pointer, state, claims, awaited, flaw } = relation;
        if *state == State::Live {
            let claims: Vec<_> = claims.iter().map(Location::as_str).collect();
            let packed = Packed::of(&(&**entity, uuid, pointer, claims, awaited, flaw));
            self.relations.put(relation_key(catalog_id, ident), packed);
        }
    }
}

fn relation_key(catalog_id: &str, ident: &Ident) -> Packed {
    Packed::of(&(catalog_id, ident.namespace.as_str(), &ident.name))
}
