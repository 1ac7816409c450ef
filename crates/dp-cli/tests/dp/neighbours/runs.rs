//! The command lines of a scene, and the signals that they get.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use fastrand::Rng;

use super::journal::Journal;
use super::machine::{Ambush, Machine};
use super::plan::{Cue, Ending, SETTLE, Scene, Step, millis};
use super::program::Program;
use super::record::{Act, Action, Exit, Expected, Signal};

pub(super) struct Runs<'a> {
    pub(super) scene: &'a Scene,
    pub(super) program: &'a Program,
    pub(super) journal: &'a Journal,
    pub(super) machines: Vec<Machine>,
    /// The source, if there is one, and the target, as `dp` is given them.
    pub(super) locations: Vec<String>,
}

impl Runs<'_> {
    /// Runs the job once among its neighbours.
    pub(super) fn transfer(&self, machine: usize, random: &mut Rng) {
        let ambush = (self.scene.has_signals && random.bool()).then(|| self.draw_ambush(random));
        self.run(machine, self.job(machine), Expected::Anything, ambush);
    }

    /// Runs the job once when all neighbours have stopped.
    pub(super) fn transfer_the_rest(&self, machine: usize) {
        self.run(machine, self.job(machine), Expected::Success, None);
    }

    fn job(&self, machine: usize) -> Command {
        let mut dp = self.machines[machine].command(&self.program.path);
        dp.args(if self.scene.job.action == Action::Move {
            ["mv", "-r"]
        } else {
            ["sync", "--delete"]
        });
        if self.scene.settles && !self.scene.settles_by_default && self.program.has_settle {
            dp.args(["--settle", &format!("{}s", SETTLE.as_secs())]);
        }
        dp.args(&self.locations);
        dp
    }

    /// Most signals come a few round trips after a read or an arrival, where a run has most to undo.
    fn draw_ambush(&self, random: &mut Rng) -> Ambush<'_> {
        let signal = if random.u8(..3) == 0 { Signal::Terminate } else { Signal::Kill };
        if random.u8(..4) == 0 {
            return Ambush { signal, is_cued: Box::new(|| true), delay: millis(random, 0..1000) };
        }
        let cue = if random.bool() { Cue::Read } else { Cue::Arrival };
        let due = self.journal.total(cue) + random.usize(1..=self.scene.scripts.len() / 3);
        let is_cued = Box::new(move || self.journal.total(cue) >= due);
        Ambush { signal, is_cued, delay: self.scene.speeds[0].latency.mul_f64(6.0 * random.f64()) }
    }

    /// Publishes the output of a command that pauses half way, and then ends as `ending` says.
    pub(super) fn put(&self, machine: usize, name: &str, step: &Step, ending: Ending) {
        let draft = self.journal.begin(name, step, None);
        let home = &self.machines[machine];
        let folder = home.user.path(&format!("{name}.{}", draft.number));
        fs::create_dir(&folder).unwrap();
        let (first, second) = draft.bytes.split_at(draft.bytes.len() / 2);
        fs::write(folder.join("first"), first).unwrap();
        fs::write(folder.join("second"), second).unwrap();
        let (end, failure) = match ending {
            Ending::FailsHalfWay => ("exit 1", Some(Act::CommandFailed)),
            Ending::DiesHalfWay => ("kill -KILL $$", Some(Act::CommandDied)),
            Ending::Succeeds | Ending::Signalled(_) => ("cat second", None),
        };
        let pause = step.pauses[0];
        // Like many a program, it takes SIGTERM for a request to stop tidily.
        let script = format!(
            "trap 'exit 0' TERM; cat first; : > half-way; sleep {} & wait; {end}",
            pause.as_secs_f64()
        );

        let target = format!("{}{name}", self.locations[0]);
        let mut dp = home.command(&self.program.path);
        dp.current_dir(&folder);
        let piped = if self.program.has_put {
            dp.args(["put", &target, "--", "sh", "-c", &script]);
            None
        } else {
            let mut shell = Command::new("sh");
            shell.args(["-c", &script]).current_dir(&folder).stdout(Stdio::piped());
            let mut shell = shell.spawn().unwrap();
            dp.args(["cp", "-", &target]).stdin(shell.stdout.take().unwrap());
            Some(shell)
        };
        let ambush = match ending {
            Ending::Signalled(signal) => Some(Ambush {
                signal,
                is_cued: Box::new(|| folder.join("half-way").exists()),
                delay: step.delay.min(pause + Duration::from_millis(50))
                    / (1 + step.size as u32 % 3),
            }),
            _ => None,
        };
        // A pipe cannot report its writer's failure.
        let must_fail = failure.is_some() && piped.is_none();
        let expected = if must_fail { Expected::Failure } else { Expected::Anything };
        let (exit, signal) = self.run(machine, dp, expected, ambush);
        if let Some(mut shell) = piped {
            shell.wait().unwrap();
        }

        if signal.is_none() {
            self.journal.finish(name, &draft, None);
        }
        self.journal.with(|record| {
            record.history(name).versions[draft.number].is_owed =
                exit == Exit::Code(0) && failure.is_none();
            failure.filter(|_| folder.join("half-way").exists()).inspect(|&act| record.count(act));
        });
    }

    fn run(
        &self,
        machine: usize,
        command: Command,
        expected: Expected,
        ambush: Option<Ambush<'_>>,
    ) -> (Exit, Option<Signal>) {
        for other in self.machines.iter().filter(|other| other.is_running()) {
            self.journal.count(match other.number == machine {
                true => Act::RanBesideOnOneMachine,
                false => Act::RanBesideOnTwoMachines,
            });
        }
        let (exit, signal) = self.machines[machine].run(command, expected, ambush, self.journal);
        match signal {
            Some(Signal::Kill) => self.journal.count(Act::Killed),
            Some(Signal::Terminate) => self.journal.count(Act::Terminated),
            None => {}
        }
        (exit, signal)
    }
}
