//! `check`: which step of using a remote fails, and how to mend it.

use dp_fs::{Connection, Error, ErrorKind, FilePath, Result};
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

/// What a working login was able to see.
#[derive(Clone, Copy)]
enum Found {
    Listing,
    File,
    /// Writing is never tried, since a partner may take the trial for data or forbid its removal.
    DropFolder,
}

struct Verdict {
    name: String,
    outcome: Result<Found, (Step, Error)>,
}

pub(super) async fn run(context: &Context, wanted: Option<String>, is_drop_folder: bool) -> Done {
    let location = wanted
        .map(|text| if text.contains(':') { text } else { text + ":" })
        .map(|text| text.parse())
        .transpose()?;
    let verdicts = match location {
        Some(Location::Url(address)) => {
            let (remote, registry) = url::remote(&address)?;
            vec![
                check(&address.host, &*remote, &registry, &url::path(&address), is_drop_folder)
                    .await,
            ]
        }
        Some(Location::Remote { name, path }) => {
            let config = context.config()?;
            vec![check(&name, config.remote(&name)?, &config.registry, &path, is_drop_folder).await]
        }
        Some(_) => return Err(Failure::usage("`check` takes a remote or a URL")),
        None => check_all(context).await?,
    };
    if context.common.json {
        print_json(&verdicts.iter().map(Verdict::to_json).collect())?;
    } else {
        print_lines(verdicts.iter().map(Verdict::line))?;
    }
    Failure::after(verdicts.iter().filter_map(|verdict| Some(&verdict.failure()?.1)))
}

async fn check_all(context: &Context) -> Result<Vec<Verdict>, Failure> {
    let config = context.config()?;
    if config.remotes.is_empty() {
        return Err(config.missing("no remote is defined".to_owned()));
    }
    let checks = config
        .remotes
        .iter()
        .map(|(name, remote)| check(name, &**remote, &config.registry, "", false));
    Ok(futures::future::join_all(checks).await)
}

async fn check(
    name: &str,
    remote: &dyn Remote,
    registry: &CredentialsResolverRegistry,
    path: &str,
    is_drop_folder: bool,
) -> Verdict {
    let mut reached = Step::Configure;
    let steps = async {
        let path = FilePath::parse(path)?;
        let file_system = remote.without_retries().build(registry)?;
        reached = Step::Connect;
        let connection = file_system.open().await?;
        reached = Step::List;
        let found = look_at(&connection, &path).await;
        connection.close().await?;
        match found {
            Err(error) if error.kind() != ErrorKind::PermissionDenied => Err(error),
            Err(_) if is_drop_folder => Ok(Found::DropFolder),
            Err(error) if path.is_root() => Err(error.with_advice(format_args!(
                "if the login is limited to one folder, check `{name}:FOLDER`, and if it may only write, add --drop-folder"
            ))),
            found => found.map_err(|error| error.with_advice("if the login may only write there, add --drop-folder")),
        }
    };
    let outcome = steps.await.map_err(|error| (Step::blamed_for(&error, reached), error));
    Verdict { name: name.to_owned(), outcome }
}

async fn look_at(connection: &Connection, path: &FilePath) -> Result<Found> {
    use ErrorKind::{InvalidName, NotADirectory, NotFound, PermissionDenied, Unsupported};

    let refusal = match connection.list(path).next_entry().await {
        Some(Err(error)) if error.kind() != InvalidName => error,
        _ => return Ok(Found::Listing),
    };
    if !matches!(refusal.kind(), NotFound | NotADirectory | PermissionDenied | Unsupported) {
        return Err(refusal);
    }
    // A file is not opened, since a mailbox server would then count it as collected.
    if connection.stat(path).await.is_ok_and(|found| !found.is_directory()) {
        return Ok(Found::File);
    }
    // Only a folder that may be entered tells that a name in it is free.
    if matches!(refusal.kind(), PermissionDenied | Unsupported)
        && connection.exists(path.child("dp-check-absent")?).await.is_ok()
    {
        return Ok(Found::DropFolder);
    }
    Err(refusal)
}

impl Verdict {
    fn failure(&self) -> Option<&(Step, Error)> {
        self.outcome.as_ref().err()
    }

    fn line(&self) -> String {
        let name = &self.name;
        match &self.outcome {
            Ok(Found::Listing) => format!("{name}: ok (resolve, connect, log in, list)"),
            Ok(Found::File) => format!("{name}: ok (resolve, connect, log in, find the file)"),
            Ok(Found::DropFolder) => format!(
                "{name}: ok (resolve, connect, log in); like a drop folder it cannot be listed, and writing was not tried"
            ),
            Err((step, error)) => format!("{name}: failed at `{}`: {error}", step.name()),
        }
    }

    fn to_json(&self) -> Value {
        let (step, error) =
            self.failure().map(|(step, error)| (step.name(), error_to_json(error))).unzip();
        let found = self.outcome.as_ref().ok().map(|found| match found {
            Found::Listing => "folder",
            Found::File => "file",
            Found::DropFolder => "drop folder",
        });
        json!({"remote": self.name, "ok": self.outcome.is_ok(), "found": found, "failed_step": step, "error": error})
    }
}
