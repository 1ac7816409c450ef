use std::collections::BTreeMap;

use serde_json::Value;
use zeroize::Zeroizing;

use super::Field;
use crate::{CredentialsError, WipedBytes, WipedJson, well_known_key};

/// The one key whose value is itself an object of credentials.
const NESTING_KEY: &str = "serviceAccountKey";

type Object = BTreeMap<String, WipedJson>;

/// Reads a store's object, whose fields a mapping may pick from.
pub(super) fn parse(text: &str) -> Result<Vec<Field>, CredentialsError> {
    fields(&object(text)?)
}

/// Reads a flat object, such as AWS's `credential_process` output.
pub(super) fn parse_flat(text: &str) -> Result<Vec<Field>, CredentialsError> {
    let object = object(text)?;
    let is_usable = |name: &String| well_known_key(name).is_some() || name == NESTING_KEY;
    match object.iter().find(|(_, value)| holds_known_key(&value.0)) {
        Some((name, _)) if !object.keys().any(is_usable) => {
            Err(CredentialsError::invalid(format_args!(
                "its keys are inside `{}`; they must be at the top of the JSON object",
                name.escape_debug()
            )))
        }
        _ => fields(&object),
    }
}

fn object(text: &str) -> Result<Object, CredentialsError> {
    // The parser's own message can quote the text.
    serde_json::from_str(text).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        CredentialsError::invalid(format_args!(
            "it is not a valid JSON object (line {line}, column {column})"
        ))
    })
}

fn holds_known_key(value: &Value) -> bool {
    match value {
        Value::Object(inner) => inner
            .iter()
            .any(|(name, value)| well_known_key(name).is_some() || holds_known_key(value)),
        Value::Array(items) => items.iter().any(holds_known_key),
        _ => false,
    }
}

fn fields(object: &Object) -> Result<Vec<Field>, CredentialsError> {
    let mut known = BTreeMap::new();
    for (name, WipedJson(value)) in object.iter().filter(|(_, value)| !value.0.is_null()) {
        let Some(key) = well_known_key(name) else { continue };
        // A fraction does not keep its digits: 1.10 would be sent as 1.1.
        if value.is_f64() {
            let cause = format_args!("`{key}` is not text; put its value in quotes");
            return Err(CredentialsError::invalid(cause));
        }
        if known.insert(key, value).is_some_and(|other| other != value) {
            let cause = format_args!("it spells `{key}` twice, with different values");
            return Err(CredentialsError::invalid(cause));
        }
    }
    Ok(object.iter().filter_map(|(name, value)| field(name, &value.0)).collect())
}

pub(super) fn field(name: &str, value: &Value) -> Option<Field> {
    let value = match value {
        Value::Null => return None,
        Value::String(text) => text.clone(),
        other => String::from_utf8_lossy(&WipedBytes::json(other)).into_owned(),
    };
    Some(Field::new(name, Zeroizing::new(value)))
}
