//! No secret reaches a reply, the audit log, the trace log or the data folder, and no token outlives
//! the one that issued it.

use std::fs;

use dp_testkit::{Postgres, Reply as Answer, ScriptedHttp, assert_no_secret, spellings};
use serde_json::{Value, json};

use crate::harness::*;

const MARK: &str = "Zq7vLeakMark9f3a";
const SECRET: &str = "Zq7vLeakMark9f3a/key+x=";
const HIDDEN: [&str; 4] =
    ["jdbc-user", "jdbc-password", "s3-access-key-id", "s3-secret-access-key"];
/// These are shown, and take any word. So they cannot tell a bare secret from a name.
const FREE_TEXT: [&str; 10] = [
    "catalog-backend-name",
    "jdbc-credentials-resolver",
    "jdbc-initialize",
    "jdbc-driver",
    "jdbc-schema-version",
    "io-impl",
    "data-access",
    "in-use",
    "s3-external-id",
    "s3-credentials-resolver",
];

fn properties(store: &ScriptedHttp, extra: Value) -> Value {
    let properties = json!({
        "catalog-backend": "embedded",
        "warehouse": "s3://lake/warehouse",
        "credential-providers": "s3-token",
        "s3-role-arn": ROLE,
        "s3-endpoint": store.url(),
        "s3-token-service-endpoint": store.url(),
        "s3-access-key-id": "catalog",
        "s3-secret-access-key": "its-secret",
    });
    merged(properties, extra)
}

#[track_caller]
fn assert_server_shows_none(server: &Server, secrets: &[&str]) {
    let admin = server.admin();
    for path in [
        format!("{API}/catalogs?details=true"),
        format!("{API}/audit?limit=1000"),
        "/metrics".to_owned(),
    ] {
        let reply = admin.get(&path);
        assert_eq!(reply.status, 200, "{path}");
        assert_no_secret(&path, &reply.text, secrets);
    }
    assert_no_secret("the log", &server.log(), secrets);
    for file in server.launch.folder().join("data").read_dir().unwrap() {
        let path = file.unwrap().path();
        let stored = String::from_utf8_lossy(&fs::read(&path).unwrap()).replace('\0', "");
        assert_no_secret(&path.display().to_string(), &stored, secrets);
    }
}

#[test]
fn every_property_hides_or_refuses_a_secret() {
    let (server, store) = (Launch::new().start(), ScriptedHttp::start(|_, _| Answer::new(403, "")));
    let (admin, in_a_url) = (server.admin(), store.url().replace("//", &format!("//me:{MARK}@")));
    admin.create_catalog("altered", properties(&store, json!({}))).ok();
    let keys = dp_catalog::catalog_property_keys().chain(["unknown.key"]);
    for (number, key) in keys.enumerate() {
        let is_hidden = HIDDEN.contains(&key) || key == "unknown.key";
        let bare = Some(SECRET).filter(|_| !FREE_TEXT.contains(&key));
        for (form, value) in [&*in_a_url].into_iter().chain(bare).enumerate() {
            let (name, planted) =
                (format!("c{number}_{form}"), properties(&store, json!({key: value})));
            let created = admin.create_catalog(&name, planted.clone());
            assert_eq!(
                created.status,
                if is_hidden { 200 } else { 400 },
                "{key}: {}",
                created.text
            );
            for reply in [
                created,
                admin.post(
                    &format!("{API}/catalogs/testConnection"),
                    new_catalog("t", planted.clone()),
                ),
                admin.alter_catalog("altered", planted),
                admin.get(&format!("{API}/catalogs/{name}")),
                admin.get(&format!("{API}/catalogs/{name}/policies")),
                admin.get(&format!("/iceberg/v1/config?warehouse={name}")),
                admin.check_storage(&name),
            ] {
                assert_no_secret(key, &reply.text, &[MARK]);
            }
        }
    }
    assert!(!store.requests().is_empty());
    assert_server_shows_none(&server, &[MARK, ADMIN_TOKEN]);
}

#[test]
fn a_token_that_s3_or_sts_echoes_goes_no_further() {
    let launch = Launch::new().config("[resolvers.keys]\ntype = 'file'\npath = 'keys'");
    launch.write("keys", format!("accessKey=catalog\nsecretKey={MARK}-2\nsessionToken={SECRET}"));
    let token_file = launch.write("identity", SECRET);
    let server = launch.env("AWS_WEB_IDENTITY_TOKEN_FILE", token_file).start();
    let admin = server.admin();
    for (spelling, spelled) in spellings(SECRET) {
        let refusal = format!("<Error><Code>Echo</Code><Message>no {spelled}</Message></Error>");
        let for_sts = format!("<ErrorResponse>{refusal}</ErrorResponse>");
        let store = ScriptedHttp::start(move |_, request| match &*request.target {
            "/" => Answer::new(400, for_sts.clone()),
            _ => Answer::new(400, refusal.clone()),
        });
        for provider in ["s3-token", "aws-irsa"] {
            let name = format!("{spelling}_{}", provider.replace('-', "_"));
            let extra = json!({
                "credential-providers": provider,
                "s3-credentials-resolver": "keys",
                "s3-access-key-id": null,
                "s3-secret-access-key": null,
            });
            admin.create_catalog(&name, properties(&store, extra)).ok();
            let namespaces = format!("/iceberg/v1/{name}/namespaces");
            admin.post(&namespaces, json!({"namespace": ["sales"]})).ok();
            let table = new_table("orders", json!({}));
            for reply in [
                admin.check_storage(&name),
                admin.vending().post(&format!("{namespaces}/sales/tables"), table),
            ] {
                assert_no_secret(&name, &reply.text, &[MARK]);
            }
        }
        assert!(
            store
                .requests()
                .iter()
                .any(|request| request.header("x-amz-security-token") == Some(SECRET))
        );
    }
    assert!(server.log().contains("Echo"), "{}", server.log());
    assert_server_shows_none(&server, &[MARK]);
}

