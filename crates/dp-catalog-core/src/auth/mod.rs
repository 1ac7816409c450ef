//! Who is calling: the admin's token, a user's token, a session made from either, or a JWT.

mod jwt;

use std::sync::Arc;

pub(crate) use self::jwt::Issuers;
use crate::access::Rights;
use crate::app::App;
use crate::error::{Error, Fault, Result, fail};
use crate::known::Known;
use crate::secrets::{is_same_secret, sha256};
use crate::stamps::now_ms;
use crate::store::tokens::{self, Token, TokenKey};
use crate::store::{ADMIN, Entity, Kind};

const SESSION_PREFIX: &str = "dps_";
const SESSION_SECONDS: i64 = 3600;
/// Java turns to its credential only when an exchange fails, and tries five minutes before the end.
const LAST_EXCHANGE_SECONDS: i64 = 600;

#[derive(Clone)]
pub(crate) enum Identity {
    Admin,
    Token(Arc<Token>),
    Jwt(jwt::Subject),
}

impl Identity {
    pub(crate) async fn of(app: &App, known: &Known, bearer: &str) -> Result<Self> {
        let hash = sha256(bearer);
        if is_same_secret(&hash, &app.admin_token_hash) {
            Ok(Self::Admin)
        } else if let Some(session) = bearer.strip_prefix(SESSION_PREFIX) {
            Self::of_session(app, known, session).await
        } else if bearer.contains('.') {
            app.issuers.verify(bearer).await.map(Self::Jwt)
        } else {
            Self::of_token(known, TokenKey::Hash(hash)).await
        }
    }

    async fn of_token(known: &Known, key: TokenKey) -> Result<Self> {
        let load = || async {
            tokens::find(&mut known.reader(), &key).await?.map(Arc::new).ok_or_else(unknown_token)
        };
        known.tokens.or_load(key.clone(), load).await.map(Self::Token)
    }

    async fn of_session(app: &App, known: &Known, session: &str) -> Result<Self> {
        let (claims, signature) = session.rsplit_once('_').ok_or_else(unknown_token)?;
        let (token_id, expiry) = claims.split_once('_').ok_or_else(unknown_token)?;
        if !is_same_secret(signature, &sign_session(app, claims)) {
            return Err(unknown_token());
        }
        if !expiry.parse().is_ok_and(|expiry: i64| expiry > now_ms()) {
            fail!(
                Unauthenticated,
                "the session has expired; get another from /iceberg/v1/oauth/tokens"
            );
        }
        match token_id {
            ADMIN => Ok(Self::Admin),
            id => Self::of_token(known, TokenKey::Id(id.to_owned())).await,
        }
    }

    /// An access token and its seconds to live. It ends with the token that it came from.
    ///
    /// A JWT or a session is handed back, so that no exchange outlives its source.
    pub(crate) fn session(&self, app: &App, bearer: &str) -> Result<(String, i64)> {
        if let Some(expiry) = session_expiry(bearer) {
            let seconds = (expiry - now_ms()) / 1000;
            if seconds < LAST_EXCHANGE_SECONDS {
                fail!(Unauthenticated, "the session is about to end; sign in with the credential");
            }
            return Ok((bearer.to_owned(), seconds));
        }
        let token_id = match self {
            Self::Admin => ADMIN,
            Self::Token(token) => &token.id,
            Self::Jwt(subject) => {
                return Ok((bearer.to_owned(), (subject.expires_at - now_ms() / 1000).max(1)));
            }
        };
        let claims = format!("{token_id}_{}", now_ms() + SESSION_SECONDS * 1000);
        Ok((format!("{SESSION_PREFIX}{claims}_{}", sign_session(app, &claims)), SESSION_SECONDS))
    }

    pub(crate) fn is_session(bearer: &str) -> bool {
        bearer.starts_with(SESSION_PREFIX)
    }

    /// Whether `bearer`, which proved this identity, runs out by itself.
    pub(crate) fn is_temporary(&self, bearer: &str) -> bool {
        matches!(self, Self::Jwt(_)) || Self::is_session(bearer)
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Admin => ADMIN,
            Self::Token(token) => &token.user,
            Self::Jwt(subject) => &subject.user,
        }
    }

    pub(crate) fn is_admin(&self) -> bool {
        matches!(self, Self::Admin)
    }

    /// Whether an OAuth client may go by `client_id`: the user's name, or the token's id.
    pub(crate) fn answers_to(&self, client_id: &str) -> bool {
        self.name() == client_id || matches!(self, Self::Token(token) if token.id == client_id)
    }

    pub(crate) async fn rights_in(&self, known: &Known, metalake: &Entity) -> Result<Arc<Rights>> {
        let (is_valid_here, groups) = match self {
            Self::Admin => (true, &[][..]),
            Self::Token(token) => (token.metalake_id == metalake.id, &[][..]),
            Self::Jwt(subject) => (subject.metalakes.contains(&metalake.name), &subject.groups[..]),
        };
        let user = known.entity(Some(metalake), Kind::User, self.name()).await?;
        match user.filter(|user| is_valid_here && !user.details.disabled) {
            Some(user) if self.is_admin() => Ok(Arc::new(Rights::of_admin(user))),
            Some(user) => Rights::load(known, metalake, user, groups).await,
            None => fail!(
                Forbidden,
                "this token of {} is not that of an enabled user of the metalake {}",
                self.name(),
                metalake.name
            ),
        }
    }
}

/// When a session that has been verified ends.
fn session_expiry(bearer: &str) -> Option<i64> {
    bearer.strip_prefix(SESSION_PREFIX)?.split('_').nth(1)?.parse().ok()
}

/// With the admin's token in it, replacing that token ends every session.
fn sign_session(app: &App, claims: &str) -> String {
    app.key.sign(&format!("{claims} {}", app.admin_token_hash))
}

fn unknown_token() -> Error {
    Fault::Unauthenticated.because("the token is unknown or has been revoked")
}
