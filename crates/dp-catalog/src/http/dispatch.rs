//! What every request goes through: authenticate, read the body, enforce the rule, audit a refusal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, Method, Uri};
use axum::response::Response;
use axum::routing::{MethodFilter, on};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::routes::{ROUTES, Route};
use super::rule::Rule;
use super::{Call, Reply, reply};
use crate::app::App;
use crate::auth::Identity;
use crate::error::{Error, Fault, Result, fail};
use crate::store::Kind;

const LARGEST_BODY: usize = 8 << 20;
const LARGEST_ANONYMOUS_BODY: usize = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) fn router(app: &Arc<App>) -> Router {
    let mut router = Router::new();
    for route in ROUTES {
        let method =
            route.method.parse::<Method>().ok().and_then(|m| MethodFilter::try_from(m).ok());
        let Some(method) = method else { continue };
        let app = Arc::clone(app);
        let handler = on(method, move |request: Request| answer(app, route, request));
        // Gravitino's clients end some of these paths with a slash.
        if route.path.starts_with("/api/") {
            router = router.route(&format!("{}/", route.path), handler.clone());
        }
        router = router.route(route.path, handler);
    }
    let refuse = |fault: Fault, message| {
        move |uri: Uri| async move { reply::failure(uri.path(), &fault.because(message)) }
    };
    router
        .fallback(refuse(Fault::Absent, "no such route; the APIs are at /api and /iceberg"))
        .method_not_allowed_fallback(refuse(Fault::WrongMethod, "this route has no such method"))
}

async fn answer(app: Arc<App>, route: &'static Route, request: Request) -> Response {
    let started = Instant::now();
    // Boxed, since the router would copy it, and glibc rarely reuses a large task's aligned memory.
    let work = Box::pin(respond(Arc::clone(&app), route, request));
    let mut response = match route.method {
        "GET" | "HEAD" => work.await,
        // A change runs to its end even if the client hangs up.
        _ => (app.tasks.spawn(work).await)
            .unwrap_or_else(|panic| reply::failure(route.path, &Error::internal(panic))),
    };
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    let (status, took) = (response.status().as_u16(), started.elapsed());
    tracing::debug!("{} {} {status} in {took:?}", route.method, route.path);
    app.metrics.count_request((route.method, route.path), status, took);
    response
}

async fn respond(app: Arc<App>, route: &'static Route, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let mut call = Call::new(app, route, head);
    handle(&mut call, body).await.unwrap_or_else(|error| {
        call.report(&error);
        reply::failure(route.path, &error)
    })
}

async fn handle(call: &mut Call, body: Body) -> Reply {
    let Route { method, rule, handler, .. } = call.route;
    if *rule == Rule::Public {
        call.body = read(body, LARGEST_ANONYMOUS_BODY).await?;
        return handler(call).await;
    }
    let Some(bearer) = call.authorization("Bearer") else {
        fail!(Unauthenticated, "send a token in the header `Authorization: Bearer TOKEN`");
    };
    let known = call.app.known().await?;
    let identity = Identity::of(&call.app, &known, bearer).await?;
    call.caller = Some((known, identity));
    call.body = read(body, LARGEST_BODY).await?;
    match (rule.enforce(call).await, rule.kind()) {
        (Ok(()), _) => handler(call).await,
        // To Gravitino's clients, deleting what is not there is no error.
        (Err(error), Some(kind @ (Kind::Metalake | Kind::Catalog | Kind::Role)))
            if *method == "DELETE" && error.fault == Fault::NotFound(kind) =>
        {
            match kind {
                Kind::Role => reply::role_deleted(false),
                _ => reply::success("dropped", false),
            }
        }
        (Err(error), _) => Err(error),
    }
}

async fn read(body: Body, limit: usize) -> Result<Bytes> {
    if body.is_end_stream() {
        return Ok(Bytes::new());
    }
    let too_large =
        || Fault::TooLarge.because(format_args!("the body is past the limit of {limit} bytes"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        _ => fail!(BadRequest, "the body did not arrive whole within {BODY_TIMEOUT:?}"),
    }
}
