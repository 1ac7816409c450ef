//! What the command prints, with every log on, while secrets are right, wrong or misplaced.

use std::collections::BTreeSet;

use dp_leak_tests::{MARK, STORED, Scene, check_each, remote_scenes, resolver_scenes};
use dp_security::{Credentials, secret_refusal};
use dp_testkit::{KeyKind, KeyPair, SftpServer, assert_no_secret};

use crate::harness::*;

#[track_caller]
pub(crate) fn assert_absent(output: &str, secrets: &[&str]) {
    assert_no_secret("dp", output, secrets);
}

/// All that `lines` print with every log switched on.
pub(crate) fn traced(user: &User, lines: &[&str]) -> String {
    let runs = lines.iter().map(|line| run(user.command(line).env("RUST_LOG", "trace")));
    runs.map(|ran| ran.out + &ran.err).collect()
}

#[test]
#[ignore = "needs MinIO and OpenSSH: cargo xtask test"]
fn tracing_openssh_and_minio_shows_no_secret_right_or_wrong() {
    let (user, server) = (User::new(), SftpServer::openssh());
    let minio = user.add_lake();
    user.add_partner(&server);
    server.put("outbox/a", "x");
    let keys = minio.temporary_credentials(std::time::Duration::from_secs(900));
    let key = KeyPair::generate(KeyKind::Ed25519, Some("marker-passphrase"));
    server.authorize_key(&key.public_key);
    let lines = [
        "mv -r --settle 1s partner:outbox lake:in",
        "mv -r lake:in partner:outbox",
        "check",
        "creds show lake",
        "cat lake:absent",
    ];

    let mut output = traced(&user, &lines);
    user.set_login(
        "lake",
        &format!(
            "{}sessionToken={}",
            s3_login(&keys.access_key, &keys.secret_key),
            keys.session_token
        ),
    );
    user.set_login(
        "partner",
        &serde_json::json!({"privateKey": key.private_key, "passphrase": "marker-passphrase"})
            .to_string(),
    );
    output += &traced(&user, &lines);
    assert_eq!(output.matches("moved 1 file").count(), 4, "{output}");

    user.set_login(
        "lake",
        "accessKey=etl\nsecretKey=marker-wrong-secret\nsessionToken=marker-wrong-token",
    );
    user.set_login("partner", "password=marker-wrong-password");
    output += &traced(&user, &lines);
    assert!(output.contains("failed at `log in`") && output.contains("DEBUG dp_"), "{output}");
    let key_line = key.private_key.lines().nth(4).unwrap();
    assert_absent(
        &output,
        &[
            S3_SECRET,
            &server.password(),
            &keys.secret_key,
            &keys.session_token,
            key_line,
            "marker-passphrase",
            "marker-wrong",
        ],
    );
}

fn play(scene: &Scene) {
    let line = if scene.is_remote() { "ls subject:" } else { "creds show subject" };
    let mut command =
        User::new().command(&format!("-v -D password={STORED} --config dp.toml {line}"));
    let ran = run(command
        .current_dir(scene.home())
        .envs(scene.variables.clone())
        .env("RUST_LOG", "trace"));
    assert!(
        scene.failure.map_or(ran.code == 0, |saying| ran.code != 0 && ran.err.contains(saying)),
        "{ran:#?}"
    );
    scene.assert_not_in(&(ran.out + &ran.err));
}

#[test]
fn no_resolver_makes_the_command_show_a_secret() {
    check_each(resolver_scenes(), play);
}

#[test]
fn no_remote_makes_the_command_show_a_secret() {
    check_each(remote_scenes(), play);
}

/// What `dp` says about a configuration that it cannot use.
fn complaint(tables: &str) -> String {
    let user = User::new();
    user.configure(tables);
    user.run("creds show undefined").fails(2, "dp.toml, line").err
}

/// Each `type` that a table of `section` can have.
fn types(section: &str) -> Vec<String> {
    let complaint = complaint(&format!("[{section}.a]"));
    complaint.split_once("one of: ").unwrap().1.trim().split(", ").map(str::to_owned).collect()
}

#[test]
fn every_type_of_remote_that_logs_in_has_a_scene() {
    let played: BTreeSet<&str> = remote_scenes().map(|scene| scene.kind).chain(["local"]).collect();
    assert_eq!(played, types("remotes").iter().map(String::as_str).collect());
}

#[test]
fn no_type_takes_or_repeats_a_secret_under_its_own_name() {
    let secret_keys =
        Credentials::WELL_KNOWN_KEYS.iter().filter(|key| secret_refusal(key).is_some());
    for section in ["resolvers", "remotes"] {
        for kind in types(section) {
            for key in secret_keys.clone() {
                let said =
                    complaint(&format!("[{section}.a]\ntype = '{kind}'\n{key} = '{STORED}'"));
                assert!(said.contains("is a secret"), "{kind}: {said}");
                assert_absent(&said, &[MARK]);
            }
        }
    }
}

#[test]
fn a_secret_under_another_key_is_refused_and_not_repeated() {
    let (url, key) =
        (format!("sftp://alice:{MARK}@host"), format!("-----BEGIN PRIVATE KEY-----{MARK}"));
    for table in [
        format!("[remotes.a]\ntype = '{url}'"),
        format!("[remotes.a]\ntype = 'sftp'\nhost = '{url}'"),
        format!("[remotes.a]\ntype = 'sftp'\nhost = 'host'\nroot = '{url}'"),
        format!("[remotes.a]\ntype = 'sftp'\nhost = 'host'\nprivate-key-file = '{key}'"),
        format!("[remotes.a]\ntype = 'sftp'\nhost = 'host'\nport = '{MARK}'"),
        format!("[remotes.a]\ntype = 'ftp'\nhost = 'host'\ntls = 'a`b`{MARK}'"),
        format!("[remotes.a]\ntype = 's3'\nendpoint = 'https://etl:{MARK}'"),
        format!(
            "[remotes.a]\ntype = 'gdrive'\nclient-secrets-file = '{{\"client_secret\": \"{MARK}\"}}'"
        ),
        format!("[resolvers.a]\ntype = 'file'\npath = '{key}'"),
        format!(
            "[resolvers.a]\ntype = 'directory'\npath = 'a'\nfields = {{ privateKey = '{key}' }}"
        ),
        format!("[resolvers.a]\ntype = 'vault'\npath = 'a'\nauth = '{MARK}'"),
        format!("[jobs.a]\naction = 'sync'\nfrom = '{url}'\nto = 'b'"),
        format!("[remotes.a]\n{MARK}=="),
    ] {
        assert_absent(&complaint(&table), &[MARK]);
    }
}

#[test]
fn a_secret_among_the_arguments_is_refused_and_not_repeated() {
    let user = User::new();
    for line in [
        "ls sftp://alice:SECRET",
        "ls sftp://alice@host:SECRET/in",
        "ls sftp://alice@corp:SECRET/x@host/in",
        "ls sftp://alice%3ASECRET@host/in",
        "ls ftp://host/in;password=SECRET",
        "ls sftp:/alice:SECRET@host/in",
        "ls alice:SECRET@host:in",
        "check ftp://alice:SECRET@host",
        "ftp://alice:SECRET@host",
        "ls --password=SECRET lake:",
        "ls --password SECRET lake:",
        "ls -D SECRET lake:",
        "ls -D password SECRET",
    ] {
        let ran = user.run(&line.replace("SECRET", MARK)).fails(2, "");
        assert_absent(&(ran.out + &ran.err), &[MARK]);
    }
}
