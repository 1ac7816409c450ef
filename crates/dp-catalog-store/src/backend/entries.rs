//! Reading the rows of `iceberg_tables`.

use std::sync::Arc;

use dp_vending::Location;
use futures::future::try_join_all;

use super::Backend;
use crate::db::{Db, Param, SharedRead, params};
use crate::error::{Fault, Result};
use crate::kind::Kind;
use crate::names::{Ident, Namespace};

/// Each number of names is a statement that every connection prepares.
const NAMES_PER_QUERY: usize = 16;

#[derive(Clone)]
pub struct Entry {
    pub kind: Kind,
    pub ident: Ident,
    pub pointer: String,
}

/// Finds the entries that concurrent requests name, and leaves out those that are missing.
pub(super) type LookUps = Arc<SharedRead<Ident, Arc<[Entry]>>>;

pub(super) fn look_ups(db: Db, catalog_name: &str, is_typed: bool) -> LookUps {
    let catalog_name = Arc::<str>::from(catalog_name);
    SharedRead::new(move |mut idents: Vec<Ident>| {
        let (db, catalog_name) = (db.clone(), Arc::clone(&catalog_name));
        async move {
            idents.sort_unstable();
            idents.dedup();
            let queries = idents.chunks(NAMES_PER_QUERY);
            let queries = queries.map(|idents| named(&db, &catalog_name, is_typed, idents));
            Ok(try_join_all(queries).await?.into_iter().flatten().collect())
        }
    })
}

async fn named(
    db: &Db,
    catalog_name: &str,
    is_typed: bool,
    idents: &[Ident],
) -> Result<Vec<Entry>> {
    let (mut branches, mut params) = (Vec::new(), vec![Param::from(catalog_name)]);
    for Ident { namespace, name } in idents {
        params.extend([Param::from(namespace.as_str()), Param::from(name)]);
        let (first, second) = (params.len() - 1, params.len());
        let row =
            format!("catalog_name = $1 AND table_namespace = ${first} AND table_name = ${second}");
        branches.push(selecting(is_typed, &row));
    }
    // Unlike a list in one condition, this goes by the primary key whatever the statistics say.
    fetch(db, &branches.join(" UNION ALL "), &params).await
}

fn selecting(is_typed: bool, filter: &str) -> String {
    // The second form goes on working when another writer adds the column.
    let kind = if is_typed { "iceberg_type" } else { "to_jsonb(t) ->> 'iceberg_type'" };
    format!(
        "SELECT table_namespace, table_name, COALESCE(metadata_location, ''), {kind} \
         FROM iceberg_tables t WHERE {filter}"
    )
}

async fn fetch(db: &Db, query: &str, params: &[Param<'_>]) -> Result<Vec<Entry>> {
    let entry = |(namespace, name, pointer, kind): (_, _, _, Option<String>)| Entry {
        kind: if kind.as_deref() == Some("VIEW") { Kind::View } else { Kind::Table },
        ident: Ident::stored(namespace, name),
        pointer,
    };
    Ok(db.reader().all(query, params).await?.into_iter().map(entry).collect())
}

impl Backend {
    async fn select(&self, filter: &str, params: &[Param<'_>]) -> Result<Vec<Entry>> {
        fetch(&self.db, &selecting(self.is_typed, filter), params).await
    }

    pub async fn entry(&self, ident: &Ident) -> Result<Option<Entry>> {
        match self.look_ups.ask(ident.clone()).await {
            Ok(entries) => Ok(entries.iter().find(|entry| entry.ident == *ident).cloned()),
            Err(error) if error.fault == Fault::Unavailable => Err(error),
            // It may have been another request's name, which the database's encoding lacks.
            Err(_) => {
                let alone = std::slice::from_ref(ident);
                Ok(Box::pin(named(&self.db, &self.name, self.is_typed, alone)).await?.pop())
            }
        }
    }

    pub async fn entries(&self) -> Result<Vec<Entry>> {
        self.select("catalog_name = $1 ORDER BY 1, 2", params![&self.name]).await
    }

    /// The next `limit` tables and views of a namespace, by name.
    pub async fn entries_after(
        &self,
        namespace: &Namespace,
        name: &str,
        limit: i64,
    ) -> Result<Vec<Entry>> {
        let filter = "catalog_name = $1 AND table_namespace = $2 AND table_name > $3 \
                      ORDER BY table_name LIMIT $4";
        self.select(filter, params![&self.name, namespace.as_str(), name, limit]).await
    }

    /// At least the entries whose metadata lies in `location`, or beside a folder that holds it.
    pub async fn entries_near(&self, location: &Location) -> Result<Vec<Entry>> {
        let path =
            |folder: &Location| format!("%{}/{}", folder.bucket().unwrap_or(""), folder.key());
        let mut texts = vec![self.name.clone(), format!("{}/%", path(location))];
        texts.extend(location.ancestors().map(|folder| format!("{}/metadata/%", path(&folder))));
        let likes: Vec<_> =
            (2..=texts.len()).map(|n| format!("metadata_location LIKE ${n}")).collect();
        let filter = format!("catalog_name = $1 AND ({})", likes.join(" OR "));
        self.select(&filter, &texts.iter().map(Param::from).collect::<Vec<_>>()).await
    }
}
