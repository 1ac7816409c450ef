//! Dropbox deletes a folder with all that is in it, and has no call that spares one in use.
//!
//! So a folder that looks empty is first renamed. Other clients write by path, and can then add no
//! more to it. It is deleted only if it is still empty, and otherwise gets its name back.

use dp_fs::{Error, ErrorKind, Result};
use serde::de::IgnoredAny;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::error::Answer;
use crate::session::DropBoxSession;

impl DropBoxSession {
    pub(crate) async fn remove_if_empty(&self, path: &str) -> Result<()> {
        let aside = aside_path(path);
        // Held throughout, so that none of our own writes falls in between.
        let _turn = self.write_turn.lock().await;
        match self.delete_or_restore(&aside, path).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            interrupted_earlier => interrupted_earlier?,
        }
        if self.any_entry(path).await?.is_some() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        self.move_entry(path, &aside).await?;
        self.delete_or_restore(&aside, path).await
    }

    async fn delete_or_restore(&self, aside: &str, path: &str) -> Result<()> {
        if self.any_entry(aside).await?.is_none() {
            return self.delete_tree(aside).await;
        }
        match self.move_entry(aside, path).await {
            Err(failure) if failure.has_tag("conflict") => {
                self.merge(aside, path).await.map_err(|error| {
                    error.with_advice(format_args!(
                        "what another client had just added is in `{aside}`"
                    ))
                })?
            }
            restored => restored?,
        }
        Err(Error::from(ErrorKind::DirectoryNotEmpty))
    }

    /// For a folder that another client has made anew meanwhile.
    async fn merge(&self, aside: &str, path: &str) -> Result<()> {
        while let Some(name) = self.any_entry(aside).await? {
            self.move_entry(&format!("{aside}/{name}"), &format!("{path}/{name}")).await?;
        }
        self.delete_tree(aside).await
    }

    async fn move_entry(&self, from: &str, to: &str) -> Answer<()> {
        let argument = json!({ "from_path": from, "to_path": to });
        self.api.call("files/move_v2", &argument).await.map(|IgnoredAny| ())
    }

    async fn delete_tree(&self, path: &str) -> Result<()> {
        Ok(self.api.call("files/delete_v2", &json!({ "path": path })).await.map(|IgnoredAny| ())?)
    }
}

/// It follows from the folder's name, so that the next attempt finds what an interrupted one left.
fn aside_path(path: &str) -> String {
    let (parent, name) = path.rsplit_once('/').unwrap_or_default();
    format!("{parent}/.dp-rmdir-{}", hex::encode(&Sha256::digest(name.to_lowercase())[..8]))
}
