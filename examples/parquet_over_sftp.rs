//! Reads chosen columns of a Parquet file over SFTP, and fetches only the footer and those columns.
//!
//! ```sh
//! export SFTP_PASSWORD=…
//! cargo run --example parquet_over_sftp -- HOST PORT USER PATH COLUMN…
//! ```
//!
//! The server's key must be in `~/.ssh/known_hosts`.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use dp_fs::Bytes;
use dp_fs_object_store::ConnectionStore;
use dp_fs_sftp::{FileSystem, SftpFileSystem};
use dp_security::{Credentials, EnvironmentCredentialsResolver};
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let Some(([_, host, port, user, path], columns @ [_, ..])) = arguments.split_first_chunk()
    else {
        bail!("usage: parquet_over_sftp HOST PORT USER PATH COLUMN…");
    };
    let resolver =
        EnvironmentCredentialsResolver::new().map(Credentials::PASSWORD, "SFTP_PASSWORD");
    let sftp = SftpFileSystem::new(host, port.parse()?).with_username(user).with_resolver(resolver);
    // Columns that lie closer together than this are fetched in one read, with what is between them.
    let store = ConnectionStore::new(sftp.open().await?).with_coalesce_gap(64 * 1024);

    let object = store.head(&Path::parse(path)?).await?;
    let file = ParquetObject { store: store.clone(), object };
    let builder = ParquetRecordBatchStreamBuilder::new(file).await?;
    let position = |name: &String| builder.schema().index_of(name).context("no such column");
    let chosen = columns.iter().map(position).collect::<Result<Vec<_>>>()?;
    let projection = ProjectionMask::roots(builder.parquet_schema(), chosen);

    let mut batches = builder.with_projection(projection).build()?;
    let (mut rows, mut last) = (0, None);
    while let Some(batch) = batches.try_next().await? {
        rows += batch.num_rows();
        last = batch.num_rows().checked_sub(1).map(|row| batch.slice(row, 1));
    }
    println!("Read {rows} rows.");
    if let Some(last) = last {
        for (field, value) in last.schema().fields().iter().zip(last.columns()) {
            println!("The last {}: {value:?}", field.name());
        }
    }
    store.connection().close().await?;
    Ok(())
}

/// Lets the parquet crate ask an object store for ranges.
struct ParquetObject {
    store: ConnectionStore,
    object: ObjectMeta,
}

impl AsyncFileReader for ParquetObject {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, ParquetResult<Bytes>> {
        self.store.get_range(&self.object.location, range).map_err(external).boxed()
    }

    fn get_byte_ranges(
        &mut self,
        ranges: Vec<Range<u64>>,
    ) -> BoxFuture<'_, ParquetResult<Vec<Bytes>>> {
        async move { self.store.get_ranges(&self.object.location, &ranges).await.map_err(external) }
            .boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, ParquetResult<Arc<ParquetMetaData>>> {
        let (reader, size) = (ParquetMetaDataReader::new(), self.object.size);
        reader
            .with_arrow_reader_options(options)
            .load_and_finish(self, size)
            .map_ok(Arc::new)
            .boxed()
    }
}

fn external(error: object_store::Error) -> ParquetError {
    ParquetError::External(error.into())
}
