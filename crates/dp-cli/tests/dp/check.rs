use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use dp_testkit::{FtpKind, FtpServer, KeyKind, KeyPair, SftpServer};

use crate::harness::*;

#[test]
#[ignore = "needs MinIO and OpenSSH: cargo xtask test"]
fn check_names_the_failing_step_on_openssh_and_minio() {
    let (user, server) = (User::new(), SftpServer::openssh());
    let minio = user.add_lake();
    user.add_partner(&server);
    assert_eq!(
        user.run("check").ok().out,
        "lake: ok (resolve, connect, log in, list)\npartner: ok (resolve, connect, log in, list)\n"
    );

    let closed_port =
        std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (sftp, s3) = (sftp_settings(&server, server.port()), s3_settings(&minio));
    let (password, keys) = (format!("password={}", server.password()), s3_login("etl", S3_SECRET));
    let other_key = KeyPair::generate(KeyKind::Ed25519, None).fingerprint;
    let cases = [
        ("no-secret", sftp.clone(), "", 4, "resolve", "no-secret.properties: it is empty"),
        ("host", sftp_settings(&server, closed_port), &password, 6, "connect", "refused"),
        (
            "host-key",
            sftp.replace(server.host_key_fingerprint(), &other_key),
            &password,
            1,
            "verify server",
            server.host_key_fingerprint(),
        ),
        ("password", sftp, "password=wrong ", 4, "log in", "`password` has spaces"),
        (
            "endpoint",
            s3.replace(&minio.port().to_string(), &closed_port.to_string()),
            &keys,
            6,
            "connect",
            "check the endpoint",
        ),
        (
            "secret-key",
            s3.clone(),
            "accessKey=etl\nsecretKey=wrong",
            4,
            "log in",
            "check the access key",
        ),
        ("bucket", s3.replace("'lake'", "'pond'"), &keys, 3, "list", "check the bucket's name"),
    ];
    for (name, settings, login, code, step, advice) in cases {
        user.add_remote(name, &settings, login);
        let verdict = user.run(&format!("check {name}")).fails(code, "").out;
        assert!(
            verdict.starts_with(&format!("{name}: failed at `{step}`: "))
                && verdict.contains(advice),
            "{verdict}"
        );
    }
    assert_eq!(server.failed_logins(), 1);
    let all = user.run("check --json").fails(4, "").json();
    assert_eq!(all.as_array().unwrap().iter().filter(|verdict| verdict["ok"] == true).count(), 2);
}

#[test]
#[ignore = "needs MinIO and libfaketime: cargo xtask test"]
fn under_faketime_check_blames_the_clock_and_a_copy_to_minio_still_works() {
    let user = User::new();
    let minio = user.add_lake();
    user.write("file", "x");
    let an_hour_late = |line| run(user.command(line).envs(dp_testkit::wrong_clock("-1h")));

    let verdict = an_hour_late("check lake").fails(1, "").out;
    assert!(
        verdict.starts_with("lake: failed at `clock`")
            && verdict.contains("set this machine's clock"),
        "{verdict}"
    );
    an_hour_late("cp file lake:file").ok();
    assert_eq!(minio.get("file").unwrap(), b"x");
}

#[test]
#[ignore = "needs MinIO: cargo xtask test"]
fn check_finds_a_file_and_takes_a_drop_folder_on_trust_on_minio() {
    let user = User::new();
    let minio = user.add_lake();
    minio.put("landing/file", "x");
    let verdict = user.run("check lake:landing/file").ok().out;
    assert_eq!(verdict, "lake: ok (resolve, connect, log in, find the file)\n");
    user.run("check lake:landing/absent").fails(3, "");

    minio.add_prefix_user("sender", S3_SECRET, "elsewhere");
    user.set_login("lake", &s3_login("sender", S3_SECRET));
    assert!(user.run("check lake:drop").fails(5, "").out.contains("--drop-folder"));
    assert!(user.run("check lake:drop --drop-folder").ok().out.contains("writing was not tried"));
    user.set_login("lake", &s3_login("sender", "wrong"));
    user.run("check lake:drop --drop-folder").fails(4, "");
}

/// `home` holds the files `drop/file` and `closed/file`.
fn assert_tells_folders_apart(user: &User, home: &Path) {
    let set_mode = |name, mode| fs::set_permissions(home.join(name), Permissions::from_mode(mode));
    assert!(user.run("check partner:drop/file").ok().out.contains("find the file"));
    set_mode("drop", 0o333).and(set_mode("closed", 0)).unwrap();
    let [open, closed, below, absent] = ["drop", "closed", "closed/file", "absent"]
        .map(|name| user.run(&format!("check partner:{name}")));
    set_mode("drop", 0o755).and(set_mode("closed", 0o755)).unwrap();

    assert!(open.ok().out.contains("cannot be listed"));
    assert!(closed.fails(5, "").out.contains("failed at `list`"));
    below.fails(5, "");
    absent.fails(3, "");
    assert!(tree(&home.join("drop")).keys().eq(["file"]));
}

#[test]
#[ignore = "needs OpenSSH: cargo xtask test"]
fn check_tells_a_drop_folder_from_a_forbidden_one_on_openssh() {
    let (user, server) = (User::new(), SftpServer::openssh());
    user.add_partner(&server);
    ["drop/file", "closed/file"].iter().for_each(|path| server.put(path, "x"));
    assert_tells_folders_apart(&user, server.home());
}

#[test]
#[ignore = "needs the four FTP servers: cargo xtask test"]
fn check_tells_a_drop_folder_from_a_forbidden_one_on_vsftpd_proftpd_pureftpd_and_pyftpdlib() {
    for kind in [FtpKind::Vsftpd, FtpKind::ProFtpd, FtpKind::PureFtpd, FtpKind::Pyftpdlib] {
        println!("{kind:?}");
        let (user, server) = (User::new(), FtpServer::start(kind));
        user.add_ftp_partner(&server);
        ["drop/file", "closed/file"].iter().for_each(|path| server.put(path, "x"));
        assert_tells_folders_apart(&user, server.home());
    }
}
