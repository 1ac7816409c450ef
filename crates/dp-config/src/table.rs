use std::borrow::Cow;
use std::fmt::{self, Display};

use dp_security::value_refusal;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::messages::{explain, unknown_value};
use crate::{ConfigError, ConfigFile};

/// One named table of the file, such as `[remotes.lake]`.
pub struct Table<'a> {
    file: &'a ConfigFile,
    section: String,
    name: Spanned<Cow<'a, str>>,
    entries: DeTable<'a>,
}

impl<'a> Table<'a> {
    pub(crate) fn new(
        file: &'a ConfigFile,
        section: &str,
        name: Spanned<Cow<'a, str>>,
        entries: DeTable<'a>,
    ) -> Self {
        Self { file, section: section.to_owned(), name, entries }
    }

    /// The table's own name: `lake`.
    pub fn name(&self) -> &str {
        self.name.get_ref()
    }

    /// Removes the key `type`, and returns what `types` holds for it.
    pub fn take_type<T: Copy>(&mut self, types: &[(&str, T)]) -> Result<T, ConfigError> {
        let names = || types.iter().map(|(name, _)| *name);
        let given = self.entries.get("type").and_then(|value| value.get_ref().as_str());
        let Some(given) = given else {
            let message =
                format!("it needs a `type`, one of: {}", names().collect::<Vec<_>>().join(", "));
            let misspelt = self.entries.keys().find(|key| {
                strsim::damerau_levenshtein(&key.get_ref().to_lowercase(), "type") <= 1
            });
            return Err(self.error_at(misspelt.unwrap_or(&self.name).span().start, message));
        };
        let found = types.iter().find(|(name, _)| *name == given);
        let found =
            found.ok_or_else(|| self.error("type", unknown_value("type", given, names())))?.1;
        self.entries.remove("type");
        Ok(found)
    }

    /// Reads the table as a `T`. A value that plainly is a secret is refused, whatever its key.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        let table = Spanned::new(self.name.span(), self.entries.clone());
        let parsed = T::deserialize(Deserializer::from(table)).map_err(|error| {
            self.error_at(error.span().unwrap_or(self.name.span()).start, explain(error.message()))
        })?;
        self.refuse_secrets(&self.entries).map(|()| parsed)
    }

    /// Passes over lists, since a command's arguments may hold anything and are never printed.
    fn refuse_secrets(&self, entries: &DeTable<'_>) -> Result<(), ConfigError> {
        entries.values().try_for_each(|value| match value.get_ref() {
            DeValue::Table(inner) => self.refuse_secrets(inner),
            other => match other.as_str().and_then(value_refusal) {
                Some(refusal) => Err(self.error_at(value.span().start, refusal)),
                None => Ok(()),
            },
        })
    }

    /// The error for a `type` that exists, but that this build of the program leaves out.
    pub fn missing_feature(&self, feature: &str) -> ConfigError {
        self.error("type", format_args!("this program was built without the feature `{feature}`"))
    }

    /// An error at the line of `key`, or of the table if it has no such key.
    pub fn error(&self, key: &str, message: impl Display) -> ConfigError {
        self.error_at(self.entries.get(key).map_or(self.name.span(), Spanned::span).start, message)
    }

    fn error_at(&self, offset: usize, message: impl Display) -> ConfigError {
        self.file.error_at(offset, format_args!("in [{}.{}], {message}", self.section, self.name()))
    }
}

impl fmt::Debug for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}.{}]", self.section, self.name())
    }
}
