//! Runs each example as its documentation says.
#![allow(clippy::unwrap_used)]

#[cfg(unix)]
mod minio;
#[cfg(unix)]
mod openssh;
#[cfg(unix)]
mod parquet_columns;
#[cfg(unix)]
mod proftpd;

use std::process::Command;

/// The example's binary, which `cargo test` builds, with nothing of the user's own in reach.
fn example(name: &str) -> Command {
    let test = std::env::current_exe().unwrap();
    let mut command = Command::new(test.parent().unwrap().with_file_name("examples").join(name));
    command
        .env_clear()
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// What the example printed. It must succeed.
fn run_example(command: &mut Command) -> String {
    let output = command.output().expect("build the examples first: cargo build --examples");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn quickstart_copies_before_and_after_a_rotation() {
    let printed = run_example(&mut example("quickstart"));
    assert!(printed.contains("Copied 52 bytes to after.csv, and verified them."), "{printed}");
    assert!(printed.ends_with("Logins: 2 accepted, 0 refused.\n"), "{printed}");
}

#[test]
fn cache_and_register_fetches_once_until_it_is_refreshed() {
    let line = |fetch| format!("Credentials[accessKey, secretKey] from fetch {fetch}\n");
    let built = "Built a file system from {\"bucket\":\"lake\",\"resolver\":\"lake-keys\"}\n";
    assert_eq!(
        run_example(&mut example("cache_and_register")),
        [1, 1, 1, 2].map(line).concat() + built
    );
}
