use std::any::Any;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::MARK;

/// A home folder whose `dp.toml` defines the resolver or the remote `subject`.
#[derive(Debug)]
pub struct Scene {
    /// The subject's `type`.
    pub kind: &'static str,
    /// What sets the scene apart, for messages.
    pub name: String,
    /// Part of the error that the subject must give, if it is to fail.
    pub failure: Option<&'static str>,
    /// What must not be shown.
    pub secrets: Vec<String>,
    /// Whether a secret arrives where none belongs, such as in a server's complaint.
    pub has_stray_secret: bool,
    /// The environment to play it in.
    pub variables: Vec<(&'static str, String)>,
    tables: Value,
    home: TempDir,
    servers: Vec<Box<dyn Any>>,
}

impl Scene {
    pub(crate) fn resolver(kind: &'static str, name: &str, keys: Value) -> Self {
        Self::new(kind, name).with_table("resolvers", "subject", kind, keys)
    }

    pub(crate) fn remote(kind: &'static str, name: &str, mut keys: Value) -> Self {
        keys["retries"] = 0.into();
        Self::new(kind, name).with_table("remotes", "subject", kind, keys)
    }

    fn new(kind: &'static str, name: &str) -> Self {
        let home = tempfile::tempdir().expect("a temporary folder is made");
        let variables = vec![
            ("HOME", home.path().display().to_string()),
            ("AWS_EC2_METADATA_DISABLED", "true".to_owned()),
        ];
        Self {
            kind,
            name: format!("{kind}, {name}"),
            failure: None,
            secrets: vec![MARK.to_owned()],
            has_stray_secret: false,
            variables,
            tables: json!({}),
            home,
            servers: Vec::new(),
        }
    }

    /// The folder with `dp.toml`.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Whether the subject is a remote.
    pub fn is_remote(&self) -> bool {
        !self.tables["remotes"].is_null()
    }

    /// Panics if `printed` has one of the scene's secrets.
    #[track_caller]
    pub fn assert_not_in(&self, printed: &str) {
        let secrets: Vec<&str> = self.secrets.iter().map(String::as_str).collect();
        dp_testkit::assert_no_secret(&self.name, printed, &secrets);
    }

    pub(crate) fn with_table(
        mut self,
        section: &str,
        name: &str,
        kind: &str,
        mut keys: Value,
    ) -> Self {
        keys["type"] = kind.into();
        self.tables[section][name] = keys;
        let text = toml::to_string(&self.tables).expect("the tables have no null");
        self.with_file("dp.toml", text)
    }

    /// Adds the resolver `login`, which supplies `keys`, and has the subject name it.
    pub(crate) fn with_login(mut self, keys: &Value) -> Self {
        let section = if self.is_remote() { "remotes" } else { "resolvers" };
        self.tables[section]["subject"]["resolver"] = "login".into();
        let mut folder =
            self.with_table("resolvers", "login", "directory", json!({"path": "login"}));
        for (key, value) in keys.as_object().expect("keys are an object") {
            folder =
                folder.with_file(&format!("login/{key}"), value.as_str().expect("a value is text"));
        }
        folder
    }

    pub(crate) fn with_file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.home().join(name);
        fs::create_dir_all(path.parent().expect("it is in the home folder"))
            .and_then(|()| fs::write(path, content))
            .expect("the home folder is writable");
        self
    }

    pub(crate) fn with_variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    pub(crate) fn with_secret(mut self, secret: &str) -> Self {
        self.secrets.push(secret.to_owned());
        self
    }

    /// Keeps `server` running for as long as the scene lasts.
    pub(crate) fn with_server(mut self, server: impl Any) -> Self {
        self.servers.push(Box::new(server));
        self
    }

    pub(crate) fn failing(self, saying: &'static str) -> Self {
        Self { failure: Some(saying), ..self }
    }

    /// Like `failing`, because of a secret in the wrong place.
    pub(crate) fn astray(self, saying: &'static str) -> Self {
        Self { has_stray_secret: true, ..self.failing(saying) }
    }
}
