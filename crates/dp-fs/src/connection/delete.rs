//! Deleting files and folders.

use futures::{StreamExt, stream};

use super::Connection;
use crate::error::allow;
use crate::{Error, ErrorKind, FilePath, IntoFilePath, Result};

impl Connection {
    /// Deletes a file or a link. One that is already gone is fine.
    pub async fn delete(&self, path: impl IntoFilePath) -> Result<()> {
        let path = path.into_file_path()?;
        if path.is_root() {
            return Err(self.blame(ErrorKind::IsADirectory.into(), "delete", path));
        }
        self.perform("delete", &path, async {
            self.check_names_a_file(&path)?;
            self.delete_at(&self.locate(&path)).await
        })
        .await
    }

    /// Deletes files in as few requests as the server allows. Returns one result for each, in order.
    pub async fn delete_batch(&self, paths: &[FilePath]) -> Vec<Result<()>> {
        let capabilities = self.capabilities();
        let requests: Vec<_> = paths
            .chunks(capabilities.delete_batch.max(1))
            .map(|paths| self.delete_chunk(paths))
            .collect();
        stream::iter(requests).buffered(capabilities.concurrency.max(1)).concat().await
    }

    /// Removes an empty folder. One that is already gone is fine.
    pub async fn remove_directory(&self, path: impl IntoFilePath) -> Result<()> {
        let path = path.into_file_path()?;
        let located = &self.locate(&path);
        let removed =
            self.call().run(|session| async move { session.remove_directory(located).await });
        allow(ErrorKind::NotFound, self.perform("remove the folder", &path, removed).await)
            .map(drop)
    }

    pub(crate) async fn delete_at(&self, path: &FilePath) -> Result<()> {
        let deleted = self.call().run(|session| async move { session.delete(path).await }).await;
        allow(ErrorKind::NotFound, deleted).map(drop)
    }

    async fn delete_chunk(&self, paths: &[FilePath]) -> Vec<Result<()>> {
        // In a batch, the root would name the object that has its name, which lies outside it.
        let is_odd = |path: &FilePath| path.is_root() || self.check_names_a_file(path).is_err();
        if paths.len() == 1 || paths.iter().any(is_odd) {
            return stream::iter(paths).then(|path| self.delete(path)).collect().await;
        }
        let located: &Vec<FilePath> = &paths.iter().map(|path| self.locate(path)).collect();
        let request = self.call().run(|session| async move { session.delete_batch(located).await });
        let answer = self
            .closing()
            .run_until_cancelled(request)
            .await
            .unwrap_or_else(|| Err(Error::closed()));
        let mut results = Vec::with_capacity(paths.len());
        for (index, path) in paths.iter().enumerate() {
            let result = match answer.as_ref().map(|answers| answers.get(index).cloned()) {
                Ok(Some(Err(error))) if error.kind() == ErrorKind::Temporary => {
                    self.delete(path).await
                }
                Ok(Some(result)) => allow(ErrorKind::NotFound, result).map(drop),
                Ok(None) => self.delete(path).await,
                Err(error) => Err(error.clone()),
            };
            results.push(result.map_err(|error| self.blame(error, "delete", path)));
        }
        results
    }
}
