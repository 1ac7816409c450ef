//! Routes about the server itself.

use serde_json::json;

use super::{Call, Reply, reply};
use crate::error::Fault;

/// Gravitino's clients refuse a server that is older than they are.
const API_LEVEL: &str = "1.3.0";

pub(super) async fn live(_: &Call) -> Reply {
    reply::json(&json!({"code": 0, "status": "up"}))
}

pub(super) async fn ready(call: &Call) -> Reply {
    // Anybody may ask, so the cause goes to the log alone.
    if let Err(error) = call.app.store.revision().await {
        tracing::warn!("not ready: {error}");
        return Err(Fault::Unavailable.because("the server's database does not answer"));
    }
    live(call).await
}

pub(super) async fn metrics(call: &Call) -> Reply {
    Ok(reply::text(call.app.metrics.render()))
}

pub(super) async fn version(_: &Call) -> Reply {
    let own = env!("CARGO_PKG_VERSION");
    // Those clients also insist on the last two.
    let version = json!({"version": API_LEVEL, "compileDate": "unknown", "gitCommit": format!("dp-catalog {own}")});
    reply::json(&json!({"code": 0, "version": version, "serverVersion": own}))
}

pub(super) async fn me(call: &Call) -> Reply {
    let identity = call.identity()?;
    reply::json(
        &json!({"code": 0, "principal": identity.name(), "serviceAdmin": identity.is_admin()}),
    )
}
