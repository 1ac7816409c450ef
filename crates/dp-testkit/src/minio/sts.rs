//! Temporary credentials by web identity: MinIO's only way to a lifetime under 15 minutes.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};

use super::oidc::Issuer;
use super::open_bucket::texts;

/// Credentials from [`Minio::temporary_credentials`](super::Minio::temporary_credentials).
#[derive(Clone, Debug)]
pub struct TemporaryKeys {
    /// The access key id.
    pub access_key: String,
    /// The secret access key.
    pub secret_key: String,
    /// The session token.
    pub session_token: String,
    /// When the server starts to refuse them.
    pub expires_at: SystemTime,
}

pub(super) fn assume_role(
    endpoint: &str,
    role: &str,
    issuer: &Issuer,
    ttl: Duration,
) -> Result<TemporaryKeys> {
    let expiry = (SystemTime::now() + ttl).duration_since(UNIX_EPOCH)?.as_secs() + 1;
    // Without DurationSeconds, the keys expire with the token.
    let form = format!(
        "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn={role}&WebIdentityToken={}",
        issuer.token(expiry)?
    );
    let response = minreq::post(endpoint)
        .with_header("Content-Type", "application/x-www-form-urlencoded")
        .with_body(form)
        .with_timeout(30)
        .send()?;
    let xml = response.as_str()?;
    let element = |name: &str| {
        texts(xml, name).next().map(str::to_owned).with_context(|| format!("no {name} in {xml}"))
    };
    Ok(TemporaryKeys {
        access_key: element("AccessKeyId")?,
        secret_key: element("SecretAccessKey")?,
        session_token: element("SessionToken")?,
        expires_at: UNIX_EPOCH + Duration::from_secs(expiry),
    })
}
