//! Objects' attributes and names, and a bucket that other programs use too.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use dp_testkit::{Minio, Moto, SftpServer, SlowLink, Speed, pattern, wrong_clock};
use serde_json::{Value, json};

use crate::harness::*;

const HEADERS: &str = "Content-Type=text/x-feed;Content-Encoding=gzip;Cache-Control=max-age=60;\
                       Content-Disposition=attachment;Content-Language=de;wrapped-key=c2VjcmV0";

fn mc(minio: &Minio, arguments: &[&str]) -> Value {
    // `stat` also describes the keys that only start with the given one.
    let printed = run(minio.client().mc().arg("--json").args(arguments)).ok().out;
    serde_json::from_str(printed.lines().next().unwrap()).unwrap()
}

/// Stores `size` bytes with every kind of attribute, and returns those.
fn put_with_attributes(user: &User, minio: &Minio, key: &str, size: usize) -> Value {
    user.write("upload", pattern(1, size));
    let mut upload = minio.client().mc();
    upload.args(["cp", "--quiet", "--attr", HEADERS, "--tags", "team=risk desk&tier=1"]);
    upload.args(["--storage-class", "REDUCED_REDUNDANCY"]).arg(user.path("upload"));
    run(upload.arg(format!("m/lake/{key}"))).ok();
    let attributes = attributes(minio, &format!("lake/{key}"));
    assert_eq!(attributes["tags"]["team"], "risk desk");
    assert_eq!(attributes["headers"]["X-Amz-Storage-Class"], "REDUCED_REDUNDANCY", "{attributes}");
    attributes
}

fn attributes(minio: &Minio, object: &str) -> Value {
    let object = format!("m/{object}");
    let mut headers = mc(minio, &["stat", &object])["metadata"].take();
    headers.as_object_mut().unwrap().remove("X-Amz-Meta-Mtime");
    json!({"headers": headers, "tags": mc(minio, &["tag", "list", &object])["tagset"]})
}

/// Adds `other`, a second login to the bucket `other`.
fn add_other(user: &User, minio: &Minio) {
    minio.make_bucket("other");
    minio.add_user("other", S3_SECRET);
    let settings = s3_settings(minio).replace("'lake'", "'other'");
    user.add_remote("other", &settings, &s3_login("other", S3_SECRET));
}

#[test]
#[ignore = "needs MinIO: cargo xtask test"]
fn minio_objects_keep_their_attributes_on_every_route() {
    let user = User::new();
    let minio = user.add_lake();
    add_other(&user, &minio);
    for size in [10, 9_000_000] {
        let expected = put_with_attributes(&user, &minio, "a", size);
        for (line, object) in [
            ("cp lake:a lake:b", "lake/b"),
            ("mv --no-clobber lake:b lake:c", "lake/c"),
            ("mv lake:c lake:d", "lake/d"),
            ("mv lake:d other:e", "other/e"),
            ("sync other: lake:back", "lake/back/e"),
        ] {
            user.run(line).ok();
            assert_eq!(attributes(&minio, object), expected, "{line}");
        }
        assert_eq!(minio.keys(""), ["a", "back/e"]);
    }
}

#[test]
#[ignore = "needs MinIO: cargo xtask test"]
fn a_move_that_cannot_keep_minio_tags_leaves_the_source_and_a_copy_warns() {
    let user = User::new();
    let minio = user.add_lake();
    add_other(&user, &minio);
    put_with_attributes(&user, &minio, "a", 10);
    minio.add_user_without("etl", S3_SECRET, &["s3:GetObjectTagging"]);
    user.run("mv lake:a other:a").fails(5, "s3:GetObjectTagging");
    assert_eq!(minio.keys(""), ["a"]);
    user.run("cp lake:a other:a").fails(0, "the copy gets no tags");
    assert_eq!(attributes(&minio, "other/a")["headers"]["X-Amz-Meta-Wrapped-Key"], "c2VjcmV0");
}

#[test]
#[ignore = "needs MinIO: cargo xtask test"]
fn minio_objects_keep_their_kms_key_within_their_bucket_only() {
    let user = User::new();
    let minio = user.add_as_lake(Minio::start_with_kms());
    add_other(&user, &minio);
    user.add_remote("again", &s3_settings(&minio), &s3_login("other", S3_SECRET));
    user.write("upload", "secret");
    let rule = format!("m/lake/a={}", Minio::KMS_KEY);
    let mut upload = minio.client().mc();
    run(upload.args(["cp", "--enc-kms", &rule]).arg(user.path("upload")).arg("m/lake/a")).ok();
    let key = |object| {
        attributes(&minio, object)["headers"]["X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id"].take()
    };
    assert!(key("lake/a").as_str().unwrap().ends_with(Minio::KMS_KEY));
    for line in ["cp lake:a lake:b", "mv --no-clobber lake:b lake:c", "mv lake:c again:d"] {
        user.run(line).ok();
    }
    user.run("cp lake:a other:a").ok();
    assert_eq!((key("lake/d"), key("other/a")), (key("lake/a"), Value::Null));
}

