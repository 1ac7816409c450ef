//! Where things go in a warehouse.

use dp_vending::{Location, safe_segment};
use uuid::Uuid;

use super::Catalog;
use crate::error::{Error, Result, fail};
use crate::names::{Ident, Namespace};
use crate::stamps::new_id;
use crate::store::catalogs;

impl Catalog {
    pub(crate) fn folder_of(&self, namespace: &Namespace) -> Result<Location> {
        let names: Vec<_> = namespace.levels().map(safe_segment).collect();
        Ok(self.warehouse().join(&names.join("/"))?)
    }

    /// A folder that nothing has ever been in.
    pub(crate) fn new_location(&self, ident: &Ident) -> Result<Location> {
        let name = format!("{}-{}", safe_segment(&ident.name), new_id());
        Ok(self.folder_of(&ident.namespace)?.join(&name)?)
    }

    pub(crate) fn require_in_warehouse(&self, location: &Location) -> Result<()> {
        let warehouse = self.warehouse();
        if !warehouse.contains(location) || warehouse == location {
            fail!(Unsafe, "{location} is not inside the catalog's warehouse, {warehouse}");
        }
        Ok(())
    }

    /// Its folder here, and that of other JDBC catalogs, which use the levels as they are.
    pub(super) fn folders_of(&self, namespace: &Namespace) -> Vec<Location> {
        let as_it_is = self.warehouse().join(&namespace.as_str().replace('.', "/"));
        self.folder_of(namespace).into_iter().chain(as_it_is).collect()
    }

    /// Whether `location` is or holds a warehouse or the folder of a namespace, of any catalog.
    pub(super) async fn is_common_ground(&self, location: &Location) -> Result<bool> {
        let neighbours = self.neighbours(location).await?;
        for catalog in neighbours.iter().map(|catalog| &**catalog).chain([self]) {
            let namespaces = catalog.backend().await?.namespaces().await?;
            let mut folders = namespaces.iter().flat_map(|name| catalog.folders_of(name));
            if location.contains(catalog.warehouse()) || folders.any(|f| location.contains(&f)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) async fn require_own_ground(&self, location: &Location) -> Result<()> {
        if self.is_common_ground(location).await? {
            fail!(
                Unsafe,
                "{location} is or holds the folder of a namespace or a warehouse; choose a folder in it"
            );
        }
        Ok(())
    }

    /// Whether `location` is outside this catalog's warehouse, and overlaps another's.
    pub(super) async fn is_foreign_ground(&self, location: &Location) -> Result<bool> {
        Ok(!self.warehouse().contains(location)
            && !catalogs::sharing(&mut self.store.reader(), &self.id, location).await?.is_empty())
    }
}

/// How many hex digits of its record's id a metadata file has at the start of its UUID.
const MARK_LENGTH: usize = 16;

/// The number and the rest of the name of a metadata file.
fn name_parts(pointer: &str) -> Option<(&str, &str)> {
    pointer.rsplit('/').next()?.split_once('-')
}

/// The name of the metadata file after `previous`.
///
/// It is marked with the record's id, so that the one write that swaps a pointer also says whose
/// it is, in a place that no writer of files can change.
pub(super) fn next_file_name(record_id: &str, previous: Option<&str>) -> Result<String> {
    let number = previous.and_then(name_parts).and_then(|(number, _)| number.parse::<u32>().ok());
    let next = number.map_or(0, |number| number.saturating_add(1));
    let digits = format!("{record_id:.MARK_LENGTH$}{}", &new_id()[MARK_LENGTH..]);
    Ok(format!("{next:05}-{}.metadata.json", Uuid::try_parse(&digits).map_err(Error::internal)?))
}

/// The start of the id of the record that [`next_file_name`] made `pointer` for, if it did.
pub(super) fn mark_of(pointer: &str) -> Option<String> {
    let uuid = Uuid::try_parse(name_parts(pointer)?.1.strip_suffix(".metadata.json")?).ok()?;
    Some(uuid.simple().to_string()[..MARK_LENGTH].to_owned())
}

/// `locations`, less those that lie in another of them.
pub(super) fn outermost(mut locations: Vec<Location>) -> Vec<Location> {
    locations.sort();
    locations.dedup();
    let all = locations.clone();
    locations.retain(|inner| !all.iter().any(|outer| outer != inner && outer.contains(inner)));
    locations
}
