//! A new project that depends on `dp-fs-sftp` and Tokio. Its code is that crate's README example.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use dp_testkit::{SftpServer, pattern};

use super::builds::{Builds, as_new_user};
use super::crates::compiled_for;
use super::source::Source;
use crate::cargo::succeed;

pub(super) const CONNECTOR: &str = "dp-fs-sftp";
const PROJECT: &str = "sftp-project";
const EXAMPLE_SERVER: &str = r#""sftp.example.com", 22"#;

/// Words in the names of the crates of AWS, HTTP and HDFS.
const UNWANTED: [&str; 9] =
    ["aws", "s3", "h2", "http", "httparse", "hyper", "reqwest", "hadoop", "hdfs"];
/// The SSH library's cryptography, which talks to no service.
const CRYPTOGRAPHY: [&str; 2] = ["aws-lc-rs", "aws-lc-sys"];

pub(super) fn run(builds: &Builds, source: &Source<'_>) -> Result<()> {
    let (server, project) = (SftpServer::openssh(), builds.new_folder()?);
    let (dependency, arguments) = source.dependency(CONNECTOR)?;
    write_project(&project, source, &dependency, server.port())?;
    succeed(builds.cargo("build", &project).args(&arguments))?;
    check_dependencies(PROJECT, builds.cargo("tree", &project).args(&arguments))?;

    let (home, trades) = (home_that_knows(builds, &server)?, pattern(1, 3_000_000));
    fs::write(home.join("partner.properties"), format!("password={}\n", server.password()))?;
    server.put("outbox/trades.csv", &trades);
    succeed(&mut as_new_user(&builds.built(PROJECT), &home))?;
    ensure!(fs::read(server.home().join("archive/trades.csv"))? == trades, "the copy differs");
    Ok(())
}

fn write_project(project: &Path, source: &Source<'_>, dependency: &str, port: u16) -> Result<()> {
    let workspace = source.workspace();
    let readme = fs::read_to_string(workspace.get(CONNECTOR)?.folder.join("README.md"))?;
    let example = readme.split("```").find_map(|block| block.strip_prefix("rust,no_run"));
    let example = example.filter(|code| code.contains(EXAMPLE_SERVER));
    let example = example.with_context(|| format!("no example connects to {EXAMPLE_SERVER}"))?;
    let manifest = format!(
        r#"
[package]
name = "{PROJECT}"
edition = "2024"

[dependencies]
{CONNECTOR} = {dependency}
tokio = {{ version = "1", features = ["macros", "rt-multi-thread"] }}
"#
    );
    fs::write(project.join("Cargo.toml"), manifest)?;
    // Cargo keeps the versions that it finds here.
    fs::copy(workspace.root.join("Cargo.lock"), project.join("Cargo.lock"))?;
    fs::create_dir(project.join("src"))?;
    let code = example.replace(EXAMPLE_SERVER, &format!(r#""127.0.0.1", {port}"#));
    Ok(fs::write(project.join("src/main.rs"), code)?)
}

/// A new home folder whose `known_hosts` has the server's key.
pub(super) fn home_that_knows(builds: &Builds, server: &SftpServer) -> Result<PathBuf> {
    let home = builds.new_folder()?;
    fs::create_dir(home.join(".ssh"))?;
    fs::copy(server.known_hosts(), home.join(".ssh/known_hosts"))?;
    Ok(home)
}

/// `tree` is a `cargo tree` command for a workspace that has `package`.
pub(super) fn check_dependencies(package: &str, tree: &mut Command) -> Result<()> {
    let names = compiled_for(package, tree)?;
    ensure!(names.iter().any(|name| name == CONNECTOR), "cargo did not list {CONNECTOR}");
    let unwanted: Vec<_> = (names.iter())
        .filter(|name| !CRYPTOGRAPHY.contains(&name.as_str()))
        .filter(|name| name.split(['-', '_']).any(|word| UNWANTED.contains(&word)))
        .collect();
    ensure!(unwanted.is_empty(), "{package} builds {unwanted:?}");
    println!("{package} builds {} crates, and none for AWS, HTTP or HDFS", names.len());
    Ok(())
}
