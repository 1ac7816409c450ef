//! Commits to a table, to several tables at once, and to a view.

use dp_catalog_core::budget::UNCOUNTED;
use dp_catalog_core::operations::commit::{self, Commit, Committed, MOST_TABLES};
use dp_catalog_metadata::TableUpdate;
use dp_catalog_store::error::{Result, fail};
use dp_catalog_store::names::Ident;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::loaded::{Extras, loaded};
use super::names::parse_name;
use crate::reply::{self, Reply};
use crate::request::{InCatalog, OnRelation};

pub(crate) async fn table((call, ident): (InCatalog<'_>, Ident)) -> Reply {
    let missing = commit::admit(call.context(), &ident).await?;
    let body = call.read_body().await?;
    // A small body is parsed anyway, so that an attempt to create is told which privilege it lacks.
    if let Some(error) = missing.filter(|_| body.len() > UNCOUNTED) {
        return Err(error);
    }
    let changes = [(ident, body.parse().await?)];
    committed(commit::tables(call.context(), &changes).await?.swap_remove(0))
}

pub(crate) async fn transaction(call: InCatalog<'_>) -> Reply {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Transaction<C> {
        table_changes: Vec<C>,
    }
    #[derive(Deserialize)]
    struct Named<'a> {
        #[serde(borrow)]
        identifier: &'a RawValue,
    }
    let body = call.read_body().await?;
    let named = body.skim::<Transaction<Named<'_>>>()?.table_changes;
    if named.len() > MOST_TABLES {
        fail!(BadRequest, "a transaction may change at most {MOST_TABLES} tables");
    }
    let idents: Vec<Ident> =
        named.iter().map(|change| parse_name(change.identifier)).collect::<Result<_>>()?;
    for ident in &idents {
        if let Some(error) =
            commit::admit(call.context(), ident).await?.filter(|_| body.len() > UNCOUNTED)
        {
            return Err(error);
        }
    }
    let commits = body.parse::<Transaction<Commit<TableUpdate>>>().await?.table_changes;
    commit::tables(call.context(), &Vec::from_iter(idents.into_iter().zip(commits))).await?;
    reply::no_content()
}

pub(crate) async fn view(call: OnRelation<'_>) -> Reply {
    committed(commit::view(call.context(), &call.found.ident, &call.json().await?).await?)
}

fn committed(Committed { pointer, json }: Committed) -> Reply {
    loaded(Some(&pointer), json, &Extras::default())
}
