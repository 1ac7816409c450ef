//! Users' tokens.

use dp_catalog_core::auth::Identity;
use dp_catalog_store::error::fail;
use dp_catalog_store::stamps::rfc3339;
use dp_catalog_store::tokens::{self, TokenKey};
use dp_catalog_store::{Kind, entities};
use serde::Deserialize;
use serde_json::json;

use super::principals::event;
use crate::reply::{self, Reply};
use crate::request::Member;

pub(crate) async fn issue(call: Member<'_>, user: &str) -> Reply {
    /// A field that was ignored could be one that was meant to limit the token.
    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Request {}
    // The token would outlive either, and would shed a JWT's groups with their DENYs.
    if call.identity.is_temporary(call.authorization("Bearer").unwrap_or_default()) {
        fail!(
            Forbidden,
            "a JWT or an OAuth session cannot issue a token; use a token, or ask the service admin"
        );
    }
    let Request {} = call.read_body().await?.parse_or_default().await?;
    let mut change = call.change().await?;
    let user = entities::require(&mut change, call.metalake(), Kind::User, user).await?;
    let source = match &call.identity {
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
    event(&call, "issue-token", &user).with_detail(&id).record(&mut change).await?;
    change.commit_in_time().await?;
    reply::json(&json!({"code": 0, "id": id, "token": token}))
}

pub(crate) async fn list(call: Member<'_>, user: &str) -> Reply {
    let sql = &mut call.reader();
    let user = entities::require(sql, call.metalake(), Kind::User, user).await?;
    let tokens = tokens::list(sql, &user).await?.into_iter();
    let tokens = tokens.map(|(id, created)| json!({"id": id, "createTime": rfc3339(created)}));
    reply::success("tokens", tokens.collect::<Vec<_>>())
}

pub(crate) async fn revoke(call: Member<'_>, user: &str, id: &str) -> Reply {
    let mut change = call.change().await?;
    let user = entities::require(&mut change, call.metalake(), Kind::User, user).await?;
    let removed = tokens::revoke(&mut change, &user, id).await?;
    if removed {
        event(&call, "revoke-token", &user).with_detail(id).record(&mut change).await?;
        change.commit_in_time().await?;
    }
    reply::success("removed", removed)
}
