use std::collections::BTreeMap;

use serde_json::{Map, Value};
use zeroize::Zeroizing;

use super::{Field, assemble, decode, json, parse, properties};
use crate::keys::names_expiry;
use crate::{Credentials, CredentialsError, CredentialsErrorKind, well_known_key};

/// Which of a store's fields supplies which credential key.
///
/// Fields that are not mapped are kept. Their well-known spellings and an expiry field are
/// understood as in files.
///
/// ```
/// use dp_security::store::Fields;
///
/// let fields = Fields::new().map("password", "db_pass");
/// let credentials = fields.read(br#"{"USERNAME": "etl", "db_pass": "secret"}"#)?;
/// assert_eq!(credentials.key_names(), "password, username");
/// # Ok::<(), dp_security::CredentialsError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Fields {
    by_key: BTreeMap<String, String>,
    single_key: Option<String>,
}

impl Fields {
    /// Takes each field under its own name.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the whole secret, less its final line ending, as the value of `key`.
    pub fn single(key: impl Into<String>) -> Self {
        Self { single_key: Some(key.into()), ..Self::default() }
    }

    /// Takes `key` from `field`, which the secret must have.
    #[must_use]
    pub fn map(mut self, key: impl Into<String>, field: impl Into<String>) -> Self {
        self.by_key.insert(key.into(), field.into());
        self
    }

    /// Reads a secret that is a flat JSON object or in the format of a properties file.
    pub fn read(&self, secret: &[u8]) -> Result<Credentials, CredentialsError> {
        if let Some(key) = &self.single_key {
            return self.read_pairs(parse(secret, Some(key))?.iter());
        }
        let text = decode(secret)?;
        if text.trim_start().starts_with('{') {
            return self.rename(json::parse(&text)?);
        }
        // A bare secret with `=` in it reads as a property, whose name must never be printed.
        let fields = properties::parse(&text)?;
        if !fields.iter().any(|field| self.expects(field) && !field.is_bare()) {
            return Err(CredentialsError::invalid(
                "it is neither a JSON object nor key=value lines with a known key; if it is one \
                 value, name its key, as in `key = \"password\"`",
            ));
        }
        self.rename(fields)
    }

    /// Reads a secret that is one object in a store's reply.
    pub fn read_object(
        &self,
        object: &Map<String, Value>,
    ) -> Result<Credentials, CredentialsError> {
        self.rename(object.iter().filter_map(|(name, value)| json::field(name, value)).collect())
    }

    /// Reads a secret whose fields the store keeps apart.
    pub fn read_pairs<'a>(
        &self,
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Credentials, CredentialsError> {
        let field = |(name, value): (&str, &str)| Field::new(name, Zeroizing::new(value.into()));
        self.rename(pairs.into_iter().map(field).collect())
    }

    fn expects(&self, field: &Field) -> bool {
        self.maps(field) || well_known_key(&field.name).is_some()
    }

    fn maps(&self, field: &Field) -> bool {
        self.by_key.values().any(|name| *name == field.name)
    }

    fn rename(&self, mut found: Vec<Field>) -> Result<Credentials, CredentialsError> {
        if found.is_empty() {
            return Err(CredentialsError::invalid("it is empty"));
        }
        let mut mapped = Vec::new();
        for (key, name) in &self.by_key {
            let Some(field) = found.iter().rfind(|field| field.name == *name) else {
                return Err(missing(key, name, found));
            };
            mapped.push(Field { quirks: field.quirks, ..Field::new(key, field.value.clone()) });
        }
        let maps_expiry = self.by_key.keys().any(|key| names_expiry(key));
        found.retain(|field| !(self.maps(field) || maps_expiry && names_expiry(&field.name)));
        // The last field for a key wins.
        found.extend(mapped);
        assemble(found)
    }
}

impl From<&BTreeMap<String, String>> for Fields {
    /// From a definition's `fields`: credential keys, each with the name of its field.
    fn from(by_key: &BTreeMap<String, String>) -> Self {
        Self { by_key: by_key.clone(), single_key: None }
    }
}

fn missing(key: &str, name: &str, found: Vec<Field>) -> CredentialsError {
    let found = found.into_iter().fold(Credentials::builder(), |all, field| {
        all.put_parsed(field.name, field.value, field.quirks)
    });
    let names = found.build().key_names();
    let message = format!("it has no field `{name}` to take `{key}` from; found: {names}");
    CredentialsError::new(CredentialsErrorKind::MissingKey, message)
}
