//! Trees of files, as the tests hold them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// Each file's bytes, by its path below the top of the tree.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

pub(super) fn write_tree(top: &Path, files: &Files) {
    fs::create_dir_all(top).unwrap();
    for (name, bytes) in files {
        let path = top.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
}
