//! A machine that runs `dp`: a home and state folder, a clock, and slow links to the servers.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{env, thread};

use dp_testkit::{SlowLink, wrong_clock};
use rustix::process::{self, Pid};
use tempfile::NamedTempFile;

use super::journal::Journal;
use super::record::{Exit, Expected, Run, Signal};
use crate::harness::User;

const HANGS_AFTER: Duration = Duration::from_secs(300);

pub(super) struct Machine {
    pub(super) number: usize,
    pub(super) user: User,
    pub(super) clock: Option<&'static str>,
    pub(super) links: Vec<SlowLink>,
    running: AtomicUsize,
}

/// A signal that is sent `delay` after `is_cued` first holds, if the run lasts so long.
pub(super) struct Ambush<'a> {
    pub(super) signal: Signal,
    pub(super) is_cued: Box<dyn Fn() -> bool + 'a>,
    pub(super) delay: Duration,
}

impl Machine {
    pub(super) fn new(number: usize, clock: Option<&'static str>) -> Self {
        Self { number, user: User::new(), clock, links: Vec::new(), running: AtomicUsize::new(0) }
    }

    pub(super) fn is_running(&self) -> bool {
        self.running.load(SeqCst) > 0
    }

    pub(super) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.user.path(""))
            .env_clear()
            .env("HOME", self.user.path(""))
            .env("DP_STATE_DIR", self.user.path("state"))
            .env("PATH", env::var_os("PATH").unwrap())
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        if let Some(offset) = self.clock {
            // The clock is wrong, and the files' times are what they are.
            command.envs(wrong_clock(offset)).env("NO_FAKE_STAT", "1");
        }
        command
    }

    /// Runs `command` to its end, notes the run, and returns how it ended and the signal it got.
    pub(super) fn run(
        &self,
        mut command: Command,
        expected: Expected,
        ambush: Option<Ambush<'_>>,
        journal: &Journal,
    ) -> (Exit, Option<Signal>) {
        // A pipe would stay open for as long as the command of a killed `put`.
        let log = NamedTempFile::new_in(self.user.path("")).unwrap();
        let started = journal.now();
        self.running.fetch_add(1, SeqCst);
        let mut child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        drop(command);
        let signal = ambush.and_then(|ambush| ambush.lie_in_wait(&mut child, journal));
        let exit = loop {
            if let Some(status) = child.try_wait().unwrap() {
                break status.code().map_or(Exit::BySignal, Exit::Code);
            }
            if journal.now() - started > HANGS_AFTER {
                child.kill().and_then(|()| child.wait()).unwrap();
                break Exit::Hung;
            }
            thread::sleep(Duration::from_millis(25));
        };
        self.running.fetch_sub(1, SeqCst);
        let (machine, ended) = (self.number, journal.now());
        let messages = fs::read_to_string(&log).unwrap();
        let run = Run { machine, started, ended, signal, exit, expected, messages };
        journal.with(|record| record.runs.push(run));
        (exit, signal)
    }
}

impl Ambush<'_> {
    fn lie_in_wait(self, child: &mut Child, journal: &Journal) -> Option<Signal> {
        let give_up_at = journal.now() + HANGS_AFTER;
        while !(self.is_cued)() {
            if child.try_wait().unwrap().is_some() || journal.now() > give_up_at {
                return None;
            }
            thread::sleep(Duration::from_millis(4));
        }
        thread::sleep(self.delay);
        // A child that has not been reaped keeps its id, so no other process can get the signal.
        child.try_wait().unwrap().is_none().then(|| {
            let signal = match self.signal {
                Signal::Kill => process::Signal::KILL,
                Signal::Terminate => process::Signal::TERM,
            };
            process::kill_process(Pid::from_child(child), signal).unwrap();
            self.signal
        })
    }
}
