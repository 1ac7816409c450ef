//! Namespaces.

use std::collections::{BTreeMap, BTreeSet};

use dp_catalog_core::operations::{listing, namespaces};
use dp_catalog_metadata::json::or_default;
use dp_catalog_store::names::Namespace;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::names::parse_name;
use super::paging::Page;
use crate::reply::{self, Reply};
use crate::request::{InCatalog, InNamespace};

pub(crate) async fn list(call: InCatalog<'_>) -> Reply {
    let (page, parent) = (Page::of(&call)?, call.query("parent").filter(|text| !text.is_empty()));
    // Some versions of Java's client escape the separator twice.
    let parent = parent.map(|text| Namespace::parse(&text.replace("%1F", "."))).transpose()?;
    let mut namespaces =
        listing::namespaces(call.context(), parent.as_ref(), &page.after, page.wanted()).await?;
    let next = page.cut(&mut namespaces, Namespace::as_str);
    reply::json(&json!({"namespaces": namespaces, "next-page-token": next}))
}

pub(crate) async fn create(call: InCatalog<'_>) -> Reply {
    #[derive(Deserialize)]
    struct Named<'a> {
        #[serde(borrow)]
        namespace: &'a RawValue,
    }
    #[derive(Deserialize)]
    struct Request {
        #[serde(default, deserialize_with = "or_default")]
        properties: BTreeMap<String, String>,
    }
    let body = call.read_body().await?;
    let namespace = parse_name(body.skim::<Named<'_>>()?.namespace)?;
    namespaces::require_may_create(call.context(), &namespace).await?;
    let Request { properties } = body.parse().await?;
    namespaces::create(call.context(), &namespace, &properties).await?;
    reply::json(&json!({"namespace": namespace, "properties": properties}))
}

/// The route's rule has found it already.
pub(crate) async fn exists(_: InNamespace<'_>) -> Reply {
    reply::no_content()
}

pub(crate) async fn load(call: InNamespace<'_>) -> Reply {
    let properties = namespaces::properties(call.context(), &call.namespace).await?;
    reply::json(&json!({"namespace": call.namespace, "properties": properties}))
}

pub(crate) async fn update(call: InNamespace<'_>) -> Reply {
    #[derive(Deserialize)]
    struct Request {
        #[serde(default, deserialize_with = "or_default")]
        updates: BTreeMap<String, String>,
        #[serde(default, deserialize_with = "or_default")]
        removals: BTreeSet<String>,
    }
    let Request { updates, removals } = call.json().await?;
    let removed = namespaces::update(call.context(), &call.namespace, &updates, &removals).await?;
    let updated: Vec<_> = updates.keys().collect();
    reply::json(&json!({"updated": updated, "missing": &removals - &removed, "removed": removed}))
}

pub(crate) async fn drop(call: InNamespace<'_>) -> Reply {
    namespaces::drop(call.context(), &call.namespace).await?;
    reply::no_content()
}
