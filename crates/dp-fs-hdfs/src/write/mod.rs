//! Creating a file, and handing its bytes to the task that stores them.

mod block;
mod recovery;
mod upload;

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use dp_fs::connector::{CreateRequest, FileWriter, Files};
use dp_fs::{Bytes, Error, ErrorKind, FilePath, Metadata, Result, async_trait};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use self::upload::{Input, Upload};
use crate::name_node::NewFile;
use crate::permissions::Permissions;
use crate::session::{Cluster, HdfsSession, describe};

/// Before the umask.
const FILE_MODE: u32 = 0o666;

#[async_trait]
impl Files for HdfsSession {
    async fn create(
        &self,
        path: &FilePath,
        request: CreateRequest<'_>,
    ) -> Result<Box<dyn FileWriter>> {
        let (cluster, options) = (Arc::clone(&self.cluster), request.options);
        // Even written in place, an HDFS file is a new one with new permissions.
        let permissions = match options.if_absent {
            true => None,
            false => self.permissions_at(request.replaces.unwrap_or(path)).await?,
        };
        let path = self.address.absolute(path)?;
        let defaults = cluster.name_node.transfer_defaults().await?;
        let file = NewFile {
            path: path.clone(),
            overwrite: !request.exclusive,
            mode: match permissions {
                Some(_) => Permissions::PRIVATE,
                None => FILE_MODE & options.mode.unwrap_or(FILE_MODE),
            },
            umask: cluster.options.umask,
            replication: cluster.options.replication.unwrap_or(defaults.replication),
            block_size: cluster.options.block_size.unwrap_or(defaults.block_size),
        };
        let upload = Upload::create(Arc::clone(&cluster), file, options.durable).await?;
        let (input, received) = mpsc::channel(1);
        let task = Some(AbortOnDropHandle::new(tokio::spawn(upload.run(received))));
        Ok(Box::new(Writer { input, task, cluster, path, modified: options.modified, permissions }))
    }
}

impl HdfsSession {
    async fn permissions_at(&self, path: &FilePath) -> Result<Option<Permissions>> {
        let path = self.address.absolute(path)?;
        match self.status(&path).await {
            Ok(old) if old.is_folder() => Err(ErrorKind::IsADirectory.into()),
            Ok(old) => Permissions::of(&self.cluster.name_node, &path, old).await.map(Some),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

struct Writer {
    input: mpsc::Sender<Input>,
    /// It keeps the lease and the DataNodes while we are idle, and lets go of them when dropped.
    task: Option<AbortOnDropHandle<Result<()>>>,
    cluster: Arc<Cluster>,
    path: String,
    modified: Option<SystemTime>,
    permissions: Option<Permissions>,
}

impl Writer {
    async fn send(&mut self, input: Input) -> Result<()> {
        match self.input.send(input).await {
            Ok(()) => Ok(()),
            Err(_) => self.outcome().await.and(Err(ErrorKind::Closed.into())),
        }
    }

    async fn outcome(&mut self) -> Result<()> {
        let task = self.task.take().ok_or(ErrorKind::Closed)?;
        task.await.map_err(|error| Error::new(ErrorKind::Closed, error))?
    }
}

#[async_trait]
impl FileWriter for Writer {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        self.send(Input::Bytes(bytes)).await
    }

    async fn finish(mut self: Box<Self>) -> Result<Option<Metadata>> {
        self.send(Input::End).await?;
        self.outcome().await?;

        let (name_node, path) = (&self.cluster.name_node, &self.path);
        let modified = self.modified.map(milliseconds);
        let set_time = async {
            let Some(time) = modified else { return Ok(()) };
            name_node.set_modified(path, time).await
        };
        let (mut status, ()) = futures::try_join!(name_node.status_of_upload(path), set_time)?;
        status.modified = modified.unwrap_or(status.modified);
        // Last, since the old mode may forbid setting the time.
        if let Some(permissions) = self.permissions {
            permissions.give_to(name_node, path, &status).await?;
        }
        Ok(Some(describe(&status)))
    }
}

pub(crate) fn milliseconds(time: SystemTime) -> i64 {
    let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_1970.as_millis()).unwrap_or(i64::MAX)
}
