//! Deleting a stream of objects.

use dp_fs::{Connection, FilePath};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use object_store::Result;
use object_store::path::Path;

use crate::ConnectionStore;
use crate::describe::file_at;
use crate::error::convert_lookup;

impl ConnectionStore {
    pub(crate) fn delete_objects(
        &self,
        locations: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let (connection, capabilities) = (self.connection.clone(), self.connection.capabilities());
        locations
            .ready_chunks(capabilities.delete_batch.max(1))
            .map(move |batch| delete_batch(connection.clone(), batch))
            .buffered(capabilities.concurrency.max(1))
            .flat_map(stream::iter)
            .boxed()
    }
}

/// One result for each item, in order. An item that is an error keeps its place.
async fn delete_batch(connection: Connection, batch: Vec<Result<Path>>) -> Vec<Result<Path>> {
    let (mut results, mut places) = (Vec::with_capacity(batch.len()), Vec::new());
    let mut files: Vec<FilePath> = Vec::new();
    for item in batch {
        let result = item.and_then(|location| {
            files.push(file_at(&location).map_err(|error| convert_lookup(error, &location))?);
            places.push(results.len());
            Ok(location)
        });
        results.push(result);
    }
    for (place, deleted) in places.into_iter().zip(connection.delete_batch(&files).await) {
        if let (Err(error), Ok(location)) = (deleted, &results[place]) {
            results[place] = Err(convert_lookup(error, location));
        }
    }
    results
}
