//! What the metadata of tables and of views have alike.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crate::error::{Fault, Result, fail};

/// The fields that a type does not know, kept so that a commit loses nothing.
pub(crate) type Rest = serde_json::Map<String, serde_json::Value>;
pub(crate) type Properties = std::collections::BTreeMap<String, String>;

/// In an update, the id of whatever the same commit added last.
pub(crate) const LAST_ADDED: i32 = -1;

/// Each update may go through all of the metadata, so the limits on sizes alone allow minutes.
const LONGEST_WORK: Duration = Duration::from_secs(10);

pub(crate) fn check_time(started: Instant) -> Result<()> {
    if started.elapsed() > LONGEST_WORK {
        fail!(BadRequest, "the updates take over {LONGEST_WORK:?} to apply; split the commit");
    }
    Ok(())
}

/// Schemas, partition specs, sort orders and view versions.
pub(crate) trait Numbered {
    const NAME: &str;
    /// The id of the first one.
    const FIRST_ID: i32 = 0;

    fn id(&self) -> i32;
    fn set_id(&mut self, id: i32);
    /// Whether both are the same but for their ids.
    fn is_like(&self, other: &Self) -> bool;
}

/// Adds `new` under the next id, unless one like it is there, and returns the id.
pub(crate) fn add_or_reuse<T: Numbered>(all: &mut Vec<T>, mut new: T) -> i32 {
    if let Some(existing) = all.iter().find(|existing| existing.is_like(&new)) {
        return existing.id();
    }
    let id = all.iter().map(|one| one.id().saturating_add(1)).fold(T::FIRST_ID, i32::max);
    new.set_id(id);
    all.push(new);
    id
}

/// The one with `id`, which may be [`LAST_ADDED`].
pub(crate) fn numbered<T: Numbered>(all: &[T], id: i32, last_added: Option<i32>) -> Result<&T> {
    let wanted = if id == LAST_ADDED { last_added } else { Some(id) };
    all.iter().find(|one| Some(one.id()) == wanted).ok_or_else(|| match wanted {
        Some(id) => Fault::BadRequest.because(format_args!("Cannot find {} with id {id}", T::NAME)),
        None => Fault::BadRequest.because(format_args!("no {} was added in this commit", T::NAME)),
    })
}

pub(crate) fn checked_uuid(text: &str) -> Result<String> {
    let uuid = uuid::Uuid::try_parse(text);
    Ok(uuid.map_err(|_| Fault::BadRequest.because("`uuid` must be a UUID"))?.to_string())
}

/// A property that counts something, of which at least one is kept.
pub(crate) fn count_property(properties: &Properties, key: &str, default: usize) -> usize {
    properties.get(key).and_then(|text| text.parse().ok()).unwrap_or(default).max(1)
}

pub(crate) fn now_ms() -> i64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since.as_millis()).unwrap_or(i64::MAX)
}
