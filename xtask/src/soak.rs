//! `cargo xtask soak`: the tests with faults or with neighbours, for far longer than CI runs them.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use dp_testkit::tools::{SERVERS, cache_folder};

use crate::cargo::{Packages, succeed};
use crate::step;

const USAGE: &str = "\
usage: cargo xtask soak [--seed N] [--transfers N] [CONNECTOR]...
       cargo xtask soak --neighbours [--seed N] [--operations N] [--dp PATH] [--scene N]
The seed is random unless given. The connectors are s3, sftp, ftp, hdfs, dropbox and gdrive.
--dp tests another build of the program, and --scene plays only that scene of the seed.";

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
const OPERATIONS: u64 = 10_000;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    match arguments.iter().any(|argument| argument == "--neighbours") {
        true => among_neighbours(arguments),
        false => under_faults(arguments),
    }
}

fn under_faults(arguments: &[String]) -> Result<()> {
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

    let mut tests = tests(seed)?;
    tests
        .args(["--show-output", "--test-threads", TESTS_AT_ONCE])
        .args(filters)
        .env("DP_SOAK_TRANSFERS", transfers.to_string());
    install(&modules)?;
    step(&format!("soak with --seed {seed}"), || succeed(&mut tests))
}

fn among_neighbours(arguments: &[String]) -> Result<()> {
    let (mut seed, mut operations) = (fastrand::u32(..).into(), OPERATIONS);
    let (mut program, mut scene) = (None, None);
    let mut arguments = arguments.iter().filter(|argument| *argument != "--neighbours");
    while let Some(option) = arguments.next() {
        let value = arguments.next().context(USAGE)?;
        let number = || value.parse::<u64>().ok().context(USAGE);
        match option.as_str() {
            "--seed" => seed = number()?,
            "--operations" => operations = number()?,
            "--scene" => scene = Some(number()?),
            // Made absolute, since the test runs in its package's folder.
            "--dp" => program = Some(fs::canonicalize(value).context(format!("no file {value}"))?),
            _ => bail!(USAGE),
        }
    }
    ensure!(operations >= 400, "a soak needs at least 400 operations to meet every neighbour");

    let mut tests = tests(seed)?;
    tests
        .args(["--nocapture", "neighbours::soak"])
        .env("DP_SOAK_OPERATIONS", operations.to_string())
        .envs(program.map(|path| ("DP_SOAK_PROGRAM", path)))
        .envs(scene.map(|number| ("DP_SOAK_SCENE", number.to_string())));
    install(&["faketime", "minio", "openssh", "proftpd"])?;
    step(&format!("soak with --seed {seed}"), || succeed(&mut tests))
}

fn install(names: &[&str]) -> Result<()> {
    step("install servers", || {
        let mut needed = SERVERS.iter().filter(|server| names.contains(&server.name()));
        needed.try_for_each(|server| server.install().map(drop).context(server.name()))
    })
}

/// The tests of the `dp` program, up to the point where the test binary's own arguments follow.
fn tests(seed: u64) -> Result<Command> {
    let mut tests = Packages::default().cargo("test");
    tests
        .args(["--test", "dp", "--", "--include-ignored"])
        .env("DP_SOAK_SEED", seed.to_string())
        .env("DP_TEST_TOOLS", cache_folder()?)
        .env("AWS_EC2_METADATA_DISABLED", "true");
    Ok(tests)
}
