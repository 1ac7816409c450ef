use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::error::{Fault, Result};

/// What an entity is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Metalake,
    Catalog,
    /// A namespace.
    Schema,
    Table,
    View,
    User,
    Group,
    Role,
}

impl Kind {
    const ALL: [Self; 8] = [
        Self::Metalake,
        Self::Catalog,
        Self::Schema,
        Self::Table,
        Self::View,
        Self::User,
        Self::Group,
        Self::Role,
    ];

    pub fn parse(text: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(text));
        found.ok_or_else(|| {
            let names = Self::ALL.map(Self::as_str).join(", ");
            Fault::BadRequest.because(format_args!("`type` must be one of: {names}"))
        })
    }

    /// As it is stored, and as the management API writes it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Metalake => "metalake",
            Self::Catalog => "catalog",
            Self::Schema => "schema",
            Self::Table => "table",
            Self::View => "view",
            Self::User => "user",
            Self::Group => "group",
            Self::Role => "role",
        }
    }

    /// As it starts a message, and as it stands in the name of a Java exception.
    pub fn title(self) -> &'static str {
        match self {
            Self::Metalake => "Metalake",
            Self::Catalog => "Catalog",
            Self::Schema => "Namespace",
            Self::Table => "Table",
            Self::View => "View",
            Self::User => "User",
            Self::Group => "Group",
            Self::Role => "Role",
        }
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
