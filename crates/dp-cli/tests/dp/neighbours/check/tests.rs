//! The checker finds each kind of violation, and excuses no more than it should.

use std::time::Duration;

use super::Kind::{self, BroughtBack, Cut, Duplicate, LeftBehind, Lost, Stray, WrongExit};
use super::judge;
use crate::neighbours::content;
use crate::neighbours::record::{
    Action, Arrival, Exit, Expected, Exposure, Job, Record, Run, Signal, Version,
};

const NAME: &str = "file";

/// A record in which each step takes a second.
struct Story {
    job: Job,
    record: Record,
    now: Duration,
}

fn story(action: Action) -> Story {
    Story {
        job: Job { action, has_consumer: false, source_renames_blindly: false },
        record: Record::default(),
        now: Duration::ZERO,
    }
}

fn whole(number: usize) -> Vec<u8> {
    content::make(NAME, number, 200)
}

impl Story {
    fn with(mut self, change: impl FnOnce(&mut Record)) -> Self {
        change(&mut self.record);
        self
    }

    fn tick(&mut self) -> Duration {
        self.now += Duration::from_secs(1);
        self.now
    }

    fn consumer(mut self) -> Self {
        self.job.has_consumer = true;
        self
    }

    /// Under a free name. A sync leaves it in the source.
    fn write(mut self) -> Self {
        let (began, ended) = (self.tick(), self.tick());
        let versions = &mut self.record.history(NAME).versions;
        let (bytes, manner) = (whole(versions.len()), String::new());
        let version =
            Version { bytes: bytes.clone(), manner, began, ended, is_owed: true, exposure: None };
        versions.push(version);
        if self.job.action == Action::Sync {
            self.record.source.insert(NAME.into(), bytes);
        }
        self
    }

    fn last(self, change: impl FnOnce(&mut Version)) -> Self {
        self.with(|record| change(record.history(NAME).versions.last_mut().unwrap()))
    }

    fn overwrite(self) -> Self {
        self.last(|version| version.is_owed = false).write()
    }

    fn withdraw(self) -> Self {
        self.last(|version| version.is_owed = false).with(|record| {
            record.source.clear();
            record.history(NAME).withdrawals.push(Duration::ZERO);
        })
    }

    fn arrive(mut self, bytes: Option<Vec<u8>>) -> Self {
        if let Some(bytes) = bytes.clone().filter(|_| !self.job.has_consumer) {
            self.record.target.insert(NAME.into(), bytes);
        }
        let at = self.tick();
        self.with(|record| record.history(NAME).arrivals.push(Arrival { at, bytes }))
    }

    fn deliver(self, number: usize) -> Self {
        self.arrive(Some(whole(number)))
    }

    fn remove(self) -> Self {
        self.with(|record| {
            record.target.clear();
            record.history(NAME).removals.push(Duration::ZERO);
        })
    }

    fn run(mut self, change: impl FnOnce(&mut Run)) -> Self {
        let mut run = Run {
            machine: 0,
            started: self.tick(),
            ended: self.tick(),
            signal: None,
            exit: Exit::Code(0),
            expected: Expected::Anything,
            messages: String::new(),
        };
        change(&mut run);
        self.with(|record| record.runs.push(run))
    }

    fn kill(self) -> Self {
        self.run(|run| (run.signal, run.exit) = (Some(Signal::Kill), Exit::BySignal))
    }

    fn two_machines(self) -> Self {
        self.run(|_| {}).run(|run| run.machine = 1)
    }

    #[track_caller]
    fn shows(self, violations: &[Kind]) {
        let findings = judge(self.job, &self.record);
        let kinds = findings.iter().filter(|finding| finding.excuse.is_none());
        assert!(kinds.map(|finding| finding.kind).eq(violations.iter().copied()), "{findings:#?}");
    }
}

fn moved() -> Story {
    story(Action::Move).write()
}

fn synced() -> Story {
    story(Action::Sync).write().deliver(0)
}

#[test]
fn a_version_is_lost_unless_it_arrived_or_its_producer_overwrote_it() {
    moved().deliver(0).write().deliver(1).shows(&[]);
    moved().overwrite().deliver(1).shows(&[]);
    moved().write().deliver(1).shows(&[Lost]);
    moved().deliver(0).overwrite().shows(&[Lost]);
    moved().consumer().kill().two_machines().shows(&[Lost]);
}

#[test]
fn a_version_must_stay_in_a_target_without_a_consumer() {
    moved().deliver(0).remove().shows(&[Lost]);
    moved().consumer().deliver(0).shows(&[]);
}

#[test]
fn an_arrival_that_went_unread_stands_for_one_version_and_never_the_last() {
    moved().arrive(None).write().deliver(1).shows(&[]);
    moved().arrive(None).write().write().deliver(2).shows(&[Lost]);
    moved().consumer().arrive(None).shows(&[Lost]);
}

#[test]
fn only_on_ftp_may_the_file_of_a_killed_move_displace_a_newer_one() {
    let displace = |mut story: Story, source_renames_blindly| {
        story.job.source_renames_blindly = source_renames_blindly;
        let mut story = story.write();
        let at = story.tick();
        story.with(|record| record.history(NAME).displacements.push(at)).deliver(0)
    };
    displace(moved().kill(), true).shows(&[]);
    displace(moved().kill(), true).write().shows(&[Lost]);
    displace(moved().kill(), false).shows(&[Lost]);
    displace(moved(), true).shows(&[Lost]);
}

