//! The checker: from the record of a scene to the promises that it shows broken.

#[cfg(test)]
mod tests;

use std::time::Duration;

use super::content::describe;
use super::record::{Action, Exit, Expected, Exposure, History, Job, Record, Run, Signal, Version};

const NOT_FOUND: Exit = Exit::Code(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Lost,
    Cut,
    BroughtBack,
    Duplicate,
    LeftBehind,
    ForeignUploadAborted,
    Stray,
    WrongExit,
}

#[derive(Debug)]
pub(super) struct Finding {
    pub(super) kind: Kind,
    /// The file that it is about, or `a run`.
    pub(super) name: String,
    pub(super) detail: String,
    /// Why it breaks no promise, if it does not.
    pub(super) excuse: Option<String>,
}

pub(super) fn judge(job: Job, record: &Record) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, history) in &record.histories {
        let mut file = FileCheck { job, record, name, history, findings: &mut findings };
        if !history.versions.is_empty() {
            file.check();
        } else if !history.arrivals.is_empty()
            && !record.target.contains_key(name)
            && rescued_from(name, record).is_none()
        {
            file.report(Kind::Stray, "it appeared in the target".to_owned(), None);
        }
    }
    findings.extend(strays(record));
    findings.extend(record.aborted_uploads.iter().map(|key| Finding {
        kind: Kind::ForeignUploadAborted,
        name: key.clone(),
        detail: "it is no longer pending".to_owned(),
        excuse: None,
    }));
    findings.extend(record.runs.iter().filter(|run| !ended_rightly(run, record)).map(|run| {
        let Run { started, exit, expected, messages, .. } = run;
        let detail = format!("{exit:?}, begun at {started:.3?}, expected {expected:?}: {messages}");
        Finding { kind: Kind::WrongExit, name: "a run".to_owned(), detail, excuse: None }
    }));
    findings
}

/// A move that holds a file whose name has been taken again delivers it as `STAMP.NAME`.
fn rescued_from<'a>(name: &'a str, record: &Record) -> Option<&'a str> {
    let (_, original) = name.rsplit_once('.').filter(|_| !name.starts_with('.'))?;
    is_produced(original, record).then_some(original)
}

fn is_produced(name: &str, record: &Record) -> bool {
    record.histories.get(name).is_some_and(|history| !history.versions.is_empty())
}

fn strays(record: &Record) -> impl Iterator<Item = Finding> {
    let was_killed = record.runs.iter().any(|run| run.signal == Some(Signal::Kill));
    let belongs = |end, name| {
        is_produced(name, record) || (end == "target" && rescued_from(name, record).is_some())
    };
    let ends = [("source", &record.source), ("target", &record.target)];
    let files = ends.into_iter().flat_map(|(end, files)| files.iter().map(move |file| (end, file)));
    files.filter(move |&(end, (name, _))| !belongs(end, name)).map(move |(end, (name, bytes))| {
        // Listings show a probe, as they do any other file.
        let is_hidden = name.starts_with(".dp-") && !name.starts_with(".dp-probe-");
        Finding {
            kind: Kind::Stray,
            name: name.clone(),
            detail: format!("the {end} still has it, with {}", describe(bytes)),
            excuse: (was_killed && is_hidden).then(|| "it is hidden, and a run was killed".into()),
        }
    })
}

fn ended_rightly(run: &Run, record: &Record) -> bool {
    match (run.exit, run.expected) {
        // A usage error, or a panic.
        (Exit::Hung | Exit::Code(2 | 101), _) => false,
        (Exit::BySignal, _) => run.signal.is_some(),
        // S3 has no empty folders.
        (NOT_FOUND, Expected::Success) => record.source.is_empty(),
        (exit, Expected::Success) => exit == Exit::Code(0),
        (exit, Expected::Failure) => exit != Exit::Code(0),
        (_, Expected::Anything) => true,
    }
}

