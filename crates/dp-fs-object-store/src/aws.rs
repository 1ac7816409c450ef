use std::sync::Arc;
use std::time::Duration;

use dp_fs::async_trait;
use dp_security::{Credentials, CredentialsError, CredentialsResolver, SharedResolver};
use object_store::aws::AwsCredential;
use object_store::{CredentialProvider, Error, Result};

use crate::error::STORE;

/// A resolver as the credentials of object_store's own S3 client.
///
/// It asks the resolver for `accessKey`, `secretKey` and any `sessionToken` before every request,
/// and keeps nothing. A failure is [`Error::Generic`], with a [`CredentialsError`] as its source.
///
/// object_store never says that S3 refused a key. A cached resolver therefore serves a revoked key,
/// and requests fail, until the key's expiry, the cache's time to live, or a call of
/// [`refresh`](CredentialsResolver::refresh).
///
/// ```
/// use std::sync::Arc;
///
/// use dp_fs_object_store::ResolverCredentialProvider;
/// use dp_security::FileCredentialsResolver;
/// use object_store::aws::AmazonS3Builder;
///
/// let keys = ResolverCredentialProvider::new(FileCredentialsResolver::new("s3.properties"));
/// let s3 = AmazonS3Builder::new().with_bucket_name("lake").with_credentials(Arc::new(keys));
/// ```
#[derive(Debug, Clone)]
pub struct ResolverCredentialProvider {
    resolver: SharedResolver,
    timeout: Duration,
}

impl ResolverCredentialProvider {
    /// Asks `resolver`. Pass a clone of an `Arc` to keep a handle for `refresh`.
    pub fn new(resolver: impl CredentialsResolver + 'static) -> Self {
        Self { resolver: Arc::new(resolver), timeout: dp_fs::Settings::default().timeout }
    }

    /// How long the resolver may take. The default is 30 seconds.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    async fn resolve(&self) -> Result<AwsCredential, CredentialsError> {
        let timeout = self.timeout;
        let keys =
            tokio::time::timeout(timeout, self.resolver.resolve()).await.map_err(|_| {
                CredentialsError::failed(format_args!("the resolver gave no answer in {timeout:?}"))
            })??;
        let token = keys.get(Credentials::SESSION_TOKEN).filter(|token| !token.is_empty());
        Ok(AwsCredential {
            key_id: keys.require(Credentials::ACCESS_KEY)?.to_owned(),
            secret_key: keys.require(Credentials::SECRET_KEY)?.to_owned(),
            token: token.map(str::to_owned),
        })
    }
}

#[async_trait]
impl CredentialProvider for ResolverCredentialProvider {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> Result<Arc<AwsCredential>> {
        let resolved = self.resolve().await;
        resolved
            .map(Arc::new)
            .map_err(|error| Error::Generic { store: STORE, source: error.into() })
    }
}
