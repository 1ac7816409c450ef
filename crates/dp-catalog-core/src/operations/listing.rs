//! Lists, filtered by what the user may use. The work of a page grows with the page.

use std::collections::BTreeMap;
use std::sync::Arc;

use dp_catalog_store::error::Result;
use dp_catalog_store::grants::{self, Listed};
use dp_catalog_store::names::{Ident, Namespace};
use dp_catalog_store::{Entity, Kind};

use crate::access::Need;
use crate::cache::Securable;
use crate::context::RequestContext;

const LARGEST_BATCH: usize = 1000;

/// At least the first `count` tables or views after the name `after`. The chain of `cx` ends at
/// `namespace`.
pub async fn relations(
    cx: RequestContext<'_>,
    kind: Kind,
    namespace: &Namespace,
    after: &str,
    count: usize,
) -> Result<Vec<Ident>> {
    let (mut visible, mut after, mut limit) =
        (Vec::new(), after.to_owned(), count.min(LARGEST_BATCH));
    while visible.len() < count {
        let batch = cx.backend().await?.entries_after(namespace, &after, limit as i64).await?;
        let Some(last) = batch.last() else { break };
        after.clone_from(&last.ident.name);
        let is_last = batch.len() < limit;
        let of_kind = batch.into_iter().filter(|entry| entry.kind == kind);
        visible.extend(
            readable(cx, kind, namespace, of_kind.map(|entry| entry.ident).collect()).await?,
        );
        if is_last {
            break;
        }
        limit = LARGEST_BATCH.min(2 * limit);
    }
    Ok(visible)
}

async fn readable(
    cx: RequestContext<'_>,
    kind: Kind,
    namespace: &Namespace,
    mut idents: Vec<Ident>,
) -> Result<Vec<Ident>> {
    if cx.rights.owns(cx.chain) {
        return Ok(idents);
    }
    let names: Vec<_> = idents.iter().map(|ident| ident.name.as_str()).collect();
    let mut listed =
        grants::on_listed(&mut cx.reader(), &cx.catalog.id, kind, namespace, &names).await?;
    let blank = Entity::new(None, kind, "", "");
    idents.retain(|ident| {
        let Listed { owner_id, grants } = listed.remove(&ident.name).unwrap_or_default();
        let entity = Some(Arc::new(Entity { owner_id, ..blank.clone() }));
        let chain =
            cx.chain.with_relation(kind, ident, Securable { entity, grants: Arc::new(grants) });
        cx.rights.may(Need::Read, &chain)
    });
    Ok(idents)
}

/// The first `count` namespaces in `parent` after the name `after`. One shows if it may be used, or
/// leads to one that may.
pub async fn namespaces(
    cx: RequestContext<'_>,
    parent: Option<&Namespace>,
    after: &str,
    count: usize,
) -> Result<Vec<Namespace>> {
    // Each child, with itself and all that lies below it.
    let mut children = BTreeMap::<_, Vec<_>>::new();
    for namespace in cx.backend().await?.namespaces().await? {
        let child = namespace.lineage().into_iter().find(|level| level.parent().as_ref() == parent);
        if let Some(child) = child.filter(|child| child.as_str() > after) {
            children.entry(child).or_default().push(namespace);
        }
    }
    let mut visible = Vec::new();
    for (child, family) in children {
        if visible.len() == count {
            break;
        }
        for namespace in &family {
            if cx.owns_catalog() || cx.rights.may(Need::Reach, &cx.chain_to(namespace).await?) {
                visible.push(child);
                break;
            }
        }
    }
    if let Some(parent) = parent.filter(|_| visible.is_empty() && after.is_empty()) {
        cx.namespace(parent, Need::Reach).await?;
    }
    Ok(visible)
}
