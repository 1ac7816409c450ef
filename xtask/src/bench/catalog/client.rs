//! Single requests to one server, with one user's token.

use anyhow::{Context, Result, ensure};
use minreq::{Method, Request, Response};
use serde_json::{Value, json};

use super::tables::path_of;

pub(super) const API: &str = "/api/metalakes/default";
pub(super) const DELEGATION: (&str, &str) = ("X-Iceberg-Access-Delegation", "vended-credentials");

pub(super) struct Client {
    pub(super) url: String,
    pub(super) token: String,
}

impl Client {
    fn request(&self, method: Method, path: &str) -> Request {
        Request::new(method, format!("{}{path}", self.url))
            .with_header("Authorization", format!("Bearer {}", self.token))
            .with_timeout(120)
    }

    /// The reply, which must be a success.
    pub(super) fn send(&self, method: Method, path: &str, body: &Value) -> Result<Response> {
        succeeded(self.request(method, path).with_body(body.to_string()).send()?)
    }

    pub(super) fn post(&self, path: &str, body: &Value) -> Result<Response> {
        self.send(Method::Post, path, body)
    }

    /// Asks for a table with its credentials, whatever the answer.
    pub(super) fn try_load(&self, table: &str) -> Result<Response> {
        let request = self.request(Method::Get, &path_of(table));
        Ok(request.with_header(DELEGATION.0, DELEGATION.1).send()?)
    }

    pub(super) fn load(&self, table: &str) -> Result<Response> {
        let reply = succeeded(self.try_load(table)?)?;
        ensure!(reply.as_str()?.contains("\"s3.session-token\""), "{table} came with no keys");
        Ok(reply)
    }

    pub(super) fn metadata(&self, table: &str) -> Result<Value> {
        Ok(json_of(&self.load(table)?)?["metadata"].take())
    }

    /// Adds a user whose role, of the same name, has `privilege` on every table. Returns a token.
    pub(super) fn add_user(&self, name: &str, privilege: &str) -> Result<String> {
        for kind in ["users", "roles"] {
            self.post(&format!("{API}/{kind}"), &json!({"name": name}))?;
        }
        let roles = json!({"roleNames": [name]});
        self.send(Method::Put, &format!("{API}/permissions/users/{name}/grant"), &roles)?;
        for privilege in ["USE_CATALOG", "USE_SCHEMA", privilege] {
            self.set_privilege(name, "grant", privilege)?;
        }
        let issued = json_of(&self.post(&format!("{API}/users/{name}/tokens"), &json!({}))?)?;
        Ok(issued["token"].as_str().context("no token was issued")?.to_owned())
    }

    /// `action` is `grant` or `revoke`, on the catalog.
    pub(super) fn set_privilege(&self, role: &str, action: &str, privilege: &str) -> Result<()> {
        let path = format!("{API}/permissions/roles/{role}/catalog/lake/{action}");
        let privileges = json!({"privileges": [{"name": privilege, "condition": "ALLOW"}]});
        self.send(Method::Put, &path, &privileges).map(drop)
    }
}

fn succeeded(reply: Response) -> Result<Response> {
    ensure!(reply.status_code == 200, "{}: {}", reply.status_code, reply.as_str()?);
    Ok(reply)
}

fn json_of(reply: &Response) -> Result<Value> {
    Ok(serde_json::from_slice(reply.as_bytes())?)
}
