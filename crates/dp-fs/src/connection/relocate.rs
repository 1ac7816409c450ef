//! Renaming and copying within one file system.

use super::Connection;
use crate::error::allow;
use crate::{
    Error, ErrorKind, FilePath, IntoFilePath, Metadata, ReadOptions, Result, WriteOptions, staging,
};

/// How often a replace starts over because another writer took the name first.
const REPLACE_ROUNDS: usize = 8;

impl Connection {
    /// Renames a file, replacing any file at `to` and creating its parents. Where folders are
    /// real, it renames those too. An object store copies the file and then deletes it.
    pub async fn rename(&self, from: impl IntoFilePath, to: impl IntoFilePath) -> Result<()> {
        self.rename_with(from.into_file_path()?, to.into_file_path()?, true).await
    }

    /// Like [`rename`](Self::rename), but fails with [`ErrorKind::AlreadyExists`] if `to` exists.
    pub async fn rename_if_absent(
        &self,
        from: impl IntoFilePath,
        to: impl IntoFilePath,
    ) -> Result<()> {
        self.rename_with(from.into_file_path()?, to.into_file_path()?, false).await
    }

    /// Copies a file, within the server where that can. The copy appears whole.
    pub async fn copy(&self, from: impl IntoFilePath, to: impl IntoFilePath) -> Result<()> {
        let (from, to) = (from.into_file_path()?, to.into_file_path()?);
        self.perform("copy", &from, self.copy_file(&from, &to, WriteOptions::new())).await.map(drop)
    }

    /// Like [`copy`](Self::copy), but fails with [`ErrorKind::AlreadyExists`] if `to` exists.
    pub async fn copy_if_absent(
        &self,
        from: impl IntoFilePath,
        to: impl IntoFilePath,
    ) -> Result<()> {
        let (from, to) = (from.into_file_path()?, to.into_file_path()?);
        self.perform("copy", &from, self.copy_file(&from, &to, WriteOptions::new().if_absent()))
            .await
            .map(drop)
    }

