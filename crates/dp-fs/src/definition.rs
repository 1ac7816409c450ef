use std::fmt::{self, Debug};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dp_security::CredentialsResolverRegistry;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{FileSystem, Result};

/// A file system as plain data. It names its resolver by id and has no field for a secret.
pub trait FileSystemDefinition: Debug + Send + Sync {
    /// Makes the file system, with its resolver from `registry`. Nothing is resolved yet.
    fn build(&self, registry: &CredentialsResolverRegistry) -> Result<Arc<dyn FileSystem>>;

    /// Makes the definition's local paths relative to `folder`, where its file lives.
    fn anchor(&mut self, folder: &Path) {
        let _ = folder;
    }
}

/// A duration that is written as people say it, such as `30s` or `2m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct HumanDuration(#[serde(with = "humantime_serde")] pub Duration);

impl<'de> Deserialize<'de> for HumanDuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(DurationOrZero).map(Self)
    }
}

/// Zero is the one number that needs no unit, and so no quotes.
struct DurationOrZero;

impl de::Visitor<'_> for DurationOrZero {
    type Value = Duration;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a duration")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Duration, E> {
        humantime_serde::deserialize(de::value::StrDeserializer::new(text))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Duration, E> {
        match number {
            0 => Ok(Duration::ZERO),
            _ => Err(E::invalid_type(de::Unexpected::Signed(number), &self)),
        }
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Duration, E> {
        self.visit_i64(number.try_into().unwrap_or(i64::MAX))
    }
}

/// Declares a connector's serde definition: the given fields, then those that all share.
///
/// It also writes the private method `setup(&registry)`, which turns the shared fields into a
/// [`Setup`](crate::connector::Setup). The calling crate needs `serde` with `derive`.
#[macro_export]
macro_rules! definition {
    ($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, ::serde::Serialize, ::serde::Deserialize)]
        #[serde(remote = "Self", rename_all = "kebab-case", deny_unknown_fields)]
        pub struct $name {
            $($fields)*
            /// The id of the resolver that supplies the credentials.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub resolver: Option<String>,
            /// The folder at which paths start.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub root: Option<String>,
            /// The longest wait for the server.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub timeout: Option<$crate::HumanDuration>,
            /// How often a temporary fault is retried.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub retries: Option<u32>,
            /// How long a working job waits for its secret and the server to agree again.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            pub rotation_wait: Option<$crate::HumanDuration>,
            /// Write under the final name, for a drop folder that forbids renaming.
            #[serde(default, skip_serializing_if = "std::ops::Not::not")]
            pub danger_write_in_place: bool,
            /// Whether an earlier run logged in, so that the first login waits out a rotation. No
            /// file holds this.
            #[serde(skip)]
            pub has_worked: bool,
        }

        $crate::serde_refusing_secrets!($name);

        impl $name {
            fn setup(
                &self,
                registry: &$crate::security::CredentialsResolverRegistry,
            ) -> $crate::Result<$crate::connector::Setup> {
                let mut settings = $crate::Settings::default();
                settings.timeout = self.timeout.map_or(settings.timeout, |given| given.0);
                settings.retries = self.retries.unwrap_or(settings.retries);
                settings.rotation_wait = self.rotation_wait.map_or(settings.rotation_wait, |given| given.0);
                settings.writes_in_place = self.danger_write_in_place;
                settings.has_worked = self.has_worked;
                $crate::connector::Setup::defined(registry, self.resolver.as_deref(), self.root.as_deref(), settings)
            }
        }
    };
}
