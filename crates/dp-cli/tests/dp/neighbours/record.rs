//! What happened in a scene, as the neighbours saw it. Times count from the scene's start.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

pub(super) type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Action {
    Move,
    Sync,
    Put,
}

#[derive(Clone, Copy)]
pub(super) struct Job {
    pub(super) action: Action,
    /// Someone takes each file from the target as soon as it appears.
    pub(super) has_consumer: bool,
    /// The source is on FTP, whose only rename replaces whatever has the new name.
    pub(super) source_renames_blindly: bool,
}

#[derive(Default)]
pub(super) struct Record {
    pub(super) histories: BTreeMap<String, History>,
    pub(super) runs: Vec<Run>,
    /// When the last producer had finished.
    pub(super) quiet_from: Duration,
    /// Every file that the two ends hold after the last run, hidden ones too.
    pub(super) source: Files,
    pub(super) target: Files,
    /// The keys of other programs' multipart uploads that are no longer pending.
    pub(super) aborted_uploads: Vec<String>,
    pub(super) acts: BTreeMap<Act, usize>,
}

/// All that happened under one name.
#[derive(Default)]
pub(super) struct History {
    pub(super) versions: Vec<Version>,
    /// Every time that something took this name in the target, in order.
    pub(super) arrivals: Vec<Arrival>,
    pub(super) reads: usize,
    /// When the producer deleted it from the source.
    pub(super) withdrawals: Vec<Duration>,
    /// When a run renamed a hidden file of the source over a file with this name.
    pub(super) displacements: Vec<Duration>,
    /// When a run deleted it from the target.
    pub(super) removals: Vec<Duration>,
}

/// The whole content that a producer meant a file to have.
pub(super) struct Version {
    pub(super) bytes: Vec<u8>,
    /// How it was written, for the report.
    pub(super) manner: String,
    pub(super) began: Duration,
    /// [`Duration::MAX`] for a `put` that was interrupted, whose last request may arrive any time.
    pub(super) ended: Duration,
    /// False once its own producer has overwritten or deleted it, and for a `put` that failed.
    pub(super) is_owed: bool,
    pub(super) exposure: Option<Exposure>,
}

/// Why no program could have kept a version safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exposure {
    /// On a server, its producer stalled for as long as a file takes to settle.
    Overran,
    /// Its producer had opened the file, which lost its name before that could be seen.
    OpenedAsItWasTaken,
    /// It came between a run's last look and its conditional delete, whose condition was ignored.
    ConditionIgnored,
}

pub(super) struct Arrival {
    /// When it was noticed, which may be well after it happened.
    pub(super) at: Duration,
    /// `None` if it was replaced before it could be read.
    pub(super) bytes: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Signal {
    Kill,
    Terminate,
}

pub(super) struct Run {
    pub(super) machine: usize,
    pub(super) started: Duration,
    pub(super) ended: Duration,
    /// The one that it was sent.
    pub(super) signal: Option<Signal>,
    pub(super) exit: Exit,
    pub(super) expected: Expected,
    pub(super) messages: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exit {
    Code(i32),
    BySignal,
    Hung,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expected {
    /// Neighbours may get in its way.
    Anything,
    /// All neighbours have stopped.
    Success,
    /// The command of this `put` fails.
    Failure,
}

/// Something that a neighbour did. A soak must have each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Act {
    PausedOnDisk,
    PausedOnServer,
    Appended,
    ReplacedByRename,
    ReplacedInPlace,
    ReplacedAtEqualSize,
    ReplacedDuringTransfer,
    Withdrew,
    Consumed,
    RanBesideOnOneMachine,
    RanBesideOnTwoMachines,
    LeftUploadPending,
    LeftOldUploadPending,
    Killed,
    Terminated,
    CommandFailed,
    CommandDied,
}

impl Act {
    pub(super) const ALL: [(Self, &str); 17] = [
        (Self::PausedOnDisk, "pauses with a local file open"),
        (Self::PausedOnServer, "pauses on a server"),
        (Self::Appended, "appends to a file"),
        (Self::ReplacedByRename, "files replaced in one step"),
        (Self::ReplacedInPlace, "files rewritten in place"),
        (Self::ReplacedAtEqualSize, "new versions of equal size"),
        (Self::ReplacedDuringTransfer, "changes to a file that a run had begun on"),
        (Self::Withdrew, "files deleted by their producer"),
        (Self::Consumed, "files taken by a consumer"),
        (Self::RanBesideOnOneMachine, "runs beside another on one machine"),
        (Self::RanBesideOnTwoMachines, "runs beside one on another machine"),
        (Self::LeftUploadPending, "foreign pending uploads"),
        (Self::LeftOldUploadPending, "foreign pending uploads that looked two days old"),
        (Self::Killed, "runs that got SIGKILL"),
        (Self::Terminated, "runs that got SIGTERM"),
        (Self::CommandFailed, "commands that failed half way"),
        (Self::CommandDied, "commands that were killed half way"),
    ];
}

impl Record {
    pub(super) fn history(&mut self, name: &str) -> &mut History {
        self.histories.entry(name.to_owned()).or_default()
    }

    pub(super) fn count(&mut self, act: Act) {
        *self.acts.entry(act).or_default() += 1;
    }
}

impl History {
    /// The number of the version that `bytes` are the whole of.
    pub(super) fn identify(&self, bytes: &[u8]) -> Option<usize> {
        self.versions.iter().position(|version| version.bytes == bytes)
    }

    /// The arrivals that were read, in order.
    pub(super) fn sightings(&self) -> impl Iterator<Item = (Duration, &Vec<u8>)> {
        self.arrivals.iter().filter_map(|arrival| Some((arrival.at, arrival.bytes.as_ref()?)))
    }

    /// When each version was noticed in the target, in order.
    pub(super) fn deliveries(&self) -> Vec<(Duration, usize)> {
        self.sightings().filter_map(|(at, bytes)| Some((at, self.identify(bytes)?))).collect()
    }
}

impl Version {
    /// Two versions that were written at the same time have no order.
    pub(super) fn is_older_than(&self, other: &Self) -> bool {
        self.ended <= other.began
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Move => "mv",
            Self::Sync => "sync --delete",
            Self::Put => "put",
        })
    }
}

impl fmt::Display for Exposure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Overran => "the producer stalled for the settling time",
            Self::OpenedAsItWasTaken => "the producer opened the file as it was taken",
            Self::ConditionIgnored => "the store ignored the condition of a delete",
        })
    }
}
