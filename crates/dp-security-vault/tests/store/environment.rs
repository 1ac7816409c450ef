//! Tests that need a process of their own.

use std::time::Duration;
use std::{env, fs};

use dp_security::{CredentialsErrorKind, CredentialsResolver};
use dp_security_vault::Vault;
use dp_testkit::{Reply, ScriptedHttp, Vault as Server, is_rerun, rerun};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_variable_comes_before_the_token_file_and_a_setting_before_its_variable() {
    if is_rerun() {
        let file = env::home_dir().unwrap().join(".vault-token");
        if env::var_os("VAULT_TOKEN").is_none() {
            let message = failure(partner(&Vault::new())).await;
            assert!(
                message.contains("VAULT_TOKEN") && message.contains(".vault-token"),
                "{message}"
            );
        }
        fs::write(file, "from-file").unwrap();
        assert_reads(&Vault::new()).await;
        return assert_reads(&Vault::new().with_namespace("set")).await;
    }
    let secret = json!({"data": {"data": {"password": PASSWORD}}}).to_string();
    let server = ScriptedHttp::start(move |_, _| Reply::new(200, secret.clone()));
    let (address, namespace) = (("VAULT_ADDR", &*server.url()), ("VAULT_NAMESPACE", "team"));
    rerun(&[address, namespace, ("VAULT_TOKEN", "from-variable")]);
    rerun(&[address]);

    let requests = server.requests();
    let reads = requests.iter().filter(|request| request.target.ends_with("/partner"));
    let sent = reads.map(|read| ["x-vault-token", "x-vault-namespace"].map(|h| read.header(h)));
    assert_eq!(
        sent.collect::<Vec<_>>(),
        [
            [Some("from-variable"), Some("team")],
            [Some("from-variable"), Some("set")],
            [Some("from-file"), None],
            [Some("from-file"), Some("set")],
        ]
    );
}

#[tokio::test]
async fn only_having_no_address_is_not_configured() {
    if is_rerun() {
        let error = partner(&Vault::new()).resolve().await.unwrap_err();
        let has_address = env::var_os("VAULT_ADDR").is_some();
        assert_eq!(error.kind() != CredentialsErrorKind::NotConfigured, has_address);
        return println!("{error}");
    }
    assert!(rerun(&[]).contains("neither `address` nor VAULT_ADDR"));
    let printed = rerun(&[("VAULT_ADDR", "http://me:hunter2@127.0.0.1")]);
    assert!(printed.contains("VAULT_ADDR: a server's URL") && !printed.contains("hunter2"));
}

#[tokio::test]
#[ignore = "needs Vault: cargo xtask test"]
async fn vault_secrets_reach_no_log_error_or_debug_output() {
    if is_rerun() {
        tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).init();
        let ids = |secret_id| (env::var("ROLE_ID").unwrap(), env::var(secret_id).unwrap());
        let by_role = |secret_id| Vault::new().with_login(app_role_login(ids(secret_id)));
        for vault in [Vault::new(), by_role("SECRET_ID"), by_role("WRONG_ID")] {
            let resolver = partner(&vault);
            println!("{:?} {resolver:?} {vault:?}", resolver.resolve().await);
        }
        return;
    }
    let server = Server::start_with_tls();
    server.put_secret("partner", &[("password", PASSWORD)]);
    let policy = r#"path "secret/*" { capabilities = ["read"] }"#;
    server.write("sys/policies/acl/reader", &json!({ "policy": policy }));
    let hour = Duration::from_secs(3600);
    let (role_id, secret_id) = app_role(&server, hour, hour);
    let printed = rerun(&[
        ("VAULT_ADDR", &server.address()),
        ("VAULT_CACERT", server.ca_file().to_str().unwrap()),
        ("VAULT_TOKEN", server.root_token()),
        ("ROLE_ID", &role_id),
        ("SECRET_ID", &secret_id),
        ("WRONG_ID", "mistyped-secret-id"),
    ]);
    assert_eq!(printed.matches("Ok(Credentials[password])").count(), 2, "{printed}");
    assert!(printed.contains("Err(") && printed.contains("TRACE") && printed.contains("reqwest"));
    for secret in [PASSWORD, server.root_token(), &secret_id, "mistyped-secret-id", "hvs."] {
        let bytes = format!("{:?}", secret.as_bytes());
        let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
        for form in [secret, bytes.trim_matches(['[', ']']), &hex] {
            assert!(!printed.contains(form), "{form} is in {printed}");
        }
    }
}