struct FileCheck<'a> {
    job: Job,
    record: &'a Record,
    name: &'a str,
    history: &'a History,
    findings: &'a mut Vec<Finding>,
}

impl<'a> FileCheck<'a> {
    fn check(&mut self) {
        self.nothing_is_cut();
        self.deliveries_are_single_and_in_order();
        self.rescues_are_needed();
        if self.job.action == Action::Sync {
            self.the_target_mirrors_the_source();
        } else {
            self.what_is_owed_has_arrived();
        }
    }

    fn report(&mut self, kind: Kind, detail: String, excuse: Option<String>) {
        self.findings.push(Finding { kind, name: self.name.to_owned(), detail, excuse });
    }

    /// What arrived under a rescued name, and is still there unless a consumer took it.
    fn rescues(&self) -> Vec<(Duration, &'a Vec<u8>)> {
        let Self { job, record, .. } = *self;
        let is_rescue = |name: &String| {
            rescued_from(name, record) == Some(self.name)
                && (job.has_consumer || record.target.contains_key(name))
        };
        let histories = record.histories.iter().filter(|(name, _)| is_rescue(name));
        histories.flat_map(|(_, history)| history.sightings()).collect()
    }

    fn rescues_are_needed(&mut self) {
        let mut arrived: Vec<_> = self.history.sightings().map(|(_, bytes)| bytes).collect();
        for (at, bytes) in self.rescues() {
            let Some(number) = self.history.identify(bytes) else { continue };
            let (kind, excuse) = match arrived.contains(&bytes) {
                true => (Kind::Duplicate, self.other_run(&self.history.versions[number], at)),
                false => {
                    (Kind::Stray, Some("it rescues a version whose name was taken".to_owned()))
                }
            };
            self.report(kind, format!("version {number} came under another name"), excuse);
            arrived.push(bytes);
        }
    }

    fn nothing_is_cut(&mut self) {
        let mut seen: Vec<_> = self.history.sightings().chain(self.rescues()).collect();
        let last = self.record.target.get(self.name);
        if let Some(last) = last.filter(|last| seen.iter().all(|(_, bytes)| bytes != last)) {
            seen.push((Duration::MAX, last));
        }
        for (at, bytes) in seen {
            if self.history.identify(bytes).is_none() {
                let begun = self.history.versions.iter().filter(|version| version.began < at);
                let mut exposures = begun.filter_map(|version| version.exposure);
                let excuse = exposures.find(|&exposure| exposure != Exposure::ConditionIgnored);
                let detail = format!("the target got {}", describe(bytes));
                self.report(Kind::Cut, detail, excuse.map(|exposure| exposure.to_string()));
            }
        }
    }

    fn deliveries_are_single_and_in_order(&mut self) {
        let (versions, deliveries) = (&self.history.versions, self.history.deliveries());
        for (index, &(at, number)) in deliveries.iter().enumerate() {
            let version = &versions[number];
            let earlier = || deliveries[..index].iter().map(|&(_, earlier)| earlier);
            if let Some(newer) = earlier().find(|&other| version.is_older_than(&versions[other])) {
                // It replaced nothing that is gone: the consumer or the source has the newer one.
                let is_harmless = self.job.has_consumer || self.job.action == Action::Sync;
                let excuse = self.other_run(version, at).filter(|_| is_harmless);
                self.report(
                    Kind::BroughtBack,
                    format!("version {number} came after {newer}"),
                    excuse,
                );
            } else if earlier().any(|other| other == number) {
                let excuse = self.other_run(version, at);
                self.report(Kind::Duplicate, format!("version {number} came again"), excuse);
            }
        }
    }

    /// Why a run may not have known what another had done with `version` by the time `at`.
    fn other_run(&self, version: &Version, at: Duration) -> Option<String> {
        let could_have_read = |run: &&Run| run.started < at && run.ended > version.began;
        let runs: Vec<_> = self.record.runs.iter().filter(could_have_read).collect();
        if self.job.action == Action::Put {
            // Only one run ever has its content.
            None
        } else if runs.iter().any(|run| run.machine != runs[0].machine) {
            Some("a second machine ran the job".to_owned())
        } else {
            runs.iter().any(|run| run.signal.is_some()).then(|| "a run got a signal".to_owned())
        }
    }