#[test]
#[ignore = "needs MinIO and faketime: cargo xtask test"]
fn another_programs_pending_upload_stays_in_minio_even_two_faketime_days_on() {
    let user = User::new();
    let minio = user.add_lake();
    let mut foreign = user.start("cp - lake:pending");
    feed(&mut foreign, &pattern(1, 20_000_000));
    wait_until(|| minio.incomplete_uploads() == 1);

    user.write("out/large", pattern(2, 9_000_000));
    for line in ["cp out/large lake:", "sync out lake:", "cp - lake:piped"] {
        run(user.command(line).envs(wrong_clock("+2d"))).ok();
    }
    finish(foreign).ok();
    assert_eq!(minio.get("pending").unwrap().len(), 20_000_000);
}

#[test]
#[ignore = "needs MinIO: cargo xtask test"]
fn a_path_is_never_tidied_into_another_minio_key() {
    let user = User::new();
    let minio = user.add_lake();
    minio.put("logs/a", "kept");
    user.write("file", "other");
    let rooted = s3_settings(&minio) + "\nroot = 'logs//'";
    user.add_remote("rooted", &rooted, &s3_login("etl", S3_SECRET));
    let dp = |line: &str| {
        let mut command = user.command(line);
        command.env("AWS_ENDPOINT_URL", minio.endpoint()).env("AWS_REGION", Minio::REGION);
        run(command.env("AWS_ACCESS_KEY_ID", "etl").env("AWS_SECRET_ACCESS_KEY", S3_SECRET))
    };
    for key in ["lake:logs//a", "lake:./logs/a", "lake:logs/./a", "s3://lake//logs/a", "rooted:a"] {
        for line in ["rm KEY", "rm -rf KEY", "cp file KEY", "mv KEY taken", "cat KEY"] {
            dp(&line.replace("KEY", key)).fails(1, "another key");
        }
    }
    dp("cat lake:logs/a/").fails(1, "names a folder");
    dp("rm lake:logs/a/").fails(3, "");
    dp("rm -r lake:logs//").fails(1, "another key");
    assert_eq!(dp("cat lake:/logs/a s3://lake/logs/a").ok().out, "keptkept");
    // On a disk the two spellings are one file.
    assert_eq!(dp("cat .//./file").ok().out, "other");
}

#[test]
#[ignore = "needs moto: cargo xtask test"]
fn a_moto_object_with_a_folders_name_does_not_hide_the_folder() {
    let (user, moto) = (User::new(), Moto::start());
    let settings = format!(
        "type = 's3'\nbucket = 'lake'\nregion = 'us-east-1'\nendpoint = '{}'",
        moto.endpoint()
    );
    user.add_remote("lake", &settings, &s3_login("any", "any"));
    for (key, content) in [("", ""), ("/data/t/part-0", "rows"), ("/data/t", ""), ("/data/_OK", "")]
    {
        moto.put(&format!("/lake{key}"), content);
    }
    user.run("sync lake:data in").ok();
    let expected = [("_OK".to_owned(), Vec::new()), ("t/part-0".to_owned(), b"rows".to_vec())];
    assert_eq!(tree(&user.path("in")), expected.clone().into());
    user.run("sync --delete lake:data in").fails(0, "copied 0 files (0 B), skipped 2");
    assert_eq!(user.run("stat --json lake:data/t/").ok().json()["type"], "directory");

    moto.put("/lake/data/t", "no marker");
    user.run("mv -r lake:data moved").fails(1, "a folder has the same name");
    assert_eq!(tree(&user.path("moved")), expected.into());
    assert_eq!(user.run("cat lake:data/t").ok().out, "no marker");
}

#[test]
#[ignore = "needs MinIO and OpenSSH: cargo xtask test"]
fn min_age_goes_by_the_latest_time_that_minio_or_openssh_keeps() {
    let (user, server) = (User::new(), SftpServer::openssh());
    let _minio = user.add_lake();
    user.add_partner(&server);
    fs::create_dir(user.path("out")).unwrap();
    let long_ago = SystemTime::now() - Duration::from_secs(30 * 24 * 3600);
    File::create(user.path("out/old")).unwrap().set_modified(long_ago).unwrap();
    for (remote, summary) in [("lake", "deleted 0 files, skipped 1"), ("partner", "deleted 1 file")]
    {
        for (path, flag) in [("in/old", "-f"), ("in", "-r")] {
            user.run(&format!("cp -r out {remote}:in")).ok();
            user.run(&format!("rm {flag} --min-age 14d {remote}:{path}")).fails(0, summary);
        }
    }
}

#[test]
#[ignore = "needs MinIO: cargo xtask test"]
fn files_that_would_all_time_out_together_reach_minio_over_a_slow_line() {
    let user = User::new();
    let minio = user.add_lake();
    let line =
        SlowLink::tcp(minio.port(), Speed { latency: Duration::ZERO, bytes_per_second: 2_000_000 });
    let settings = s3_settings(&minio).replace(&minio.port().to_string(), &line.port().to_string());
    let login = s3_login("etl", S3_SECRET);
    user.add_remote("slow", &format!("{settings}\ntimeout = '4s'\nretries = 2"), &login);
    // Together they take the line for over twice the timeout.
    (0..80).for_each(|number| user.write(&format!("out/{number}"), pattern(number, 256 * 1024)));
    user.run("cp -r out slow:in").fails(0, "copied 80 files");
    assert!(objects(&minio, "in") == tree(&user.path("out")));
}