#[test]
fn a_callers_token_is_not_repeated_right_wrong_or_misplaced() {
    let Lake { admin, server, .. } = Lake::local();
    let (alice, nobody) = (admin.add_user("alice"), server.client(""));
    let oauth = |form: String| nobody.send("POST", "/iceberg/v1/oauth/tokens", &form);
    let signed_in = oauth(format!("grant_type=client_credentials&client_secret={}", alice.token));
    let session = text(&signed_in.ok()["access_token"]).to_owned();
    let secrets = [MARK, &alice.token, &session, ADMIN_TOKEN];
    let wrong = [MARK.to_owned(), format!("dps_a_1_{MARK}"), format!("{MARK}.{MARK}.{MARK}")];
    for token in wrong.iter().chain([&alice.token, &session]) {
        for reply in [
            server.client(token).get("/api/authn/me"),
            server.client(token).get(SALES),
            nobody.with_header("Authorization", token).get(API),
            nobody.get(&format!("{API}?access_token={token}")),
            oauth(format!("grant_type=client_credentials&client_id={token}&client_secret=alice")),
            oauth(format!("grant_type=client_credentials&client_id=bob&client_secret={token}")),
            oauth(format!("grant_type={token}")),
            admin.send("POST", &format!("{API}/catalogs"), &format!("{{\"properties\": {token}")),
        ] {
            assert_no_secret("a reply", &reply.text, &secrets);
        }
    }
    assert_server_shows_none(&server, &secrets);
}

#[test]
fn a_server_that_will_not_start_repeats_no_secret() {
    let no_database = ScriptedHttp::start(|_, _| Answer::new(403, ""));
    let url = no_database.url().replace("http://", &format!("postgres://me:{MARK}@")) + "/lake";
    let database = |url: String| {
        Launch::new().env("DP_CATALOG_ENCRYPTION_KEY", ENCRYPTION_KEY).args(&["--database", &url])
    };
    for (launch, saying) in [
        (Launch::new().args(&[&url]), "unexpected argument"),
        (Launch::new().args(&["--listen", &url]), "invalid"),
        (Launch::new().env("DP_CATALOG_AUDIT_DAYS", &url), "invalid"),
        (Launch::new().env("DP_CATALOG_ENCRYPTION_KEY", MARK), "at least 32"),
        (Launch::new().config(&format!("[resolvers.a]\ntype = '{url}'")), "unknown type"),
        (
            Launch::new().config(&format!("[resolvers.a]\ntype = 'file'\npath = '{url}'")),
            "is a secret",
        ),
        (database(url.replace("postgres", "mysql")), "--database must be"),
        (database(url.replace(MARK, &format!("{MARK}/x"))), "--database must be"),
        (database(format!("{url}?pasword={MARK}")), "not allowed"),
    ] {
        let printed = launch.try_start().err().unwrap();
        assert!(printed.contains(saying), "{printed}");
        assert_no_secret("dp-catalog", &printed, &[MARK, ADMIN_TOKEN, ENCRYPTION_KEY]);
    }
}

fn revoking_a_token_ends_all_that_came_from_it(server: &Server) {
    let (admin, tokens) = (server.admin(), format!("{API}/users/alice/tokens"));
    let unrelated = admin.add_user("alice");
    let issue = |by: &Client| {
        let issued = by.post(&tokens, json!({})).ok();
        (server.client(text(&issued["token"])), format!("{tokens}/{}", text(&issued["id"])))
    };
    let (first, _) = issue(&admin);
    let (leaked, leaked_path) = issue(&first);
    let (child, _) = issue(&leaked);
    let (grandchild, _) = issue(&child);
    grandchild.get(API).ok();

    assert_eq!(admin.delete(&leaked_path).ok()["removed"], true);
    for ended in [leaked, child, grandchild] {
        ended.get(API).fails(401, "revoked");
    }
    for kept in [unrelated, first] {
        assert_eq!(kept.get(&tokens).ok()["tokens"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_token_ends_with_the_one_that_issued_it() {
    revoking_a_token_ends_all_that_came_from_it(&Launch::new().start());
}

#[test]
#[ignore = "needs PostgreSQL: cargo xtask test"]
fn in_postgres_a_token_ends_with_the_one_that_issued_it() {
    let postgres = Postgres::start();
    revoking_a_token_ends_all_that_came_from_it(&Launch::new().on_postgres(&postgres).start());
}
