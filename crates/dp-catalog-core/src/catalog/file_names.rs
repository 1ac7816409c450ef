//! The names of metadata files.

use dp_catalog_store::error::{Error, Result};
use dp_catalog_store::stamps::new_id;
use uuid::Uuid;

const PLAIN: &str = ".metadata.json";
const GZIPPED: &str = ".gz.metadata.json";

pub(crate) fn is_gzipped(pointer: &str) -> bool {
    pointer.ends_with(GZIPPED) || pointer.ends_with(".gz")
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
pub(crate) fn next_file_name(
    record_id: &str,
    previous: Option<&str>,
    gzipped: bool,
) -> Result<String> {
    let number = previous.and_then(name_parts).and_then(|(number, _)| number.parse::<u32>().ok());
    let next = number.map_or(0, |number| number.saturating_add(1));
    let digits = format!("{record_id:.MARK_LENGTH$}{}", &new_id()[MARK_LENGTH..]);
    let uuid = Uuid::try_parse(&digits).map_err(Error::internal)?;
    Ok(format!("{next:05}-{uuid}{}", if gzipped { GZIPPED } else { PLAIN }))
}

/// The start of the id of the record that [`next_file_name`] made `pointer` for, if it did.
pub(crate) fn mark_of(pointer: &str) -> Option<String> {
    let (_, rest) = name_parts(pointer)?;
    let uuid = Uuid::try_parse(rest.strip_suffix(GZIPPED).or(rest.strip_suffix(PLAIN))?).ok()?;
    Some(uuid.simple().to_string()[..MARK_LENGTH].to_owned())
}

/// Whether this server wrote `pointer` for the record with this id.
pub(crate) fn is_marked_for(pointer: &str, record_id: &str) -> bool {
    mark_of(pointer).is_some_and(|mark| record_id.starts_with(&mark))
}
