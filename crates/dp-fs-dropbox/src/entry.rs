//! Files and folders as Dropbox describes them.

use std::time::SystemTime;

use dp_fs::{Metadata, Version};
use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) path_lower: Option<String>,
    #[serde(flatten)]
    pub(crate) kind: Kind,
}

#[derive(Deserialize)]
#[serde(tag = ".tag", rename_all = "snake_case")]
pub(crate) enum Kind {
    File(File),
    Folder {},
    Deleted {},
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct File {
    pub(crate) rev: String,
    pub(crate) size: u64,
    pub(crate) content_hash: Option<String>,
    client_modified: jiff::Timestamp,
    server_modified: Option<jiff::Timestamp>,
    is_downloadable: Option<bool>,
}

impl Kind {
    pub(crate) fn metadata(&self) -> Option<Metadata> {
        match self {
            Self::File(file) => Some(file.metadata()),
            Self::Folder {} => Some(Metadata::directory()),
            Self::Deleted {} => None,
        }
    }
}

impl File {
    pub(crate) fn metadata(&self) -> Metadata {
        if self.is_downloadable == Some(false) {
            return Metadata::other();
        }
        Metadata::file(self.size)
            .with_modified(SystemTime::try_from(self.client_modified).ok())
            .with_stored(self.server_modified.and_then(|time| SystemTime::try_from(time).ok()))
            .with_version(self.version())
    }

    pub(crate) fn version(&self) -> Version {
        Version::new(&self.rev)
    }
}
