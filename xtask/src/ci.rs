//! `cargo xtask ci`: everything that a change must pass.

use anyhow::Result;

use crate::cargo::{Packages, cargo, succeed};
use crate::{deny, javascript, python, step, test};

pub(crate) fn run(packages: &Packages) -> Result<()> {
    step("ci", || {
        step("rustfmt", || {
            succeed(cargo().args(["fmt", "--check"]).args(packages.selection("--all")))
        })?;
        step("clippy", || {
            succeed(packages.cargo("clippy").args(["--all-targets", "--", "--deny", "warnings"]))
        })?;
        step("rustdoc", || {
            succeed(packages.cargo("doc").arg("--no-deps").env("RUSTDOCFLAGS", "--deny warnings"))
        })?;
        step("ruff and mypy", python::run)?;
        step("Biome and TypeScript", javascript::run)?;
        step("cargo deny", deny::run)?;
        #[cfg(unix)]
        step("packages", crate::package::check)?;
        test::run(packages, &[])
    })
}
