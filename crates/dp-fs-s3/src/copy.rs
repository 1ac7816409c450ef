//! Copying an object within the store.

use aws_sdk_s3::types::MetadataDirective;
use dp_fs::connector::CopiedPart;
use dp_fs::{ByteRange, ErrorKind, Metadata, Result, WriteOptions};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::attributes::with_headers;
use crate::object::{Object, etag};
use crate::session::S3Session;
use crate::write::{Multipart, PART_RULES, Receipt, confirmed, part_number};

const LARGEST_SINGLE_COPY: u64 = 5_000_000_000;
const COPY_PART_SIZE: u64 = 512 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

impl S3Session {
    /// Makes the copy in one request, or else leaves it to the core to make it in parts.
    pub(crate) async fn copy_object(
        &self,
        from: Object<'_>,
        source: &Metadata,
        to: Object<'_>,
        replace: bool,
    ) -> Result<()> {
        // Many stores ignore a condition on a single copy, but honour it on a completion.
        if source.size > LARGEST_SINGLE_COPY || !replace {
            return Err(ErrorKind::Unsupported.into());
        }
        // An object that another tool wrote has no recorded time, and its copy would look newer.
        let mut options = WriteOptions::like(source);
        options.attributes = source.attributes.clone();
        // The store itself copies the tags.
        let headers = &self.headers(to, &options).without_tags();
        let sent = self.clients.send(to.bucket, |s3| {
            with_headers!(s3.copy_object().bucket(to.bucket).key(to.key), headers)
                .metadata_directive(MetadataDirective::Replace)
                .copy_source(copy_source(from))
                .set_copy_source_if_match(etag(source))
                .send()
        });
        confirmed(sent.await?.copy_object_result().and_then(|result| result.e_tag())).map(drop)
    }

    pub(crate) async fn copy_range(&self, upload: &Multipart, part: &CopiedPart<'_>) -> Result<()> {
        let (Multipart { bucket, key, id, .. }, from) = (upload, self.file(part.from)?);
        // S3 refuses a range on a small object, so a single part has none.
        let range = Some(part.range.clone()).filter(|range| *range != (0..part.source.size));
        let range = range.and_then(|range| ByteRange::Bounded(range).http_header());
        let sent = self.clients.send(bucket, |s3| {
            let copy = s3.upload_part_copy().bucket(bucket).key(key).upload_id(id);
            copy.part_number(part_number(part.index))
                .copy_source(copy_source(from))
                .set_copy_source_if_match(etag(part.source))
                .set_copy_source_range(range.clone())
                .send()
        });
        let version = confirmed(sent.await?.copy_part_result().and_then(|result| result.e_tag()))?;
        upload.record(part.index, Receipt { etag: format!("\"{version}\""), crc: None });
        Ok(())
    }
}

fn copy_source(Object { bucket, key }: Object<'_>) -> String {
    format!("{bucket}/{}", utf8_percent_encode(key, ESCAPED))
}

pub(crate) fn copy_part_size(size: u64) -> u64 {
    COPY_PART_SIZE.max(size.div_ceil(PART_RULES.max_parts))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_object_is_copied_in_at_most_ten_thousand_parts() {
        let parts = |size: u64| size.div_ceil(copy_part_size(size));
        assert_eq!([1, COPY_PART_SIZE + 1, 40 << 40].map(parts), [1, 2, 10_000]);
    }
}
