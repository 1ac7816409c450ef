//! Which DataNodes take a block, and going on without those that fail.

use dp_fs::{Error, ErrorKind, Result};

use super::upload::Upload;
use crate::block::{Block, BlockId};
use crate::data_node::{Failure, Pipeline, Stage};

/// For one block, before it is begun and again after.
const MOST_FAILURES: usize = 8;

pub(super) struct Placement<'a> {
    upload: &'a Upload,
    /// Its size is how much of it all its DataNodes have confirmed.
    pub(super) block: Block,
    failures: usize,
}

impl<'a> Placement<'a> {
    /// Asks for a new block until its DataNodes all answer.
    pub(super) async fn find(
        upload: &'a Upload,
        previous: Option<BlockId>,
    ) -> Result<(Self, Pipeline)> {
        let mut faults = Vec::new();
        while faults.len() < MOST_FAILURES {
            let excluded = upload.excluded.all();
            let mut block = match upload.lease.add_block(previous.clone(), &excluded).await {
                Ok(block) => block,
                // "No DataNode is left" is an exception of no particular class.
                Err(error) if error.kind() == ErrorKind::Other && !excluded.is_empty() => {
                    faults.push(error.to_string());
                    break;
                }
                Err(error) => return Err(error),
            };
            block.id.size = 0;
            let mut placement = Self { upload, block, failures: 0 };
            match placement.open(Stage::Create).await {
                Ok(pipeline) => return Ok((placement, pipeline)),
                Err(failure) => faults.push(placement.drop_culprit(failure).await),
            }
            upload.lease.abandon_block(placement.block.id).await?;
        }
        faults.dedup();
        Err(lost(&faults.join("; ")))
    }

    /// A new pipeline for a block of which `sent` bytes have been sent.
    pub(super) async fn resume_after(&mut self, failure: Failure, sent: u64) -> Result<Pipeline> {
        self.recover(failure, true, |generation| Stage::Resume { generation, sent }).await
    }

    /// Closes a block that has all its bytes. The NameNode makes up for missing copies.
    pub(super) async fn close_after(&mut self, failure: Failure) -> Result<()> {
        self.recover(failure, false, |generation| Stage::Close { generation }).await.map(drop)
    }

    async fn recover(
        &mut self,
        mut failure: Failure,
        may_replace: bool,
        stage: impl Fn(u64) -> Stage,
    ) -> Result<Pipeline> {
        let (lease, options) = (&self.upload.lease, self.upload.cluster.options);
        loop {
            let fault = self.drop_culprit(failure).await;
            let nodes_left = self.block.nodes.len();
            if nodes_left == 0 || self.failures >= MOST_FAILURES {
                return Err(lost(&fault));
            }
            if may_replace && options.replacement.is_due(nodes_left, self.upload.replication) {
                match self.add_node().await {
                    Err(error) if !options.replacement_may_fail => {
                        return Err(not_replaced(&fault, &error));
                    }
                    Err(error) => tracing::warn!(%error, "a lost DataNode was not replaced"),
                    Ok(()) => {}
                }
            }
            let renewed = lease.next_generation(self.block.id.clone()).await?;
            let generation = renewed.id.generation;
            self.block.token = renewed.token;
            match self.open(stage(generation)).await {
                Ok(pipeline) => {
                    lease.update_pipeline(&self.block, generation).await?;
                    self.block.id.generation = generation;
                    return Ok(pipeline);
                }
                Err(next) => failure = next,
            }
        }
    }

    async fn open(&self, stage: Stage) -> Result<Pipeline, Failure> {
        let Upload { cluster, lease, checksum, .. } = self.upload;
        Pipeline::open(&cluster.data_nodes, &self.block, &lease.holder, *checksum, stage).await
    }

    /// Takes the DataNode that failed out of this block and the upload's next ones, and says why.
    async fn drop_culprit(&mut self, Failure { culprit, error }: Failure) -> String {
        let Upload { cluster, lease, excluded, .. } = self.upload;
        let position = match culprit {
            Some(position) => position,
            None => cluster.data_nodes.find_culprit(&self.block, &lease.holder).await,
        };
        let node = self.block.nodes.remove(position);
        tracing::debug!(%error, "going on without {node} for {}", self.block.id);
        excluded.add(&node);
        self.failures += 1;
        format!("{node}: {error}")
    }

    /// Adds a DataNode, once one of those that are left has copied the block to it.
    async fn add_node(&mut self) -> Result<()> {
        let Upload { cluster, lease, excluded, .. } = self.upload;
        let mut fault = "the NameNode has no other".to_owned();
        // The NameNode may not know yet that the one it offers is dead too.
        for attempt in self.failures..MOST_FAILURES {
            let source = self.block.nodes[attempt % self.block.nodes.len()].clone();
            let offer = lease.add_node(&self.block, &excluded.all()).await?;
            let Some(new) = offer.nodes.iter().find(|node| !self.block.nodes.contains(node)) else {
                break;
            };
            match cluster.data_nodes.copy(&offer, &lease.holder, &source, new).await {
                Ok(()) => {
                    self.block.nodes.push(new.clone());
                    return Ok(());
                }
                Err(error) => fault = format!("copying from {source} to {new}: {error}"),
            }
            excluded.add(new);
        }
        Err(Error::new(ErrorKind::Temporary, fault))
    }
}

fn lost(faults: &str) -> Error {
    Error::new(ErrorKind::Temporary, format_args!("no DataNode took a block ({faults})"))
        .with_advice("check that the DataNodes can be reached from here")
}

fn not_replaced(fault: &str, error: &Error) -> Error {
    let message = format!("a DataNode was lost ({fault}), and none took its place ({error})");
    Error::new(ErrorKind::Temporary, message).with_advice(
        "to go on with fewer copies, set `dfs.client.block.write.replace-datanode-on-failure.best-effort`",
    )
}
