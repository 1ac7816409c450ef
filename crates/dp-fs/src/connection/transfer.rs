//! Reading and writing files.

use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::watch;

use super::Connection;
use crate::upload::FileSpan;
use crate::{
    Attributes, Error, FilePath, IntoFilePath, Metadata, ReadOptions, Reader, Result, Tags, Upload,
    WriteOptions, Written,
};

impl Connection {
    /// Starts to read a whole file.
    pub async fn read(&self, path: impl IntoFilePath) -> Result<Reader> {
        self.read_with(path, ReadOptions::new()).await
    }

    /// Starts to read a range of a file, or only a certain version.
    pub async fn read_with(&self, path: impl IntoFilePath, options: ReadOptions) -> Result<Reader> {
        let path = path.into_file_path()?;
        self.perform("read", &path, Reader::open(self, &path, options)).await
    }

    /// Reads a whole file into memory.
    pub async fn read_bytes(&self, path: impl IntoFilePath) -> Result<Bytes> {
        self.read(path).await?.bytes().await
    }

    /// Publishes `bytes` as a file, creating its parents.
    pub async fn put(&self, path: impl IntoFilePath, bytes: impl Into<Bytes>) -> Result<Written> {
        self.put_with(path, bytes, WriteOptions::new()).await
    }

    /// Like [`put`](Self::put), with options.
    pub async fn put_with(
        &self,
        path: impl IntoFilePath,
        bytes: impl Into<Bytes>,
        options: WriteOptions,
    ) -> Result<Written> {
        let bytes = bytes.into();
        let mut upload = self.create_with(path, options.size_hint(bytes.len() as u64)).await?;
        upload.send(bytes).await?;
        upload.commit().await
    }

    /// Publishes all that `reader` yields, and tells `progress` how many bytes have gone so far.
    ///
    /// A large local file is read again rather than kept in memory, so a service that takes parts
    /// gets larger ones, or more at once. A whole object keeps its attributes, unless `options`
    /// has others.
    pub async fn put_from(
        &self,
        path: impl IntoFilePath,
        mut reader: Reader,
        mut options: WriteOptions,
        mut progress: impl FnMut(u64) + Send,
    ) -> Result<Written> {
        let path = path.into_file_path()?;
        if self.capabilities().keeps_attributes
            && options.attributes.is_none()
            && let Some((source, from)) = reader.whole_object()
        {
            let (object, needs_all) = (reader.metadata().clone(), options.needs_all_attributes);
            options.attributes = source.attributes_of(&from, &object, needs_all).await?;
        }
        let Some(source) = self.part_rules().and_then(|_| reader.take_large_file()) else {
            let copy = async |upload: &mut Upload| {
                let mut sent = 0;
                while let Some(chunk) = reader.chunk().await? {
                    sent += chunk.len() as u64;
                    upload.send(chunk).await?;
                    progress(sent);
                }
                Ok(())
            };
            return self.upload_with(path, options, copy).await;
        };
        let (counter, mut sent) = watch::channel(0);
        let (options, file) =
            (options.size_hint(source.file.size()), FileSpan::whole(source, counter));
        let start = async { Upload::start(self, &path, options, Some(file)) };
        let mut commit = pin!(self.perform("write", &path, start).await?.commit());
        loop {
            tokio::select! {
                biased;
                Ok(()) = sent.changed() => {
                    let sent = *sent.borrow_and_update();
                    progress(sent);
                }
                written = &mut commit => return written,
            }
        }
    }

    /// The attributes of `object`, with its tags read.
    pub(super) async fn attributes_of(
        &self,
        path: &FilePath,
        object: &Metadata,
        needs_all: bool,
    ) -> Result<Option<Arc<Attributes>>> {
        let Some(known) = object.attributes.as_ref().filter(|known| known.tags == Tags::Unread)
        else {
            return Ok(object.attributes.clone());
        };
        let located = &self.locate(path);
        let ask = self.call().run(|session| async move { session.tags(located).await });
        let tags = match self.perform("read the tags of", path, ask).await {
            Err(error) if error.is_refusal() && !needs_all => {
                tracing::warn!(%error, "the copy gets no tags");
                Tags::default()
            }
            tags => Tags::Known(tags?),
        };
        Ok(Some(Arc::new(Attributes { tags, ..Attributes::clone(known) })))
    }

    /// Streams a file, and publishes it if `write` returns `Ok`. Otherwise the old file stays.
    pub async fn upload<E: From<Error>>(
        &self,
        path: impl IntoFilePath,
        write: impl AsyncFnOnce(&mut Upload) -> Result<(), E>,
    ) -> Result<Written, E> {
        self.upload_with(path, WriteOptions::new(), write).await
    }

    /// Like [`upload`](Self::upload), with options.
    pub async fn upload_with<E: From<Error>>(
        &self,
        path: impl IntoFilePath,
        options: WriteOptions,
        write: impl AsyncFnOnce(&mut Upload) -> Result<(), E>,
    ) -> Result<Written, E> {
        let mut upload = self.create_with(path, options).await?;
        match write(&mut upload).await {
            Ok(()) => Ok(upload.commit().await?),
            Err(error) => {
                upload.abort().await;
                Err(error)
            }
        }
    }

    /// Starts a file that only [`Upload::commit`] publishes.
    pub async fn create(&self, path: impl IntoFilePath) -> Result<Upload> {
        self.create_with(path, WriteOptions::new()).await
    }

    /// Like [`create`](Self::create), with options.
    pub async fn create_with(
        &self,
        path: impl IntoFilePath,
        options: WriteOptions,
    ) -> Result<Upload> {
        let path = path.into_file_path()?;
        self.perform("write", &path, async { Upload::start(self, &path, options, None) }).await
    }
}
