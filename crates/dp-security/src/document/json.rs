use std::collections::BTreeMap;

use serde_json::Value;
use zeroize::Zeroizing;

use super::Field;
use crate::{CredentialsError, WipedBytes, WipedJson};

/// Reads a flat object, such as AWS's `credential_process` output.
pub(super) fn parse(text: &str) -> Result<Vec<Field>, CredentialsError> {
    // The parser's own message can quote the text.
    let object: BTreeMap<String, WipedJson> = serde_json::from_str(text).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        CredentialsError::invalid(format_args!(
            "it is not a valid JSON object (line {line}, column {column})"
        ))
    })?;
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
