//! Copying an object within its store, in parts that the store itself fetches.

use futures::{StreamExt, TryStreamExt, stream};

use super::Job;
use super::objects::{abort, approve};
use crate::connector::{CopiedPart, UploadState};
use crate::{Connection, Error, FilePath, Metadata, Result, WriteOptions};

/// Both paths are located. However it ends, it leaves no parts.
pub(crate) async fn copy_in_parts(
    connection: &Connection,
    from: &FilePath,
    source: &Metadata,
    to: &FilePath,
    options: WriteOptions,
) -> Result<()> {
    let job = Job { connection: connection.clone(), path: to.clone(), options };
    let (from, source) = (from.clone(), source.clone());
    let abandoned = connection.closing().child_token();
    let _abandon_on_drop = abandoned.clone().drop_guard();
    let copy = async move {
        let Job { connection, path, options } = &job;
        let begin = connection.call().run(|session| async move {
            session.storage().objects()?.begin_copy(path, source.size, options).await
        });
        let (state, part_size) = begin.await?;
        let parts = copy_parts(&job, &state, &from, &source, part_size);
        let copied =
            abandoned.run_until_cancelled(parts).await.unwrap_or_else(|| Err(Error::closed()));
        if copied.is_err() {
            abort(&job, &state).await;
        }
        copied
    };
    connection.run_to_its_end(copy).await
}

async fn copy_parts(
    job: &Job,
    state: &UploadState,
    from: &FilePath,
    source: &Metadata,
    part_size: u64,
) -> Result<()> {
    let Job { connection, options, .. } = job;
    let timeout = |bytes| connection.settings().timeout_to_process(bytes);
    let copy_one = |index: u64| async move {
        let range = index * part_size..source.size.min((index + 1) * part_size);
        let part = &CopiedPart { index, from, source, range };
        let call = connection.call().timeout(timeout(part.range.end - part.range.start));
        call.run(|session| async move { session.storage().objects()?.copy_part(state, part).await })
            .await
    };
    let at_once = connection.part_rules().map_or(1, |rules| rules.concurrency);
    let indices = stream::iter(0..source.size.div_ceil(part_size).max(1));
    indices.map(Ok).try_for_each_concurrent(at_once, copy_one).await?;
    approve(job).await?;
    let call =
        connection.call().repeatable(!options.is_conditional()).timeout(timeout(source.size));
    let complete = call.run(|session| async move {
        session.storage().objects()?.complete(state, None, source.size).await
    });
    complete.await.map(drop)
}
