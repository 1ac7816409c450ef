//! Table and view metadata, and the updates that commits apply to them.
//!
//! Each type keeps the fields that it does not know in `rest`, so a commit loses nothing.

mod create;
mod layout;
mod requirement;
mod schema;
mod snapshots;
mod table;
#[cfg(test)]
mod tests;
mod update;
mod view;

pub(crate) use create::NewTable;
pub(crate) use requirement::Requirement;
pub(crate) use table::TableMetadata;
pub(crate) use update::TableUpdate;
pub(crate) use view::{NewView, ViewMetadata, ViewUpdate};

use std::time::{Duration, Instant};

use crate::error::{Fault, Result, fail};

type Rest = serde_json::Map<String, serde_json::Value>;
type Properties = std::collections::BTreeMap<String, String>;

/// In an update, the id of whatever the same commit added last.
const LAST_ADDED: i32 = -1;

/// Each update may go through all of the metadata, so the limits on sizes alone allow minutes.
const LONGEST_WORK: Duration = Duration::from_secs(10);

fn check_time(started: Instant) -> Result<()> {
    if started.elapsed() > LONGEST_WORK {
        fail!(BadRequest, "the updates take over {LONGEST_WORK:?} to apply; split the commit");
    }
    Ok(())
}

/// Schemas, partition specs, sort orders and view versions.
trait Numbered {
    const NAME: &str;
    /// The id of the first one.
    const FIRST_ID: i32 = 0;

    fn id(&self) -> i32;
    fn set_id(&mut self, id: i32);
    /// Whether both are the same but for their ids.
    fn is_like(&self, other: &Self) -> bool;
}

/// Adds `new` under the next id, unless one like it is there, and returns the id.
fn add_or_reuse<T: Numbered>(all: &mut Vec<T>, mut new: T) -> i32 {
    if let Some(existing) = all.iter().find(|existing| existing.is_like(&new)) {
        return existing.id();
    }
    let id = all.iter().map(|one| one.id().saturating_add(1)).fold(T::FIRST_ID, i32::max);
    new.set_id(id);
    all.push(new);
    id
}

/// The one with `id`, which may be [`LAST_ADDED`].
fn numbered<T: Numbered>(all: &[T], id: i32, last_added: Option<i32>) -> Result<&T> {
    let wanted = if id == LAST_ADDED { last_added } else { Some(id) };
    all.iter().find(|one| Some(one.id()) == wanted).ok_or_else(|| match wanted {
        Some(id) => Fault::BadRequest.because(format_args!("Cannot find {} with id {id}", T::NAME)),
        None => Fault::BadRequest.because(format_args!("no {} was added in this commit", T::NAME)),
    })
}

fn checked_uuid(text: &str) -> Result<String> {
    let uuid = uuid::Uuid::try_parse(text);
    Ok(uuid.map_err(|_| Fault::BadRequest.because("`uuid` must be a UUID"))?.to_string())
}

/// A property that counts something, of which at least one is kept.
fn count_property(properties: &Properties, key: &str, default: usize) -> usize {
    properties.get(key).and_then(|text| text.parse().ok()).unwrap_or(default).max(1)
}
