//! Files as objects: their names, times and ETags.

use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{DateTime, TimeDelta, Utc};
use dp_fs::{EntryKind, ErrorKind, FilePath, Metadata, Version, Versions};
use object_store::path::Path;
use object_store::{ObjectMeta, Result};

use crate::ConnectionStore;
use crate::error::{convert, convert_lookup, refuse};

/// The file of an object. A location's text is its name: nothing is encoded or decoded.
pub(crate) fn file_at(location: &Path) -> dp_fs::Result<FilePath> {
    match FilePath::parse(location.as_ref())? {
        // On S3 this would name the key that the root's prefix starts with, which is outside it.
        root if root.is_root() => {
            Err(dp_fs::Error::from(ErrorKind::IsADirectory).during("use", root))
        }
        file => Ok(file),
    }
}

pub(crate) fn location_of(path: &FilePath) -> Result<Path> {
    // object_store's own error would print the control character as it is.
    Path::parse(path.as_str()).map_err(|_| {
        let reason = "an object's name cannot hold a control character";
        let error = dp_fs::Error::new(ErrorKind::InvalidName, reason)
            .with_advice("rename it where it is stored");
        convert(error.during("use", path), &Path::ROOT)
    })
}

impl ConnectionStore {
    /// The regular file at `location`.
    pub(crate) async fn find_file(&self, location: &Path) -> Result<(FilePath, Metadata)> {
        let lookup = |error| convert_lookup(error, location);
        let file = file_at(location).map_err(lookup)?;
        let metadata = self.connection.stat(&file).await.map_err(lookup)?;
        match metadata.kind {
            EntryKind::File => Ok((file, metadata)),
            EntryKind::Directory => {
                Err(refuse(ErrorKind::NotFound, "use", location, "it is a folder"))
            }
            EntryKind::Other => {
                Err(refuse(ErrorKind::Unsupported, "use", location, "it is not a regular file"))
            }
        }
    }

    /// `metadata` with a true size, which for an exported document takes an export.
    pub(crate) async fn measure(&self, location: &Path, metadata: Metadata) -> Result<Metadata> {
        if metadata.is_size_known {
            return Ok(metadata);
        }
        let reader = self.connection.read(location.as_ref()).await;
        Ok(reader.map_err(|error| convert_lookup(error, location))?.metadata().clone())
    }

    pub(crate) fn describe(&self, location: Path, metadata: &Metadata) -> ObjectMeta {
        ObjectMeta {
            location,
            last_modified: metadata.modified.and_then(date).unwrap_or(DateTime::UNIX_EPOCH),
            size: metadata.size,
            e_tag: self.e_tag(metadata.version.as_ref()),
            version: None,
        }
    }

    pub(crate) fn e_tag(&self, version: Option<&Version>) -> Option<String> {
        match self.connection.capabilities().versions {
            Versions::Strong => Some(format!("\"{}\"", version?)),
            Versions::Weak if self.uses_weak_e_tags => Some(format!("W/\"{}\"", version?)),
            Versions::Weak => None,
        }
    }
}

/// The version that a strong ETag was made from.
pub(crate) fn version_in(e_tag: &str) -> Version {
    Version::new(e_tag.trim_matches('"'))
}

/// chrono's own conversion panics on a time that is out of its range, which a server may send.
pub(crate) fn date(time: SystemTime) -> Option<DateTime<Utc>> {
    let since_epoch = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => TimeDelta::from_std(after).ok()?,
        Err(before) => -TimeDelta::from_std(before.duration()).ok()?,
    };
    DateTime::UNIX_EPOCH.checked_add_signed(since_epoch)
}
