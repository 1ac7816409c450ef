use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use dp_testkit::{Minio, SftpServer};
use tempfile::TempDir;

pub(crate) const S3_SECRET: &str = "first-s3-secret";

/// A user with a home folder of their own, who runs `dp` from it.
pub(crate) struct User(TempDir);

/// A finished run.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl User {
    pub(crate) fn new() -> Self {
        let user = Self(tempfile::tempdir().unwrap());
        user.write(".config/dp/dp.toml", "");
        user
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Replaces the file in one step, as a secret's rotation should.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path("next"), content).unwrap();
        fs::rename(self.path("next"), self.path(name)).unwrap();
    }

    pub(crate) fn configure(&self, tables: &str) {
        let mut file =
            fs::File::options().append(true).open(self.path(".config/dp/dp.toml")).unwrap();
        writeln!(file, "{tables}").unwrap();
    }

    /// Defines a remote whose resolver reads the file that [`Self::set_login`] writes.
    pub(crate) fn add_remote(&self, name: &str, settings: &str, login: &str) {
        self.configure(&format!("[remotes.{name}]\n{settings}\nresolver = '{name}'"));
        self.configure(&format!("[resolvers.{name}]\ntype = 'file'\npath = '{name}.properties'"));
        self.set_login(name, login);
    }

    pub(crate) fn set_login(&self, remote: &str, properties: &str) {
        self.write(&format!(".config/dp/{remote}.properties"), properties);
    }

    /// Starts MinIO as the remote `lake`.
    pub(crate) fn add_lake(&self) -> Minio {
        self.add_as_lake(Minio::start())
    }

    pub(crate) fn add_as_lake(&self, minio: Minio) -> Minio {
        minio.add_user("etl", S3_SECRET);
        self.add_remote("lake", &s3_settings(&minio), &s3_login("etl", S3_SECRET));
        minio
    }

    pub(crate) fn add_partner(&self, server: &SftpServer) {
        self.add_remote(
            "partner",
            &sftp_settings(server, server.port()),
            &format!("password={}", server.password()),
        );
    }

    /// The command for `line`, whose words are split at spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        self.at_home(Command::new(env!("CARGO_BIN_EXE_dp")), line)
    }

    /// As [`Self::run`], in a process that may have only `limit` files and sockets open.
    pub(crate) fn run_with_open_file_limit(&self, limit: usize, line: &str) -> Ran {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"ulimit -n "$0" && exec "$@""#, &limit.to_string()]);
        shell.arg(env!("CARGO_BIN_EXE_dp"));
        run(&mut self.at_home(shell, line))
    }

    fn at_home(&self, mut command: Command, line: &str) -> Command {
        command
            .args(line.split(' '))
            .current_dir(self.0.path())
            .env_clear()
            .env("HOME", self.0.path());
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        run(&mut self.command(line))
    }

    /// Starts a command that reads what the test writes.
    pub(crate) fn start(&self, line: &str) -> Child {
        self.command(line).stdin(Stdio::piped()).spawn().unwrap()
    }
}

pub(crate) fn run(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

pub(crate) fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

pub(crate) fn feed(child: &mut Child, bytes: &[u8]) {
    child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
}

/// Reads standard error up to a line with `message`.
#[track_caller]
pub(crate) fn await_message(child: &mut Child, message: &str) {
    let mut lines = BufReader::with_capacity(1, child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(message)), "it never said {message:?}");
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        self.fails(0, "")
    }

    /// Asserts the exit code, and that standard error has `message`.
    #[track_caller]
    pub(crate) fn fails(self, code: i32, message: &str) -> Self {
        assert!(
            self.code == code && self.err.contains(message),
            "expected {code} and {message:?}: {self:#?}"
        );
        self
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

pub(crate) fn s3_settings(minio: &Minio) -> String {
    format!(
        "type = 's3'\nbucket = 'lake'\nregion = 'us-east-1'\nendpoint = '{}'\npath-style = true",
        minio.endpoint()
    )
}

pub(crate) fn s3_login(access_key: &str, secret_key: &str) -> String {
    format!("accessKey={access_key}\nsecretKey={secret_key}\n")
}

/// `port` is the server's own, or that of a proxy in front of it.
pub(crate) fn sftp_settings(server: &SftpServer, port: u16) -> String {
    format!(
        "type = 'sftp'\nhost = '127.0.0.1'\nport = {port}\nusername = 'alice'\nhost-key = '{}'",
        server.host_key_fingerprint()
    )
}

/// Every file below `top`, hidden ones too.
pub(crate) fn tree(top: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(top).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            files.extend(
                tree(&entry.path())
                    .into_iter()
                    .map(|(below, bytes)| (format!("{name}/{below}"), bytes)),
            );
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

/// Every object below `prefix`, as MinIO's own client fetches them.
pub(crate) fn objects(minio: &Minio, prefix: &str) -> BTreeMap<String, Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    run(minio
        .client()
        .mc()
        .args(["mirror", "--quiet", &format!("m/lake/{prefix}")])
        .arg(folder.path()))
    .ok();
    tree(folder.path())
}

#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "the condition never held");
        std::thread::sleep(Duration::from_millis(10));
    }
}
