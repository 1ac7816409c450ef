use std::fs;
use std::path::Path;
use std::process::Child;

use dp_testkit::{SftpServer, pattern};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::*;

const SIGNALS: [(Signal, i32); 3] = [(Signal::INT, 130), (Signal::TERM, 143), (Signal::KILL, -1)];

/// Starts to replace `target`, and sends `signal` once `has_begun`.
fn interrupt_upload(
    user: &User,
    target: &str,
    (signal, code): (Signal, i32),
    has_begun: impl FnMut() -> bool,
) {
    let mut upload: Child = user.start(&format!("cp --danger-replace - {target}"));
    feed(&mut upload, &pattern(1, 30_000_000));
    wait_until(has_begun);
    kill_process(Pid::from_child(&upload), signal).unwrap();
    // This also closes the pipe, as the end of the program in front would.
    assert_eq!(finish(upload).code, code);
}

/// Only a kill leaves anything behind, and that is hidden.
fn the_old_file_stays(user: &User, remote: &str, folder: &Path) {
    user.write("old", "old");
    user.run(&format!("cp old {remote}file")).ok();
    for signal in SIGNALS {
        interrupt_upload(user, &format!("{remote}file"), signal, || {
            fs::read_dir(folder).unwrap().count() == 2
        });
        assert_eq!(fs::read(folder.join("file")).unwrap(), b"old");
        assert_eq!(
            fs::read_dir(folder).unwrap().count(),
            if signal.0 == Signal::KILL { 2 } else { 1 }
        );
        assert_eq!(user.run(&format!("ls {remote}")).ok().out, "file\n");
    }
}

#[test]
fn an_interrupted_upload_to_disk_leaves_the_old_file() {
    let user = User::new();
    the_old_file_stays(&user, "inbox/", &user.path("inbox"));
}

#[test]
#[ignore = "needs OpenSSH and ProFTPD: cargo xtask test"]
fn an_interrupted_upload_to_openssh_or_proftpd_leaves_the_old_file() {
    for server in [SftpServer::openssh(), SftpServer::proftpd()] {
        let user = User::new();
        user.add_partner(&server);
        the_old_file_stays(&user, "partner:inbox/", &server.home().join("inbox"));
    }
}

#[test]
#[ignore = "needs MinIO: cargo xtask test"]
fn an_interrupted_upload_to_minio_leaves_the_old_object() {
    let user = User::new();
    let minio = user.add_lake();
    minio.put("file", "old");
    for signal in SIGNALS {
        interrupt_upload(&user, "lake:file", signal, || minio.incomplete_uploads() == 1);
        assert_eq!(minio.get("file").unwrap(), b"old");
        assert_eq!(minio.incomplete_uploads(), usize::from(signal.0 == Signal::KILL));
    }
}

#[test]
fn a_reader_that_has_had_enough_ends_the_command_quietly() {
    let user = User::new();
    user.write("large", pattern(2, 5_000_000));
    for line in ["cat large", "cp large -", "ls", "ls --json", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(run(user.command(line).stdout(writer)).ok().err, "", "{line}");
    }
}
