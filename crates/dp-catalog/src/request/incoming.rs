//! A request as it arrived, before anything is known about its caller.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use dp_catalog_core::Service;
use dp_catalog_core::access::Chain;
use dp_catalog_core::auth::Identity;
use dp_catalog_store::Entity;
use dp_catalog_store::audit::{Event, clipped};
use dp_catalog_store::error::{Error, Fault, Result, fail};
use parking_lot::Mutex;

use super::body::IncomingBody;
use crate::app::App;

pub(crate) struct Request {
    pub(crate) app: Arc<App>,
    pub(crate) body: IncomingBody,
    head: Parts,
    /// `None` if one of them is not UTF-8.
    params: Option<RawPathParams>,
    /// The route's path, with its `{names}`.
    route: &'static str,
    pub(super) trail: Mutex<Trail>,
}

/// How far the route's rule got, for the audit record of a refusal.
#[derive(Default)]
pub(super) struct Trail {
    pub(super) identity: Option<Identity>,
    pub(super) user: Option<Arc<Entity>>,
    metalake: Option<Arc<Entity>>,
    pub(super) object: Option<Arc<str>>,
}

impl Request {
    pub(crate) async fn new(
        app: Arc<App>,
        route: &'static str,
        request: axum::http::Request<Body>,
    ) -> Self {
        let (mut head, body) = request.into_parts();
        let params = RawPathParams::from_request_parts(&mut head, &()).await.ok();
        let body = IncomingBody::new(body, &head.headers);
        Self { app, body, head, params, route, trail: Mutex::default() }
    }

    pub(crate) fn service(&self) -> &Service {
        &self.app.service
    }

    pub(crate) fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    /// The credentials of the `Authorization` header, if it has this scheme.
    pub(crate) fn authorization(&self, scheme: &str) -> Option<&str> {
        let (given, value) = self.headers().get("authorization")?.to_str().ok()?.split_once(' ')?;
        given.eq_ignore_ascii_case(scheme).then(|| value.trim())
    }

    /// The segment of the path that the route calls `{name}`, if it has one.
    pub(super) fn optional_param(&self, name: &str) -> Result<Option<&str>> {
        let Some(params) = &self.params else {
            fail!(BadRequest, "a name in the path is not UTF-8")
        };
        Ok(params.iter().find(|(key, _)| *key == name).map(|(_, value)| value))
    }

    /// For the route table and its rules, which check at compile time that the path has it.
    pub(crate) fn param(&self, name: &str) -> Result<&str> {
        self.optional_param(name)?
            .ok_or_else(|| Error::internal(format_args!("no {{{name}}} in the route")))
    }

    pub(crate) fn query(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.head.uri.query()?.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    pub(crate) fn flag(&self, name: &str) -> Result<bool> {
        let value = self.query(name).map_or(Ok(false), |text| text.to_ascii_lowercase().parse());
        value.map_err(|_| Fault::BadRequest.because(format_args!("`{name}` must be true or false")))
    }

    pub(crate) fn count(&self, name: &str) -> Result<Option<i64>> {
        match self.query(name).map(|text| text.parse()) {
            None => Ok(None),
            Some(Ok(count @ 1..)) => Ok(Some(count)),
            Some(_) => fail!(BadRequest, "`{name}` must be a whole number above 0"),
        }
    }

    /// The user whom a rule has found to be calling.
    pub(crate) fn user(&self) -> Option<Arc<Entity>> {
        self.trail.lock().user.clone()
    }

    pub(super) fn reached(&self, chain: &Chain) {
        let mut trail = self.trail.lock();
        trail.metalake.get_or_insert_with(|| Arc::clone(&chain.metalake));
        trail.object = Some(Arc::clone(&chain.last().full_name));
    }

    /// Audits a refusal, and logs a failure of the server's.
    pub(crate) fn report(&self, error: &Error) {
        let (method, route) = (&self.head.method, self.route);
        if error.is_refusal() {
            let Trail { identity, metalake, object, .. } = &*self.trail.lock();
            self.service().audit.note(Event {
                metalake_id: metalake
                    .as_ref()
                    .map(|metalake| metalake.id.clone())
                    .unwrap_or_default(),
                user: clipped(identity.as_ref().map_or("", Identity::name)),
                action: "refuse".to_owned(),
                object: object.as_deref().unwrap_or_default().to_owned(),
                detail: clipped(&format!("{method} {route}: {error}")),
                ..Event::default()
            });
        } else if matches!(
            error.fault,
            Fault::Internal | Fault::Unavailable | Fault::StorageDenied | Fault::CommitUnknown
        ) {
            tracing::error!("{method} {route}: {}", clipped(&error.message));
        }
    }
}
