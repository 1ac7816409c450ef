//! Reading JSON, with errors that say where the fault is and never repeat a value.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::error::{Fault, Result, fail};
use crate::heavy::compute;

/// Well below the parser's own limit, so that whatever is accepted can be read again once stored.
pub(crate) const DEEPEST_NESTING: usize = 100;

/// Reads a request, or a file that a person wrote.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    if depth(bytes) > DEEPEST_NESTING {
        fail!(BadRequest, "the JSON is nested deeper than the limit of {DEEPEST_NESTING} levels");
    }
    parse_stored(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

pub(crate) fn parse_stored<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let malformed = |place: &str, error: &serde_json::Error| {
        let text = error.to_string();
        let cause = match text.rsplit_once(", expected ") {
            Some((_, expected)) => format!("expected {expected}"),
            None => text,
        };
        Fault::BadRequest.because(format_args!("malformed JSON{place}: {cause}"))
    };
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    let value = compute(bytes.len(), || serde_path_to_error::deserialize(&mut reader));
    let value = value.map_err(|error| {
        // Only the top level is named, since a key further down may be a misplaced secret.
        let field = error.path().iter().next().filter(|_| error.inner().is_data());
        malformed(&field.map(|field| format!(" in `{field}`")).unwrap_or_default(), error.inner())
    })?;
    reader.end().map_err(|error| malformed("", &error))?;
    Ok(value)
}

fn depth(bytes: &[u8]) -> usize {
    let (mut depth, mut deepest, mut in_string, mut is_escaped) = (0_usize, 0, false, false);
    for byte in bytes {
        match (in_string, byte) {
            _ if is_escaped => is_escaped = false,
            (true, b'\\') => is_escaped = true,
            (_, b'"') => in_string = !in_string,
            (false, b'[' | b'{') => depth += 1,
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Reads `null` as the default, since clients send it for what they leave out.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
