//! Starting, stopping, TLS, metrics and limits.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use rcgen::{CertifiedKey, KeyPair};
use rustls::crypto::aws_lc_rs::default_provider;
use serde_json::json;

use crate::harness::*;

fn refusal(launch: &Launch) -> String {
    launch.try_start().err().expect("the server refuses to start")
}

#[test]
fn the_first_start_needs_no_set_up_and_keeps_its_secrets_private() {
    let launch = Launch::new().env("DP_CATALOG_ADMIN_TOKEN", "");
    let (server, data) = (launch.start(), launch.folder().join("data"));
    let token = fs::read_to_string(data.join("admin-token")).unwrap().trim().to_owned();
    assert!(server.log().contains("in data/admin-token") && !server.log().contains(&token));
    server.client(&token).add_user("alice");
    for file in data.read_dir().unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    drop(server);
    let server = launch.start();
    assert_eq!(
        server.client(&token).get(&format!("{API}/users")).ok()["names"],
        json!(["admin", "alice"])
    );

    let wrong = launch.clone().env("DP_CATALOG_ENCRYPTION_KEY", ENCRYPTION_KEY);
    assert!(refusal(&wrong).contains("the encryption key is not the one"));
    fs::remove_file(data.join("encryption-key")).unwrap();
    assert!(refusal(&launch).contains("set DP_CATALOG_ENCRYPTION_KEY"));
}

#[test]
fn secrets_come_from_files_as_editors_save_them() {
    let launch = Launch::new().args(&["--admin-token-file", "token"]);
    launch.write("token", "\u{feff}from-a-file\r\n");
    launch.start().client("from-a-file").get(API).ok();
    launch.write("token", "\n");
    assert!(refusal(&launch).contains("token must hold one line"));
    assert!(
        refusal(&Launch::new().env("DP_CATALOG_ENCRYPTION_KEY", "short")).contains("at least 32")
    );
}

#[test]
fn plain_http_beyond_loopback_needs_its_flag() {
    let said = refusal(&Launch::new().env("DP_CATALOG_LISTEN", "0.0.0.0:0"));
    assert!(said.contains("--tls-cert") && said.contains("--danger-allow-plain-http"), "{said}");
}

fn is_served_with(server: &Server, trusted: &CertifiedKey<KeyPair>) -> bool {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(trusted.cert.der().clone()).unwrap();
    let config = rustls::ClientConfig::builder_with_provider(Arc::new(default_provider()));
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let session = rustls::ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap());
    let (mut stream, mut status) =
        (rustls::StreamOwned::new(session.unwrap(), connect(server)), [0; 12]);
    stream.write_all(b"GET /iceberg/health/live HTTP/1.1\r\nHost: localhost\r\n\r\n").is_ok()
        && stream.read_exact(&mut status).is_ok_and(|()| status == *b"HTTP/1.1 200")
}

#[test]
fn a_renewed_certificate_is_served_once_its_key_is_there_too() {
    let [old, new] =
        [(), ()].map(|()| rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    let launch = Launch::new().args(&["--tls-cert", "tls.crt", "--tls-key", "tls.key"]);
    launch.write("tls.crt", old.cert.pem());
    launch.write("tls.key", old.signing_key.serialize_pem());
    let server = launch.start();
    assert!(server.url.starts_with("https://") && !is_served_with(&server, &new));

    launch.write("tls.crt", new.cert.pem());
    assert!(refusal(&launch).contains("do not fit together"));
    eventually(|| {
        assert!(is_served_with(&server, &old));
        server.log().contains("the previous certificate stays in use")
    });
    launch.write("tls.key", new.signing_key.serialize_pem());
    eventually(|| is_served_with(&server, &new));
}

#[test]
fn a_shutdown_finishes_requests_and_writes_out_the_audit_log() {
    let Lake { mut server, .. } = Lake::local();
    server.client("wrong").get(API).fails(401, "unknown");
    let (body, mut stream) = (new_table("orders", json!({})).to_string(), connect(&server));
    let head = format!("Host: x\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\nExpect: 100-continue");
    write!(
        stream,
        "POST {SALES}/tables HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n",
        body.len()
    )
    .unwrap();
    stream.read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    server.terminate();
    eventually(|| server.log().contains("stopping"));
    let mut answer = String::new();
    stream.write_all(body.as_bytes()).and_then(|()| stream.read_to_string(&mut answer)).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    assert!(server.wait().success());

    let server = server.launch.start();
    assert_eq!(server.admin().table_names(), ["orders"]);
    assert_eq!(server.admin().audit("action=refuse").len(), 1);
}

#[test]
fn bodies_past_a_limit_are_refused_and_those_within_it_stay_readable() {
    let Lake { admin, server, .. } = Lake::local();
    let (mut stream, mut status) = (connect(&server), [0; 12]);
    let head = format!("Host: x\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\nContent-Length: 8388609");
    write!(stream, "POST {SALES}/tables HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");

    let nested = |depth: i32| {
        let kind = (2..depth - 2).fold(json!("int"), |element, id| json!({"type": "list", "element-id": id, "element": element, "element-required": true}));
        json!({"schema": {"type": "struct", "fields": [{"id": 1, "name": "a", "required": true, "type": kind}]}})
    };
    admin.create_table("deep", nested(101)).fails(400, "limit of 100 levels");
    admin.create_table("deep", nested(100)).ok();
    admin.append("deep", 1).ok();
    for body in ["", "{", "[]", "{} {}", &"[".repeat(100_000), r#"{"name": 1}"#] {
        admin.send("POST", &format!("{SALES}/tables"), body).fails(400, "JSON");
    }
    let updates = vec![json!({"action": "remove-snapshot-ref", "ref-name": "x"}); 20_001];
    admin.commit("deep", json!(updates)).fails(400, "at most 20000 updates");
    let removals: Vec<_> = (0..=1000).map(|key| key.to_string()).collect();
    admin
        .post(&format!("{SALES}/properties"), json!({"removals": removals}))
        .fails(400, "at most 1000");
    admin.load("%FF").fails(400, "UTF-8");
}

#[test]
fn metrics_count_requests_by_route() {
    let Lake { admin, server: _server, .. } = Lake::local();
    admin.load("secret_name").fails(404, "does not exist");
    let metrics = admin.get("/metrics").text;
    let route =
        r#"method="GET",route="/iceberg/v1/{prefix}/namespaces/{namespace}/tables/{table}""#;
    for line in [
        format!("dp_catalog_requests_total{{{route},status=\"404\"}} 1\n"),
        format!("dp_catalog_request_duration_seconds_bucket{{le=\"+Inf\",{route}}} 1\n"),
        "dp_catalog_vends_total{access=\"read\"} 0\n".to_owned(),
    ] {
        assert!(metrics.contains(&line), "{metrics}");
    }
    assert!(!metrics.contains("secret_name"));
}
