//! Metadata files, which never change once written, and are cached by location.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use dp_vending::Location;
use flate2::read::GzDecoder;
use lru::LruCache;
use serde::{Deserialize, Serialize};

use super::Catalog;
use crate::error::{Error, Fault, Result, fail};
use crate::heavy::compute;
use crate::json::{or_default, parse_stored};
use crate::memo::lock;
use crate::secrets::sha256_bytes;
use crate::store::Kind;

const LARGEST_FILE: usize = 64 << 20;
/// What a cached file costs beside its bytes.
const ENTRY_OVERHEAD: usize = 512;

const METADATA_PATH: &str = "write.metadata.path";
/// The properties that make engines write somewhere else than in the table's location.
const PATH_PROPERTIES: [&str; 4] =
    ["write.data.path", METADATA_PATH, "write.object-storage.path", "write.folder-storage.path"];

/// The JSON of a table or view as it is stored, and what the server itself needs of it.
///
/// A writer can overwrite the file, so nothing here decides what is vended or purged.
pub(crate) struct MetadataFile {
    pub(crate) json: Bytes,
    pub(crate) kind: Kind,
    /// Empty for a table of format 1 that has none.
    pub(crate) uuid: String,
    pub(crate) location: String,
    paths: BTreeMap<&'static str, String>,
    pub(crate) allows_purge: bool,
}

impl MetadataFile {
    pub(crate) fn of(metadata: &impl Serialize) -> Result<Arc<Self>> {
        Self::parse(serde_json::to_vec(metadata).map_err(Error::internal)?)
    }

    fn parse(json: Vec<u8>) -> Result<Arc<Self>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Summary {
            table_uuid: Option<String>,
            view_uuid: Option<String>,
            location: String,
            #[serde(default, deserialize_with = "or_default")]
            properties: BTreeMap<String, String>,
        }
        if json.len() > LARGEST_FILE {
            fail!(
                BadRequest,
                "the metadata is past the limit of {} MiB; expire snapshots",
                LARGEST_FILE >> 20
            );
        }
        // Replies embed these bytes, so they must be one object and nothing else.
        if !str::from_utf8(&json).is_ok_and(|text| text.trim_start().starts_with('{')) {
            fail!(BadRequest, "it is not a JSON object");
        }
        let Summary { table_uuid, view_uuid, location, mut properties } = parse_stored(&json)?;
        let path = |key| Some((key, properties.remove(key)?));
        let paths = PATH_PROPERTIES.into_iter().filter_map(path).collect();
        Ok(Arc::new(Self {
            // A copy, since shrinking the buffer would leave a hole beside each cached file.
            json: Bytes::copy_from_slice(&json),
            kind: if view_uuid.is_some() { Kind::View } else { Kind::Table },
            uuid: view_uuid.or(table_uuid).unwrap_or_default().to_ascii_lowercase(),
            location,
            paths,
            allows_purge: properties
                .get("gc.enabled")
                .is_none_or(|on| on.eq_ignore_ascii_case("true")),
        }))
    }

    /// Every place where engines would write, each with the setting that names it.
    pub(super) fn places(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let paths = self.paths.iter().map(|(key, path)| (*key, path.as_str()));
        [("location", self.location.as_str())].into_iter().chain(paths)
    }

    /// The places that differ from those of `base`, checked.
    pub(crate) fn locations_beyond(&self, base: Option<&Self>) -> Result<Vec<Location>> {
        let is_new = |place: &(&str, &str)| base.is_none_or(|b| b.places().all(|p| p != *place));
        let parse = |(key, text)| {
            Location::parse(text).map_err(|e| Fault::Unsafe.because(format_args!("`{key}`: {e}")))
        };
        self.places().filter(is_new).map(parse).collect()
    }

    /// The place that holds the next metadata file, and that file's folder.
    pub(super) fn metadata_home(&self) -> (&str, String) {
        match self.paths.get(METADATA_PATH) {
            Some(path) => (path, path.trim_end_matches('/').to_owned()),
            None => (&self.location, format!("{}/metadata", self.location.trim_end_matches('/'))),
        }
    }
}

/// The hash of a catalog version and a location, since two catalogs may mean two stores by one
/// bucket name.
type FileKey = [u8; 32];

