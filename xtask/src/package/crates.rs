//! The crates that are published, as `cargo metadata` describes them.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::cargo::{metadata, output};

pub(super) struct Workspace {
    pub(super) root: PathBuf,
    pub(super) target: PathBuf,
    /// Each comes after those that it depends on.
    pub(super) crates: Vec<Crate>,
}

pub(super) struct Crate {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) folder: PathBuf,
    pub(super) metadata: Value,
}

impl Workspace {
    pub(super) fn read() -> Result<Self> {
        let metadata = metadata()?;
        let published = items(&metadata["packages"]).filter(|package| package["publish"].is_null());
        Ok(Self {
            root: text(&metadata, "workspace_root")?.into(),
            target: text(&metadata, "target_directory")?.into(),
            crates: in_dependency_order(published.map(Crate::new).collect::<Result<_>>()?)?,
        })
    }

    pub(super) fn get(&self, name: &str) -> Result<&Crate> {
        let found = self.crates.iter().find(|package| package.name == name);
        found.with_context(|| format!("{name} is not published"))
    }

    /// The arguments that select every published crate.
    pub(super) fn selection(&self) -> impl Iterator<Item = &str> {
        self.crates.iter().flat_map(|package| ["--package", &package.name])
    }
}

impl Crate {
    fn new(metadata: &Value) -> Result<Self> {
        Ok(Self {
            name: text(metadata, "name")?.to_owned(),
            version: text(metadata, "version")?.to_owned(),
            folder: PathBuf::from(text(metadata, "manifest_path")?).with_file_name(""),
            metadata: metadata.clone(),
        })
    }

    /// What its archive and the folder in it are called.
    pub(super) fn stem(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }

    /// The crates of this workspace that its package depends on. Cargo leaves out a
    /// dev-dependency that has no version.
    fn needs(&self) -> impl Iterator<Item = &str> {
        items(&self.metadata["dependencies"])
            .filter(|dependency| dependency["path"].is_string())
            .filter(|dependency| dependency["kind"] != "dev" || dependency["req"] != "*")
            .filter_map(|dependency| dependency["name"].as_str())
    }
}

fn in_dependency_order(mut waiting: Vec<Crate>) -> Result<Vec<Crate>> {
    let mut ordered: Vec<Crate> = Vec::new();
    while !waiting.is_empty() {
        let is_done = |name: &str| ordered.iter().any(|done| done.name == name);
        let Some(next) = waiting.iter().position(|package| package.needs().all(is_done)) else {
            let names: Vec<_> = waiting.iter().map(|package| &package.name).collect();
            bail!("{names:?} depend on each other, or on a crate that is not published");
        };
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text<'a>(object: &'a Value, key: &str) -> Result<&'a str> {
    object[key].as_str().with_context(|| format!("cargo's metadata has no {key}"))
}

/// The name of every crate that a build of `package` compiles. `tree` is a `cargo tree` command.
pub(super) fn compiled_for(package: &str, tree: &mut Command) -> Result<Vec<String>> {
    let lines = output(tree.args(["--package", package, "--edges=normal,build", "--prefix=none"]))?;
    let mut names: Vec<_> =
        lines.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect();
    names.sort();
    names.dedup();
    Ok(names)
}
