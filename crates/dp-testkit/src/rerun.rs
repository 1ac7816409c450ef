//! Running a test again in a process of its own, for environment variables and global loggers.

use std::process::{Command, Stdio};
use std::{env, thread};

const MARKER: &str = "DP_TEST_RERUN";

/// Whether [`rerun`] started this process.
pub fn is_rerun() -> bool {
    env::var_os(MARKER).is_some()
}

/// Runs the current test again, alone, and returns all that it printed. It panics unless the
/// test passes.
///
/// The test sees `variables`, and otherwise only the `PATH`, an empty home folder and no cloud
/// metadata service.
pub fn rerun(variables: &[(&str, &str)]) -> String {
    let home = tempfile::tempdir().expect("a temporary folder is made");
    assert_passes(this_test().env("HOME", home.path()).envs(variables.iter().copied()))
}

/// Runs one test, and returns all that it printed.
pub(crate) fn assert_passes(test: &mut Command) -> String {
    let output = test.output().expect("the test binary runs");
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("ok. 1 passed"), "{printed}");
    printed
}

/// The command that runs the current test alone, with next to nothing in its environment.
pub(crate) fn this_test() -> Command {
    let test = thread::current().name().expect("a test's thread has its name").to_owned();
    let mut command = Command::new(env::current_exe().expect("the test binary has a path"));
    command
        .args(["--exact", &test, "--include-ignored", "--nocapture"])
        .env_clear()
        .envs(env::var_os("PATH").map(|path| ("PATH", path)))
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env(MARKER, "1")
        .stdin(Stdio::null());
    command
}
