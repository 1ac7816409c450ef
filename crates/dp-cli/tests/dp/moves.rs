//! Moves beside writers that pause, other runs, and servers that refuse a step.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use dp_testkit::{
    Direction, FtpKind, FtpServer, Proxy, SftpOptions, SftpServer, pattern, wrong_clock,
};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::*;

const LARGE: usize = 12_000_000;

fn age(file: &Path, seconds: u64) {
    let time = SystemTime::now() - Duration::from_secs(seconds);
    File::open(file).unwrap().set_modified(time).unwrap();
}

fn put_old(server: &SftpServer, name: &str, bytes: impl AsRef<[u8]>) {
    server.put(name, bytes);
    age(&server.home().join(name), 600);
}

fn names(folder: &Path) -> Vec<String> {
    tree(folder).into_keys().collect()
}

fn openssh_refusing(requests: &str) -> SftpServer {
    let line = format!("ForceCommand internal-sftp -P {requests}");
    SftpServer::openssh_with(SftpOptions::new().config_line(line))
}

/// Adds the remote `slow`, which is the server behind a proxy.
fn add_slow(user: &User, server: &SftpServer) -> Proxy {
    let proxy = Proxy::start(server.port());
    let login = format!("password={}", server.password());
    user.add_remote("slow", &sftp_settings(server, proxy.port()), &login);
    proxy
}

