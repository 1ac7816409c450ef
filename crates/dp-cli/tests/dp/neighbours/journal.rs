//! The record of a scene while its neighbours write it, and wait for what it shows.

use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use super::content;
use super::plan::{Cue, Operation, Step};
use super::record::{Act, Arrival, Exposure, History, Record, Version};

/// A cue may never come, as when its file was lost.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

pub(super) struct Journal {
    started: Instant,
    record: Mutex<Record>,
    changed: Condvar,
}

/// A version that is being written.
pub(super) struct Draft {
    pub(super) number: usize,
    pub(super) bytes: Vec<u8>,
    /// So many of its first bytes are in the file already.
    pub(super) kept: usize,
}

impl Journal {
    pub(super) fn new() -> Self {
        Self { started: Instant::now(), record: Mutex::default(), changed: Condvar::new() }
    }

    pub(super) fn now(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Record) -> T) -> T {
        work(&mut self.record.lock().unwrap())
    }

    pub(super) fn count(&self, act: Act) {
        self.with(|record| record.count(act));
    }

    /// Begins the version that `step` writes, over the bytes that its producer `found` there.
    pub(super) fn begin(&self, name: &str, step: &Step, found: Option<&[u8]>) -> Draft {
        let mut record = self.record.lock().unwrap();
        let number = record.history(name).versions.len();
        let kept = found.filter(|_| step.operation == Operation::Append).unwrap_or_default();
        let size = found.filter(|_| step.keeps_size).map_or(step.size, <[u8]>::len);
        let bytes = [kept, &content::make(name, number, size)].concat();
        if let Some(found) = found {
            release(record.history(name), found);
            record.count(match step.operation {
                Operation::Append => Act::Appended,
                Operation::Rename => Act::ReplacedByRename,
                _ => Act::ReplacedInPlace,
            });
            if step.keeps_size {
                record.count(Act::ReplacedAtEqualSize);
            }
        }
        let place = if found.is_some() { "over a file" } else { "under a free name" };
        let manner = match step.operation {
            Operation::Put(ending) => format!("put, {ending:?}"),
            operation => format!("{operation:?} {place}, pauses {:?}", step.pauses),
        };
        record.history(name).versions.push(Version {
            bytes: bytes.clone(),
            manner,
            began: self.now(),
            ended: Duration::MAX,
            is_owed: true,
            exposure: None,
        });
        Draft { number, bytes, kept: kept.len() }
    }

    pub(super) fn finish(&self, name: &str, draft: &Draft, exposure: Option<Exposure>) {
        self.with(|record| {
            let version = &mut record.history(name).versions[draft.number];
            (version.ended, version.exposure) = (self.now(), exposure);
        });
    }

    /// Notes that a producer has overwritten these bytes itself.
    pub(super) fn release(&self, name: &str, found: &[u8]) {
        self.with(|record| release(record.history(name), found));
    }

    pub(super) fn withdraw(&self, name: &str, found: &[u8]) {
        self.with(|record| {
            release(record.history(name), found);
            record.history(name).withdrawals.push(self.now());
            record.count(Act::Withdrew);
        });
    }

    pub(super) fn note_removal(&self, name: &str) {
        self.with(|record| {
            let History { arrivals, removals, .. } = record.history(name);
            // S3 also confirms the deletion of what is gone already.
            if removals.last() < arrivals.last().map(|arrival| &arrival.at) {
                removals.push(self.now());
            }
        });
    }

    pub(super) fn note_read(&self, name: &str) {
        self.with(|record| record.history(name).reads += 1);
        self.changed.notify_all();
    }

    pub(super) fn note_arrival(&self, name: &str, bytes: Option<Vec<u8>>) {
        self.with(|record| record.history(name).arrivals.push(Arrival { at: self.now(), bytes }));
        self.changed.notify_all();
    }

    /// How often `cue` has come so far, for any name.
    pub(super) fn total(&self, cue: Cue) -> usize {
        self.with(|record| record.histories.values().map(|history| times(cue, history)).sum())
    }

    /// Waits until `cue` next comes for `name`, and says whether it did.
    pub(super) fn wait_for(&self, cue: Cue, name: &str) -> bool {
        if cue == Cue::Nothing {
            return false;
        }
        let mut record = self.record.lock().unwrap();
        let before = times(cue, record.history(name));
        let is_to_come = |record: &mut Record| times(cue, &record.histories[name]) == before;
        !self.changed.wait_timeout_while(record, LONGEST_WAIT, is_to_come).unwrap().1.timed_out()
    }
}

fn release(history: &mut History, found: &[u8]) {
    if let Some(number) = history.identify(found) {
        history.versions[number].is_owed = false;
    }
}

fn times(cue: Cue, history: &History) -> usize {
    match cue {
        Cue::Nothing => 0,
        // A move within one server reads nothing.
        Cue::Read => history.reads + history.arrivals.len(),
        Cue::Arrival => history.arrivals.len(),
    }
}
