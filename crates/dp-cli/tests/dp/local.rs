//! The command table, on local files.

use std::fs;
use std::io::Read;
use std::os::unix::fs::symlink;
use std::time::{Duration, UNIX_EPOCH};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::json;

use crate::harness::*;

fn with_files() -> User {
    let user = User::new();
    for name in ["out/a.csv", "out/sub/b.tmp"] {
        user.write(name, name);
        fs::File::open(user.path(name))
            .unwrap()
            .set_modified(UNIX_EPOCH + Duration::from_secs(86_400))
            .unwrap();
    }
    user
}

#[test]
fn ls_stat_and_cat_print_data_and_nothing_else() {
    let user = with_files();
    for (line, expected) in [
        ("ls out", "a.csv\nsub/\n"),
        ("ls -r out/sub/..", "a.csv\nsub/\nsub/b.tmp\n"),
        ("ls -l out/a.csv", "           9  1970-01-02T00:00:00Z  a.csv\n"),
        ("cat out/a.csv ./out/sub/b.tmp", "out/a.csvout/sub/b.tmp"),
        ("cp out/a.csv -", "out/a.csv"),
        ("cp out/a.csv /dev/stdout", "out/a.csv"),
    ] {
        let ran = user.run(line).ok();
        assert_eq!((ran.out.as_str(), ran.err.as_str()), (expected, ""), "{line}");
    }
    let listed = user.run("ls --json out").ok().json();
    assert_eq!(
        (&listed[0]["size"], &listed[0]["modified"], &listed[1]["type"]),
        (&json!(9), &json!("1970-01-02T00:00:00Z"), &json!("directory"))
    );
    assert!(user.run("stat out/a.csv").ok().out.contains("type      file\nsize      9\n"));
    assert_eq!(user.run("stat out --json").ok().json()["type"], "directory");
}

#[test]
fn cp_mv_sync_rm_and_mkdir_do_as_their_flags_say() {
    let user = with_files();
    let names = |folder: &str| tree(&user.path(folder)).into_keys().collect::<Vec<_>>().join(" ");
    assert_eq!(
        user.run("cp -rn out in").fails(0, "would copy 2 files").out,
        "would copy a.csv\nwould copy sub/b.tmp\n"
    );
    assert!(!user.path("in").exists());

    user.run("cp -rv --exclude *.tmp -j 2 out in")
        .fails(0, "copied a.csv\ncopied 1 file (9 B) in ");
    user.run("cp --no-clobber out/sub/b.tmp in/a.csv").fails(0, "skipped 1");
    user.run("mv in/a.csv in/new/").fails(0, "moved 1 file");
    assert_eq!(names("in"), "new/a.csv");

    let report = user.run("sync --delete --json out in").ok().json();
    assert_eq!((&report["transferred"], &report["deleted"]), (&json!(2), &json!(1)));
    assert_eq!(report["files"][2], json!({"action": "delete", "path": "new/a.csv"}));
    assert_eq!(user.run("sync -q --checksum out in").ok().err, "");
    assert!(tree(&user.path("in")) == tree(&user.path("out")));

    user.run("rm -r --include *.tmp --min-age 1d in").fails(0, "deleted 1 file");
    assert_eq!(names("in"), "a.csv");
    user.run("mkdir in/x/y").ok();
    assert!(user.path("in/x/y").is_dir());
    user.run("rm -rf in absent").ok();
    assert!(!user.path("in").exists());
}

#[test]
fn a_pipe_is_copied_and_a_link_is_written_through() {
    let user = with_files();
    symlink("out/a.csv", user.path("link")).unwrap();
    let mut piping = user.start("cp --danger-replace - link");
    feed(&mut piping, b"piped");
    finish(piping).fails(0, "copied 1 file (5 B)");
    user.run("cp --fail-if-empty - link").fails(3, "the stream is empty");
    user.run("cp --no-clobber - link").fails(0, "skipped 1");
    assert!(
        user.path("link").is_symlink() && fs::read(user.path("out/a.csv")).unwrap() == b"piped"
    );
}

