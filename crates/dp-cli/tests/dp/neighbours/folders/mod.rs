//! The two ends of a scene, as its neighbours reach them: without `dp`.

mod bucket;
mod disk;
mod watch;

use std::io;

pub(super) use bucket::{Prefix, intercept};
pub(super) use disk::Disk;

use super::plan::Step;
use super::record::Files;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Source,
    Target,
    /// A target whose files are taken at once.
    Inbox,
}

/// A folder that notes in the scene's journal what is read from it or arrives in it.
pub(super) trait Folder: Send + Sync {
    /// Does a producer's operation, and notes it.
    fn produce(&self, name: &str, step: &Step);

    /// Finishes the notes, and returns every file.
    fn close(&self) -> Files;
}

/// Producers and consumers leave hidden files alone.
fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

fn if_present<T>(outcome: io::Result<T>) -> Option<T> {
    outcome.inspect_err(|error| assert_eq!(error.kind(), io::ErrorKind::NotFound, "{error}")).ok()
}
