//! `check`: which step of using a remote fails, and how to mend it.

use dp_fs::{Error, ErrorKind, FilePath, Result};
use dp_security::CredentialsResolverRegistry;
use dp_transfer::Location;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{Done, Failure, error_to_json};
use crate::output::{print_json, print_lines};
use crate::remotes::{Remote, url};

/// In the order in which they must succeed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Configure,
    Resolve,
    Connect,
    VerifyServer,
    Clock,
    LogIn,
    List,
}

impl Step {
    fn name(self) -> &'static str {
        match self {
            Self::Configure => "configure",
            Self::Resolve => "resolve",
            Self::Connect => "connect",
            Self::VerifyServer => "verify server",
            Self::Clock => "clock",
            Self::LogIn => "log in",
            Self::List => "list",
        }
    }

    /// Over HTTP the first request is every step at once, so the error's kind has to tell.
    fn blamed_for(error: &Error, otherwise: Self) -> Self {
        match error.kind() {
            ErrorKind::InvalidInput => Self::Configure,
            ErrorKind::ResolverFailed => Self::Resolve,
            ErrorKind::Temporary => Self::Connect,
            ErrorKind::UntrustedServer => Self::VerifyServer,
            ErrorKind::ClockSkew => Self::Clock,
            ErrorKind::Unauthenticated => Self::LogIn,
            _ => otherwise,
        }
    }
}

struct Verdict {
    name: String,
    failure: Option<(Step, Error)>,
}

pub(super) async fn run(context: &Context, wanted: Option<String>) -> Done {
    let location = wanted
        .map(|text| if text.contains(':') { text } else { text + ":" })
        .map(|text| text.parse())
        .transpose()?;
    let verdicts = match location {
        Some(Location::Url(address)) => {
            let (remote, registry) = url::remote(&address)?;
            vec![check(&address.host, &*remote, &registry, &url::path(&address)).await]
        }
        Some(Location::Remote { name, path }) => {
            let config = context.config()?;
            vec![check(&name, config.remote(&name)?, &config.registry, &path).await]
        }
        Some(_) => return Err(Failure::usage("`check` takes a remote or a URL")),
        None => check_all(context).await?,
    };
    if context.common.json {
        print_json(&verdicts.iter().map(Verdict::to_json).collect())?;
    } else {
        print_lines(verdicts.iter().map(Verdict::line))?;
    }
    Failure::after(verdicts.iter().filter_map(|verdict| Some(&verdict.failure.as_ref()?.1)))
}

async fn check_all(context: &Context) -> Result<Vec<Verdict>, Failure> {
    let config = context.config()?;
    if config.remotes.is_empty() {
        return Err(config.missing("no remote is defined".to_owned()));
    }
    let checks =
        config.remotes.iter().map(|(name, remote)| check(name, &**remote, &config.registry, ""));
    Ok(futures::future::join_all(checks).await)
}

async fn check(
    name: &str,
    remote: &dyn Remote,
    registry: &CredentialsResolverRegistry,
    path: &str,
) -> Verdict {
    let mut reached = Step::Configure;
    let steps = async {
        let path = FilePath::parse(path)?;
        let file_system = remote.without_retries().build(registry)?;
        reached = Step::Connect;
        let connection = file_system.open().await?;
        reached = Step::List;
        let listed = connection.list(&path).next_entry().await.transpose();
        connection.close().await?;
        match listed {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && path.is_root() => {
                Err(error.with_advice(format_args!(
                    "if the login is limited to one folder, check `{name}:FOLDER`"
                )))
            }
            Err(error) if error.kind() != ErrorKind::InvalidName => Err(error),
            _ => Ok(()),
        }
    };
    let failure = steps.await.err().map(|error| (Step::blamed_for(&error, reached), error));
    Verdict { name: name.to_owned(), failure }
}

impl Verdict {
    fn line(&self) -> String {
        match &self.failure {
            None => format!("{}: ok (resolve, connect, log in, list)", self.name),
            Some((step, error)) => format!("{}: failed at `{}`: {error}", self.name, step.name()),
        }
    }

    fn to_json(&self) -> Value {
        let (step, error) =
            self.failure.as_ref().map(|(step, error)| (step.name(), error_to_json(error))).unzip();
        json!({"remote": self.name, "ok": self.failure.is_none(), "failed_step": step, "error": error})
    }
}
