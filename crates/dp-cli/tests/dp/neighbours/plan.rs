//! The scenes that a seed stands for.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use dp_testkit::Speed;
use fastrand::Rng;

use super::record::{Action, Job, Signal};

/// The `--settle` of every run that has one.
pub(super) const SETTLE: Duration = Duration::from_secs(2);
const TWO_DAYS_AHEAD: &str = "+2d";
/// Large enough for a multipart upload.
pub(super) const LARGE: usize = 9 << 20;
/// The fewest operations that give each command each kind of source and of target.
pub(super) const SLICE: usize = 400;
const FEWEST_FILES: usize = 8;
const STEPS_PER_FILE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    Local,
    Sftp,
    Ftp,
    S3,
}

/// Who else runs the same job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Company {
    Alone,
    SameMachine,
    SecondMachine,
}

/// One job with its own folders, and all that happens around it.
pub(super) struct Scene {
    pub(super) number: usize,
    /// For the gaps between runs, and the signals.
    pub(super) seed: u64,
    pub(super) job: Job,
    /// A `put` has none.
    pub(super) source: Option<End>,
    pub(super) target: End,
    /// Both ends are in one remote, and not only on one server.
    pub(super) is_within_one_remote: bool,
    /// Its runs wait for a writer to finish.
    pub(super) settles: bool,
    /// They do so by default, with no `--settle`.
    pub(super) settles_by_default: bool,
    pub(super) company: Company,
    pub(super) has_signals: bool,
    /// The foreign uploads in its target look two days old to the first machine.
    pub(super) has_old_uploads: bool,
    /// How wrong each machine's clock is.
    pub(super) clocks: [Option<&'static str>; 2],
    pub(super) speeds: [Speed; 2],
    pub(super) scripts: Vec<Script>,
}

/// What one producer does, under one name.
pub(super) struct Script {
    pub(super) name: String,
    pub(super) steps: Vec<Step>,
}

/// One operation.
pub(super) struct Step {
    pub(super) cue: Cue,
    /// Passes between the cue and the operation.
    pub(super) delay: Duration,
    pub(super) operation: Operation,
    pub(super) size: usize,
    /// Takes the size of the version that it replaces, if there is one.
    pub(super) keeps_size: bool,
    /// Between the pieces in which it is written.
    pub(super) pauses: Vec<Duration>,
}

/// What a producer waits for. Random times alone would seldom fall between two requests of a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cue {
    Nothing,
    /// A run has begun to read the previous version.
    Read,
    /// The previous version is in the target, so a move is about to delete it.
    Arrival,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    /// Writes elsewhere, and renames. On S3 it is a `PUT`.
    Rename,
    /// Empties the file, and writes.
    Truncate,
    /// Writes as many bytes over the old ones.
    Overwrite,
    Append,
    Withdraw,
    Put(Ending),
}

/// How the command of a `put` ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Succeeds,
    FailsHalfWay,
    DiesHalfWay,
    /// `dp` gets the signal, half way or about when it publishes.
    Signalled(Signal),
}

/// Deals each card once before any comes again, so that a short soak meets them all.
struct Deck<T> {
    cards: Vec<T>,
    dealt: usize,
}

impl<T: Copy> Deck<T> {
    fn of(cards: &[T]) -> Self {
        Self { cards: cards.to_vec(), dealt: 0 }
    }

    fn deal(&mut self, random: &mut Rng) -> T {
        let place = self.dealt % self.cards.len();
        if place == 0 {
            random.shuffle(&mut self.cards);
        }
        self.dealt += 1;
        self.cards[place]
    }
}

/// Deals the scenes of one command.
struct Dealer {
    action: Action,
    random: Rng,
    dealt: usize,
    sources: [End; 4],
    targets: [End; 4],
    company: Deck<Company>,
    consumer: Deck<bool>,
    signals: Deck<bool>,
    one_remote: Deck<bool>,
    clock: Deck<Option<&'static str>>,

    ending: Deck<Ending>,
}

/// Scenes with at least `operations` steps in all.
pub(super) fn draw(seed: u64, operations: usize) -> Vec<Scene> {
    let mut random = Rng::with_seed(seed);
    let mut dealers =
        [Action::Move, Action::Sync, Action::Put].map(|action| Dealer::new(action, random.fork()));
    let files = (operations / 50).clamp(FEWEST_FILES, 24);
    let (mut scenes, mut planned) = (Vec::new(), 0);
    while planned < operations || scenes.len() % 4 != 0 {
        let scene = dealers[[0, 1, 0, 2][scenes.len() % 4]].deal(scenes.len(), files);
        planned += scene.operations();
        scenes.push(scene);
    }
    scenes
}

