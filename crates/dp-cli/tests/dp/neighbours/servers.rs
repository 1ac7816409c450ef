//! The servers that all scenes share.

use std::fs;
use std::path::Path;

use dp_testkit::{FtpKind, FtpServer, Minio, SftpOptions, SftpServer};
use tempfile::TempDir;

use super::plan::End;
use crate::harness::{S3_SECRET, s3_login, sftp_settings};

pub(super) struct Servers {
    local: TempDir,
    pub(super) sftp: SftpServer,
    pub(super) ftp: FtpServer,
    pub(super) minio: Minio,
}

pub(super) fn start_minio() -> Minio {
    let minio = Minio::start();
    minio.add_user("etl", S3_SECRET);
    minio
}

impl Servers {
    pub(super) fn start() -> Self {
        Self {
            local: tempfile::tempdir().unwrap(),
            // Every scene logs in at once.
            sftp: SftpServer::openssh_with(SftpOptions::new().config_line("MaxStartups 500")),
            ftp: FtpServer::start(FtpKind::ProFtpd),
            minio: start_minio(),
        }
    }

    /// Where the files of `end` are on this disk.
    pub(super) fn home(&self, end: End) -> Option<&Path> {
        match end {
            End::Local => Some(self.local.path()),
            End::Sftp => Some(self.sftp.home()),
            End::Ftp => Some(self.ftp.home()),
            End::S3 => None,
        }
    }

    /// The settings and the login of a remote that reaches `end` through `port`.
    pub(super) fn remote(&self, end: End, port: u16, bucket: &str) -> (String, String) {
        match end {
            End::Local => unreachable!("local disk needs no remote"),
            End::Sftp => {
                (sftp_settings(&self.sftp, port), format!("password={}", self.sftp.password()))
            }
            End::Ftp => (
                format!("type = 'ftp'\nhost = '127.0.0.1'\nport = {port}\ntls = 'none'"),
                format!("username=alice\npassword={}", self.ftp.password()),
            ),
            End::S3 => (
                format!(
                    "type = 's3'\nbucket = '{bucket}'\nregion = 'us-east-1'\n\
                     endpoint = 'http://127.0.0.1:{port}'"
                ),
                s3_login("etl", S3_SECRET),
            ),
        }
    }

    /// Frees the disk of a scene that is over.
    pub(super) fn remove(&self, end: End, folder: &str) {
        if let Some(folder) = self.home(end).map(|home| home.join(folder)).filter(|f| f.exists()) {
            fs::remove_dir_all(folder).unwrap();
        }
    }
}
