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
mod suggestions;

use std::process::ExitCode;

use tokio::runtime::Builder;

use crate::args::Args;
use crate::context::Context;
use crate::failure::Failure;
use crate::signals::Signals;

fn main() -> ExitCode {
    let outcome = Args::read().and_then(|args| {
        logging::start();
        keep_freed_buffers();
        // The other half of the cores is for the threads that read and write local files.
        let workers =
            std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        let runtime = Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
        let outcome = runtime.block_on(run(args));
        // Waiting for its threads could hang on a stalled pipe, and glibc can crash if one is
        // detached just as it ends. So they are left to the exit.
        std::mem::forget(runtime);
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

/// glibc hands memory back to the system once twice its largest freed block lies unused. With only
/// chunks to go by, it would do so all through a transfer, and map the pages again each time.
fn keep_freed_buffers() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
}
