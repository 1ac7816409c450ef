//! `cargo xtask soak`: the fault tests, with far more transfers than CI gives them.

use anyhow::{Context, Result, ensure};
use dp_testkit::tools::{SERVERS, cache_folder};

use crate::cargo::{Packages, succeed};
use crate::step;

const USAGE: &str = "\
usage: cargo xtask soak [--seed N] [--transfers N] [CONNECTOR]...
The seed is random unless given. The connectors are s3, sftp, ftp, hdfs, dropbox and gdrive.";

/// Each connector, with the module of its tests.
const CONNECTORS: [(&str, &str); 6] = [
    ("s3", "minio"),
    ("sftp", "openssh"),
    ("ftp", "proftpd"),
    ("hdfs", "hadoop"),
    ("dropbox", "dropbox"),
    ("gdrive", "gdrive"),
];
const TRANSFERS: u64 = 1024;
/// Each soak spends most of its time waiting for a timeout.
const TESTS_AT_ONCE: &str = "4";

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (mut seed, mut transfers, mut modules) = (fastrand::u32(..).into(), TRANSFERS, Vec::new());
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let mut number = || arguments.next().and_then(|text| text.parse::<u64>().ok());
        match argument.as_str() {
            "--seed" => seed = number().context(USAGE)?,
            "--transfers" => transfers = number().context(USAGE)?,
            word => {
                modules.push(CONNECTORS.iter().find(|(name, _)| *name == word).context(USAGE)?.1)
            }
        }
    }
    ensure!(transfers >= 64, "a soak needs at least 64 transfers to meet every fault");
    let mut filters: Vec<_> = modules.iter().map(|module| format!("faults::{module}::")).collect();
    if modules.is_empty() {
        modules.extend(CONNECTORS.map(|(_, module)| module).into_iter().chain(["vault"]));
        filters.push("faults::".to_owned());
    }

    step("install servers", || {
        let mut needed = SERVERS.iter().filter(|server| modules.contains(&server.name()));
        needed.try_for_each(|server| server.install().map(drop).context(server.name()))
    })?;
    let mut tests = Packages::default().cargo("test");
    tests
        .args(["--test", "dp", "--", "--include-ignored", "--show-output"])
        .args(["--test-threads", TESTS_AT_ONCE])
        .args(filters)
        .env("DP_SOAK_SEED", seed.to_string())
        .env("DP_SOAK_TRANSFERS", transfers.to_string())
        .env("DP_TEST_TOOLS", cache_folder()?)
        .env("AWS_EC2_METADATA_DISABLED", "true");
    step(&format!("soak with --seed {seed}"), || succeed(&mut tests))
}
