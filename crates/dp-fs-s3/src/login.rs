use std::sync::Arc;

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::{BehaviorVersion, Region};
use aws_sdk_s3::config::retry::RetryConfig;
use aws_sdk_s3::config::timeout::TimeoutConfig;
use aws_sdk_s3::config::{
    self, IdentityCache, RequestChecksumCalculation, ResponseChecksumValidation, SharedHttpClient,
    StalledStreamProtectionConfig,
};
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::client::http::{SharedHttpConnector, http_client_fn};
use dp_fs::connector::{Authentication, Connector, Session};
use dp_fs::{Error, ErrorKind, FilePath, Result, async_trait};
use dp_security::Credentials;
use dp_security::store::StoreUrl;

use crate::checksum::AskForChecksum;
use crate::client::{Clients, Learnt, is_region, unlogged};
use crate::object::check_bucket;
use crate::session::S3Session;

/// Where a store is.
#[derive(Clone, Default)]
pub(crate) struct Address {
    pub(crate) bucket: Option<String>,
    pub(crate) region: Option<String>,
    pub(crate) endpoint: Option<String>,
    pub(crate) path_style: Option<bool>,
}

impl Address {
    pub(crate) fn checked(mut self) -> Result<Self> {
        self.bucket.as_deref().map(check_bucket).transpose()?;
        if let Some(endpoint) = &mut self.endpoint {
            let url: StoreUrl =
                endpoint.parse().map_err(|error| Error::new(ErrorKind::InvalidInput, error))?;
            *endpoint = url.to_string();
        }
        match &self.region {
            Some(region) if !is_region(region) => Err(Error::new(
                ErrorKind::InvalidInput,
                format_args!("`{region}` is not a region such as us-east-1"),
            )),
            _ => Ok(self),
        }
    }
}

pub(crate) struct S3Connector {
    address: Address,
    config: config::Builder,
    learnt: Arc<Learnt>,
}

impl S3Connector {
    pub(crate) async fn new(address: &Address) -> Result<Self> {
        let mut address = address.clone().checked()?;
        // The usual chain also asks the instance metadata service, which stalls anywhere else.
        let region = RegionProviderChain::first_try(address.region.clone().map(Region::new))
            .or_else(EnvironmentVariableRegionProvider::new())
            .or_else(ProfileFileRegionProvider::new())
            .or_else("us-east-1");
        let mut loader =
            aws_config::defaults(BehaviorVersion::latest()).no_credentials().region(region);
        if let Some(endpoint) = &address.endpoint {
            loader = loader.endpoint_url(endpoint);
        }
        let shared = unlogged(loader.load()).await;
        let is_plain = address.endpoint.as_ref().is_some_and(|url| url.starts_with("http:"));
        let ambient =
            std::env::var("AWS_ENDPOINT_URL_S3").ok().or(shared.endpoint_url().map(str::to_owned));
        address.endpoint = address.endpoint.or(ambient.filter(|url| !url.is_empty()));
        let address = address.checked()?;

        // Retries, timeouts and caching are the core's. Checksums are sent as plain headers,
        // since many stores refuse the SDK's trailers.
        let learnt = Arc::<Learnt>::default();
        let config = config::Builder::from(&shared)
            .interceptor(AskForChecksum(Arc::clone(&learnt)))
            .http_client(http_client(is_plain))
            .force_path_style(address.path_style.unwrap_or(address.endpoint.is_some()))
            .identity_cache(IdentityCache::no_cache())
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
        Ok(Self { address, config, learnt })
    }
}

/// One pool of connections, which outlives each set of credentials.
fn http_client(is_plain: bool) -> SharedHttpClient {
    let builder = aws_smithy_http_client::Connector::builder()
        .proxy_config(ProxyConfig::from_env())
        .enable_tcp_nodelay(true);
    let connector = SharedHttpConnector::new(match is_plain {
        true => builder.build_http(),
        false => builder.tls_provider(Provider::Rustls(CryptoMode::AwsLc)).build(),
    });
    http_client_fn(move |_, _| connector.clone())
}

#[async_trait]
impl Connector for S3Connector {
    fn address(&self) -> String {
        let bucket = self.address.bucket.as_deref().unwrap_or_default();
        match &self.address.endpoint {
            Some(endpoint) => format!("{endpoint}/{bucket}"),
            None => format!("s3://{bucket}"),
        }
    }

    fn global_name(&self, path: &FilePath) -> Option<String> {
        Some(format!("{}/{}", self.address(), path.as_str()))
    }

    fn authentication(&self) -> Authentication {
        Authentication::PerRequest
    }

    async fn login(&self, credentials: &Credentials) -> Result<Arc<dyn Session>> {
        let access_key = credentials.require(Credentials::ACCESS_KEY)?;
        let secret_key = credentials.require(Credentials::SECRET_KEY)?;
        let token = credentials.get(Credentials::SESSION_TOKEN).filter(|token| !token.is_empty());
        for (key, value) in [
            (Credentials::ACCESS_KEY, access_key),
            (Credentials::SESSION_TOKEN, token.unwrap_or_default()),
        ] {
            if !value.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(Error::new(
                    ErrorKind::Unauthenticated,
                    format_args!("`{key}` has a character that no key has"),
                ));
            }
        }
        let keys =
            config::Credentials::new(access_key, secret_key, token.map(str::to_owned), None, "dp");
        let clients =
            Clients::new(self.config.clone().credentials_provider(keys), Arc::clone(&self.learnt));
        let Address { bucket, endpoint, .. } = self.address.clone();
        Ok(Arc::new(S3Session { clients, bucket, endpoint }))
    }
}
