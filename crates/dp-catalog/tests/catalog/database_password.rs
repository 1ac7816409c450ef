//! Who gets the password of the server's own database, and of a JDBC backend.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use dp_testkit::Postgres;
use serde_json::{Value, json};

use crate::harness::*;

const PASSWORD: &str = "the-password-0451";
const WAY_OUT: &str = "`sslmode=verify-full` or `dangerAllowPlainPassword=true`";
const ALLOWED: &str = "?dangerAllowPlainPassword=true";

const ACCEPTED: &[u8] = b"R\0\0\0\x08\0\0\0\0";
const CLEARTEXT: &[u8] = b"R\0\0\0\x08\0\0\0\x03";
const MD5: &[u8] = b"R\0\0\0\x0c\0\0\0\x05salt";

/// Declines TLS, answers each startup message with a script, and hangs up on the reply.
struct Impostor {
    port: u16,
    /// For each connection, the body of the reply, if one came.
    replies: Receiver<Option<Vec<u8>>>,
}

impl Impostor {
    fn start(script: Vec<u8>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, (heard, replies)) = (listener.local_addr().unwrap().port(), mpsc::channel());
        thread::spawn(move || {
            let mut clients = listener.incoming();
            clients.try_for_each(|client| heard.send(Self::ask(client.unwrap(), &script).ok()))
        });
        Self { port, replies }
    }

    fn next_reply(&self) -> Option<Vec<u8>> {
        self.replies.recv_timeout(Duration::from_secs(60)).expect("the server connects")
    }

    fn ask(mut client: TcpStream, script: &[u8]) -> io::Result<Vec<u8>> {
        let wants_tls = read_body(&mut client)?.len() == 4;
        if wants_tls {
            client.write_all(b"N")?;
            read_body(&mut client)?;
        }
        client.write_all(script)?;
        client.read_exact(&mut [0])?;
        read_body(&mut client)
    }
}

fn read_body(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    client.read_exact(&mut length)?;
    let mut body = vec![0; u32::from_be_bytes(length) as usize - 4];
    client.read_exact(&mut body).map(|()| body)
}

fn backend(server: &Server, address: &str, user: &str, password: &str) -> Value {
    json!({
        "catalog-backend": "jdbc",
        "uri": format!("jdbc:postgresql://{address}"),
        "jdbc-user": user,
        "jdbc-password": password,
        "warehouse": "s3://lake/warehouse",
        "s3-endpoint": server.url,
        "s3-access-key-id": "unused",
        "s3-secret-access-key": "unused",
    })
}

/// Logs in at `address` as to a JDBC backend of `server`, and then as to a new server's database.
fn log_in(server: &Server, address: &str, user: &str) -> [Result<(), String>; 2] {
    let request = new_catalog("new", backend(server, address, user, PASSWORD));
    let tested = server.admin().post(&format!("{API}/catalogs/testConnection"), request).ok();
    let launch = (server.launch.clone())
        .env("DP_CATALOG_DATABASE", format!("postgres://{user}:{PASSWORD}@{address}"))
        .env("DP_CATALOG_ENCRYPTION_KEY", ENCRYPTION_KEY);
    [
        if tested["code"] == 0 { Ok(()) } else { Err(tested.to_string()) },
        launch.try_start().map(drop),
    ]
}

#[test]
fn an_unverified_server_that_asks_for_the_password_gets_nothing() {
    let server = Launch::new().start();
    for script in [CLEARTEXT.to_vec(), MD5.to_vec(), [ACCEPTED, CLEARTEXT].concat()] {
        let impostor = Impostor::start(script);
        for query in ["", "?sslmode=disable", "?sslmode=prefer&dangerAllowPlainPassword=false"] {
            for outcome in log_in(&server, &format!("127.0.0.1:{}/db{query}", impostor.port), "me")
            {
                assert_eq!(impostor.next_reply(), None, "{query}");
                let refusal = outcome.unwrap_err();
                assert!(refusal.contains(WAY_OUT) && !refusal.contains(PASSWORD), "{refusal}");
            }
        }
    }
}

#[test]
fn the_url_can_allow_a_plain_password_but_that_waives_no_tls() {
    let (server, impostor) = (Launch::new().start(), Impostor::start(CLEARTEXT.to_vec()));
    for (query, expected) in [
        (ALLOWED.to_owned(), Some(format!("{PASSWORD}\0").into_bytes())),
        (format!("{ALLOWED}&sslmode=require"), None),
        ("?sslmode=require".to_owned(), None),
    ] {
        for outcome in log_in(&server, &format!("127.0.0.1:{}/db{query}", impostor.port), "me") {
            assert_eq!(impostor.next_reply(), expected, "{query}");
            assert!(outcome.unwrap_err().contains("`sslmode`"));
        }
    }
}

/// Makes `method` the way in for `user`, and waits until it holds.
fn ask_with(postgres: &Postgres, user: &str, method: &str) {
    let (file, loaded) = (postgres.sql("SHOW hba_file"), "SELECT pg_conf_load_time()");
    let rules = format!("host all {user} all {method}\nhost all all all scram-sha-256\n");
    std::fs::write(file, rules).unwrap();
    let before = postgres.sql(loaded);
    postgres.sql("SELECT pg_reload_conf()");
    while postgres.sql(loaded) == before {}
}

#[test]
#[ignore = "needs PostgreSQL: cargo xtask test"]
fn postgresql_gets_a_plain_password_only_where_it_is_verified_or_the_url_allows_it() {
    let postgres = Postgres::start_with_tls();
    let server = Launch::new().env("SSL_CERT_FILE", postgres.ca_file()).start();
    for (user, stored_as, method) in [
        ("modern", "scram-sha-256", "scram-sha-256"),
        ("hashed", "md5", "md5"),
        ("plain", "scram-sha-256", "password"),
    ] {
        postgres.sql(&format!(
            "SET password_encryption = '{stored_as}';
             CREATE ROLE {user} SUPERUSER LOGIN PASSWORD '{PASSWORD}'"
        ));
        ask_with(&postgres, user, method);
        for (query, may_reveal) in [
            ("", false),
            ("?sslmode=disable", false),
            ("?sslmode=require", false),
            ("?sslmode=verify-full", true),
            (ALLOWED, true),
        ] {
            let address = format!("127.0.0.1:{}/postgres{query}", postgres.port());
            for outcome in log_in(&server, &address, user) {
                if may_reveal || user == "modern" {
                    assert_eq!(outcome, Ok(()), "{method}{query}");
                } else {
                    assert!(outcome.unwrap_err().contains(WAY_OUT), "{method}{query}");
                }
            }
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL: cargo xtask test"]
fn a_server_that_began_with_scram_cannot_ask_for_the_password_later() {
    let (postgres, server) = (Postgres::start(), Launch::new().start());
    let (admin, user) = (server.admin(), postgres.user());
    let address = format!("127.0.0.1:{}/postgres", postgres.port());
    admin.create_catalog("lake", backend(&server, &address, user, &postgres.password())).ok();
    admin.create_namespace(&["sales"]).ok();

    ask_with(&postgres, user, "password");
    postgres.sql(&format!(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = '{user}'"
    ));
    admin.get(SALES).fails(503, WAY_OUT);
    ask_with(&postgres, user, "scram-sha-256");
    admin.get(SALES).ok();
}