    /// FTP cannot give a name back only if it is free, so a file that takes it just then is lost.
    fn displacement(&self, number: usize) -> Option<String> {
        let versions = &self.history.versions;
        let next = versions.get(number + 1).map_or(Duration::MAX, |next| next.ended);
        let at = self
            .history
            .displacements
            .iter()
            .find(|&at| (versions[number].began..next).contains(at))?;
        let is_after_another_run =
            versions[..number].iter().any(|held| self.other_run(held, *at).is_some());
        (self.job.source_renames_blindly && is_after_another_run)
            .then(|| "FTP gave its name back to a file that another run had taken".to_owned())
    }

    fn what_is_owed_has_arrived(&mut self) {
        let History { versions, arrivals, .. } = self.history;
        let (deliveries, rescues) = (self.history.deliveries(), self.rescues());
        let left = self.record.source.get(self.name);
        if let Some(left) = left {
            self.report(Kind::LeftBehind, format!("the source still has {}", describe(left)), None);
        }
        let in_target = self.record.target.get(self.name);
        let mut unread = arrivals.iter().filter(|arrival| arrival.bytes.is_none()).count();
        for (number, version) in versions.iter().enumerate() {
            let is_rescued = rescues.iter().any(|(_, bytes)| **bytes == version.bytes);
            if !version.is_owed || is_rescued || left == Some(&version.bytes) {
                continue;
            }
            let may_follow = |other: &Version| !other.is_older_than(version);
            let has_successor =
                versions.iter().enumerate().any(|(n, other)| n != number && may_follow(other));
            let exposure = version.exposure.map(|exposure| exposure.to_string());
            if deliveries.iter().all(|&(_, delivered)| delivered != number) {
                let excuse = exposure.or_else(|| self.displacement(number)).or_else(|| {
                    unread = unread.checked_sub(1).filter(|_| has_successor)?;
                    Some("an arrival was replaced before the checker could read it".to_owned())
                });
                self.report(Kind::Lost, format!("version {number} never arrived"), excuse);
                continue;
            }
            // What is no whole version has been reported as cut.
            let is_kept = in_target.is_some_and(|bytes| {
                self.history.identify(bytes).is_none_or(|held| may_follow(&versions[held]))
            });
            if !self.job.has_consumer && !is_kept {
                let held = in_target.map_or("nothing".to_owned(), |bytes| describe(bytes));
                let detail = format!("version {number} arrived, but the target ends with {held}");
                self.report(Kind::Lost, detail, None);
            }
        }
    }

    fn the_target_mirrors_the_source(&mut self) {
        let History { versions, withdrawals, removals, .. } = self.history;
        let wanted = versions.last().filter(|last| last.is_owed).map(|last| &last.bytes);
        for (end, files) in [("source", &self.record.source), ("target", &self.record.target)] {
            let held = files.get(self.name);
            if held != wanted {
                let kind = if wanted.is_some() { Kind::Lost } else { Kind::BroughtBack };
                let held = held.map_or("nothing".to_owned(), |bytes| describe(bytes));
                self.report(kind, format!("the {end} ends with {held}"), None);
            }
        }
        let (removals, withdrawals) = (removals.len(), withdrawals.len());
        if removals > withdrawals {
            // One machine may list the source before a file is there, and the target after.
            let has_two_machines = self.record.runs.iter().any(|run| run.machine > 0);
            let detail =
                format!("{removals} deletions from the target, {withdrawals} from the source");
            let excuse = has_two_machines.then(|| "a second machine ran the job".to_owned());
            self.report(Kind::Lost, detail, excuse);
        }
    }
}
