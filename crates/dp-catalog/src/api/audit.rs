//! Reading the audit log.

use dp_catalog_store::audit::{Filter, Record};
use dp_catalog_store::stamps::rfc3339;
use serde_json::json;

use crate::reply::{self, Reply};
use crate::request::Member;

const DEFAULT_PAGE: i64 = 100;
const LARGEST_PAGE: i64 = 1000;

pub(crate) async fn list(call: Member<'_>) -> Reply {
    let [user, action, object] = ["user", "action", "object"].map(|name| call.query(name));
    let filter = Filter {
        metalake_id: &call.metalake().id,
        includes_server: call.identity.is_admin(),
        user: user.as_deref(),
        action: action.as_deref(),
        object: object.as_deref(),
        before: call.count("before")?.unwrap_or(i64::MAX),
        limit: call.count("limit")?.unwrap_or(DEFAULT_PAGE).min(LARGEST_PAGE),
    };
    let records = call.service().audit.read(&filter).await?.into_iter();
    let records = records.map(|Record { id, at, times, event }| {
        json!({
            "id": id,
            "time": rfc3339(at),
            "user": event.user,
            "action": event.action,
            "object": event.object,
            "access": event.access,
            "expires": event.expires_at.map(rfc3339),
            "detail": event.detail,
            "count": times,
        })
    });
    reply::success("records", records.collect::<Vec<_>>())
}