#[test]
fn each_kind_of_failure_has_its_exit_code_and_its_advice() {
    let user = with_files();
    symlink("absent", user.path("out/dangling")).unwrap();
    for (line, code, message) in [
        ("cp out in", 2, "it is a folder; add -r"),
        ("cp -r out out/sub", 2, "overlap"),
        ("mv out/a.csv out", 2, "it is the source itself"),
        ("cp - in/", 2, "a stream has no name"),
        ("mv - in", 2, "use `cp`"),
        ("cp -r --include [ out in", 2, "unclosed character class"),
        ("cp --min-age soon out in", 2, "--min-age"),
        ("ls lkae:in", 2, "unknown remote `lkae`"),
        ("ls gopher://host", 2, "not a kind of URL"),
        ("cat absent", 3, "absent`: it does not exist"),
        ("ls absent", 3, "absent"),
        ("rm absent", 3, "absent"),
        ("sync --delete absent out", 3, "absent"),
        ("cp -r --fail-if-empty --include *.xml out in", 3, "none that match"),
        ("cp -r out in", 1, "dangling`: it is a dangling link"),
    ] {
        assert_eq!(user.run(line).fails(code, message).out, "");
    }
    assert_eq!(tree(&user.path("in")).len(), 2);
}

#[test]
fn control_characters_in_names_are_never_printed_raw() {
    let user = User::new();
    for name in ["title\u{1b}]0;x\u{7}", "c1\u{9b}31m\u{7f}\u{202e}", "line\nbreak"] {
        user.write(&format!("out/{name}"), "x");
    }
    for line in [
        "ls -l out",
        "ls --json out",
        "cp -rv out in",
        "cp -rn out in",
        "cp -r --json out in",
        "rm -rv in",
    ] {
        let ran = user.run(line);
        let shown = ran.out + &ran.err;
        assert!(
            shown.contains("title\\u")
                && !shown.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'),
            "{shown:?}"
        );
    }
    assert_eq!(
        user.run("ls --json out").fails(1, "line\\nbreak").json()[0]["path"],
        "c1\u{9b}31m\u{7f}\u{202e}"
    );
}

#[test]
fn a_terminal_gets_a_bar_with_the_rate_and_the_time_left() {
    let user = with_files();
    let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
    let screen = fs::File::options()
        .write(true)
        .open(ptsname(&terminal, Vec::new()).unwrap().to_str().unwrap())
        .unwrap();
    let copying = user.command("cp -r out in").env("TERM", "xterm").stderr(screen).spawn().unwrap();

    let mut shown = Vec::new();
    // A terminal reports its end as an error.
    let _ = fs::File::from(terminal).read_to_end(&mut shown);
    finish(copying).ok();
    let shown = String::from_utf8_lossy(&shown);
    assert!(
        ["/2 files", "B/s", " left", "copied 2 files"].iter().all(|part| shown.contains(part)),
        "{shown:?}"
    );
}

#[test]
fn every_command_has_help_with_an_example_and_completions() {
    let user = User::new();
    let completions =
        ["bash", "zsh", "fish"].map(|shell| user.run(&format!("completions {shell}")).ok().out);
    for command in [
        "cp",
        "mv",
        "sync",
        "ls",
        "stat",
        "cat",
        "rm",
        "mkdir",
        "check",
        "run",
        "login",
        "creds show",
        "creds exec",
        "creds aws",
    ] {
        let help = user.run(&format!("{command} --help")).ok().out;
        assert!(
            help.split_once("Example")
                .is_some_and(|(_, examples)| examples.contains(&format!("dp {command}"))),
            "{help}"
        );
        assert!(
            completions.iter().all(|script| command.split(' ').all(|word| script.contains(word)))
        );
    }
}
