//! Giving a new file the access rules of the one that it replaces.

use bytes::Bytes;
use dp_fs::connector::mode_for_another_group;
use dp_fs::{ErrorKind, Result};

use crate::name_node::{NameNode, Status};

/// The `AclEntryProto` for `mask::---`: the type "mask", the scope "access", and no permission.
const CLOSED_MASK: Bytes = Bytes::from_static(&[0x08, 2, 0x10, 0, 0x18, 0]);

pub(crate) struct Permissions {
    old: Status,
    acl: Vec<Bytes>,
}

impl Permissions {
    /// The mode of a replacement until it has been given these permissions.
    pub(crate) const PRIVATE: u32 = 0o600;

    pub(crate) async fn of(name_node: &NameNode, path: &str, old: Status) -> Result<Self> {
        let acl = if old.has_acl() { name_node.acl(path).await? } else { Vec::new() };
        Ok(Self { old, acl })
    }

    pub(crate) async fn give_to(
        self,
        name_node: &NameNode,
        path: &str,
        new: &Status,
    ) -> Result<()> {
        let Self { old, mut acl } = self;
        let mut mode = old.mode();
        if old.group != new.group
            && !was_allowed(name_node.set_owner(path, None, Some(old.group)).await)?
        {
            // Under an ACL the mode holds the mask, and does not show what the group had.
            mode = if acl.is_empty() { mode_for_another_group(mode) } else { mode & 0o700 };
        }
        // What the folder's default ACL gave the new file, the old one may not have had.
        if new.has_acl() {
            name_node.remove_acl(path).await?;
        }
        if !acl.is_empty() {
            // The mask keeps the entries from taking effect before the mode is set.
            acl.push(CLOSED_MASK);
            name_node.add_to_acl(path, acl).await?;
        }
        name_node.set_mode(path, mode).await?;
        if old.owner != new.owner {
            was_allowed(name_node.set_owner(path, Some(old.owner), None).await)?;
        }
        Ok(())
    }
}

/// Only a member may choose a group, and only the superuser an owner.
fn was_allowed(outcome: Result<()>) -> Result<bool> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(false),
        outcome => outcome.map(|()| true),
    }
}