impl Dealer {
    fn new(action: Action, mut random: Rng) -> Self {
        let [sources, targets] = [(); 2].map(|()| {
            let mut ends = [End::Local, End::Sftp, End::Ftp, End::S3];
            random.shuffle(&mut ends);
            ends
        });
        let [kill, term] = [Signal::Kill, Signal::Terminate].map(Ending::Signalled);
        let endings =
            [[Ending::FailsHalfWay, Ending::DiesHalfWay, kill, term], [Ending::Succeeds; 4]];
        Self {
            action,
            random,
            dealt: 0,
            sources,
            targets,
            company: Deck::of(&[Company::Alone, Company::SameMachine, Company::SecondMachine]),
            consumer: Deck::of(&[false, true]),
            signals: Deck::of(&[false, true]),
            one_remote: Deck::of(&[true, true, false]),
            clock: Deck::of(&[None, None, Some(TWO_DAYS_AHEAD), Some("-1h")]),

            ending: Deck::of(endings.as_flattened()),
        }
    }

    fn deal(&mut self, number: usize, files: usize) -> Scene {
        let Self { action, dealt, .. } = *self;
        self.dealt += 1;
        let random = &mut self.random;
        // Four scenes in a row have every end on each side, and sixteen have every route.
        let source = (action != Action::Put).then_some(self.sources[dealt % 4]);
        let target = self.targets[(dealt + dealt / 4) % 4];
        let has_old_uploads = target == End::S3 && source != Some(End::S3) && dealt % 8 < 4;
        let mut clocks = [(); 2].map(|()| self.clock.deal(random));
        if has_old_uploads {
            clocks[0] = Some(TWO_DAYS_AHEAD);
        }
        let has_large_file = files > FEWEST_FILES && (has_old_uploads || random.u8(..10) == 0);
        let mut scene = Scene {
            number,
            seed: random.u64(..),
            // A sync would send again whatever a consumer took.
            job: Job {
                action,
                has_consumer: action != Action::Sync && self.consumer.deal(random),
                source_renames_blindly: source == Some(End::Ftp),
            },
            source,
            target,
            is_within_one_remote: source == Some(target)
                && target != End::Local
                && self.one_remote.deal(random),
            settles: source.is_some_and(|source| source != End::S3)
                && (action == Action::Move || random.u8(..3) > 0),
            settles_by_default: action == Action::Move
                && source == Some(End::Local)
                && dealt % 8 < 4,
            company: self.company.deal(random),
            has_signals: self.signals.deal(random),
            has_old_uploads,
            clocks,
            speeds: [(); 2].map(|()| Speed {
                latency: millis(random, 2..30),
                bytes_per_second: if has_large_file {
                    8 << 20
                } else {
                    random.u32(200..2000) << 10
                },
            }),
            scripts: Vec::new(),
        };
        let scripts = if action == Action::Put { files / 4 } else { files };
        scene.scripts = (0..scripts).map(|index| self.script(&scene, index)).collect();
        if has_large_file {
            scene.scripts[0].steps[0].size = LARGE;
        }
        scene
    }

    fn script(&mut self, scene: &Scene, index: usize) -> Script {
        let mut steps: Vec<Step> = Vec::new();
        for _ in 0..STEPS_PER_FILE {
            let has_file = steps.last().is_some_and(|last| last.operation != Operation::Withdraw);
            // `sync --delete` refuses an empty source, so its first file stays.
            steps.push(self.step(scene, has_file, index > 0));
        }
        // Two runs of `put` meet by writing to one name.
        let shares_name = self.action == Action::Put && scene.company != Company::Alone;
        Script { name: format!("file-{:02}", if shares_name { index / 2 } else { index }), steps }
    }

