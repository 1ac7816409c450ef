//! Copying an object within the store.

use aws_sdk_s3::types::MetadataDirective;
use dp_fs::{Error, ErrorKind, Metadata, Result};
use futures::{StreamExt, TryStreamExt, stream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::object::{Object, etag, user_metadata};
use crate::session::S3Session;
use crate::write::{Multipart, PART_RULES, Receipt, confirmed, part_number};

const LARGEST_SINGLE_COPY: u64 = 5_000_000_000;
const COPY_PART_SIZE: u64 = 512 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

impl S3Session {
    pub(crate) async fn copy_object(
        &self,
        from: Object<'_>,
        source: &Metadata,
        to: Object<'_>,
        replace: bool,
    ) -> Result<()> {
        let head = self
            .clients
            .send(from.bucket, |s3| s3.head_object().bucket(from.bucket).key(from.key).send())
            .await;
        let head = match head {
            // It has no body to say whether the keys are at fault, which `head` finds out.
            Err(failure) if matches!(failure.status, Some(400 | 403)) => {
                self.head(from).await?;
                return Err(Error::from(failure).with_kind(ErrorKind::Temporary));
            }
            head => head?,
        };
        // An object that another tool wrote has no recorded time, and its copy would look newer.
        let mut metadata = user_metadata(source.modified).unwrap_or_default();
        metadata.extend(head.metadata.clone().unwrap_or_default());
        macro_rules! like_the_source {
            ($request:expr) => {
                $request
                    .bucket(to.bucket)
                    .key(to.key)
                    .set_metadata(Some(metadata.clone()))
                    .set_content_type(head.content_type.clone())
                    .set_content_encoding(head.content_encoding.clone())
                    .set_content_disposition(head.content_disposition.clone())
                    .set_content_language(head.content_language.clone())
                    .set_cache_control(head.cache_control.clone())
            };
        }

        // Many stores ignore a condition on a single copy, but honour it on a completion.
        if source.size > LARGEST_SINGLE_COPY || !replace {
            let begun = self
                .clients
                .send(to.bucket, |s3| like_the_source!(s3.create_multipart_upload()).send());
            return self
                .copy_parts(
                    from,
                    source,
                    to,
                    &Multipart::new(to, begun.await?.upload_id, !replace)?,
                )
                .await;
        }
        let sent = self.clients.send(to.bucket, |s3| {
            let copy =
                like_the_source!(s3.copy_object()).metadata_directive(MetadataDirective::Replace);
            copy.copy_source(copy_source(from)).set_copy_source_if_match(etag(source)).send()
        });
        confirmed(sent.await?.copy_object_result().and_then(|result| result.e_tag())).map(drop)
    }

    async fn copy_parts(
        &self,
        from: Object<'_>,
        source: &Metadata,
        to: Object<'_>,
        upload: &Multipart,
    ) -> Result<()> {
        let copied = async {
            let ranges = stream::iter((0..).zip(part_ranges(source.size)));
            let copies = ranges.map(Ok).try_for_each_concurrent(
                PART_RULES.concurrency,
                |(index, range)| async move {
                    let sent = self.clients.send(to.bucket, |s3| {
                        let copy = s3
                            .upload_part_copy()
                            .bucket(to.bucket)
                            .key(to.key)
                            .upload_id(&upload.id);
                        copy.part_number(part_number(index))
                            .copy_source(copy_source(from))
                            .set_copy_source_if_match(etag(source))
                            .set_copy_source_range(range.clone())
                            .send()
                    });
                    let version = confirmed(
                        sent.await?.copy_part_result().and_then(|result| result.e_tag()),
                    )?;
                    upload.record(index, Receipt { etag: format!("\"{version}\""), crc: None });
                    Result::<()>::Ok(())
                },
            );
            copies.await?;
            self.complete_multipart(upload).await.map(drop)
        };
        let copied = copied.await;
        if copied.is_err()
            && let Err(error) = self.abort_multipart(to, &upload.id).await
        {
            tracing::warn!(%error, "the parts of an unfinished copy could not be discarded");
        }
        copied
    }
}

fn copy_source(Object { bucket, key }: Object<'_>) -> String {
    format!("{bucket}/{}", utf8_percent_encode(key, ESCAPED))
}

/// The range header of each part. S3 refuses a range on a small object, so a single part has none.
fn part_ranges(size: u64) -> Vec<Option<String>> {
    let part_size = COPY_PART_SIZE.max(size.div_ceil(PART_RULES.max_parts));
    if size <= part_size {
        return vec![None];
    }
    let range = |index: u64| {
        dp_fs::ByteRange::Bounded(index * part_size..size.min((index + 1) * part_size))
    };
    (0..size.div_ceil(part_size)).map(|index| range(index).http_header()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_cover_the_object_in_at_most_ten_thousand_parts() {
        assert_eq!(part_ranges(0), [None]);
        let expected = ["bytes=0-536870911", "bytes=536870912-536870912"];
        assert_eq!(part_ranges(COPY_PART_SIZE + 1), expected.map(|range| Some(range.to_owned())));
        assert_eq!(part_ranges(40 << 40).len(), 10_000);
    }
}
