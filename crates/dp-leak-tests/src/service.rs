//! One HTTP server that plays Vault, AWS, an Iceberg catalog, S3 and an OAuth service.

use base64::prelude::{BASE64_STANDARD, Engine};
use dp_testkit::{Reply, Request, ScriptedHttp, spellings};
use serde_json::{Value, json};

use crate::{LOGIN, MARK, STORED, Scene};

/// What each refusal says, by which a test knows that the error is the server's.
const REFUSED: &str = "Refused";

#[derive(Clone)]
pub(crate) enum Behaviour {
    Serves,
    Refuses,
    /// Refuses, and repeats the login in the spelling that has this name.
    Echoes(&'static str, String),
    /// Answers with a secret where the protocol has something else.
    Misplaces,
}

impl Behaviour {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        [Self::Serves, Self::Refuses, Self::Misplaces].into_iter().chain(Self::echoes())
    }

    pub(crate) fn echoes() -> impl Iterator<Item = Self> {
        spellings(LOGIN).into_iter().map(|(name, spelled)| Self::Echoes(name, spelled))
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Serves => "served".to_owned(),
            Self::Refuses => "refused".to_owned(),
            Self::Echoes(spelling, _) => format!("echoed as {spelling}"),
            Self::Misplaces => "a misshapen reply".to_owned(),
        }
    }

    /// Starts the server, and gives its URL to `scene`.
    pub(crate) fn stage(self, scene: impl FnOnce(&str) -> Scene) -> Scene {
        let behaviour = self.clone();
        let server = ScriptedHttp::start(move |_, request| behaviour.answer(request));
        let mut scene = scene(&server.url()).with_server(server);
        scene.name += &format!(", {}", self.name());
        match self {
            Self::Serves => scene,
            Self::Refuses => scene.failing(REFUSED),
            // A store says that it left the message out, and a connector marks the place.
            Self::Echoes(..) if scene.is_remote() => scene.astray("[redacted]"),
            Self::Echoes(..) => scene.astray("repeats a secret"),
            Self::Misplaces => scene.astray("reply"),
        }
    }

    fn answer(&self, request: &Request) -> Reply {
        match self {
            Self::Serves => Reply::new(200, success(request)),
            Self::Refuses => refusal(request, REFUSED),
            Self::Echoes(_, spelled) => refusal(request, &format!("{REFUSED} {spelled}")),
            Self::Misplaces => Reply::new(200, misshapen(request)),
        }
    }
}

fn is_sts(request: &Request) -> bool {
    request.body.starts_with(b"Action=")
}

fn is_s3(request: &Request) -> bool {
    request.target.starts_with("/lake")
}

/// Each client passes over the fields that are for the others.
fn success(request: &Request) -> String {
    if is_s3(request) {
        return "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>".to_owned();
    }
    if is_sts(request) {
        return keys_from_sts(request, "2099-01-01T00:00:00Z");
    }
    let (fields, text) = (json!({"password": STORED}), format!("password={STORED}"));
    let issued = format!("{MARK}-issued");
    let reply = json!({
        "auth": {"client_token": issued, "lease_duration": 0, "renewable": false},
        "data": if request.target.contains("/data/") { json!({"data": fields}) } else { fields },
        "lease_id": "lease",
        "lease_duration": 3600,
        "SecretString": text,
        "Parameter": {"Value": text},
        "Parameters": [{"Name": "/partner/password", "Value": STORED}],
        "Plaintext": BASE64_STANDARD.encode(&text),
        "access_token": issued,
        "config": {"s3.access-key-id": "etl", "s3.secret-access-key": STORED},
    });
    reply.to_string()
}

fn keys_from_sts(request: &Request, expiry: &str) -> String {
    let form = String::from_utf8_lossy(&request.body);
    let action = form.split(['=', '&']).nth(1).unwrap_or_default();
    format!(
        "<{action}Response><{action}Result><Credentials><AccessKeyId>etl</AccessKeyId>\
         <SecretAccessKey>{STORED}</SecretAccessKey><SessionToken>{STORED}</SessionToken>\
         <Expiration>{expiry}</Expiration></Credentials></{action}Result></{action}Response>"
    )
}

fn refusal(request: &Request, message: &str) -> Reply {
    let as_xml = format!("<Error><Code>Bad</Code><Message>{message}</Message></Error>");
    let is_oauth = request.target == "/token";
    let as_json = json!({
        "errors": [message],
        "__type": "Bad",
        "message": message,
        "error": if is_oauth { "invalid_grant".into() } else { json!({"message": message}) },
        "error_description": message,
    });
    match (is_s3(request), is_sts(request)) {
        (true, _) => Reply::new(400, as_xml),
        (_, true) => Reply::new(400, format!("<ErrorResponse>{as_xml}</ErrorResponse>")),
        _ => Reply::new(400, as_json.to_string()),
    }
}

fn misshapen(request: &Request) -> String {
    if is_s3(request) {
        return format!("<ListBucketResult><IsTruncated>{STORED}</IsTruncated></ListBucketResult>");
    }
    if is_sts(request) {
        return keys_from_sts(request, STORED);
    }
    let not_text = [
        "lease_duration",
        "CreatedDate",
        "Parameter",
        "Parameters",
        "Plaintext",
        "defaults",
        "expires_in",
        "entries",
        "files",
    ];
    Value::from_iter(not_text.map(|name| (name, STORED))).to_string()
}
