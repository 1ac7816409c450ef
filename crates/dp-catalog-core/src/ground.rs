//! The folders that belong to no table: warehouses and namespaces' folders, of any catalog.

use std::sync::Arc;

use dp_catalog_store::catalogs;
use dp_catalog_store::error::{Error, Fault, Result, fail};
use dp_vending::Location;

use crate::catalog::Catalog;
use crate::service::Service;

/// The catalogs other than `catalog` whose warehouse overlaps `location`.
pub(crate) async fn neighbours(
    service: &Service,
    catalog: &Catalog,
    location: &Location,
) -> Result<Vec<Arc<Catalog>>> {
    let mut neighbours = Vec::new();
    for entity in catalogs::sharing(&mut service.store.reader(), &catalog.id, location).await? {
        let opened = async {
            service.cache.catch_up().await?;
            let catalog = service.catalog(&entity).await?;
            catalog.backend().await?;
            Ok(catalog)
        };
        neighbours.push(Box::pin(opened).await.map_err(|error: Error| {
            tracing::warn!("the catalog {} cannot be opened: {error}", entity.name);
            Fault::Unavailable.because(format_args!(
                "another catalog shares {location} and cannot be asked about it; the server's log \
                 names the catalog to mend or drop"
            ))
        })?);
    }
    Ok(neighbours)
}

/// Whether `location` is or holds a warehouse or the folder of a namespace, of any catalog.
pub(crate) async fn is_common(
    service: &Service,
    catalog: &Catalog,
    location: &Location,
) -> Result<bool> {
    let neighbours = neighbours(service, catalog, location).await?;
    for catalog in neighbours.iter().map(|catalog| &**catalog).chain([catalog]) {
        let (warehouse, namespaces) =
            (catalog.warehouse(), catalog.backend().await?.namespaces().await?);
        let mut folders = namespaces.iter().flat_map(|name| warehouse.folders_of(name));
        if location.contains(warehouse.location()) || folders.any(|f| location.contains(&f)) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) async fn require_not_common(
    service: &Service,
    catalog: &Catalog,
    location: &Location,
) -> Result<()> {
    if is_common(service, catalog, location).await? {
        fail!(
            Unsafe,
            "{location} is or holds the folder of a namespace or a warehouse; choose a folder in it"
        );
    }
    Ok(())
}

/// Whether `location` is outside the warehouse of `catalog`, and overlaps another's.
pub(crate) async fn is_foreign(
    service: &Service,
    catalog: &Catalog,
    location: &Location,
) -> Result<bool> {
    Ok(!catalog.warehouse().location().contains(location)
        && !catalogs::sharing(&mut service.store.reader(), &catalog.id, location).await?.is_empty())
}

/// `locations`, less those that lie in another of them.
pub(crate) fn outermost(mut locations: Vec<Location>) -> Vec<Location> {
    locations.sort();
    locations.dedup();
    let all = locations.clone();
    locations.retain(|inner| !all.iter().any(|outer| outer != inner && outer.contains(inner)));
    locations
}
