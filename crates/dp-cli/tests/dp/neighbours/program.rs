//! The program under test, which may be an earlier release.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::run;

pub(super) struct Program {
    pub(super) path: PathBuf,
    pub(super) has_put: bool,
    pub(super) has_settle: bool,
    _folder: TempDir,
}

impl Program {
    pub(super) fn at(original: &Path) -> Self {
        // A build during the soak must not change what it tests. `cp` makes the copy, since a file
        // that this process had open for writing could be inherited, and refuse to run.
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("dp");
        run(Command::new("cp").arg(original).arg(&path)).ok();
        let help = |words: &[&str]| run(Command::new(&path).args(words).arg("--help")).ok().out;
        let has_put = help(&[]).lines().any(|line| line.trim_start().starts_with("put "));
        let has_settle = help(&["mv"]).contains("--settle");
        if !has_put {
            println!("It has no `put`, so commands are piped into `dp cp -`.");
        }
        if !has_settle {
            println!("It has no `--settle`.");
        }
        Self { path, has_put, has_settle, _folder: folder }
    }
}
