//! Running cargo from within `cargo run`.

use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The packages to work on: those named, or else the whole workspace.
#[derive(Debug, Default)]
pub(crate) struct Packages(Vec<String>);

impl Packages {
    pub(crate) fn add(&mut self, name: String) {
        self.0.push(name);
    }

    /// The arguments that select them; `all` is the subcommand's word for the whole workspace.
    pub(crate) fn selection<'a>(&'a self, all: &'a str) -> Vec<&'a str> {
        if self.0.is_empty() {
            return vec![all];
        }
        self.0.iter().flat_map(|name| ["--package", name]).collect()
    }

    /// Every step selects the same features, so that the dependencies are built once.
    pub(crate) fn cargo(&self, subcommand: &str) -> Command {
        let mut command = cargo();
        command
            .args([subcommand, "--locked", "--all-features"])
            .args(self.selection("--workspace"));
        command
    }

    /// Cargo refuses to run doc tests where there is no library.
    pub(crate) fn include_a_library(&self) -> Result<bool> {
        let metadata = metadata()?;
        let packages = metadata["packages"].as_array().context("cargo listed no packages")?;
        Ok(packages
            .iter()
            .filter(|package| {
                self.0.is_empty() || self.0.iter().any(|name| package["name"] == *name)
            })
            .flat_map(|package| package["targets"].as_array().into_iter().flatten())
            .any(|target| target["doctest"] == true))
    }
}

pub(crate) fn cargo() -> Command {
    in_workspace(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// What cargo says of the workspace and its own packages.
pub(crate) fn metadata() -> Result<Value> {
    let printed = output(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
    Ok(serde_json::from_str(&printed)?)
}

pub(crate) fn in_workspace(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    // Build scripts watch these, and would run again whenever xtask and plain cargo take turns.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

/// Runs a command on this terminal.
pub(crate) fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{status}");
    Ok(())
}

/// Runs a command, and gives what it printed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let ran = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let complaint = String::from_utf8_lossy(&ran.stderr);
    ensure!(ran.status.success(), "{} failed:\n{complaint}", command.get_program().display());
    Ok(String::from_utf8(ran.stdout)?)
}
