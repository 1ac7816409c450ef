//! `cargo xtask test`: every test, with the real servers that this machine can have.
//!
//! Each test starts and stops its own servers, so there is nothing to stop here.

use std::env;
use std::num::NonZero;
use std::process::Command;

use anyhow::{Error, Result, ensure};
use dp_testkit::tools::{SERVERS, cache_folder};

use crate::cargo::{Packages, succeed};
use crate::step;

/// Most tests wait for a server or a clock, so a small machine runs more of them than it has cores.
const MIN_TEST_THREADS: usize = 4;

struct MissingServer {
    name: &'static str,
    reason: Error,
}

pub(crate) fn run(packages: &Packages, filters: &[String]) -> Result<()> {
    let missing = step("install servers", install_servers)?;
    // With no target named, cargo also builds the examples, which some tests run.
    step("build tests and examples", || succeed(packages.cargo("test").arg("--no-run")))?;

    let tests = step("tests", || {
        let skips = missing.iter().flat_map(|server| ["--skip", server.name]);
        succeed(cargo_test(packages, "--tests")?.arg("--include-ignored").args(skips).args(filters))
    });
    // Run apart, since --include-ignored would also compile the `ignore` code blocks.
    let doc_tests = if packages.include_a_library()? {
        step("doc tests", || succeed(cargo_test(packages, "--doc")?.args(filters)))
    } else {
        Ok(())
    };
    missing.iter().try_for_each(|server| report_left_out(packages, server))?;
    tests.and(doc_tests)
}

fn install_servers() -> Result<Vec<MissingServer>> {
    let in_ci = env::var("CI").is_ok_and(|value| value == "true");
    let mut missing = Vec::new();
    for server in SERVERS {
        let name = server.name();
        match server.install() {
            Ok(folder) => println!("{name}: {}", folder.display()),
            Err(reason) => {
                println!("{name} cannot be had: {reason:#}");
                missing.push(MissingServer { name, reason });
            }
        }
    }
    #[cfg(target_os = "linux")]
    if let Err(reason) = dp_testkit::SmallDisk::probe() {
        missing.push(MissingServer { name: dp_testkit::SmallDisk::TEST_NAME, reason });
    }
    ensure!(missing.is_empty() || !in_ci, "with CI=true no server may be left out");
    Ok(missing)
}

/// `cargo test` up to the point where the test binaries' own arguments follow.
fn cargo_test(packages: &Packages, targets: &str) -> Result<Command> {
    let mut command = packages.cargo("test");
    command.args([targets, "--no-fail-fast", "--"]);
    // Made absolute, since each test runs in its package's folder.
    command.env("DP_TEST_TOOLS", cache_folder()?).env("AWS_EC2_METADATA_DISABLED", "true");
    if env::var_os("RUST_TEST_THREADS").is_none() {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        command.env("RUST_TEST_THREADS", cores.max(MIN_TEST_THREADS).to_string());
    }
    Ok(command)
}

fn report_left_out(packages: &Packages, server: &MissingServer) -> Result<()> {
    println!("\nLeft out, because {} cannot be had ({:#}):", server.name, server.reason);
    let listing = cargo_test(packages, "--tests")?.args(["--list", server.name]).output()?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    for test in listing.lines().filter_map(|line| line.strip_suffix(": test")) {
        println!("    {test}");
    }
    Ok(())
}
