//! Drive lets a name repeat, so two clients that both find one free both create a file.
//!
//! Each looks again afterwards, and the later one is sure to see both. All of them keep the file
//! that was created last, so no two can trash each other's.

use dp_fs::{ErrorKind, Result};

use crate::create::New;
use crate::error::{again, optional};
use crate::file::File;
use crate::session::DriveSession;
use crate::slot::Slot;

impl DriveSession {
    /// Follows the creation of `ours`, which is withdrawn if its namesake cannot be replaced.
    pub(crate) async fn leave_no_twin(&self, slot: &Slot, ours: &File) -> Result<()> {
        if self.keep_newest(slot).await? {
            return Ok(());
        }
        self.api.trash(&ours.id).await?;
        self.shared.new_ids.settle(slot, New::File);
        Err(again("another client has just taken the name"))
    }

    /// Trashes all files in `slot` but the newest, and says whether that left no twin.
    pub(crate) async fn keep_newest(&self, slot: &Slot) -> Result<bool> {
        let found = self.namesakes(slot).await?;
        if found.len() < 2 {
            return Ok(true);
        }
        // A search can still show a file that has just left, and nothing may be trashed for its sake.
        let mut older = Vec::new();
        for File { id, .. } in found {
            if let Some(now) = optional(self.api.get(&id).await)?
                && self.is_still_in(&now, slot).await?
            {
                older.push(now);
            }
        }
        if older.iter().any(|item| item.native_kind().is_some()) {
            return Ok(false);
        }
        older.pop();
        for file in older {
            match optional(self.api.trash(&file.id).await) {
                // In a shared folder, only a file's owner may trash it.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(false),
                trashed => trashed?,
            };
        }
        Ok(true)
    }
}
