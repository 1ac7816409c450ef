//! Each connector, aimed at its server.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use dp_fs::{FileSystem, FileSystemDefinition, LocalFileSystem};
use dp_fs_conformance::SecretStore;
use dp_fs_dropbox::DropBoxDefinition;
use dp_fs_ftp::FtpFileSystem;
use dp_fs_gdrive::GoogleDriveDefinition;
use dp_fs_hdfs::HdfsFileSystem;
use dp_fs_object_store::ConnectionStore;
use dp_fs_s3::AmazonS3FileSystem;
use dp_fs_sftp::SftpFileSystem;
use dp_security::{Credentials, CredentialsResolverRegistry, SharedResolver};
use dp_testkit::stand_in::{Drive, Dropbox, Service, StandIn};
use dp_testkit::{
    EmbeddedSftp, FTP_USER, FtpKind, FtpServer, HdfsCluster, Minio, SFTP_USER, SftpServer,
};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

pub(crate) const S3_SECRET: &str = "first-secret";

/// A running server, as the file system that starts at a given root.
pub(crate) struct Backend(Box<AtRoot>);

type AtRoot = dyn Fn(&str) -> Arc<dyn FileSystem>;

impl Backend {
    fn new<F: FileSystem + 'static>(at_root: impl Fn(&str) -> F + 'static) -> Self {
        Self(Box::new(move |root| Arc::new(at_root(root))))
    }

    /// A store whose root does not exist yet.
    pub(crate) async fn empty_store(&self) -> ConnectionStore {
        static ROOTS: AtomicUsize = AtomicUsize::new(0);
        open(&*self.0(&format!("store-{}", ROOTS.fetch_add(1, SeqCst)))).await
    }

    pub(crate) fn local() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::new(move |root| LocalFileSystem::new(folder.path().join(root)))
    }

    pub(crate) fn minio() -> Self {
        let minio = start_minio();
        Self::new(move |root| s3(&minio).with_root(root))
    }

    pub(crate) fn openssh() -> Self {
        let server = SftpServer::openssh();
        Self::new(move |root| {
            sftp(server.port(), server.host_key_fingerprint())
                .with_password(server.password())
                .with_root(root)
        })
    }

    pub(crate) fn hadoop() -> Self {
        let cluster = HdfsCluster::shared();
        Self::new(move |root| {
            HdfsFileSystem::new(cluster.uri())
                .with_config_dir(cluster.config_dir())
                .with_username(HdfsCluster::SUPERUSER)
                .with_root(format!("/{root}"))
        })
    }

    pub(crate) fn proftpd() -> Self {
        let server = FtpServer::start(FtpKind::ProFtpd);
        Self::new(move |root| ftp(&server).with_password(server.password()).with_root(root))
    }

    pub(crate) fn dropbox() -> Self {
        Self::imitating::<Dropbox, DropBoxDefinition>()
    }

    pub(crate) fn drive() -> Self {
        Self::imitating::<Drive, GoogleDriveDefinition>()
    }

    fn imitating<S: Service, D: FileSystemDefinition + DeserializeOwned>() -> Self {
        let server = StandIn::<S>::start();
        Self(Box::new(move |root| {
            aimed_at::<S, D>(&server, root, SecretStore::holding(new_token(&server)))
        }))
    }
}

pub(crate) async fn open(file_system: &dyn FileSystem) -> ConnectionStore {
    ConnectionStore::new(file_system.open().await.unwrap())
}

pub(crate) async fn local_store() -> (TempDir, ConnectionStore) {
    let folder = tempfile::tempdir().unwrap();
    let store = open(&LocalFileSystem::new(folder.path())).await;
    (folder, store)
}

/// A server with the user `etl`.
pub(crate) fn start_minio() -> Minio {
    let minio = Minio::start();
    minio.add_user("etl", S3_SECRET);
    minio
}

pub(crate) fn s3(minio: &Minio) -> AmazonS3FileSystem {
    AmazonS3FileSystem::new()
        .with_endpoint(minio.endpoint())
        .with_region(Minio::REGION)
        .with_bucket(Minio::BUCKET)
        .with_keys("etl", S3_SECRET)
}

fn sftp(port: u16, host_key: &str) -> SftpFileSystem {
    SftpFileSystem::new("127.0.0.1", port).with_username(SFTP_USER).with_host_key(host_key)
}

/// The embedded server, reached at `port`.
pub(crate) fn embedded(server: &EmbeddedSftp, port: u16) -> SftpFileSystem {
    sftp(port, server.host_key_fingerprint()).with_password(server.password())
}

pub(crate) fn ftp(server: &FtpServer) -> FtpFileSystem {
    let ftp = FtpFileSystem::new("127.0.0.1", server.port());
    ftp.with_ca_file(server.ca_file()).with_username(FTP_USER)
}

pub(crate) fn new_token<S: Service>(server: &StandIn<S>) -> Credentials {
    Credentials::of([(Credentials::TOKEN, server.authority().issue_token())])
}

/// The connector that `D` defines, aimed at a stand-in.
pub(crate) fn aimed_at<S: Service, D: FileSystemDefinition + DeserializeOwned>(
    server: &StandIn<S>,
    root: &str,
    resolver: SharedResolver,
) -> Arc<dyn FileSystem> {
    let (registry, mut fields) = (CredentialsResolverRegistry::new(), server.definition());
    registry.register("login", resolver);
    fields["resolver"] = "login".into();
    fields["root"] = root.into();
    serde_json::from_value::<D>(fields).unwrap().build(&registry).unwrap()
}
