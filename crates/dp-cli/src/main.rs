#![doc = include_str!("../README.md")]

mod args;
mod commands;
mod config;
mod context;
mod failure;
mod logging;
mod output;
mod remotes;
mod signals;

use std::process::ExitCode;

use crate::args::Args;
use crate::context::Context;
use crate::failure::Failure;
use crate::signals::Signals;

fn main() -> ExitCode {
    let outcome = Args::read().and_then(|args| {
        logging::start();
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = runtime.block_on(run(args));
        // A write to a stalled pipe must not keep the process alive.
        runtime.shutdown_background();
        outcome
    });
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

async fn run(Args { common, command }: Args) -> Result<(), Failure> {
    let mut signals = Signals::listen()?;
    let context = Context::new(common);
    let outcome = tokio::select! {
        biased;
        interrupted = signals.next() => Err(interrupted),
        outcome = Box::pin(commands::run(command, &context)) => outcome,
    };
    // Closing removes what abandoned uploads have written. A further signal skips that.
    tokio::select! {
        () = context.close() => outcome,
        interrupted = signals.next() => Err(interrupted),
    }
}
