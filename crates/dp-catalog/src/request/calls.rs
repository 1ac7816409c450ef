//! A request, with what its route's rule has established.

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::http::request::Parts;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::routes::Route;
use super::rule::Rule;
use crate::access::{Chain, Need, Rights};
use crate::app::App;
use crate::audit::{Event, clipped};
use crate::auth::Identity;
use crate::catalog::{Catalog, Found, Visit};
use crate::error::{Error, Fault, Result, fail};
use crate::known::Known;
use crate::names::{Ident, Namespace};
use crate::store::{Entity, Kind};

pub(crate) struct Call {
    pub(crate) app: Arc<App>,
    pub(super) route: &'static Route,
    pub(super) head: Parts,
    pub(crate) body: Bytes,
    pub(super) caller: Option<(Arc<Known>, Identity)>,
    pub(super) rights: Option<Arc<Rights>>,
    /// Down to the object that the path names.
    pub(super) chain: Option<Chain>,
    pub(super) found: Option<Found>,
    catalog: OnceCell<Arc<Catalog>>,
}

/// A handler that asks for more than its rule has checked is refused.
fn established<T>(value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Error::internal("a route's rule does not fit its handler"))
}

impl Call {
    pub(super) fn new(app: Arc<App>, route: &'static Route, head: Parts) -> Self {
        let (body, caller, rights, chain, found, catalog) = Default::default();
        Self { app, route, head, body, caller, rights, chain, found, catalog }
    }

    pub(crate) fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    /// The credentials of the `Authorization` header, if it has this scheme.
    pub(crate) fn authorization(&self, scheme: &str) -> Option<&str> {
        let (given, value) = self.headers().get("authorization")?.to_str().ok()?.split_once(' ')?;
        given.eq_ignore_ascii_case(scheme).then(|| value.trim())
    }

    pub(super) fn has_param(&self, name: &str) -> bool {
        self.raw_param(name).is_some()
    }

    fn raw_param(&self, name: &str) -> Option<&str> {
        let mut segments = self.route.path.split('/').zip(self.head.uri.path().split('/'));
        let is_named =
            |segment: &str| segment.starts_with('{') && segment.trim_matches(['{', '}']) == name;
        segments.find(|(template, _)| is_named(template)).map(|(_, segment)| segment)
    }

    /// The segment of the path that the route calls `{name}`.
    pub(crate) fn param(&self, name: &str) -> Result<String> {
        let mut raw = established(self.raw_param(name))?.to_owned();
        // Java's Iceberg client writes a space as `+`, and every such client escapes a real one.
        if self.route.path.starts_with("/iceberg") {
            raw = raw.replace('+', " ");
        }
        match percent_decode_str(&raw).decode_utf8() {
            Ok(text) => Ok(text.into_owned()),
            Err(_) => fail!(BadRequest, "the {name} in the path is not UTF-8"),
        }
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

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        crate::json::parse(&self.body)
    }

    pub(crate) fn namespace(&self) -> Result<Namespace> {
        Namespace::parse(&self.param("namespace")?)
    }

    /// The table or view in the path.
    pub(crate) fn ident(&self) -> Result<Ident> {
        Ident::new(self.namespace()?, self.param(self.kind()?.as_str())?)
    }

    /// What the route is about, for handlers that serve tables and views, or users and groups.
    pub(crate) fn kind(&self) -> Result<Kind> {
        established(self.route.rule.kind())
    }

    /// What the route's rule needs of each object that the handler finds named in the request.
    pub(crate) fn need(&self) -> Result<Need> {
        established(match self.route.rule {
            Rule::ByName(_, need) | Rule::OnRelation(_, need) => Some(need),
            _ => None,
        })
    }

    pub(crate) fn known(&self) -> Result<&Known> {
        established(self.caller.as_ref().map(|(known, _)| &**known))
    }

    pub(crate) fn identity(&self) -> Result<&Identity> {
        established(self.caller.as_ref().map(|(_, identity)| identity))
    }

    pub(crate) fn rights(&self) -> Result<&Rights> {
        established(self.rights.as_deref())
    }

    pub(crate) fn chain(&self) -> Result<&Chain> {
        established(self.chain.as_ref())
    }

    pub(crate) fn metalake(&self) -> Result<&Entity> {
        Ok(&self.chain()?.metalake)
    }

    /// The entity at the end of the chain.
    pub(crate) fn entity(&self) -> Result<&Entity> {
        established(self.chain()?.last().entity.as_deref())
    }

    pub(crate) fn found(&self) -> Result<&Found> {
        established(self.found.as_ref())
    }

    pub(crate) async fn visit(&self) -> Result<Visit<'_>> {
        let (app, known, rights, chain) =
            (&*self.app, self.known()?, self.rights()?, self.chain()?);
        let entity = established(chain.catalog())?;
        let catalog =
            self.catalog.get_or_try_init(|| Catalog::open(&self.app, known, entity)).await?;
        Ok(Visit { app, known, rights, chain, catalog })
    }

    /// An audit event about the object that the path names.
    pub(crate) fn event(&self, action: &str) -> Result<Event> {
        Ok(Event::about(self.rights()?, action, self.chain()?))
    }

    /// Audits a refusal, and logs a failure of the server's.
    pub(crate) fn report(&self, error: &Error) {
        let Route { method, path, .. } = self.route;
        if error.is_refusal() {
            let chain = self.chain.as_ref();
            let object = chain.map(|chain| match (self.ident(), chain.catalog()) {
                (Ok(ident), Some(catalog)) => ident.full_name(&catalog.name),
                _ => chain.last().full_name.to_string(),
            });
            self.app.audit.note(Event {
                metalake_id: chain.map(|chain| chain.metalake.id.clone()).unwrap_or_default(),
                user: clipped(self.identity().map_or("", Identity::name)),
                action: "refuse".to_owned(),
                object: object.unwrap_or_default(),
                detail: clipped(&format!("{method} {path}: {error}")),
                ..Event::default()
            });
        } else if matches!(
            error.fault,
            Fault::Internal | Fault::Unavailable | Fault::StorageDenied | Fault::CommitUnknown
        ) {
            tracing::error!("{method} {path}: {}", clipped(&error.message));
        }
    }
}
