//! Reading objects: whole, in ranges, and on conditions.

use std::ops::Range;
use std::sync::OnceLock;

use dp_fs::{ByteRange, Bytes, ErrorKind, Metadata, ReadOptions, Reader};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{
    Error, GetOptions, GetRange, GetResult, GetResultPayload, ObjectMeta, Result, coalesce_ranges,
};

use crate::ConnectionStore;
use crate::describe::{date, file_at};
use crate::error::{convert, convert_lookup, refuse};

impl ConnectionStore {
    pub(crate) async fn get_object(
        &self,
        location: &Path,
        options: GetOptions,
    ) -> Result<GetResult> {
        if options.version.is_some() {
            return Err(unsupported(location, "a connection reads only a file's current version"));
        }
        let (metadata, chunks) = if options.head {
            let (_, metadata) = self.find_file(location).await?;
            (self.measure(location, metadata).await?, stream::empty().boxed())
        } else {
            let reader = self.open(location, byte_range(options.range.as_ref())).await?;
            let location = location.clone();
            (
                reader.metadata().clone(),
                reader.map_err(move |error| convert(error, &location)).boxed(),
            )
        };
        // A reader is bound to the version that it describes, so no write gets past this check.
        let meta = self.describe(location.clone(), &metadata);
        check_conditions(&options, &meta, &metadata)?;
        let range = match &options.range {
            Some(range) => range.as_range(meta.size).map_err(|fault| bad_range(location, fault))?,
            None => 0..meta.size,
        };
        let (attributes, extensions) = Default::default();
        Ok(GetResult {
            payload: GetResultPayload::Stream(chunks),
            meta,
            range,
            attributes,
            extensions,
        })
    }

    /// Fetches nearby ranges together, and all of them from one version.
    pub(crate) async fn read_ranges(
        &self,
        location: &Path,
        ranges: &[Range<u64>],
    ) -> Result<Vec<Bytes>> {
        if let Some(range) = ranges.iter().find(|range| range.start > range.end) {
            return Err(bad_range(location, format_args!("{range:?} ends before it starts")));
        }
        // Checked here, since `coalesce_ranges` panics on a range that starts past the end.
        let needed = ranges.iter().map(|range| range.start + u64::from(!range.is_empty())).max();
        let first_seen = &OnceLock::new();
        let fetch = |range: Range<u64>| async move {
            let reader = self.open(location, range.into()).await?;
            let found = reader.metadata();
            if first_seen.get_or_init(|| found.clone()).differs_from(found) {
                let reason = "the file changed between two of the ranges";
                return Err(refuse(ErrorKind::Changed, "read", location, reason));
            }
            if needed > Some(found.size) {
                let fault = format!("a range starts past the file's {} bytes", found.size);
                return Err(bad_range(location, fault));
            }
            reader.bytes().await.map_err(|error| convert(error, location))
        };
        coalesce_ranges(ranges, fetch, self.coalesce_gap).await
    }

    async fn open(&self, location: &Path, range: ByteRange) -> Result<Reader> {
        let options = ReadOptions::new().range(range);
        let opened = async { self.connection.read_with(file_at(location)?, options).await };
        opened.await.map_err(|error| convert_lookup(error, location))
    }
}

fn byte_range(range: Option<&GetRange>) -> ByteRange {
    match range {
        None => ByteRange::All,
        Some(GetRange::Bounded(range)) => ByteRange::Bounded(range.clone()),
        Some(GetRange::Offset(start)) => ByteRange::From(*start),
        Some(GetRange::Suffix(length)) => ByteRange::Suffix(*length),
    }
}

/// Refuses a condition that the server gives nothing to judge by, and otherwise applies it.
fn check_conditions(options: &GetOptions, meta: &ObjectMeta, metadata: &Metadata) -> Result<()> {
    let mut tags = [&options.if_match, &options.if_none_match].into_iter().flatten();
    if meta.e_tag.is_none() && tags.any(|tag| tag != "*") {
        let reason = match metadata.version {
            Some(_) => {
                "this server's versions can miss a change, so its files have no ETags; \
                 `danger_use_weak_e_tags` accepts that risk"
            }
            None => "this server tells no version, so its files have no ETags",
        };
        return Err(unsupported(&meta.location, reason));
    }
    let is_about_time = options.if_modified_since.or(options.if_unmodified_since).is_some();
    if is_about_time && metadata.modified.and_then(date).is_none() {
        return Err(unsupported(&meta.location, "this server does not tell when the file changed"));
    }
    options.check_preconditions(meta)
}

fn unsupported(location: &Path, reason: &str) -> Error {
    refuse(ErrorKind::Unsupported, "read", location, reason)
}

fn bad_range(location: &Path, fault: impl std::fmt::Display) -> Error {
    refuse(ErrorKind::InvalidInput, "read", location, fault)
}
