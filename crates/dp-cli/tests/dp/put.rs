//! `put`, and the pipes that cannot show whether they are whole.

use std::fs;
use std::io::Read;
use std::process::Command;

use dp_testkit::{SftpOptions, SftpServer};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::*;

/// Prints more than one part of an upload.
const PRINT_MUCH: &str = "head -c 9000000 /dev/zero";

fn put(user: &User, options: &str, script: &str) -> Command {
    let mut command = user.command(&format!("put {options} -- sh -c"));
    command.arg(script);
    command
}

fn only_success_replaces(user: &User, target: &str) {
    let content = || user.run(&format!("cat {target}")).ok().out;
    run(&mut put(user, target, "echo good")).ok();
    for (ending, code) in [("exit 3", 3), ("kill -KILL $$", 137), ("exec >&-; exit 1", 1)] {
        run(&mut put(user, target, &format!("{PRINT_MUCH}; {ending}")))
            .fails(code, "nothing was published");
        assert_eq!(content(), "good\n");
    }
    user.run(&format!("put {target} -- no-such-program")).fails(127, "cannot be run");
    run(&mut put(user, &format!("--fail-if-empty {target}"), "true")).fails(3, "empty");

    user.write("fragment", "fragment");
    let mut input = fs::File::open(user.path("fragment")).unwrap();
    let refused = run(user.command(&format!("cp - {target}")).stdin(input.try_clone().unwrap()));
    assert!(refused.fails(1, "dp put").err.contains("--danger-replace"));
    assert_eq!(input.read_to_end(&mut Vec::new()).unwrap(), 8, "no byte was read");
    assert_eq!(content(), "good\n");

    let input = fs::File::open(user.path("fragment")).unwrap();
    run(user.command(&format!("cp --danger-replace - {target}")).stdin(input)).ok();
    assert_eq!(content(), "fragment");
    run(&mut put(user, target, PRINT_MUCH)).ok();
    assert_eq!(content().len(), 9_000_000);
}

#[test]
fn on_disk_only_a_command_that_succeeds_replaces_a_file() {
    let user = User::new();
    only_success_replaces(&user, "backups/db.sql");
    assert_eq!(tree(&user.path("backups")).len(), 1);
}

#[test]
#[ignore = "needs MinIO and OpenSSH: cargo xtask test"]
fn on_minio_and_openssh_only_a_command_that_succeeds_replaces_a_file() {
    let (user, partner) = (User::new(), SftpServer::openssh());
    let minio = user.add_lake();
    user.add_partner(&partner);
    only_success_replaces(&user, "lake:db.sql");
    only_success_replaces(&user, "partner:backups/db.sql");
    assert_eq!((minio.incomplete_uploads(), tree(&partner.home().join("backups")).len()), (0, 1));

    minio.put("2030/a.csv", "x");
    run(&mut put(&user, "lake:2030", "touch ran")).fails(1, "it is a folder");
    user.set_login("lake", &s3_login("etl", "another-secret"));
    run(&mut put(&user, "lake:other", "touch ran")).fails(4, "cannot log in");
    assert!(!user.path("ran").exists());
}

#[test]
fn a_signal_reaches_the_command_and_its_polite_exit_publishes_nothing() {
    for (signal, name) in [(Signal::TERM, "TERM"), (Signal::INT, "INT"), (Signal::HUP, "HUP")] {
        let user = User::new();
        user.write("db.sql", "old");
        let script = format!(
            "trap 'touch told; exit 0' {name}; echo half; touch began; while :; do sleep 0.02; done"
        );
        let mut command = put(&user, "db.sql", &script);
        let running = command.spawn().unwrap();
        wait_until(|| user.path("began").exists());
        if signal == Signal::HUP && ignores_hangups() {
            kill_process(Pid::from_child(&running), Signal::HUP).unwrap();
            kill_process(Pid::from_child(&running), Signal::TERM).unwrap();
            finish(running).fails(143, "interrupted");
            continue;
        }
        kill_process(Pid::from_child(&running), signal).unwrap();
        finish(running).fails(128 + signal.as_raw(), "interrupted");
        assert!(user.path("told").exists(), "{name}");
        assert_eq!(fs::read(user.path("db.sql")).unwrap(), b"old");
    }
}

/// Whether the tests run under `nohup`, which `dp` inherits and must not undo.
fn ignores_hangups() -> bool {
    Command::new("sh").args(["-c", "kill -HUP $$"]).status().unwrap().success()
}

#[test]
fn a_command_that_is_not_needed_does_not_run() {
    let user = User::new();
    user.write("there", "old");
    run(&mut put(&user, "--no-clobber there", "touch ran")).fails(0, "skipped 1");
    run(&mut put(&user, "--dry-run new", "touch ran")).fails(0, "would copy");
    run(&mut put(&user, ".config", "touch ran")).fails(1, "it is a folder");
    assert!(!user.path("ran").exists() && !user.path("new").exists());
}

#[test]
fn a_pipe_spares_a_file_that_appears_while_it_runs() {
    let user = User::new();
    fs::create_dir(user.path("in")).unwrap();
    let mut piping = user.start("cp - in/file");
    feed(&mut piping, &[0; 3_000_000]);
    user.write("in/file", "theirs");
    finish(piping).fails(1, "dp put");
    assert_eq!(tree(&user.path("in")), [("file".to_owned(), b"theirs".to_vec())].into());
}

#[test]
#[ignore = "needs OpenSSH: cargo xtask test"]
fn a_pipe_spares_a_file_that_openssh_will_not_describe_or_list() {
    for refused in ["stat,lstat", "stat,lstat,opendir"] {
        let line = format!("ForceCommand internal-sftp -P {refused}");
        let server = SftpServer::openssh_with(SftpOptions::new().config_line(line));
        let user = User::new();
        user.add_partner(&server);
        server.put("kept", "old");
        assert_eq!(user.run("cp - partner:kept").code, 1, "{refused}");
        assert_eq!(fs::read(server.home().join("kept")).unwrap(), b"old");
        user.run("cp - partner:new").ok();
    }
}
