//! The resolvers that ask a server, under each way to log in.

use serde_json::{Value, json};

use crate::service::Behaviour;
use crate::{LOGIN, MARK, Scene};

pub(crate) fn aws_keys() -> Value {
    json!({"accessKey": "etl", "secretKey": format!("{MARK}-signing"), "sessionToken": LOGIN})
}

pub(crate) fn scenes() -> impl Iterator<Item = Scene> {
    let token = || json!({"token": LOGIN});
    let role = "arn:aws:iam::123456789012:role/etl";
    let stores = [
        ("vault", "a token", json!({"path": "partner"}), token()),
        (
            "vault",
            "a lease",
            json!({"engine": "leased", "mount": "db", "path": "creds/etl"}),
            token(),
        ),
        (
            "vault",
            "a secret id",
            json!({"path": "p", "auth": "approle"}),
            json!({"roleId": "etl", "secretId": LOGIN}),
        ),
        (
            "vault",
            "a role id",
            json!({"path": "p", "auth": "approle"}),
            json!({"roleId": LOGIN, "secretId": "other"}),
        ),
        ("vault", "a pod", json!({"path": "p", "auth": "kubernetes", "role": "etl"}), token()),
        ("aws-assume-role", "keys", json!({"role-arn": role}), aws_keys()),
        ("aws-web-identity", "a token", json!({"role-arn": role}), token()),
        ("aws-secrets-manager", "keys", json!({"secret-id": "partner"}), aws_keys()),
        ("aws-ssm", "a name", json!({"name": "partner"}), aws_keys()),
        ("aws-ssm", "a path", json!({"path": "/partner"}), aws_keys()),
        ("aws-kms", "keys", json!({"ciphertext": "AA=="}), aws_keys()),
        ("iceberg", "a token", json!({"table": "sales.orders"}), token()),
        (
            "iceberg",
            "a client",
            json!({"table": "sales.orders"}),
            json!({"clientId": "etl", "clientSecret": LOGIN}),
        ),
    ];
    stores.into_iter().flat_map(|(kind, name, keys, login)| {
        Behaviour::all().map(move |behaviour| {
            behaviour.stage(|url| {
                let mut keys = keys.clone();
                match kind {
                    "vault" => keys["address"] = url.into(),
                    "iceberg" => keys["uri"] = url.into(),
                    _ => (keys["endpoint"], keys["region"]) = (url.into(), "us-east-1".into()),
                }
                Scene::resolver(kind, name, keys).with_login(&login)
            })
        })
    })
}
