//! Local paths, as paths on one connection to the top of their disk.

use std::path::{Component, Path, PathBuf};

use dp_fs::FilePath;
use dp_transfer::Location;

use crate::failure::Failure;

/// The top of the disk, and `path` below it.
pub(crate) fn split(path: &Path) -> Result<(PathBuf, FilePath), Failure> {
    let (mut top, mut names) = (PathBuf::new(), PathBuf::new());
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::Prefix(_) | Component::RootDir => top.push(component),
            Component::CurDir => {}
            Component::Normal(name) => names.push(name),
            // After a link, `..` is the parent of what the link points to.
            Component::ParentDir => {
                let real = top.join(&names).canonicalize().unwrap_or_else(|_| names.clone());
                names =
                    real.components().filter(|part| matches!(part, Component::Normal(_))).collect();
                names.pop();
            }
        }
    }
    let names: Option<Vec<&str>> = names.iter().map(|name| name.to_str()).collect();
    let names = names.ok_or_else(|| {
        Failure::usage(format_args!("the path of `{}` is not valid UTF-8", path.display()))
    })?;
    Ok((top, FilePath::parse(&format!("/{}", names.join("/"))).map_err(Failure::usage)?))
}

/// Whether it is `-`, a pipe or a device, which is read or written as a stream.
pub(crate) fn is_stream(location: &Location) -> bool {
    let Location::Local(path) = location else { return *location == Location::Stream };
    let is_ours = ["/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd"]
        .iter()
        .any(|ours| path.starts_with(ours));
    is_ours || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// The file that a write to `path` should replace: as with `cp`, that which a link points to.
pub(crate) fn through_link(path: &Path) -> PathBuf {
    let linked = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
    linked.unwrap_or_else(|| path.to_owned())
}
