//! Reading a range of a block group. A replicated block is a group of one, with one endless cell.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use dp_fs::Result;

use super::replicas::Replicas;
use crate::block::Block;
use crate::name_node::Striping;
use crate::session::Cluster;

const UNSTRIPED: Striping = Striping { cell_size: u64::MAX, width: 1 };

pub(super) struct Stripes {
    striping: Option<Striping>,
    unread: Range<u64>,
    /// Each data block, and what has been read of it ahead of its turn.
    columns: Vec<(Replicas, Bytes)>,
}

impl Stripes {
    pub(super) fn new(
        cluster: &Cluster,
        group: Block,
        striping: Option<Striping>,
        unread: Range<u64>,
    ) -> Self {
        let column = |block, range| (Replicas::new(cluster, block, range), Bytes::new());
        let columns = match striping {
            None => vec![column(group, unread.clone())],
            Some(striping) => Vec::from_iter((0..striping.width).map(|index| {
                let share = |length| share_of(striping, index, length);
                let block = group.part(index, share(group.id.size));
                column(block, share(unread.start)..share(unread.end))
            })),
        };
        Self { striping, unread, columns }
    }

    pub(super) fn left(&self) -> u64 {
        self.unread.end - self.unread.start
    }

    /// Starts on the data block that comes first.
    pub(super) fn start_early(&mut self, cluster: &Arc<Cluster>) {
        self.columns[0].0.start_early(cluster);
    }

    pub(super) async fn next(&mut self, cluster: &Cluster) -> Result<Bytes> {
        let Striping { cell_size, width } = self.striping.unwrap_or(UNSTRIPED);
        let (cell, within_cell) = (self.unread.start / cell_size, self.unread.start % cell_size);
        let index = (cell % u64::from(width)) as usize;
        let (replicas, ahead) = &mut self.columns[index];
        if ahead.is_empty() {
            *ahead = replicas.next(cluster).await.map_err(|error| match self.striping {
                Some(_) => error.with_advice(format_args!(
                    "this is data block {index} of an erasure-coded group, and parity is not used: wait until the cluster has rebuilt it"
                )),
                None => error,
            })?;
        }
        let length = (cell_size - within_cell).min(ahead.len() as u64);
        self.unread.start += length;
        Ok(ahead.split_to(length as usize))
    }
}

/// How many of the first `length` bytes of a group are in its data block `index`.
fn share_of(Striping { cell_size, width }: Striping, index: u8, length: u64) -> u64 {
    let stripe_size = cell_size * u64::from(width);
    let in_last_stripe = (length % stripe_size).saturating_sub(cell_size * u64::from(index));
    length / stripe_size * cell_size + in_last_stripe.min(cell_size)
}
