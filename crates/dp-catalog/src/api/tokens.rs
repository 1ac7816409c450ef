//! Users' tokens.

use serde_json::json;

use super::principals::{event, named};
use crate::auth::Identity;
use crate::error::fail;
use crate::http::{Call, Reply, reply};
use crate::stamps::rfc3339;
use crate::store::Kind;
use crate::store::tokens::{self, TokenKey};

pub(crate) async fn issue(call: &Call) -> Reply {
    // The token would outlive either, and would shed a JWT's groups with their DENYs.
    if call.identity()?.is_temporary(call.authorization("Bearer").unwrap_or_default()) {
        fail!(
            Forbidden,
            "a JWT or an OAuth session cannot issue a token; use a token, or ask the service admin"
        );
    }
    let mut change = call.app.store.change().await?;
    let user = named(call, &mut change, Kind::User).await?;
    let source = match call.identity()? {
        Identity::Token(source) => Some(&**source),
        _ => None,
    };
    // Read again under the lock, since a revocation may have come while this request waited for it.
    if let Some(source) = source
        && tokens::find(&mut change, &TokenKey::Id(source.id.clone())).await?.is_none()
    {
        fail!(Unauthenticated, "the token has been revoked");
    }
    let (id, token) = tokens::issue(&mut change, &user, source).await?;
    event(call, "issue-token", &user)?.with_detail(&id).record(&mut change).await?;
    change.commit_quietly().await?;
    reply::json(&json!({"code": 0, "id": id, "token": token}))
}

pub(crate) async fn list(call: &Call) -> Reply {
    let sql = &mut call.app.store.reader();
    let user = named(call, sql, Kind::User).await?;
    let tokens = tokens::list(sql, &user).await?.into_iter();
    let tokens = tokens.map(|(id, created)| json!({"id": id, "createTime": rfc3339(created)}));
    reply::success("tokens", tokens.collect::<Vec<_>>())
}

pub(crate) async fn revoke(call: &Call) -> Reply {
    let (id, mut change) = (call.param("token")?, call.app.store.change().await?);
    let user = named(call, &mut change, Kind::User).await?;
    let removed = tokens::revoke(&mut change, &user, &id).await?;
    if removed {
        event(call, "revoke-token", &user)?.with_detail(&id).record(&mut change).await?;
        change.publish().await?;
    }
    reply::success("removed", removed)
}
