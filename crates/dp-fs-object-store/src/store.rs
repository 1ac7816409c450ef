use std::fmt;
use std::ops::Range;

use dp_fs::{Bytes, Connection, async_trait};
use futures::stream::BoxStream;
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, ListResult, MultipartUpload, OBJECT_STORE_COALESCE_DEFAULT,
    ObjectMeta, ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, RenameOptions,
    Result,
};

/// A [`Connection`] as an [`ObjectStore`]. Its objects are the files below the connection's root.
///
/// Retries, timeouts and rotation are the connection's, and it must be used within a Tokio runtime.
/// The source of each error is a [`dp_fs::Error`], unless object_store raised it.
#[derive(Debug, Clone)]
pub struct ConnectionStore {
    pub(crate) connection: Connection,
    pub(crate) coalesce_gap: u64,
    pub(crate) uses_weak_e_tags: bool,
}

impl ConnectionStore {
    /// Serves the files of `connection`, until that or one of its clones is closed.
    pub fn new(connection: Connection) -> Self {
        Self { connection, coalesce_gap: OBJECT_STORE_COALESCE_DEFAULT, uses_weak_e_tags: false }
    }

    /// Has `get_ranges` fetch ranges in one read if at most `bytes` lie between them. The default
    /// is 1 MiB.
    #[must_use]
    pub fn with_coalesce_gap(self, bytes: u64) -> Self {
        Self { coalesce_gap: bytes, ..self }
    }

    /// Gives objects ETags, and accepts conditions on them, where the server has only
    /// [weak versions](dp_fs::Versions::Weak).
    ///
    /// Such a tag starts with `W/`. A rewrite that keeps the size and the time keeps the tag, and
    /// over SFTP and FTP a time is a whole second.
    #[must_use]
    pub fn danger_use_weak_e_tags(self) -> Self {
        Self { uses_weak_e_tags: true, ..self }
    }

    /// The connection, for what an object store cannot do, such as `close`.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }
}

impl fmt::Display for ConnectionStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ConnectionStore({:?})", self.connection)
    }
}

#[async_trait]
impl ObjectStore for ConnectionStore {
    async fn put_opts(
        &self,
        location: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        self.put_object(location, payload, options).await
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        Ok(Box::new(self.start_multipart(location, options).await?))
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        self.get_object(location, options).await
    }

    async fn get_ranges(&self, location: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.read_ranges(location, ranges).await
    }

    fn delete_stream(
        &self,
        locations: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.delete_objects(locations)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.list_tree(prefix.unwrap_or(&Path::default()))
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.list_folder(prefix.unwrap_or(&Path::default())).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.copy_object(from, to, options.mode).await
    }

    async fn rename_opts(&self, from: &Path, to: &Path, options: RenameOptions) -> Result<()> {
        self.rename_object(from, to, options.target_mode).await
    }
}