#[test]
#[cfg(target_os = "linux")]
fn a_local_file_is_taken_once_its_writer_has_closed_it_and_the_others_go_ahead() {
    let user = User::new();
    user.write("out/done", "done");
    let mut writer = File::create(user.path("out/growing")).unwrap();
    writer.write_all(b"first half").unwrap();
    age(&user.path("out/growing"), 600);

    let mut moving = user.start("mv -r out in");
    await_message(&mut moving, "waiting for `growing` to settle");
    wait_until(|| user.path("in/done").exists());
    assert!(!user.path("in/growing").exists());
    writer.write_all(b", second half").unwrap();
    drop(writer);
    finish(moving).ok();
    assert_eq!(fs::read(user.path("in/growing")).unwrap(), b"first half, second half");
    assert_eq!(names(&user.path("out")), [""; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_stays_open_is_left_unless_settling_is_off() {
    let user = User::new();
    user.configure("[jobs.drain]\naction = 'move'\nfrom = '~/out'\nto = '~/in'\nsettle = 0");
    user.write("out/log", "x");
    let _writer = File::options().append(true).open(user.path("out/log")).unwrap();
    for action in ["mv", "cp"] {
        user.run(&format!("{action} -r --settle 100ms out in")).fails(6, "still being written");
    }
    user.run("cp -r out copy").fails(0, "copied 1 file");
    user.run("run drain").fails(0, "moved 1 file");
}

/// The file `paused` is young, and `old` is not, whatever this machine's clock says.
fn a_paused_upload_stays_while_an_old_file_moves(user: &User, home: &Path, put: impl Fn(&str)) {
    for offset in ["+2h", "-2h"] {
        ["outbox/old", "outbox/paused"].into_iter().for_each(&put);
        age(&home.join("outbox/old"), 600);
        let mut command = user.command("mv -r --json partner:outbox in");
        let mut moving = command.envs(wrong_clock(offset)).spawn().unwrap();
        await_message(&mut moving, "waiting for `paused` to settle");
        wait_until(|| names_in(&home.join("outbox")) == ["paused"]);
        kill_process(Pid::from_child(&moving), Signal::TERM).unwrap();
        let report = finish(moving).fails(143, "").json();
        assert_eq!((&report["transferred"], &report["untried"]), (&1.into(), &1.into()));
        assert_eq!(names(&user.path("in")), ["old"]);
    }
    user.run("mv -r --settle 1s partner:outbox in").fails(0, "moved 1 file");
    assert_eq!(names_in(&home.join("outbox")), [""; 0]);
}

/// Unlike [`tree`], it reads no file, which may be gone by then.
fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
#[ignore = "needs OpenSSH and faketime: cargo xtask test"]
fn openssh_settles_by_its_own_clock_under_faketime() {
    let (user, server) = (User::new(), SftpServer::openssh());
    user.add_partner(&server);
    a_paused_upload_stays_while_an_old_file_moves(&user, server.home(), |name| {
        server.put(name, "x")
    });
}

#[test]
#[ignore = "needs vsftpd and faketime: cargo xtask test"]
fn vsftpd_settles_by_its_own_clock_under_faketime() {
    let (user, server) = (User::new(), FtpServer::start(FtpKind::Vsftpd));
    let settings = format!(
        "type = 'ftp'\nhost = '127.0.0.1'\nport = {}\nusername = 'alice'\ntls = 'none'",
        server.port()
    );
    user.add_remote("partner", &settings, &format!("password={}", server.password()));
    a_paused_upload_stays_while_an_old_file_moves(&user, server.home(), |name| {
        server.put(name, "x")
    });
}

#[test]
#[ignore = "needs MinIO and OpenSSH: cargo xtask test"]
fn a_slow_run_from_openssh_never_overwrites_a_newer_version_on_disk_or_minio() {
    let (user, server) = (User::new(), SftpServer::openssh());
    let (_minio, proxy) = (user.add_lake(), add_slow(&user, &server));
    user.add_partner(&server);
    let runs = [("mv", "in/file"), ("mv", "lake:file"), ("cp", "copy/file")];
    for (stalls, (action, target)) in (1..).zip(runs) {
        put_old(&server, "file", pattern(1, LARGE));
        proxy.stall_after(Direction::ToClient, 2_000_000);
        let slow = user.start(&format!("{action} slow:file {target}"));
        wait_until(|| proxy.faults() == stalls);

        server.put("next", "version 2");
        fs::rename(server.home().join("next"), server.home().join("file")).unwrap();
        user.run(&format!("{action} --settle 0 --state-dir elsewhere partner:file {target}")).ok();
        proxy.resume();
        finish(slow).fails(0, "skipped 1");
        assert_eq!(user.run(&format!("cat {target}")).ok().out, "version 2");
    }
}

#[test]
#[ignore = "needs OpenSSH: cargo xtask test"]
fn a_second_run_from_openssh_says_that_it_waits_and_repeats_nothing() {
    let (user, server) = (User::new(), SftpServer::openssh());
    let proxy = add_slow(&user, &server);
    put_old(&server, "outbox/file", pattern(1, LARGE));
    proxy.stall_after(Direction::ToClient, 2_000_000);
    let first = user.start("mv -r slow:outbox in");
    wait_until(|| proxy.faults() == 1);
    let mut second = user.start("mv -r --json slow:outbox in");
    await_message(&mut second, "waiting for another run");
    proxy.resume();
    finish(first).fails(0, "moved 1 file");
    assert_eq!(finish(second).ok().json()["transferred"], 0);
    assert_eq!(names(&user.path(".local/state/dp")), [""; 0]);
}

#[test]
fn a_state_folder_that_cannot_be_written_stops_nothing() {
    let user = User::new();
    user.write("file", "x");
    user.run("cp --state-dir file/below file copy").ok();
    run(user.command("mv file moved").env("DP_STATE_DIR", "")).ok();
}

#[test]
#[ignore = "needs OpenSSH: cargo xtask test"]
fn within_openssh_a_source_that_grows_during_its_move_onto_an_equal_file_stays() {
    let (user, server) = (User::new(), SftpServer::openssh());
    let proxy = add_slow(&user, &server);
    let long_ago = SystemTime::now() - Duration::from_secs(600);
    for name in ["out/file", "in/file"] {
        server.put(name, pattern(1, LARGE));
        File::open(server.home().join(name)).unwrap().set_modified(long_ago).unwrap();
    }
    // By then all of it has been read.
    proxy.stall_after(Direction::ToServer, LARGE as u64);
    let moving = user.start("mv --settle 0 slow:out/file slow:in/file");
    wait_until(|| proxy.faults() == 1);
    let source = server.home().join("out/file");
    File::options().append(true).open(&source).unwrap().write_all(b"more").unwrap();
    proxy.resume();
    finish(moving).fails(6, "changed");
    assert_eq!(fs::read(source).unwrap().len(), LARGE + 4);
}

#[test]
#[ignore = "needs MinIO and OpenSSH: cargo xtask test"]
fn a_move_onto_equal_files_works_where_minio_or_openssh_forbids_deleting() {
    let (user, server) = (User::new(), openssh_refusing("remove"));
    let minio = user.add_lake();
    minio.add_user_without("etl", S3_SECRET, &["s3:DeleteObject"]);
    user.add_partner(&server);
    for target in ["lake:in", "partner:in"] {
        (0..5).for_each(|number| user.write(&format!("out/{number}"), "same"));
        user.run(&format!("cp -r out {target}")).ok();
        user.run(&format!("mv -r out {target}")).fails(0, "moved 5 files");
        assert_eq!(names(&user.path("out")), [""; 0]);
    }
    assert_eq!((minio.keys("").len(), names(&server.home().join("in")).len()), (5, 5));

    // As a source it gets no probe, and keeps its file under its own name.
    user.run("mv --settle 1s partner:in/0 back").fails(5, "is not deleted");
    assert_eq!(names(&server.home().join("in")), ["0", "1", "2", "3", "4"]);
}

#[test]
#[ignore = "needs OpenSSH: cargo xtask test"]
fn an_interrupted_move_to_openssh_leaves_no_probe_and_repeats_no_file() {
    let (user, server) = (User::new(), SftpServer::openssh());
    let proxy = add_slow(&user, &server);
    for (round, bytes) in (1..).zip([4500, 5000, 6000, 12_000, 20_000]) {
        (0..40).for_each(|number| user.write(&format!("out/{number}/file"), "same"));
        user.run("cp -r out slow:in").ok();
        proxy.stall_after(Direction::ToServer, bytes);
        let moving = user.start("mv -r --json out slow:in");
        wait_until(|| proxy.faults() == round);
        kill_process(Pid::from_child(&moving), Signal::INT).unwrap();
        proxy.resume();
        let moved = finish(moving).json()["transferred"].as_u64().unwrap();
        let (left, there) = (names(&user.path("out")), names(&server.home().join("in")));
        assert!(
            left.iter().chain(&there).all(|name| name.ends_with("/file")),
            "{left:?} {there:?}"
        );
        assert_eq!((left.len() as u64 + moved, there.len()), (40, 40));
    }
}

#[test]
#[ignore = "needs OpenSSH: cargo xtask test"]
fn a_second_sync_sends_nothing_to_an_openssh_that_keeps_no_times() {
    let (user, server) = (User::new(), openssh_refusing("setstat,fsetstat"));
    user.add_partner(&server);
    for name in ["out/a", "out/b"] {
        user.write(name, "one");
        age(&user.path(name), 600);
    }
    user.run("sync out partner:in").fails(0, "copied 2 files");
    user.run("sync out partner:in").fails(0, "copied 0 files");
    user.write("out/b", "two");
    age(&user.path("out/b"), 500);
    user.run("sync out partner:in").fails(0, "copied 1 file");
    assert_eq!(fs::read(server.home().join("in/b")).unwrap(), b"two");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs OpenSSH: cargo xtask test"]
fn kernel_files_are_read_to_their_real_end_on_disk_and_through_openssh() {
    let (user, server) = (User::new(), SftpServer::openssh());
    user.add_partner(&server);
    // One states no bytes, and the other 4,096.
    for file in ["/proc/version", "/sys/devices/system/cpu/online"] {
        for remote in ["", "partner:"] {
            user.run(&format!("cp {remote}{file} copy")).ok();
            assert_eq!(fs::read(user.path("copy")).unwrap(), fs::read(file).unwrap());
            user.run(&format!("sync {remote}{file} copy")).ok();
            assert_eq!(fs::read(user.path("copy")).unwrap(), fs::read(file).unwrap());
        }
    }
}

#[test]
#[ignore = "needs OpenSSH: cargo xtask test"]
fn an_old_file_that_openssh_would_not_delete_never_comes_back() {
    let (user, server) = (User::new(), openssh_refusing("posix-rename,remove"));
    user.add_partner(&server);
    for day in ["monday", "tuesday"] {
        user.write("report", day);
        user.run("cp report partner:in/report").ok();
    }
    fs::remove_file(server.home().join("in/report")).unwrap();
    user.run("cp report partner:in/other").ok();
    assert_eq!(user.run("ls partner:in").ok().out, "other\n");
}
