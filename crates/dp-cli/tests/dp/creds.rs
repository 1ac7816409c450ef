use dp_testkit::Moto;
use serde_json::json;

use crate::harness::*;

fn with_keys() -> User {
    let user = User::new();
    user.configure("[resolvers.keys]\ntype = 'file'\npath = 'keys.properties'\n[resolvers.given]\ntype = 'property'");
    user.set_login("keys", "accessKey=id\nsecretKey=hunter2\npassword=\"pw\"\nPATH=/evil\nexpiresOn=2099-01-01T00:00:00Z");
    user
}

#[test]
fn show_prints_names_and_the_expiry() {
    let user = with_keys();
    let expected = "keys     PATH, accessKey, password, secretKey\nexpires  2099-01-01T00:00:00Z\nwarning  `password` has quotes around it, which are sent as part of the value\n";
    assert_eq!(user.run("creds show keys").ok().out, expected);
    assert_eq!(
        user.run("-D token=t creds show given --json -D username=u").ok().json()["keys"],
        json!(["token", "username"])
    );
    user.run("creds show given")
        .fails(4, "cannot resolve `given`: none of these system properties is set");
    user.run("creds show kyes").fails(2, "did you mean `keys`?");
}

#[test]
fn exec_puts_the_secrets_in_the_childs_environment_and_keeps_its_exit_code() {
    let user = with_keys();
    let script = "echo $AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY $AWS_SESSION_TOKEN $DP_PASSWORD $DP_PATH $PGPASSWORD; exit 7";
    let exec = |line| {
        run(user.command(line).arg(script).env("AWS_SESSION_TOKEN", "inherited"))
            .fails(7, "`password` has quotes")
            .out
    };
    assert_eq!(exec("creds exec keys -- sh -c"), "id hunter2 \"pw\" /evil\n");
    assert_eq!(exec("creds exec keys --env PGPASSWORD=password -- sh -c"), "inherited \"pw\"\n");
    user.run("creds exec keys -- dp-no-such-program").fails(3, "cannot run `dp-no-such-program`");
}

#[test]
fn aws_prints_credential_process_output() {
    let expected = json!({"Version": 1, "AccessKeyId": "id", "SecretAccessKey": "hunter2", "Expiration": "2099-01-01T00:00:00Z"});
    assert_eq!(with_keys().run("creds aws keys").ok().json(), expected);
}

#[test]
#[ignore = "needs MinIO: cargo xtask test"]
fn the_aws_sdk_reaches_minio_through_creds_aws() {
    let user = User::new();
    let minio = user.add_lake();
    minio.put("file", "x");
    let profile = format!(
        "[default]\nendpoint_url = {}\ncredential_process = {} creds aws lake",
        minio.endpoint(),
        env!("CARGO_BIN_EXE_dp")
    );
    user.write(".aws/config", profile);
    assert_eq!(user.run("ls s3://lake").ok().out, "file\n");
}

#[test]
fn exec_starts_no_child_without_a_secret() {
    let user = with_keys();
    for (file, cause) in [
        ("// the partner\n{\"password\": \"hunter2\"}", "line 2 is JSON"),
        (r#"{"password": "hunter2\u0000"}"#, "holds NUL"),
        ("hunter2", "not key=value"),
        ("hunter2==", "not key=value"),
        ("Access key ID,Secret access key\nid,hunter2", "not key=value"),
        ("machine example.com login alice password hunter2", "not key=value"),
        ("<login>\n<password>hunter2</password>\n</login>", "not key=value"),
        ("username=alice\nhunter2", "not key=value"),
        ("username=alice\npassword=", "`password` is empty"),
        (r#"{"username": "alice", "password": null}"#, "no secret"),
        ("accessKey=id\nsecret=hunter2", "no `secretKey`"),
    ] {
        user.set_login("keys", file);
        let ran = user.run("creds exec keys -- echo started").fails(4, cause);
        assert!(ran.out.is_empty() && !ran.err.contains("hunter2"), "{ran:?}");
    }
    user.set_login("keys", "token=t\npassword=");
    user.run("creds exec keys --env PGPASSWORD=password -- true").fails(4, "`password` is empty");

    for (file, expected) in [("db2_pass=x", "DP_DB2_PASS=x"), ("Our login\ntoken=t", "DP_TOKEN=t")]
    {
        user.set_login("keys", file);
        let variables = user.run("creds exec keys -- env").ok().out;
        assert!(variables.lines().filter(|line| line.starts_with("DP_")).eq([expected]));
    }
}

#[test]
fn aws_makes_up_an_expiry_for_keys_that_have_none() {
    let user = with_keys();
    user.set_login("keys", "accessKey=id\nsecretKey=hunter2\nsessionToken=");
    for (line, minutes) in [("creds aws keys", 18), ("creds aws keys --expires-in 5m", 5)] {
        let before = jiff::Timestamp::now().as_second();
        let reply = user.run(line).ok().json();
        let expiry: jiff::Timestamp = reply["Expiration"].as_str().unwrap().parse().unwrap();
        let issued = expiry.as_second() - minutes * 60;
        assert!((before..=jiff::Timestamp::now().as_second()).contains(&issued), "{reply}");
        assert!(reply.get("SessionToken").is_none());
    }
}

#[test]
#[ignore = "needs moto's botocore: cargo xtask test"]
fn motos_botocore_keeps_a_key_at_first_and_has_the_next_within_five_minutes() {
    let user = with_keys();
    user.set_login("keys", "accessKey=first\nsecretKey=hunter2");
    let dp = env!("CARGO_BIN_EXE_dp");
    user.write(".aws/config", format!("[default]\ncredential_process = {dp} creds aws keys"));
    let mut python = Moto::python();
    python.args(["-I", "-c", include_str!("botocore_rotation.py")]).env_clear();
    python.arg(user.path(".config/dp/keys.properties"));
    python.env("HOME", user.path("")).env("AWS_EC2_METADATA_DISABLED", "true");
    assert_eq!(run(&mut python).ok().out, "first\nfirst\nsecond\n");
}
