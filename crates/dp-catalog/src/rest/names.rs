//! Names in a body, which are read before the caller is known to be allowed the rest.

use dp_catalog_metadata::json;
use dp_catalog_store::error::{Result, fail};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// More than the longest identifier takes with every character escaped.
const LONGEST_NAME: usize = 16 << 10;

pub(super) fn parse_name<T: DeserializeOwned>(name: &RawValue) -> Result<T> {
    if name.get().len() > LONGEST_NAME {
        fail!(BadRequest, "a name needs 1 to 255 characters");
    }
    Ok(json::parse(name.get().as_bytes())?)
}
