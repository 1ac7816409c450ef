//! One transfer, and what it may leave behind.

use std::fmt;

use dp_fs::{Error, ErrorKind};
use dp_testkit::pattern;
use dp_transfer::Action;

use super::files::Files;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Local,
    Remote,
}

pub(super) const UP: [Side; 2] = [Side::Local, Side::Remote];
pub(super) const DOWN: [Side; 2] = [Side::Remote, Side::Local];
pub(super) const WITHIN: [Side; 2] = [Side::Remote, Side::Remote];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    File,
    /// One file, with `no_clobber`, to a name that is free.
    NewFile,
    /// One file, as a stream of unknown length.
    Pipe,
    /// A folder. A sync of it deletes what the source lacks.
    Tree,
}

/// A transfer from the folder `NUMBER/from` of one side to `NUMBER/to` of the other.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Job {
    pub(super) number: usize,
    pub(super) action: Action,
    pub(super) sides: [Side; 2],
    pub(super) form: Form,
    pub(super) files: Vec<File>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct File {
    pub(super) seed: u64,
    pub(super) size: usize,
    /// Whether the target has an older file of this name.
    pub(super) replaces: bool,
}

/// What is on each side.
pub(super) type Sides = [Files; 2];

impl File {
    pub(super) fn bytes(&self) -> Vec<u8> {
        pattern(self.seed, self.size)
    }

    /// Never the new size, by which a sync would take the two for the same.
    pub(super) fn old_size(&self) -> Option<usize> {
        self.replaces.then_some(self.size % 5000 + 1)
    }

    pub(super) fn old_bytes(&self) -> Option<Vec<u8>> {
        self.old_size().map(|size| pattern(!self.seed, size))
    }
}

impl Job {
    /// A transfer of one file over an older one.
    pub(super) fn overwrite(number: usize, action: Action, sides: [Side; 2], size: usize) -> Self {
        let files = vec![File { seed: number as u64, size, replaces: true }];
        Self { number, action, sides, form: Form::File, files }
    }

    pub(super) fn size(&self) -> usize {
        self.files.iter().map(|file| file.size).sum()
    }

    pub(super) fn folders(&self) -> [String; 2] {
        ["from", "to"].map(|end| format!("{}/{end}", self.number))
    }

    /// The source and the target of a file.
    pub(super) fn paths(&self, index: usize) -> [String; 2] {
        self.folders().map(|folder| format!("{folder}/{index}.bin"))
    }

    /// Adds what is there before it runs.
    pub(super) fn prepare(&self, sides: &mut Sides) {
        for (index, file) in self.files.iter().enumerate() {
            let [source, target] = self.paths(index);
            sides[self.sides[0] as usize].insert(source, file.bytes());
            sides[self.sides[1] as usize].extend(file.old_bytes().map(|old| (target, old)));
        }
    }

    /// Takes its files out of `sides`, and says what is wrong with them.
    pub(super) fn judge(&self, has_succeeded: bool, sides: &mut Sides) -> Vec<String> {
        let mut faults = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            let (paths, new) = (self.paths(index), Some(file.bytes()));
            let [source, target] =
                [0, 1].map(|end| sides[self.sides[end] as usize].remove(&paths[end]));
            let is_published = target == new;
            if !is_published && (has_succeeded || target != file.old_bytes()) {
                let size = target.map(|bytes| bytes.len());
                faults.push(format!("wrong bytes in {}, of size {size:?}", paths[1]));
            }
            let is_source_right = match (self.action, source) {
                (Action::Move, None) => is_published,
                (Action::Move, Some(_)) if has_succeeded => false,
                (_, source) => source == new,
            };
            if !is_source_right {
                faults.push(format!("the source {} is lost, changed or not moved", paths[0]));
            }
        }
        faults
    }
}

/// Whether `error` says what failed, and blames the network rather than a file or a login.
pub(super) fn is_clear_about_the_network(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Temporary | ErrorKind::OutcomeUnknown)
        && error.operation().is_some()
        && error.path().is_some()
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, action, sides: [from, to], form, .. } = self;
        write!(f, "transfer {number} ({action:?}, {form:?}, {from:?} to {to:?}, {} B)", self.size())
    }
}

#[test]
fn the_judge_finds_half_files_false_successes_and_lost_sources() {
    let job = Job::overwrite(1, Action::Move, UP, 9000);
    let (new, old) = (job.files[0].bytes(), job.files[0].old_bytes().unwrap());
    let (new, old, half) = (Some(&new[..]), Some(&old[..]), Some(&new[..4500]));
    for (has_succeeded, source, target, faults) in [
        (true, None, new, 0),
        (false, new, old, 0),
        (false, new, new, 0),
        (true, new, new, 1),
        (true, None, old, 2),
        (false, None, old, 1),
        (false, new, half, 1),
        (false, new, None, 1),
        (false, half, old, 1),
    ] {
        let [from, to] = job.paths(0);
        let holding =
            |name, bytes: Option<&[u8]>| Files::from_iter(bytes.map(|b| (name, b.into())));
        let mut sides = [holding(from, source), holding(to, target)];
        assert_eq!(job.judge(has_succeeded, &mut sides).len(), faults);
    }
}
