//! Where a stranger gets the crates: from their packages, or from git.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use toml::Value;
use url::Url;

use super::builds::Builds;
use super::crates::Workspace;
use crate::cargo::succeed;

/// The packages, unpacked outside the checkout, where they stand in for crates.io.
pub(super) struct Unpacked<'a> {
    workspace: &'a Workspace,
    builds: &'a Builds,
    top: PathBuf,
}

impl<'a> Unpacked<'a> {
    /// Cargo refuses uncommitted changes, so the packages hold what git does.
    pub(super) fn package(workspace: &'a Workspace, builds: &'a Builds) -> Result<Self> {
        // Cargo's own verification builds below the checkout, and keeps nothing to install from.
        let mut package = builds.cargo("package", &workspace.root);
        succeed(package.args(["--locked", "--no-verify"]).args(workspace.selection()))?;
        let top = builds.new_folder()?;
        for archive in workspace.crates.iter().map(|package| builds.archive(package)) {
            succeed(Command::new("tar").arg("-xzf").arg(archive).current_dir(&top))?;
        }
        Ok(Self { workspace, builds, top })
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        Ok(self.top.join(self.workspace.get(name)?.stem()))
    }

    /// A cargo command in the package `name`, whose lock file has the workspace's versions.
    pub(super) fn cargo(&self, subcommand: &str, name: &str) -> Result<Command> {
        let mut command = self.builds.cargo(subcommand, &self.folder(name)?);
        command.args(self.patches(name, |other| other != name)?);
        Ok(command)
    }

    /// Makes the lock file of `name` point at the unpacked packages, and keeps its other versions.
    fn relock(&self, name: &str) -> Result<()> {
        succeed(self.cargo("update", name)?.arg("--workspace"))
    }

    /// Arguments that replace crates.io for those of our crates that are in the lock file of
    /// `name`. Cargo warns about any other.
    fn patches(&self, name: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let lock = fs::read_to_string(self.folder(name)?.join("Cargo.lock"))?;
        let mut arguments = Vec::new();
        for name in self.workspace.crates.iter().map(|package| package.name.as_str()) {
            if is_wanted(name) && lock.contains(&format!("name = \"{name}\"")) {
                let path = Value::try_from(self.folder(name)?)?;
                arguments
                    .extend(["--config".into(), format!("patch.crates-io.{name}.path={path}")]);
            }
        }
        Ok(arguments)
    }
}

pub(super) enum Source<'a> {
    Packages(&'a Unpacked<'a>),
    Git(&'a Workspace, Url),
}

impl<'a> Source<'a> {
    pub(super) fn git(workspace: &'a Workspace) -> Result<Self> {
        let url = Url::from_file_path(&workspace.root);
        Ok(Self::Git(workspace, url.map_err(|()| anyhow!("the checkout has no file URL"))?))
    }

    pub(super) fn workspace(&self) -> &Workspace {
        match self {
            Self::Packages(packages) => packages.workspace,
            Self::Git(workspace, _) => workspace,
        }
    }

    /// What a manifest says to depend on `name`, and the arguments that cargo then needs.
    pub(super) fn dependency(&self, name: &str) -> Result<(String, Vec<String>)> {
        Ok(match self {
            Self::Packages(packages) => {
                let version = &packages.workspace.get(name)?.version;
                (format!("\"{version}\""), packages.patches(name, |_| true)?)
            }
            Self::Git(_, url) => (format!("{{ git = \"{url}\" }}"), Vec::new()),
        })
    }

    /// Installs the programs of `name` into `root/bin`.
    pub(super) fn install(&self, builds: &Builds, name: &str, root: &Path) -> Result<()> {
        let mut install = match self {
            Self::Packages(packages) => {
                packages.relock(name)?;
                packages.cargo("install", name)?
            }
            Self::Git(..) => builds.cargo("install", root),
        };
        match self {
            Self::Packages(_) => install.args(["--path", "."]),
            Self::Git(_, url) => install.args(["--git", url.as_str(), name]),
        };
        succeed(install.args(["--locked", "--debug", "--root"]).arg(root))
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Packages(_) => "the packages",
            Self::Git(..) => "git",
        })
    }
}
