//! Remotes that a URL describes, with no configuration.
#![cfg_attr(not(any(feature = "ftp", feature = "sftp")), allow(dead_code, unused_variables))]

use dp_security::{
    ChainCredentialsResolver, Credentials, CredentialsResolverRegistry,
    EnvironmentCredentialsResolver, FileCredentialsResolver, SystemPropertyCredentialsResolver,
};
use dp_transfer::Url;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Remote;
use crate::failure::Failure;

/// What `creds exec` puts in front of a key, so that its variables serve a URL.
pub(crate) const VARIABLE_PREFIX: &str = "DP_";
const RESOLVER_ID: &str = "url";

/// The remote, with the registry to build it from.
pub(crate) fn remote(url: &Url) -> Result<(Box<dyn Remote>, CredentialsResolverRegistry), Failure> {
    let Url { host, port, user, .. } = url;
    let host_login = json!({"host": host, "port": port, "username": user, "resolver": RESOLVER_ID});
    let remote = match url.scheme.as_str() {
        #[cfg(feature = "s3")]
        "s3" | "s3a" if port.is_none() && user.is_none() => define::<dp_fs_s3::AmazonS3Definition>(
            json!({"bucket": (!host.is_empty()).then_some(host)}),
        ),
        #[cfg(feature = "s3")]
        "s3" | "s3a" => {
            Err(Failure::usage("an S3 URL names only a bucket; set the server in AWS_ENDPOINT_URL"))
        }
        #[cfg(feature = "sftp")]
        "sftp" => define::<dp_fs_sftp::SftpDefinition>(host_login),
        #[cfg(feature = "ftp")]
        "ftp" => define::<dp_fs_ftp::FtpDefinition>(host_login),
        #[cfg(feature = "ftp")]
        "ftps" => {
            let mut implicit = host_login;
            implicit["tls"] = "implicit".into();
            define::<dp_fs_ftp::FtpDefinition>(implicit)
        }
        #[cfg(feature = "hdfs")]
        "hdfs" => {
            let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
            let port = port.map(|port| format!(":{port}")).unwrap_or_default();
            define::<dp_fs_hdfs::HdfsDefinition>(
                json!({"uri": format!("hdfs://{host}{port}/"), "username": user, "root": "/"}),
            )
        }
        other => Err(unusable(other)),
    }?;
    let registry = CredentialsResolverRegistry::new();
    registry.register(RESOLVER_ID, ambient_login(url));
    Ok((remote, registry))
}

fn unusable(scheme: &str) -> Failure {
    let feature = match scheme {
        "s3" | "s3a" => "s3",
        "ftp" | "ftps" => "ftp",
        "sftp" | "hdfs" => scheme,
        _ => {
            return Failure::usage(format_args!(
                "`{scheme}://` is not a kind of URL that dp knows; a remote's path is written `{scheme}:path`"
            ));
        }
    };
    Failure::usage(format_args!("this program was built without the feature `{feature}`"))
}

/// As for OpenSSH's own `sftp`, a path starts at the login folder unless a second `/` precedes it.
pub(crate) fn path(url: &Url) -> String {
    match url.scheme.as_str() {
        "sftp" if url.path == "~" => String::new(),
        "sftp" => url.path.strip_prefix("~/").unwrap_or(&url.path).to_owned(),
        // With the slash that ends the bucket's name, a key's own leading slash shows as doubled.
        scheme if scheme.starts_with("s3") && url.path.starts_with('/') => format!("/{}", url.path),
        _ => url.path.clone(),
    }
}

fn define<T: Remote + DeserializeOwned + 'static>(
    fields: Value,
) -> Result<Box<dyn Remote>, Failure> {
    Ok(Box::new(serde_json::from_value::<T>(fields).map_err(Failure::usage)?))
}

/// `-D` properties, else `DP_` variables, else for SFTP the user's usual private key.
fn ambient_login(url: &Url) -> ChainCredentialsResolver {
    let (mut properties, mut variables) =
        (SystemPropertyCredentialsResolver::new(), EnvironmentCredentialsResolver::new());
    let user = url.user.is_none().then_some(Credentials::USERNAME);
    for key in user.into_iter().chain([
        Credentials::PASSWORD,
        Credentials::PRIVATE_KEY,
        Credentials::PASSPHRASE,
    ]) {
        properties = properties.map(key, key);
        variables =
            variables.map(key, EnvironmentCredentialsResolver::variable_name(VARIABLE_PREFIX, key));
    }
    let mut chain = ChainCredentialsResolver::new().then(properties).then(variables);
    if let Some(home) = std::env::home_dir().filter(|_| url.scheme == "sftp") {
        for name in ["id_ed25519", "id_ecdsa", "id_rsa"] {
            let file = FileCredentialsResolver::new(home.join(".ssh").join(name));
            chain = chain.then(file.with_single_key(Credentials::PRIVATE_KEY));
        }
    }
    chain
}
