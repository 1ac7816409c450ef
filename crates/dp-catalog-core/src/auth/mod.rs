//! Who is calling: the admin's token, a user's token, a session made from either, or a JWT.

mod jwt;

use std::sync::Arc;

pub use self::jwt::Issuers;
use crate::access::Rights;
use crate::cache::StateCache;
use dp_catalog_store::error::{Error, Fault, Result, fail};
use dp_catalog_store::secrets::{ServerKey, is_same_secret, sha256};
use dp_catalog_store::stamps::now_ms;
use dp_catalog_store::tokens::{Token, TokenKey};
use dp_catalog_store::{ADMIN, Entity, Kind};

const SESSION_PREFIX: &str = "dps_";
const SESSION_SECONDS: i64 = 3600;
/// Java turns to its credential only when an exchange fails, and tries five minutes before the end.
const LAST_EXCHANGE_SECONDS: i64 = 600;

/// What a replica needs to tell who is calling.
pub struct Authenticator {
    key: Arc<ServerKey>,
    admin_token_hash: String,
    issuers: Issuers,
}

impl Authenticator {
    pub fn new(key: Arc<ServerKey>, admin_token: &str, issuers: Issuers) -> Self {
        Self { key, admin_token_hash: sha256(admin_token), issuers }
    }
}

#[derive(Clone)]
pub enum Identity {
    Admin,
    Token(Arc<Token>),
    Jwt(jwt::Subject),
}

impl Identity {
    pub async fn of(auth: &Authenticator, cache: &StateCache, bearer: &str) -> Result<Self> {
        let hash = sha256(bearer);
        if is_same_secret(&hash, &auth.admin_token_hash) {
            Ok(Self::Admin)
        } else if let Some(session) = bearer.strip_prefix(SESSION_PREFIX) {
            Self::of_session(auth, cache, session).await
        } else if bearer.contains('.') {
            auth.issuers.verify(bearer).await.map(Self::Jwt)
        } else {
            Self::of_token(cache, TokenKey::Hash(hash)).await
        }
    }

    async fn of_token(cache: &StateCache, key: TokenKey) -> Result<Self> {
        cache.token(&key).await?.map(Self::Token).ok_or_else(unknown_token)
    }

    async fn of_session(auth: &Authenticator, cache: &StateCache, session: &str) -> Result<Self> {
        let (claims, signature) = session.rsplit_once('_').ok_or_else(unknown_token)?;
        let (token_id, expiry) = claims.split_once('_').ok_or_else(unknown_token)?;
        if !is_same_secret(signature, &sign_session(auth, claims)) {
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
            id => Self::of_token(cache, TokenKey::Id(id.to_owned())).await,
        }
    }

    /// An access token and its seconds to live. It ends with the token that it came from.
    ///
    /// A JWT or a session is handed back, so that no exchange outlives its source.
    pub fn session(&self, auth: &Authenticator, bearer: &str) -> Result<(String, i64)> {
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
        Ok((format!("{SESSION_PREFIX}{claims}_{}", sign_session(auth, &claims)), SESSION_SECONDS))
    }

    pub fn is_session(bearer: &str) -> bool {
        bearer.starts_with(SESSION_PREFIX)
    }

    /// Whether `bearer`, which proved this identity, runs out by itself.
    pub fn is_temporary(&self, bearer: &str) -> bool {
        matches!(self, Self::Jwt(_)) || Self::is_session(bearer)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Admin => ADMIN,
            Self::Token(token) => &token.user,
            Self::Jwt(subject) => &subject.user,
        }
    }

    pub fn is_admin(&self) -> bool {
        matches!(self, Self::Admin)
    }

    /// Whether an OAuth client may go by `client_id`: the user's name, or the token's id.
    pub fn answers_to(&self, client_id: &str) -> bool {
        self.name() == client_id || matches!(self, Self::Token(token) if token.id == client_id)
    }

    pub async fn rights_in(&self, cache: &StateCache, metalake: &Entity) -> Result<Rights> {
        let (is_valid_here, groups) = match self {
            Self::Admin => (true, &[][..]),
            Self::Token(token) => (token.metalake_id == metalake.id, &[][..]),
            Self::Jwt(subject) => (subject.metalakes.contains(&metalake.name), &subject.groups[..]),
        };
        let user = cache.entity(Some(metalake), Kind::User, self.name()).await?;
        match user.filter(|user| is_valid_here && !user.details.disabled) {
            Some(user) if self.is_admin() => Ok(Rights::of_admin(user)),
            Some(user) => Rights::load(cache, metalake, user, groups).await,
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
fn sign_session(auth: &Authenticator, claims: &str) -> String {
    auth.key.sign(&format!("{claims} {}", auth.admin_token_hash))
}

fn unknown_token() -> Error {
    Fault::Unauthenticated.because("the token is unknown or has been revoked")
}
