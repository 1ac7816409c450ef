//! What a listing shows of one end.

use std::collections::{BTreeMap, BTreeSet};

use dp_fs::{Error, ErrorKind, FilePath, Metadata, Result};

use crate::filter::Filter;
use crate::{Options, Place};

/// What the filter takes of a tree, by the path below its top.
#[derive(Default)]
pub(crate) struct Tree {
    /// Everything but real folders.
    pub(crate) files: BTreeMap<FilePath, Metadata>,
    pub(crate) folders: BTreeSet<FilePath>,
    /// The files that the filter does not take.
    left_out: BTreeSet<FilePath>,
    /// What could not be listed.
    pub(crate) failures: Vec<Error>,
    /// The folders that hold leftovers, as whole paths.
    pub(crate) untidy: BTreeSet<FilePath>,
}

impl Tree {
    /// `None` if `top` is not a folder.
    pub(crate) async fn list(top: &Place, filter: &Filter) -> Result<Option<Self>> {
        let mut tree = Self::default();
        let mut listing = top.connection.list_recursive(&top.path);
        let mut is_first = true;
        while let Some(item) = listing.next_entry().await {
            let is_about_top = |error: &Error| error.kind() != ErrorKind::InvalidName && is_first;
            match item {
                Ok(entry) => tree.add(
                    entry.path.strip_prefix(&top.path).unwrap_or(entry.path),
                    entry.metadata,
                    filter,
                ),
                Err(error) if is_about_top(&error) => {
                    return match error.kind() {
                        ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(None),
                        _ => Err(error),
                    };
                }
                Err(error) if is_of_no_interest(&error, top, filter) => {}
                Err(error) => tree.failures.push(error),
            }
            is_first = false;
        }
        tree.untidy = listing.untidy_folders().clone();
        Ok(Some(tree))
    }

    pub(crate) fn require_files(
        &self,
        top: &Place,
        options: &Options,
        filter: &Filter,
    ) -> Result<()> {
        let has_none = self.files.values().all(|file| filter.is_too_young(file));
        match options.fail_if_empty && has_none && self.failures.is_empty() {
            true => {
                Err(top.error("take files from", ErrorKind::NotFound, "it has none that match"))
            }
            false => Ok(()),
        }
    }

    fn add(&mut self, name: FilePath, metadata: Metadata, filter: &Filter) {
        match (filter.takes(name.as_str(), &metadata), metadata.is_directory() && !metadata.is_link)
        {
            (true, true) => self.folders.extend([name]),
            (true, false) => self.files.extend([(name, metadata)]),
            (false, false) => self.left_out.extend([name]),
            (false, true) => {}
        }
    }

    /// In an object store a name can be both a file and a folder, which a target may not allow. An
    /// empty object is then only the folder's marker, and any other cannot be copied.
    pub(crate) fn let_folders_win(&mut self, top: &Place) {
        if top.connection.capabilities().real_directories {
            return;
        }
        let paths = self.all_names().chain(&self.folders);
        let above = paths.flat_map(|path| std::iter::successors(path.parent(), FilePath::parent));
        let names = above.chain(self.folders.iter().cloned());
        let both: BTreeSet<FilePath> = names.filter(|name| self.files.contains_key(name)).collect();
        for name in both {
            if self.files.remove(&name).is_some_and(|file| file.size > 0) {
                let message = "a folder has the same name, and the target cannot hold both";
                let error = top.join(&name).error("copy", ErrorKind::IsADirectory, message);
                self.failures.push(error.with_advice("copy it by itself, under another name"));
            }
        }
    }

    /// Whether there is such a file, taken or not.
    pub(crate) fn has(&self, name: &FilePath) -> bool {
        self.files.contains_key(name) || self.left_out.contains(name)
    }

    pub(crate) fn all_names(&self) -> impl Iterator<Item = &FilePath> {
        self.files.keys().chain(&self.left_out)
    }

    /// What stands, in place of a real folder, on the way to `name`.
    pub(crate) fn in_the_way(&self, name: &FilePath) -> Option<(&FilePath, &Metadata)> {
        std::iter::successors(name.parent(), FilePath::parent)
            .find_map(|above| self.files.get_key_value(&above))
    }
}

/// Whether `error` is about a folder that is excluded anyway, such as `lost+found`.
fn is_of_no_interest(error: &Error, top: &Place, filter: &Filter) -> bool {
    let below = error.path().map(|path| path.strip_prefix(top.path.as_str()).unwrap_or(path));
    below.is_some_and(|below| {
        filter.excludes_all_in(below.trim_start_matches("./").trim_start_matches('/'))
    })
}

/// What a source turned out to be.
pub(crate) enum Source {
    File(Metadata),
    Tree(Tree),
}

impl Source {
    /// The tree and its top. A file is a tree of one, below its folder.
    pub(crate) fn into_tree(self, place: &Place, filter: &Filter) -> (Place, Tree) {
        match self {
            Self::Tree(tree) => (place.clone(), tree),
            Self::File(metadata) => {
                let (top, mut tree) = (place.parent(), Tree::default());
                let name = place
                    .path
                    .strip_prefix(&top.path)
                    .filter(|name| filter.takes(name.as_str(), &metadata));
                tree.files.extend(name.map(|name| (name, metadata)));
                (top, tree)
            }
        }
    }

    pub(crate) async fn inspect(
        place: &Place,
        recursive: bool,
        filter: &Filter,
        operation: &'static str,
    ) -> Result<Self> {
        // Listed first, since in an object store one name can be both a file and a folder.
        let listed = if recursive { Tree::list(place, filter).await } else { Ok(None) };
        let listing_error = match listed {
            Ok(Some(tree)) => return Ok(Self::Tree(tree)),
            Ok(None) => None,
            // A key may be allowed to read one object and not to list.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Some(error),
            Err(error) => return Err(error),
        };
        match (place.find().await, listing_error) {
            (Ok(Some(metadata)), _) if !metadata.is_directory() => match place.is_folder {
                true => Err(place.error(
                    operation,
                    ErrorKind::InvalidInput,
                    "it is a file, and a final `/` names a folder",
                )),
                false => Ok(Self::File(metadata)),
            },
            (_, Some(error)) | (Err(error), None) => Err(error),
            (Ok(None), None) if place.is_folder => {
                Err(place.error(operation, ErrorKind::NotFound, "no folder of that name exists"))
            }
            (Ok(None), None) => Err(place.blame(operation, ErrorKind::NotFound)),
            // An object store's folder comes into being with its first file, which came just now.
            (Ok(Some(_)), None) if recursive => {
                let tree = Tree::list(place, filter).await?;
                tree.map(Self::Tree).ok_or_else(|| place.blame(operation, ErrorKind::NotFound))
            }
            (Ok(Some(_)), None) => Err(place
                .error(operation, ErrorKind::InvalidInput, "it is a folder")
                .with_advice("add -r to take all that is in it")),
        }
    }
}
