//! Connecting to a JDBC backend, and to the server's own PostgreSQL.

use dp_testkit::{Postgres, Proxy};
use serde_json::{Value, json};

use crate::harness::*;

fn test_connection(client: &Client, properties: Value) -> Value {
    client.post(&format!("{API}/catalogs/testConnection"), new_catalog("new", properties)).ok()
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn the_quick_starts_request_works_as_printed() {
    let stores = Stores::start();
    let server = stores.launch().start();
    let admin = server
        .admin()
        .with_header("Accept", "application/vnd.gravitino.v1+json")
        .with_header("Content-Type", "application/json");
    let printed = stores.properties(json!({"s3-endpoint": null, "s3-path-style-access": null, "s3-token-service-endpoint": null}));
    // Neither this nor the create touches the bucket.
    assert_eq!(test_connection(&admin, printed.clone()), json!({"code": 0}));
    let created = admin.create_catalog("iceberg_s3", printed).ok();
    assert_eq!(created["catalog"]["properties"]["jdbc-driver"], "org.postgresql.Driver");
    assert_eq!(
        created["catalog"]["hiddenProperties"],
        json!(["jdbc-password", "jdbc-user", "s3-access-key-id", "s3-secret-access-key"])
    );
    admin.post("/iceberg/v1/iceberg_s3/namespaces", json!({"namespace": ["sales"]})).ok();
    assert_eq!(
        stores.postgres.sql_in("iceberg", "SELECT * FROM iceberg_namespace_properties").trim(),
        "jdbc|sales|exists|true"
    );
    let stored = stores.postgres.sql("SELECT c::text FROM dp_catalogs c");
    assert!(!stored.contains(CATALOG_KEY.1) && !stored.contains(&stores.postgres.password()));

    let port = stores.postgres.port();
    for (extra, saying) in [
        (json!({"jdbc-password": "not-this-one"}), "refused the user or the password"),
        (json!({"jdbc-user": "not-this-one"}), "refused the user or the password"),
        (json!({"uri": format!("jdbc:postgresql://127.0.0.1:{port}/missing")}), "does not exist"),
        (
            json!({"uri": format!("jdbc:postgresql://127.0.0.1:{port}/iceberg?ssl=true")}),
            "`sslmode`",
        ),
    ] {
        let failure = test_connection(&admin, stores.properties(extra));
        assert_eq!(
            (&failure["code"], text(&failure["type"])),
            (&json!(1007), "ConnectionFailedException")
        );
        assert!(text(&failure["message"]).contains(saying), "{failure}");
        assert!(
            !failure.to_string().contains("not-this-one") && !server.log().contains("not-this-one")
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn two_catalogs_never_share_rows_and_a_new_uri_needs_the_login_again() {
    let stores = Stores::start();
    let Lake { admin, server: _server, .. } = stores.lake(json!({}));
    let alias = Proxy::start(stores.postgres.port());
    let uri = format!("jdbc:postgresql://127.0.0.1:{}/iceberg", alias.port());
    for change in [json!({"uri": uri}), json!({"catalog-backend-name": "theirs"})] {
        admin.alter_catalog("lake", change).fails(400, "`jdbc-password` again");
    }
    assert_eq!(alias.connections(), 0);

    admin.create_catalog("twin", stores.properties(json!({}))).fails(400, "`catalog-backend-name`");
    admin
        .create_catalog("twin", stores.properties(json!({"uri": uri})))
        .fails(400, "`catalog-backend-name`");
    admin.create_catalog("named", stores.properties(json!({"catalog-backend-name": "other"}))).ok();
    stores.postgres.sql_in("iceberg", "CREATE SCHEMA apart");
    admin
        .create_catalog(
            "apart",
            stores.properties(json!({"uri": format!("{uri}?currentSchema=apart")})),
        )
        .ok();
    let embedded = json!({"catalog-backend": "embedded", "uri": null, "jdbc-user": null, "jdbc-password": null});
    admin.create_catalog("embedded", stores.properties(embedded)).ok();
    for catalog in ["named", "apart", "embedded"] {
        let namespaces = format!("/iceberg/v1/{catalog}/namespaces");
        admin.post(&namespaces, json!({"namespace": ["sales"]})).ok();
        admin.post(&format!("{namespaces}/sales/tables"), new_table("t", json!({}))).ok();
    }
    assert!(admin.table_names().is_empty());
    admin.alter_catalog("lake", stores.properties(json!({"uri": uri}))).ok();
    admin.get(SALES).ok();
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn a_backend_inherits_nothing_from_the_servers_environment() {
    let stores = Stores::start();
    let (launch, password) = (stores.launch(), stores.postgres.password());
    let file = launch.write(".pgpass", format!("*:*:*:*:{password}\n"));
    let launch = launch
        .env("PGPASSWORD", &password)
        .env("PGPASSFILE", file)
        .env("PGDATABASE", "missing")
        .env("PGSSLMODE", "require")
        .env("PGSSLKEY", "missing.key")
        .env("PGOPTIONS", "-c default_transaction_read_only=on");
    let lake = Lake::new(launch.start(), stores.properties(json!({})));
    lake.admin.create_table("orders", json!({})).ok();
    assert_eq!(
        test_connection(&lake.admin, stores.properties(json!({"jdbc-password": "wrong"})))["code"],
        1007
    );
    assert_eq!(
        test_connection(&lake.admin, stores.properties(json!({"jdbc-password": ""})))["code"],
        1001
    );

    let refusal = |launch: Launch| launch.try_start().err().unwrap();
    for variable in ["DP_CATALOG_ADMIN_TOKEN", "DP_CATALOG_ENCRYPTION_KEY"] {
        assert!(refusal(stores.launch().env(variable, "")).contains(&format!("set {variable}")));
    }
    assert!(
        refusal(stores.launch().env("DP_CATALOG_ENCRYPTION_KEY", "x".repeat(32)))
            .contains("the encryption key is not")
    );
    stores.postgres.sql("INSERT INTO dp_migrations VALUES (99)");
    assert!(refusal(stores.launch()).contains("schema version 99"));
}

#[test]
#[ignore = "needs PostgreSQL: cargo xtask test"]
fn the_databases_certificate_is_checked_where_sslmode_asks_for_it() {
    let postgres = Postgres::start_with_tls();
    let start = |query: String| Launch::new().on_postgres_with(&postgres, &query).try_start();
    for mode in ["verify-ca", "verify-full"] {
        let refusal = start(format!("?sslmode={mode}")).err().unwrap();
        assert!(refusal.contains("UnknownIssuer") && refusal.contains("`sslmode`"), "{refusal}");
    }
    let trust = format!("&sslrootcert={}", postgres.ca_file().display());
    for (mode, trust) in [("require", ""), ("verify-ca", &trust), ("verify-full", &trust)] {
        let _server = start(format!("?sslmode={mode}&ApplicationName={mode}{trust}")).unwrap();
        let encrypted = postgres.sql(&format!(
            "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) \
             WHERE application_name = '{mode}'"
        ));
        assert_eq!(encrypted, "t", "{mode}");
    }
}

#[test]
#[ignore = "needs PostgreSQL and MinIO: cargo xtask test"]
fn a_connection_test_tries_updates_without_saving_them() {
    let stores = Stores::start();
    let lake = stores.lake(json!({}));
    let route = format!("{API}/catalogs/lake/testConnection");
    let test = |key: &str, value: &str| {
        let update = json!({"@type": "setProperty", "property": key, "value": value});
        lake.admin.post(&route, json!({"updates": [update]}))
    };
    test("jdbc-password", "wrong").fails(200, "refused the user or the password");
    let elsewhere = format!("jdbc:postgresql://127.0.0.1:{}/postgres", stores.postgres.port());
    test("uri", &elsewhere).fails(200, "would use stored secrets");
    assert_eq!(lake.admin.send("POST", &route, "").ok(), json!({"code": 0}));
}