#[test]
fn a_file_that_stays_in_the_source_is_left_behind_and_a_hidden_one_is_lost() {
    let stays_as =
        |name: &str| moved().kill().with(|record| record.source = [(name.into(), whole(0))].into());
    stays_as(NAME).shows(&[LeftBehind]);
    stays_as(".dp-hidden").shows(&[Lost]);
}

#[test]
fn a_part_or_a_mix_of_versions_is_cut_even_if_the_whole_follows() {
    let mix = [&whole(1)[..100], &whole(0)[100..]].concat();
    for bytes in [Vec::new(), whole(1)[..199].to_vec(), mix] {
        moved().overwrite().arrive(Some(bytes)).deliver(1).shows(&[Cut]);
    }
    let unnoticed = |record: &mut Record| record.target.get_mut(NAME).unwrap().truncate(9);
    moved().deliver(0).with(unnoticed).shows(&[Cut]);
}

#[test]
fn an_exposed_version_excuses_neither_an_earlier_cut_nor_another_loss() {
    let half = || Some(whole(0)[..100].to_vec());
    let expose = |exposure| move |version: &mut Version| version.exposure = Some(exposure);
    moved().last(expose(Exposure::Overran)).arrive(half()).shows(&[]);
    moved().last(expose(Exposure::ConditionIgnored)).shows(&[]);
    moved().last(expose(Exposure::ConditionIgnored)).arrive(half()).shows(&[Cut]);
    moved().arrive(half()).write().last(expose(Exposure::Overran)).shows(&[Cut, Lost]);
}

#[test]
fn only_a_signal_or_a_second_machine_in_its_time_excuses_a_duplicate() {
    moved().deliver(0).run(|_| {}).run(|_| {}).deliver(0).shows(&[Duplicate]);
    moved().deliver(0).kill().deliver(0).shows(&[]);
    moved().deliver(0).two_machines().deliver(0).shows(&[]);
    story(Action::Move).kill().write().deliver(0).deliver(0).kill().shows(&[Duplicate]);
    story(Action::Put).write().kill().deliver(0).deliver(0).shows(&[Duplicate]);
}

#[test]
fn nothing_excuses_an_older_version_that_destroys_a_newer() {
    let late = |story: Story| story.overwrite().deliver(1).deliver(0);
    late(moved().two_machines().kill()).shows(&[BroughtBack, Lost]);
    late(moved().consumer()).shows(&[BroughtBack]);
    late(moved().consumer().two_machines()).shows(&[]);
}

#[test]
fn puts_that_overlap_may_arrive_in_either_order() {
    let two_puts = || story(Action::Put).write().write();
    two_puts().last(|put| put.began = Duration::ZERO).deliver(1).deliver(0).shows(&[]);
    two_puts().deliver(1).deliver(0).shows(&[BroughtBack, Lost]);
}

#[test]
fn a_sync_must_end_with_what_the_producer_left() {
    synced().overwrite().overwrite().deliver(2).shows(&[]);
    synced().withdraw().remove().shows(&[]);
    synced().overwrite().shows(&[Lost]);
    synced().withdraw().shows(&[BroughtBack]);
    synced().with(|record| record.source.clear()).shows(&[Lost]);
}

#[test]
fn a_sync_may_not_delete_a_file_that_is_being_rewritten() {
    synced().overwrite().remove().deliver(1).shows(&[Lost]);
}

#[test]
fn only_a_kill_may_leave_a_file_and_only_a_hidden_one() {
    let left = |name: &str| {
        moved().deliver(0).with(|record| drop(record.target.insert(name.into(), Vec::new())))
    };
    left(".dp-part-1").kill().shows(&[]);
    left(".dp-part-1").run(|run| run.signal = Some(Signal::Terminate)).shows(&[Stray]);
    left(".dp-probe-1").kill().shows(&[Stray]);
    left("file.tmp").kill().shows(&[Stray]);
    let consumed = Arrival { at: Duration::ZERO, bytes: Some(Vec::new()) };
    story(Action::Move)
        .with(|record| record.history("tmp").arrivals.push(consumed))
        .shows(&[Stray]);
}

#[test]
fn a_version_may_arrive_whole_and_once_under_a_rescued_name() {
    let rescue = |bytes: Vec<u8>| {
        |record: &mut Record| {
            record.target.insert("1.file".into(), bytes.clone());
            record
                .history("1.file")
                .arrivals
                .push(Arrival { at: Duration::MAX, bytes: Some(bytes) });
        }
    };
    moved().write().deliver(1).with(rescue(whole(0))).shows(&[]);
    moved().write().deliver(1).with(rescue(whole(0)[..100].to_vec())).shows(&[Cut, Lost]);
    moved().deliver(0).with(rescue(whole(0))).shows(&[Duplicate]);
}

#[test]
fn an_aborted_foreign_upload_is_a_violation() {
    let aborted = |record: &mut Record| record.aborted_uploads.push("foreign".into());
    story(Action::Put).with(aborted).shows(&[Kind::ForeignUploadAborted]);
}

#[test]
fn a_run_may_fail_among_neighbours_but_not_crash_hang_or_hide_a_failure() {
    let ends =
        |exit, expected| story(Action::Move).run(|run| (run.exit, run.expected) = (exit, expected));
    ends(Exit::Code(6), Expected::Anything).shows(&[]);
    ends(Exit::Code(6), Expected::Success).shows(&[WrongExit]);
    ends(Exit::Code(0), Expected::Failure).shows(&[WrongExit]);
    for exit in [Exit::Code(101), Exit::BySignal, Exit::Hung] {
        ends(exit, Expected::Anything).shows(&[WrongExit]);
    }
}
