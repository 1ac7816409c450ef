//! Every `type` that a remote can have.

pub(crate) mod local;
pub(crate) mod url;

use std::path::PathBuf;

use dp_config::{ConfigError, Table};
use dp_fs::{FileSystemDefinition, Result};
use dp_security::CredentialsResolverRegistry;
use futures::future::LocalBoxFuture;

/// What the command needs of a definition beyond building it.
pub(crate) trait Remote: FileSystemDefinition {
    fn resolver_id(&self) -> Option<&str>;

    /// The same remote, reporting the first fault that it meets.
    fn without_retries(&self) -> Box<dyn Remote>;

    /// The same remote, waiting out a rotation even at its first login.
    fn known_to_work(&self) -> Box<dyn Remote>;

    fn default_token_file(&mut self, _path: &dyn Fn() -> Option<PathBuf>) {}

    /// Signs in with the browser and gives the token's file, if this type of remote does that.
    fn login<'a>(
        &'a self,
        _registry: &'a CredentialsResolverRegistry,
        _show_url: fn(&str),
    ) -> Option<LocalBoxFuture<'a, Result<PathBuf>>> {
        None
    }
}

type Parse = fn(&Table<'_>) -> Result<Box<dyn Remote>, ConfigError>;

macro_rules! remote_types {
    ($($name:literal => $definition:ty $([$extras:ident])?,)*) => {
        pub(crate) const TYPES: &[(&str, Parse)] = &[
            $(#[cfg(feature = $name)] ($name, |table| Ok(Box::new(table.parse::<$definition>()?))),)*
            $(#[cfg(not(feature = $name))] ($name, |table| Err(table.missing_feature($name))),)*
            ("local", |table| Ok(Box::new(table.parse::<dp_fs::LocalDefinition>()?))),
        ];

        $(#[cfg(feature = $name)]
        impl Remote for $definition {
            fn resolver_id(&self) -> Option<&str> {
                self.resolver.as_deref()
            }

            fn without_retries(&self) -> Box<dyn Remote> {
                Box::new(Self { retries: Some(0), ..self.clone() })
            }

            fn known_to_work(&self) -> Box<dyn Remote> {
                Box::new(Self { has_worked: true, ..self.clone() })
            }

            $(remote_types!(@$extras);)?
        })*
    };
    (@browser_sign_in) => {
        fn default_token_file(&mut self, path: &dyn Fn() -> Option<PathBuf>) {
            // A resolver's outage must not switch to whoever signed in here.
            if self.resolver.is_none() && self.token_file.is_none() {
                self.token_file = path();
            }
        }

        fn login<'a>(
            &'a self,
            registry: &'a CredentialsResolverRegistry,
            show_url: fn(&str),
        ) -> Option<LocalBoxFuture<'a, Result<PathBuf>>> {
            Some(Box::pin(async move {
                <Self>::login(self, registry, show_url).await?;
                Ok(self.token_file.clone().unwrap_or_default())
            }))
        }
    };
}

remote_types! {
    "s3" => dp_fs_s3::AmazonS3Definition,
    "sftp" => dp_fs_sftp::SftpDefinition,
    "ftp" => dp_fs_ftp::FtpDefinition,
    "hdfs" => dp_fs_hdfs::HdfsDefinition,
    "dropbox" => dp_fs_dropbox::DropBoxDefinition [browser_sign_in],
    "gdrive" => dp_fs_gdrive::GoogleDriveDefinition [browser_sign_in],
}

impl Remote for dp_fs::LocalDefinition {
    fn resolver_id(&self) -> Option<&str> {
        None
    }

    fn without_retries(&self) -> Box<dyn Remote> {
        Box::new(self.clone())
    }

    fn known_to_work(&self) -> Box<dyn Remote> {
        Box::new(self.clone())
    }
}
