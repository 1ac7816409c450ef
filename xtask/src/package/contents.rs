//! What a package must hold to stand alone on crates.io and docs.rs.

use std::fs;
use std::path::{Component, Path};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::crates::{Crate, Workspace, items};
use crate::cargo::{cargo, output};

const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
/// The limits of crates.io.
const MAX_LABELS: usize = 5;
const MAX_KEYWORD_LENGTH: usize = 20;

pub(super) fn check(workspace: &Workspace, package: &Crate) -> Result<()> {
    check_metadata(package)?;
    check_front_page(package)?;

    let list = ["package", "--list", "--locked", "--allow-dirty", "--package", &package.name];
    let files = output(cargo().args(list))?;
    for name in LICENCES.iter().chain(&["README.md"]) {
        ensure!(files.lines().any(|file| file == *name), "it has no {name}");
    }
    for name in LICENCES {
        // Without support for links, git writes the link's target as the file's text.
        let original = fs::read(workspace.root.join("docs").join(name))?;
        ensure!(fs::read(package.folder.join(name))? == original, "its {name} is not docs/{name}");
    }
    files.lines().filter(|file| file.ends_with(".rs")).try_for_each(|file| {
        check_source(package, Path::new(file)).with_context(|| format!("{file} needs the checkout"))
    })
}

fn check_metadata(Crate { metadata, .. }: &Crate) -> Result<()> {
    for key in ["description", "license", "readme", "rust_version"] {
        ensure!(metadata[key].is_string(), "its manifest has no {key}");
    }
    for key in ["keywords", "categories"] {
        let count = items(&metadata[key]).count();
        ensure!((1..=MAX_LABELS).contains(&count), "it needs 1 to {MAX_LABELS} {key}");
    }
    for keyword in items(&metadata["keywords"]).filter_map(|keyword| keyword.as_str()) {
        let is_plain = keyword.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        ensure!(is_plain && keyword.len() <= MAX_KEYWORD_LENGTH, "`{keyword}` is not a keyword");
    }
    ensure!(
        metadata["features"] == json!({})
            || metadata["metadata"]["docs"]["rs"]["all-features"] == true,
        "it has features, so it needs `all-features = true` under [package.metadata.docs.rs]"
    );
    Ok(())
}

/// A library's README is its front page, which makes its example a doc test.
fn check_front_page(package: &Crate) -> Result<()> {
    let readme = fs::read_to_string(package.folder.join("README.md"))?;
    for link in readme.split("](").skip(1) {
        let target = link.split(')').next().unwrap_or(link);
        ensure!(target.starts_with("https://"), "its README links to {target}, in the checkout");
    }
    if items(&package.metadata["targets"]).any(|target| target["doctest"] == true) {
        let root = fs::read_to_string(package.folder.join("src/lib.rs"))?;
        ensure!(root.contains(r#"include_str!("../README.md")"#), "lib.rs lacks its README");
        let has_example = readme.lines().any(|line| matches!(line, "```rust" | "```rust,no_run"));
        ensure!(has_example, "its README has no example in Rust");
    }
    Ok(())
}

fn check_source(package: &Crate, file: &Path) -> Result<()> {
    let code = fs::read_to_string(package.folder.join(file))?;
    let folders_above = file.components().count() - 1;
    for opening in ["include_str!(\"", "include_bytes!(\"", "#[path = \""] {
        for included in code.split(opening).skip(1).filter_map(|rest| rest.split('"').next()) {
            let ups = Path::new(included).components().filter(|c| *c == Component::ParentDir);
            ensure!(ups.count() <= folders_above, "it includes {included}");
        }
    }
    Ok(())
}
