//! Copying a stream of unknown length, such as a pipe.

use std::pin::pin;

use dp_fs::{Bytes, Error, ErrorKind, FilePath, Result, WriteOptions};
use futures::{Stream, TryStreamExt};

use crate::{Event, Observer, Options, Outcome, Place, Summary, tidy};

/// Publishes `chunks` as the file `target`, once they have ended without an error.
///
/// Of the options, `dry_run`, `no_clobber` and `fail_if_empty` apply.
pub async fn copy_stream(
    chunks: impl Stream<Item = Result<Bytes>>,
    target: &Place,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Summary> {
    if target.is_folder || target.path.is_root() {
        return Err(target.error(
            "write to",
            ErrorKind::InvalidInput,
            "a stream has no name, so the target must be a file's",
        ));
    }
    let outcome = if options.no_clobber && target.find().await?.is_some() {
        Outcome::Skipped
    } else if options.dry_run {
        Outcome::Transferred { bytes: 0 }
    } else {
        let (stored, ()) = futures::join!(
            store(chunks, target, options, observer),
            tidy::tidy(&target.connection, [target.parent().path].into())
        );
        match stored {
            Err(error) if options.no_clobber && error.kind() == ErrorKind::AlreadyExists => {
                Outcome::Skipped
            }
            stored => Outcome::Transferred { bytes: stored? },
        }
    };
    let mut summary = Summary::default();
    summary.record(observer, &FilePath::parse(target.path.name().unwrap_or_default())?, outcome);
    Ok(summary)
}

async fn store(
    chunks: impl Stream<Item = Result<Bytes>>,
    target: &Place,
    options: &Options,
    observer: &dyn Observer,
) -> Result<u64> {
    let mut writing = WriteOptions::new();
    writing.if_absent = target.can_refuse_clobbering(options);
    let written = target.connection.upload_with(&target.path, writing, async |upload| {
        let (mut chunks, mut is_empty) = (pin!(chunks), true);
        while let Some(chunk) = chunks.try_next().await? {
            is_empty &= chunk.is_empty();
            observer.observe(Event::Progressed(chunk.len() as u64));
            upload.send(chunk).await?;
        }
        match is_empty && options.fail_if_empty {
            true => Err(target.error("write", ErrorKind::NotFound, "the stream is empty")),
            false => Ok(()),
        }
    });
    let advise = |error: Error| match error.kind() {
        ErrorKind::Temporary => {
            error.with_advice("a stream cannot be read twice, so send it again")
        }
        _ => error,
    };
    Ok(written.await.map_err(advise)?.size)
}