    pub(crate) fn check_can_write(&self, target: &FilePath, replace: bool) -> Result<()> {
        staging::split_target(target)?;
        if !replace && !self.capabilities().atomic_create {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "this server cannot write a file only if it is absent",
            ));
        }
        Ok(())
    }

    async fn rename_with(&self, from: FilePath, to: FilePath, replace: bool) -> Result<()> {
        self.perform("rename", &from, async {
            self.check_can_write(&to, replace)?;
            let (source, target) = (self.locate(&from), self.locate(&to));
            // In a task of its own, so that cancelling cannot stop it between two renames.
            let connection = self.clone();
            let renamed = self.tidying().spawn(async move {
                connection.rename_or_create_parents(&source, &target, replace).await
            });
            let renamed = renamed
                .await
                .map_err(|_| Error::new(ErrorKind::Other, "the rename was interrupted"))?;
            match allow(ErrorKind::Unsupported, renamed)? {
                Some(()) => Ok(()),
                None => self.copy_then_delete(&from, &to, replace).await,
            }
        })
        .await
    }

    async fn rename_or_create_parents(
        &self,
        from: &FilePath,
        to: &FilePath,
        replace: bool,
    ) -> Result<()> {
        if from == to {
            self.stat_at(from).await?;
            return if replace { Ok(()) } else { Err(ErrorKind::AlreadyExists.into()) };
        }
        if allow(ErrorKind::NotFound, self.rename_at(from, to, replace).await)?.is_none() {
            self.stat_at(from).await?;
            self.mkdir_at(&staging::split_target(to)?.0).await?;
            self.rename_at(from, to, replace).await?;
        }
        Ok(())
    }

    /// Renames, and where the server will not replace a file, sets the old one aside first.
    pub(crate) async fn rename_at(
        &self,
        from: &FilePath,
        to: &FilePath,
        replace: bool,
    ) -> Result<()> {
        let mut renamed = self.rename_once(from, to, replace).await;
        for _ in 0..REPLACE_ROUNDS {
            if !replace
                || !renamed.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
            {
                break;
            }
            renamed = self.replace_in_two_steps(from, to).await;
        }
        renamed
    }

    async fn replace_in_two_steps(&self, from: &FilePath, to: &FilePath) -> Result<()> {
        let (source, target) = futures::try_join!(self.stat_at(from), self.find_at(to))?;
        if source.is_directory() || target.is_some_and(|target| target.is_directory()) {
            return Err(Error::new(
                ErrorKind::IsADirectory,
                "a folder neither replaces nor is replaced",
            ));
        }
        let aside = staging::set_aside_beside(to)?;
        if allow(ErrorKind::NotFound, self.rename_once(to, &aside, false).await)?.is_none() {
            return self.rename_once(from, to, false).await;
        }
        let renamed = self.rename_once(from, to, false).await;
        let tidied = match &renamed {
            Ok(()) => self.delete_at(&aside).await,
            Err(_) => match self.rename_once(&aside, to, false).await {
                // Another writer's newer file has taken the name.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    self.delete_at(&aside).await
                }
                restored => restored,
            },
        };
        if let Err(error) = tidied {
            tracing::warn!(%error, "the old file stays as {aside} until its folder is cleaned up");
        }
        renamed
    }

    pub(super) async fn rename_once(
        &self,
        from: &FilePath,
        to: &FilePath,
        replace: bool,
    ) -> Result<()> {
        let rename = || {
            self.call()
                .repeatable(false)
                .run(|session| async move { session.rename(from, to, replace).await })
        };
        // What is there now tells whether an attempt with a lost reply took effect. The source is
        // asked for first, since that attempt may still arrive at any moment.
        let has_moved = || async {
            match self.find_at(from).await.ok()? {
                Some(_) => Some(false),
                None => self.find_at(to).await.ok()?.map(|_| true),
            }
        };
        let unknown = match rename().await {
            Err(unknown) if unknown.kind() == ErrorKind::OutcomeUnknown => unknown,
            renamed => return renamed,
        };
        match has_moved().await {
            Some(true) => Ok(()),
            Some(false) => match rename().await {
                Err(_) if has_moved().await == Some(true) => Ok(()),
                renamed => renamed,
            },
            None => Err(unknown),
        }
    }

    async fn copy_then_delete(&self, from: &FilePath, to: &FilePath, replace: bool) -> Result<()> {
        let source = self.locate(from);
        if from.as_relative_str() == to.as_relative_str() {
            return self.rename_or_create_parents(&source, &source, replace).await;
        }
        let options = WriteOptions { if_absent: !replace, ..WriteOptions::new().durable() };
        let copied = self.copy_file(from, to, options).await?;
        if self.stat_at(&source).await?.differs_from(&copied) {
            return Err(ErrorKind::Changed.into());
        }
        self.delete_at(&source).await
    }

    /// Returns the metadata of the version that was copied.
    async fn copy_file(
        &self,
        from: &FilePath,
        to: &FilePath,
        options: WriteOptions,
    ) -> Result<Metadata> {
        let replace = !options.if_absent;
        self.check_can_write(to, replace)?;
        let (source, target) = (&self.locate(from), &self.locate(to));
        let metadata = &self.stat_at(source).await?;
        if metadata.is_directory() {
            return Err(Error::from(ErrorKind::IsADirectory)
                .with_advice("copy or move its files one by one"));
        }
        let on_server = || {
            let call = self
                .call()
                .repeatable(replace)
                .timeout(self.settings().timeout_to_process(metadata.size));
            call.run(|session| async move { session.copy(source, metadata, target, replace).await })
        };
        if allow(ErrorKind::Unsupported, self.with_parents(target, on_server).await)?.is_none() {
            let options = WriteOptions {
                if_absent: options.if_absent,
                durable: options.durable,
                ..WriteOptions::like(metadata)
            };
            let reader = self.read_with(from, ReadOptions::new().known(metadata.clone())).await?;
            self.put_from(to, reader, options, drop).await?;
        }
        Ok(metadata.clone())
    }
}
