//! `dp-cli` has a feature for each connector and store, which brings in that one and no other.

use std::fs;

use anyhow::{Result, ensure};

use super::builds::{Builds, as_new_user};
use super::crates::{Workspace, compiled_for, items};
use super::source::Unpacked;
use crate::cargo::{cargo, succeed};
use crate::step;

const COMMAND: &str = "dp-cli";
const NOT_CONNECTORS: [&str; 2] = ["dp-fs-conformance", "dp-fs-object-store"];

/// A connector or a store.
struct Feature<'a> {
    name: &'a str,
    package: &'a str,
    /// A table of `dp.toml` that needs it.
    table: String,
}

fn features(workspace: &Workspace) -> Vec<Feature<'_>> {
    let packages = workspace.crates.iter().map(|package| package.name.as_str());
    (packages.filter(|package| !NOT_CONNECTORS.contains(package)))
        .filter_map(|package| {
            let connector = package.strip_prefix("dp-fs-").map(|name| (name, "remotes"));
            let store = package.strip_prefix("dp-security-").map(|name| (name, "resolvers"));
            let (name, section) = connector.or(store)?;
            let kind = if name == "aws" { "aws-default" } else { name };
            Some(Feature { name, package, table: format!("[{section}.x]\ntype = '{kind}'\n") })
        })
        .collect()
}

pub(super) fn check_dependencies(workspace: &Workspace) -> Result<()> {
    let (all, defaults) =
        (features(workspace), &workspace.get(COMMAND)?.metadata["features"]["default"]);
    for Feature { name, package, .. } in &all {
        ensure!(items(defaults).any(|on| on == name), "{COMMAND} lacks the default feature {name}");
        let alone = ["tree", "--locked", "--no-default-features", "--features", name];
        let mut built = compiled_for(COMMAND, cargo().args(alone))?;
        built.retain(|built| all.iter().any(|feature| feature.package == built));
        ensure!(built == [*package], "the feature {name} of {COMMAND} builds {built:?}");
    }
    Ok(())
}

/// Builds the command with no feature and with each alone. It must name those that it lacks.
pub(super) fn build_each(
    workspace: &Workspace,
    builds: &Builds,
    packages: &Unpacked<'_>,
) -> Result<()> {
    let (all, home) = (features(workspace), builds.new_folder()?);
    for chosen in [""].into_iter().chain(all.iter().map(|feature| feature.name)) {
        step(&format!("build {COMMAND} with the features [{chosen}]"), || {
            let mut build = packages.cargo("rustc", COMMAND)?;
            build.args(["--locked", "--no-default-features", "--features", chosen]);
            succeed(build.args(["--", "--deny", "warnings"]))?;

            for Feature { name, table, .. } in &all {
                fs::write(home.join("dp.toml"), table)?;
                let mut dp = as_new_user(&builds.built("dp"), &home);
                // Looking for a remote that is not there reads the file, and contacts nothing.
                let said = dp.args(["--config", "dp.toml", "ls", "none:"]).output()?.stderr;
                let said = String::from_utf8(said)?;
                let is_missing = said.contains(&format!("built without the feature `{name}`"));
                ensure!(is_missing == (*name != chosen), "for {table:?} it said {said:?}");
            }
            Ok(())
        })?;
    }
    Ok(())
}
