//! What one client can make the server spend.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::harness::*;

const MIB: usize = 1 << 20;

fn memory_in_use(admin: &Client) -> usize {
    let metrics = admin.get("/metrics").text;
    let value =
        metrics.lines().find_map(|line| line.strip_prefix("dp_catalog_request_memory_bytes "));
    value.unwrap().parse().unwrap()
}

/// Sends the head of a request, and nothing more.
fn begin(server: &Server, user: &Client, method: &str, table: &str, length: usize) -> TcpStream {
    let (mut stream, path, token) = (connect(server), table_path(table), &user.token);
    let headers = format!("Host: x\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}");
    write!(stream, "{method} {path} HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    stream
}

#[test]
fn a_body_is_parsed_only_for_a_user_who_may_send_it_and_only_if_it_fits() {
    let lake = Lake::local();
    lake.admin.create_table("t", json!({})).ok();
    let (reader, zeros) = (lake.user("reader", &["SELECT_TABLE"]), "0,".repeat(MIB));
    // Parsing would answer 400, and judging its size 413.
    let updates = format!(r#""updates": [{{"action": "none", "x": [{zeros}0]}}]"#);
    let commit = format!("{{{updates}}}");
    let change = format!(r#"{{"identifier": {{"namespace": ["sales"], "name": "t"}}, {updates}}}"#);
    let transaction = format!(r#"{{"table-changes": [{change}]}}"#);
    let namespace = format!(r#"{{"namespace": ["hr"], "properties": [{zeros}0]}}"#);
    for (path, body) in [
        (table_path("t"), &commit),
        (format!("{REST}/transactions/commit"), &transaction),
        (format!("{REST}/namespaces"), &namespace),
        (format!("{SALES}/tables"), &commit),
        (format!("{API}/roles"), &commit),
    ] {
        reader.send("POST", &path, body).fails(403, "reader");
        lake.admin.send("POST", &path, body).fails(413, "split the request");
    }
    reader.send("POST", &table_path("missing"), &commit).fails(404, "does not exist");
    assert_eq!(memory_in_use(&lake.admin), 0);
}

#[test]
fn a_user_past_their_share_of_memory_is_told_to_retry_and_others_go_on() {
    let launch = Launch::new().args(&["--request-timeout", "600"]);
    let lake = Lake::local_with(&launch);
    lake.admin.create_table("t", json!({})).ok();
    let [greedy, other] = ["greedy", "other"].map(|name| lake.user(name, &["MODIFY_TABLE"]));
    let stalled =
        [8 * MIB, 8 * MIB, 5 * MIB].map(|size| begin(&lake.server, &greedy, "POST", "t", size));
    eventually(|| memory_in_use(&lake.admin) == 63 * MIB);

    let large = set_property("large", &"x".repeat(MIB));
    let refused = greedy.commit("t", large.clone());
    assert_eq!((refused.status, refused.retry_after.as_deref()), (429, Some("1")));
    greedy.load("t").ok();
    other.commit("t", large).ok();
    drop(stalled);
    eventually(|| memory_in_use(&lake.admin) == 0);
}

#[test]
fn unread_replies_share_their_memory_and_are_dropped() {
    let mut lake = Lake::local();
    lake.admin.create_table("t", json!({})).ok();
    // More than the kernel's buffers take.
    for key in ["a", "b", "c"] {
        lake.admin.commit("t", set_property(key, &"x".repeat(4 * MIB))).ok();
    }
    lake.server = lake.server.launch.clone().args(&["--request-timeout", "5"]).start();
    let admin = lake.server.admin();
    eventually(|| admin.load("t").status == 200);

    let mut unread: Vec<_> = (0..40).map(|_| begin(&lake.server, &admin, "GET", "t", 0)).collect();
    for stream in &mut unread {
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 200");
    }
    assert_eq!(memory_in_use(&admin) / MIB, 12);
    eventually(|| memory_in_use(&admin) == 0);
    let mut rest = Vec::new();
    assert!(unread[0].read_to_end(&mut rest).is_err() && rest.len() < 12 * MIB);
}

#[test]
fn a_body_that_never_arrives_is_answered_at_the_deadline() {
    let mut lake = Lake::local();
    lake.admin.create_table("t", json!({})).ok();
    lake.server = lake.server.launch.clone().args(&["--request-timeout", "1"]).start();
    let (mut stream, mut status) = (begin(&lake.server, &lake.admin, "POST", "t", MIB), [0; 12]);
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 503");
}
