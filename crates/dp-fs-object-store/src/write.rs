//! Putting, copying and renaming objects.

use dp_fs::{ErrorKind, Version, WriteOptions, Written};
use object_store::path::Path;
use object_store::{
    Attributes, CopyMode, Error, PutMode, PutOptions, PutPayload, PutResult, RenameTargetMode,
    Result, UpdateVersion,
};

use crate::ConnectionStore;
use crate::describe::{file_at, version_in};
use crate::error::{convert, refuse};

/// How often a file is sent again after its stream broke.
const RESENDS: u32 = 2;
/// A connection repeats a write of up to this size by itself.
const REPEATED_BY_CONNECTION: u64 = 1024 * 1024;

impl ConnectionStore {
    pub(crate) async fn put_object(
        &self,
        location: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        self.refuse_attributes(&options.attributes)?;
        let size = payload.content_length() as u64;
        let writing = WriteOptions::new().size_hint(size);
        let writing = match options.mode {
            PutMode::Overwrite => writing,
            PutMode::Create => writing.if_absent(),
            PutMode::Update(expected) => writing.if_version(self.to_replace(location, &expected)?),
        };
        let send = || async {
            let mut upload =
                self.connection.create_with(file_at(location)?, writing.clone()).await?;
            for bytes in &payload {
                upload.send(bytes.clone()).await?;
            }
            upload.commit().await
        };
        let written = self.with_resends(size, send).await;
        Ok(self.put_result(&written.map_err(|error| convert(error, location))?))
    }

    pub(crate) async fn copy_object(&self, from: &Path, to: &Path, mode: CopyMode) -> Result<()> {
        let (source, _) = self.find_file(from).await?;
        let copied = async {
            match mode {
                CopyMode::Overwrite => self.connection.copy(&source, file_at(to)?).await,
                CopyMode::Create => self.connection.copy_if_absent(&source, file_at(to)?).await,
            }
        };
        copied.await.map_err(|error| convert_pair(error, from, to))
    }

    pub(crate) async fn rename_object(
        &self,
        from: &Path,
        to: &Path,
        mode: RenameTargetMode,
    ) -> Result<()> {
        // A connection would also rename a folder, and with it objects that were not named.
        let (source, _) = self.find_file(from).await?;
        let renamed = async {
            match mode {
                RenameTargetMode::Overwrite => self.connection.rename(source, file_at(to)?).await,
                RenameTargetMode::Create => {
                    self.connection.rename_if_absent(source, file_at(to)?).await
                }
            }
        };
        renamed.await.map_err(|error| convert_pair(error, from, to))
    }

    fn to_replace(&self, location: &Path, expected: &UpdateVersion) -> Result<Version> {
        if !self.connection.capabilities().conditional_replace {
            return Err(self.not_implemented("`PutMode::Update`"));
        }
        let no_tag =
            || refuse(ErrorKind::InvalidInput, "write", location, "an update needs an ETag");
        expected.e_tag.as_deref().map(version_in).ok_or_else(no_tag)
    }

    pub(crate) fn put_result(&self, written: &Written) -> PutResult {
        let e_tag = self.e_tag(written.version.as_ref());
        PutResult { e_tag, version: None, extensions: Default::default() }
    }

    pub(crate) fn refuse_attributes(&self, attributes: &Attributes) -> Result<()> {
        if attributes.is_empty() { Ok(()) } else { Err(self.not_implemented("`attributes`")) }
    }

    fn not_implemented(&self, operation: &str) -> Error {
        Error::NotImplemented { operation: operation.to_owned(), implementer: self.to_string() }
    }

    /// A connection cannot resume a broken stream into a file server, but we can start it again.
    async fn with_resends<T, F>(&self, size: u64, send: impl Fn() -> F) -> dp_fs::Result<T>
    where
        F: Future<Output = dp_fs::Result<T>>,
    {
        let resends = if size > REPEATED_BY_CONNECTION { RESENDS } else { 0 };
        for _ in 0..resends.min(self.connection.settings().retries) {
            match send().await {
                Err(error) if error.kind() == ErrorKind::Temporary => {}
                finished => return finished,
            }
        }
        send().await
    }
}

fn convert_pair(error: dp_fs::Error, from: &Path, to: &Path) -> Error {
    let location = if error.kind() == ErrorKind::AlreadyExists { to } else { from };
    convert(error, location)
}
