//! What a script gets to see, however a run ends.

use dp_testkit::SftpServer;

use crate::harness::*;

#[test]
fn json_is_printed_on_every_exit() {
    let user = User::new();
    user.write("out/file", "x");
    for (line, code, kind) in [
        ("cp missing in", 3, "NotFound"),
        ("mv -r --fail-if-empty --include *.csv out in", 3, "NotFound"),
        ("sync out nowhere:in", 2, "InvalidInput"),
        ("run nightly", 2, "InvalidInput"),
        ("rm missing", 3, "NotFound"),
        ("cp - out/file", 1, "AlreadyExists"),
        ("put out/file -- false", 1, "CommandFailed"),
        ("cp --no-such-option", 2, "InvalidInput"),
        ("ls missing", 3, "NotFound"),
        ("stat missing", 3, "NotFound"),
    ] {
        let report = user.run(&format!("--json {line}")).fails(code, "").json();
        assert_eq!(report["exit_code"], code, "{line}");
        assert_eq!(report["failures"].as_array().unwrap().len(), 1, "{line}");
        assert_eq!(report["failures"][0]["kind"], kind, "{line}");
    }
    assert_eq!(user.run("--json cp -r out in").ok().json()["exit_code"], 0);
    // Their standard output is the file.
    for line in ["cat missing", "cp missing -"] {
        assert_eq!(user.run(&format!("--json {line}")).fails(3, "").out, "");
    }
}

#[test]
#[ignore = "needs MinIO and OpenSSH: cargo xtask test"]
fn a_job_that_has_worked_waits_out_a_rotation_of_openssh_or_minio_at_its_start() {
    let (user, server) = (User::new(), SftpServer::openssh());
    let minio = user.add_lake();
    user.add_partner(&server);
    user.configure("[jobs.nightly]\naction = 'copy'\nfrom = 'partner:outbox'\nto = 'lake:in'");
    server.put("outbox/file", "x");
    user.run("run nightly").ok();

    server.set_password("second");
    user.run("run nightly --state-dir another-machine").fails(4, "cannot log in");
    let mut job = user.start("run nightly");
    await_message(&mut job, "waiting for the secret");
    user.set_login("partner", "password=second");
    finish(job).ok();
    assert_eq!(server.failed_logins(), 2);

    minio.add_user("etl", "second-s3-secret");
    let mut job = user.start("run nightly");
    await_message(&mut job, "waiting for the secret");
    user.set_login("lake", &s3_login("etl", "second-s3-secret"));
    finish(job).ok();
}