    fn step(&mut self, scene: &Scene, has_file: bool, may_withdraw: bool) -> Step {
        use Operation::{Append, Overwrite, Put, Rename, Truncate, Withdraw};
        let random = &mut self.random;
        let operation = match scene.source {
            None => Put(self.ending.deal(random)),
            _ if self.action == Action::Sync && has_file && may_withdraw && random.u8(..4) == 0 => {
                Withdraw
            }
            Some(End::S3) => pick(random, &[Rename, Rename, Append]),
            // A run that does not wait cannot know that a file is still being written.
            _ if !scene.settles => Rename,
            _ => pick(random, &[Rename, Rename, Truncate, Overwrite, Append]),
        };
        let cue = match has_file && self.action != Action::Put {
            true => pick(random, &[Cue::Nothing, Cue::Read, Cue::Arrival, Cue::Arrival]),
            false => Cue::Nothing,
        };
        let delay = match cue {
            Cue::Nothing if !has_file || self.action == Action::Put => millis(random, 0..1500),
            Cue::Nothing => SETTLE.mul_f64(2.0 * random.f64()),
            _ if random.u8(..4) == 0 => millis(random, 0..1000),
            _ => scene.speeds[0].latency.mul_f64(8.0 * random.f64() * random.f64()),
        };
        let (count, length) = match (operation, scene.source) {
            (Put(_), _) => (1, 50..400),
            (Rename | Withdraw, _) | (_, Some(End::S3)) => (0, 0..1),
            (_, Some(End::Local)) => (random.usize(..2), 50..3500),
            (Overwrite, _) => (random.usize(..3), 50..600),
            _ => (random.usize(..4), 50..1200),
        };
        // Without settling, dp must trust its clock to know that a file's second is over.
        let may_keep_size = scene.settles
            || self.action != Action::Sync
            || !scene.clocks.contains(&Some(TWO_DAYS_AHEAD));
        Step {
            cue,
            delay,
            operation,
            size: if random.u8(..6) == 0 { random.usize(..300_000) } else { random.usize(..8000) }
                + 100,
            keeps_size: operation == Overwrite
                || (operation != Append && random.u8(..3) == 0 && may_keep_size),
            pauses: (0..count).map(|_| millis(random, length.clone())).collect(),
        }
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

pub(super) fn millis(random: &mut Rng, range: Range<u64>) -> Duration {
    Duration::from_millis(random.u64(range))
}

impl Scene {
    pub(super) fn operations(&self) -> usize {
        self.scripts.iter().map(|script| script.steps.len()).sum()
    }

    /// The machine of each of those who run the job over and over.
    pub(super) fn runners(&self) -> &'static [usize] {
        match self.company {
            Company::Alone => &[0],
            Company::SameMachine => &[0, 0],
            Company::SecondMachine => &[0, 1],
        }
    }

    pub(super) fn machines(&self) -> usize {
        if self.company == Company::SecondMachine { 2 } else { 1 }
    }
}

impl fmt::Display for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scene {}: {}", self.number, self.job.action)?;
        self.source.iter().try_for_each(|source| write!(f, " from {source:?}"))?;
        write!(f, " to {:?}, {:?}", self.target, self.company)?;
        let traits = [
            (self.is_within_one_remote, "one remote"),
            (self.settles && !self.settles_by_default, "--settle"),
            (self.job.has_consumer, "a consumer"),
            (self.has_signals && self.source.is_some(), "signals"),
        ];
        traits
            .iter()
            .filter(|(holds, _)| *holds)
            .try_for_each(|(_, name)| write!(f, ", {name}"))?;
        write!(
            f,
            ", clocks {:?}",
            &self.clocks.map(|clock| clock.unwrap_or("right"))[..self.machines()]
        )
    }
}

#[test]
fn every_seed_gives_a_short_soak_each_end_and_a_full_one_each_route() {
    let count = |seed, operations, action, of: fn(&Scene) -> String| {
        let scenes = draw(seed, operations);
        let scenes = scenes.iter().filter(|scene| scene.job.action == action);
        scenes.map(of).collect::<std::collections::BTreeSet<_>>().len()
    };
    for seed in 0..5 {
        for action in [Action::Move, Action::Sync] {
            assert_eq!(count(seed, SLICE, action, |scene| format!("{:?}", scene.source)), 4);
            assert_eq!(count(seed, SLICE, action, |scene| format!("{:?}", scene.target)), 4);
            let route = |scene: &Scene| format!("{:?} {:?}", scene.source, scene.target);
            assert_eq!(count(seed, 10_000, action, route), 16);
        }
        assert_eq!(count(seed, SLICE, Action::Put, |scene| format!("{:?}", scene.target)), 4);
    }
}
