use std::sync::Arc;

use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError as ChainError;
use dp_security::store::causes;
use dp_security::{
    CachingCredentialsResolver, Credentials, CredentialsError, SharedResolver,
    SuppliedCredentialsResolver,
};

use crate::client::unlogged;

/// The AWS default chain as a resolver, so that its credentials rotate like any others.
pub(crate) fn default_chain() -> SharedResolver {
    let supplier = SuppliedCredentialsResolver::from_async(|| unlogged(fetch()));
    Arc::new(CachingCredentialsResolver::for_store(supplier))
}

async fn fetch() -> Result<Credentials, CredentialsError> {
    // Built anew each time, since a chain reads the profile files only once.
    let chain = DefaultCredentialsChain::builder().build().await;
    let found = chain.provide_credentials().await.map_err(|error| match error {
        ChainError::CredentialsNotLoaded(_) => CredentialsError::not_configured(
            "the AWS default chain found no credentials; set a resolver, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        ),
        other => CredentialsError::failed(causes(&other)).within("the AWS default chain"),
    })?;
    let mut credentials = Credentials::builder()
        .put(Credentials::ACCESS_KEY, found.access_key_id())
        .put(Credentials::SECRET_KEY, found.secret_access_key())
        .expires_on(found.expiry());
    if let Some(token) = found.session_token() {
        credentials = credentials.put(Credentials::SESSION_TOKEN, token);
    }
    Ok(credentials.build())
}
