//! `cp`, `mv`, `sync` and `run`.

use std::time::Duration;

use dp_fs::ErrorKind;
use dp_transfer::{Action, Location, Options, Transfer};

use super::request::Request;
use super::streams;
use crate::context::Context;
use crate::failure::{Done, Failure};
use crate::output;
use crate::output::progress::Verb;
use crate::remotes::local::{self, is_stream};

/// After a signal, how long the moves that are being published get to delete their sources.
const TIME_TO_STOP: Duration = Duration::from_secs(10);

pub(super) async fn run_job(context: &Context, name: &str, dry_run: bool) -> Done {
    let config = context.config()?;
    let (job, state) = (config.job(name)?, context.state_folder());
    let identity = format!("{}\0{name}\0{}\0{}", config.identity.display(), job.from, job.to);
    context.has_worked.set(state.has_worked(&identity));
    let options = Options { dry_run, ..job.options() };
    let outcome = run(context, Request::new(job.action, &job.from, &job.to, options)).await;
    let has_logged_in = outcome.as_ref().err().is_none_or(|failure| {
        // With nothing to take, a job has still worked.
        failure.kind() == Some(ErrorKind::NotFound) || context.has_transferred()
    });
    if has_logged_in && !dry_run {
        state.record_that_worked(&identity);
    }
    outcome
}

pub(super) async fn run(context: &Context, request: Request<'_>) -> Done {
    let target = &written_to(context, request.target);
    let request = Request { target, ..request };
    let Request { action, source, danger_replace, .. } = request;
    if danger_replace && !is_stream(source) {
        return Err(Failure::usage("--danger-replace is for a pipe; a file replaces without it"));
    }
    if is_stream(source) || is_stream(target) {
        return match action {
            Action::Copy => streams::copy(context, &request).await,
            _ => Err(Failure::usage("a stream can only be copied; use `cp`")),
        };
    }
    let verb = if action == Action::Move { Verb::MOVE } else { Verb::COPY };
    let progress = context.start_progress(verb, request.options.dry_run);
    let (source, target) = (context.prepare(source)?, context.prepare(target)?);
    let (source, target) = futures::try_join!(context.connect(source), context.connect(target))?;
    let transfer = Transfer::new(action, source, target)
        .with_options(request.options)
        .with_state_folder(context.state_folder())
        .with_observer(progress.clone());

    let (mut first, mut later) = (context.signals(), context.signals());
    let out_of_patience = async {
        let signal = later.recv().await;
        let _ = tokio::time::timeout(TIME_TO_STOP, later.recv()).await;
        signal
    };
    tokio::select! {
        summary = transfer.run_until(async { drop(first.recv().await) }) => {
            progress.finish(summary?.untried)
        }
        Ok(signal) = out_of_patience => Err(Failure::signalled(signal)),
    }
}

/// The file or folder that a write to `target` reaches.
pub(super) fn written_to(context: &Context, target: &Location) -> Location {
    warn_of_missing_colon(context, target);
    match target {
        Location::Local(path) if !is_stream(target) => Location::Local(local::through_link(path)),
        other => other.clone(),
    }
}

fn warn_of_missing_colon(context: &Context, target: &Location) {
    if let Location::Local(path) = target
        && let Some(name) =
            path.to_str().filter(|name| !name.contains(['/', '.']) && !path.exists())
        && context.config().is_ok_and(|config| config.remotes.contains_key(name))
    {
        output::complain(format_args!("`{name}` is a local path; the remote is written `{name}:`"));
    }
}