pub(crate) struct MetadataCache {
    /// The files, and their weight together.
    files: Mutex<(LruCache<FileKey, Arc<MetadataFile>>, usize)>,
    capacity: usize,
}

impl MetadataCache {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { files: Mutex::new((LruCache::unbounded(), 0)), capacity }
    }

    fn put(&self, key: FileKey, file: Arc<MetadataFile>) {
        let weight = |file: &MetadataFile| file.json.len() + ENTRY_OVERHEAD;
        if weight(&file) > self.capacity {
            return;
        }
        let (files, size) = &mut *lock(&self.files);
        *size += weight(&file);
        *size -= files.put(key, file).map_or(0, |replaced| weight(&replaced));
        while *size > self.capacity
            && let Some((_, oldest)) = files.pop_lru()
        {
            *size -= weight(&oldest);
        }
    }

    fn forget(&self, key: &FileKey) {
        let (files, size) = &mut *lock(&self.files);
        *size -= files.pop(key).map_or(0, |file| file.json.len() + ENTRY_OVERHEAD);
    }
}

impl Catalog {
    pub(crate) async fn file(&self, pointer: &str) -> Result<Arc<MetadataFile>> {
        let key = self.file_key(pointer);
        let cached = lock(&self.files.files).0.get(&key).cloned();
        match cached {
            Some(file) => Ok(file),
            None => Box::pin(self.read_file(pointer)).await,
        }
    }

    pub(crate) async fn read_file(&self, pointer: &str) -> Result<Arc<MetadataFile>> {
        let bytes = self.storage.read(pointer, LARGEST_FILE).await.map_err(|e| match e.fault {
            Fault::Absent => {
                e.fault.because(format_args!("Failed to open input stream for file: {pointer}"))
            }
            _ => e,
        })?;
        let is_gzipped = pointer.ends_with(".gz.metadata.json") || pointer.ends_with(".gz");
        let file =
            if is_gzipped { compute(LARGEST_FILE, || gunzip(&bytes)) } else { Ok(bytes.into()) };
        let file = file.and_then(MetadataFile::parse).map_err(|error| {
            Fault::BadRequest.because(format_args!("{pointer} is not Iceberg metadata: {error}"))
        })?;
        self.files.put(self.file_key(pointer), Arc::clone(&file));
        Ok(file)
    }

    pub(super) async fn write_file(&self, pointer: &str, file: &Arc<MetadataFile>) -> Result<()> {
        let written = self.storage.write(pointer, file.json.clone()).await;
        written.map_err(|error| match error.fault {
            // As a 404, a missing bucket would pass for a missing table.
            Fault::Absent => Fault::Unavailable.because(error),
            _ => error,
        })?;
        self.files.put(self.file_key(pointer), Arc::clone(file));
        Ok(())
    }

    /// Deletes a file that nothing points to. If that fails, it stays as an orphan.
    pub(crate) async fn discard_file(&self, pointer: &str) {
        self.forget_file(pointer);
        if let Err(error) = self.storage.delete(pointer).await {
            tracing::warn!("an unused metadata file stays: {error}");
        }
    }

    pub(super) fn forget_file(&self, pointer: &str) {
        self.files.forget(&self.file_key(pointer));
    }

    fn file_key(&self, pointer: &str) -> FileKey {
        sha256_bytes(&format!("{} {pointer}", self.version))
    }
}

fn gunzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    let read = GzDecoder::new(bytes).take(LARGEST_FILE as u64 + 1).read_to_end(&mut json);
    read.map(|_| json).map_err(|error| Fault::BadRequest.because(error))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_cache_stays_within_its_bound_and_keeps_the_newest() {
        let file = MetadataFile::of(&json!({"location": "x".repeat(1000)})).unwrap();
        let cache = MetadataCache::new(3 * (file.json.len() + ENTRY_OVERHEAD));
        for number in [1, 2, 3, 4, 4, 5] {
            cache.put([number; 32], Arc::clone(&file));
        }
        let (files, size) = &*lock(&cache.files);
        assert_eq!(files.iter().map(|(key, _)| key[0]).collect::<Vec<_>>(), [5, 4, 3]);
        assert_eq!(*size, cache.capacity);
    }
}
