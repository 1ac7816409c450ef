//! The configuration and command line of each FTP server.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{FtpKind, FtpOptions, TlsVersion};
use crate::FTP_USER;
use crate::certificate::SERVER_FILE;
use crate::process::{HOME, RunFolder, ServerProcess};
use crate::sftp::proftpd;
use crate::tools::{interpreter, pam_shim};

/// Where vsftpd and Pure-FTPd, which print nothing, record logins.
pub(super) const LOGIN_LOG: &str = "logins.log";
/// What pyftpdlib compares a password with.
pub(super) const PLAIN_PASSWORD: &str = "password";

const VSFTPD_DEFAULTS: &str = "listen=YES listen_address=127.0.0.1 anonymous_enable=NO \
    local_enable=YES write_enable=YES local_umask=022 pam_service_name=vsftpd delay_failed_login=0 \
    xferlog_enable=YES isolate=NO isolate_network=NO seccomp_sandbox=NO ssl_enable=YES \
    ssl_ciphers=HIGH force_local_logins_ssl=NO force_local_data_ssl=NO";

/// Pure-FTPd keeps a scoreboard in `/run`, so it gets an empty one that nothing else sees.
const WITH_PRIVATE_RUN: &str = r#"mount -t tmpfs -o mode=755 run /run && exec env "$@""#;

pub(super) struct Launch<'a> {
    pub(super) folder: &'a RunFolder,
    pub(super) tools: PathBuf,
    pub(super) options: &'a FtpOptions,
}

impl Launch<'_> {
    pub(super) fn start(self, kind: FtpKind) -> Result<ServerProcess> {
        ensure!(
            !self.options.implicit_tls || matches!(kind, FtpKind::Vsftpd | FtpKind::ProFtpd),
            "{kind:?} has no implicit TLS"
        );
        match kind {
            FtpKind::Vsftpd => ServerProcess::start(self.folder, "", |port| self.vsftpd(port)),
            FtpKind::PureFtpd => ServerProcess::start(self.folder, "", |port| self.pure_ftpd(port)),
            FtpKind::Pyftpdlib => {
                ServerProcess::start(self.folder, "listening", |port| self.pyftpdlib(port))
            }
            FtpKind::ProFtpd => {
                let tools = self.folder.reachable(self.tools.clone())?;
                proftpd::start(self.folder, &tools, |fixed| self.proftpd_configuration(fixed))
            }
        }
    }

    fn vsftpd(&self, port: u16) -> Result<Command> {
        let path = |name: &str| self.folder.join(name).display().to_string();
        self.write_pam_rules(
            "vsftpd",
            &format!("auth required {}", self.folder.pam_password_module(&self.tools)),
        )?;
        fs::create_dir_all(path("empty"))?;
        let mut lines: Vec<_> = VSFTPD_DEFAULTS.split_whitespace().map(str::to_owned).collect();
        lines.extend([
            format!("listen_port={port}"),
            format!("nopriv_user={FTP_USER}"),
            format!("local_root={}", path(HOME)),
            format!("secure_chroot_dir={}", path("empty")),
            format!("rsa_cert_file={}", path(SERVER_FILE)),
            format!("vsftpd_log_file={}", path(LOGIN_LOG)),
        ]);
        lines.extend(self.options.implicit_tls.then(|| "implicit_ssl=YES".to_owned()));
        lines.extend(self.options.max_connections.map(|count| format!("max_clients={count}")));
        // It reads only a configuration that belongs to root.
        fs::write(path("vsftpd.conf"), self.with_settings(lines))?;
        let mut command = Command::new(self.tools.join("usr/sbin/vsftpd"));
        command.arg(path("vsftpd.conf")).env_clear().envs(self.root_environment()?);
        Ok(command)
    }

    fn pure_ftpd(&self, port: u16) -> Result<Command> {
        // It gives up the right to create files in the account's folder.
        let log = self.folder.join(LOGIN_LOG);
        fs::write(&log, "")?;
        let record = format!("pam_exec.so log={} /bin/echo login", log.display());
        let rules = format!(
            "auth [success=2 default=ignore] {}\n\
             auth optional {record} refused\n\
             auth requisite pam_deny.so\n\
             auth optional {record} accepted\n\
             auth required pam_permit.so",
            self.folder.pam_password_module(&self.tools)
        );
        self.write_pam_rules("pure-ftpd", &rules)?;
        let environment = self.root_environment()?;
        let mut command = Command::new("unshare");
        command
            .args(["--mount", "sh", "-c", WITH_PRIVATE_RUN, "sh", "-i"])
            .args(environment.iter().map(|(name, value)| format!("{name}={}", value.display())))
            .arg(self.tools.join("usr/sbin/pure-ftpd"))
            .args("--login=pam --noanonymous --chrooteveryone --dontresolve --tls=1".split(' '))
            .args(["--syslogfacility=none", &format!("--bind=127.0.0.1,{port}"), "--certfile"])
            .arg(self.folder.join(SERVER_FILE))
            .args(self.options.max_connections.map(|count| format!("--maxclientsnumber={count}")))
            .args(&self.options.settings);
        Ok(command)
    }

    fn pyftpdlib(&self, port: u16) -> Result<Command> {
        let script = self.folder.write("server.py", include_str!("pyftpdlib_server.py"))?;
        let mut command = Command::new(interpreter(&self.tools));
        command
            .arg("-I")
            .arg(script)
            .args([port.to_string(), format!("user={FTP_USER}")])
            .args(self.options.tls_version.map(|version| format!("tls={}", version.name())))
            .args(self.options.max_connections.map(|count| format!("connections={count}")));
        Ok(command)
    }

    fn proftpd_configuration(&self, mut lines: Vec<String>) -> String {
        let versions = self.options.tls_version.map_or("TLSv1.2 TLSv1.3", TlsVersion::name);
        lines.extend(proftpd::DEFAULTS.iter().map(|&line| line.to_owned()));
        lines.extend([
            "LoadModule mod_tls.c".to_owned(),
            "TLSEngine on".to_owned(),
            format!("TLSProtocol {versions}"),
            format!("TLSECCertificateFile {:?}", self.folder.join(SERVER_FILE)),
        ]);
        lines.extend(self.options.implicit_tls.then(|| "TLSOptions UseImplicitSSL".to_owned()));
        lines.extend(self.options.max_connections.map(|count| format!("MaxClients {count}")));
        self.with_settings(lines)
    }

    fn with_settings(&self, lines: Vec<String>) -> String {
        lines.iter().chain(&self.options.settings).flat_map(|line| [line, "\n"]).collect()
    }

    fn write_pam_rules(&self, service: &str, auth: &str) -> Result<PathBuf> {
        let rest = "account required pam_permit.so\nsession required pam_permit.so";
        self.folder.write(service, format!("{auth}\n{rest}\n"))
    }

    /// For the two servers that start as root. Neither has a setting for TLS 1.3, but OpenSSL has.
    fn root_environment(&self) -> Result<Vec<(&'static str, PathBuf)>> {
        let version = self.options.tls_version.map_or("None", TlsVersion::name);
        let openssl = format!(
            "openssl_conf = top\n[top]\nssl_conf = ssl\n[ssl]\nsystem_default = versions\n\
             [versions]\nMinProtocol = {version}\nMaxProtocol = {version}\n"
        );
        let user = self.folder.user_environment(&self.tools, &[pam_shim::path(&self.tools)])?;
        let own = [
            ("DP_PAM_RULES", self.folder.path().to_owned()),
            ("OPENSSL_CONF", self.folder.write("openssl.cnf", openssl)?),
        ];
        Ok(user.into_iter().chain(own).collect())
    }
}
