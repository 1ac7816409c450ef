//! What all the scenes showed, and whether that is enough to prove anything.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::check::{Finding, Kind};
use super::content::describe;
use super::plan::Scene;
use super::record::{Act, Action, Exit, Record};

/// The percentage of each command's versions that must arrive while its neighbours are at work.
/// Producers overwrite many before a run may take them, and half of the puts are meant to fail.
const LEAST_DELIVERED: usize = 25;
/// The rest of a scene's violations get a line each.
const HISTORIES_PER_SCENE: usize = 2;

#[derive(Default)]
pub(super) struct Tally {
    scenes: usize,
    operations: usize,
    /// How many versions arrived among neighbours, and how many there were.
    delivered: BTreeMap<Action, (usize, usize)>,
    exits: BTreeMap<Exit, usize>,
    acts: BTreeMap<Act, usize>,
    excused: BTreeMap<(Kind, String), usize>,
    violations: BTreeMap<(Kind, Action), usize>,
}

impl Tally {
    /// Counts a scene, and prints its violations.
    pub(super) fn add(&mut self, scene: &Scene, record: &Record, findings: Vec<Finding>) {
        self.scenes += 1;
        self.operations += scene.operations();
        let (delivered, produced) = self.delivered.entry(scene.job.action).or_default();
        for history in record.histories.values() {
            let early = history.deliveries().into_iter().filter(|(at, _)| *at <= record.quiet_from);
            *delivered += early.map(|(_, number)| number).collect::<BTreeSet<_>>().len();
            *produced += history.versions.len();
        }
        record.runs.iter().for_each(|run| *self.exits.entry(run.exit).or_default() += 1);
        record.acts.iter().for_each(|(&act, count)| *self.acts.entry(act).or_default() += count);

        let mut told = BTreeSet::new();
        for Finding { kind, name, detail, excuse } in findings {
            if let Some(excuse) = excuse {
                *self.excused.entry((kind, excuse)).or_default() += 1;
                continue;
            }
            *self.violations.entry((kind, scene.job.action)).or_default() += 1;
            println!("{kind:?} in {scene}: {name}: {}", detail.trim_end());
            if told.len() < HISTORIES_PER_SCENE && told.insert(name.clone()) {
                print_history(record, &name);
            }
        }
    }

    pub(super) fn violations(&self) -> usize {
        self.violations.values().sum()
    }

    /// The reasons why a soak without violations would still prove nothing.
    pub(super) fn shortfalls(&self) -> Vec<String> {
        let idle = Act::ALL.iter().filter(|(act, _)| !self.acts.contains_key(act));
        let is_starved = |action: &Action| {
            self.delivered.get(action).is_none_or(|(some, all)| some * 100 < all * LEAST_DELIVERED)
        };
        let starved = [Action::Move, Action::Sync, Action::Put].into_iter().filter(is_starved);
        idle.map(|(_, name)| format!("there were no {name}"))
            .chain(starved.map(|action| format!("{action} delivered under {LEAST_DELIVERED}%")))
            .collect()
    }

    pub(super) fn print(&self, took: Duration) {
        println!(
            "{:>7} operations in {} scenes, in {} s",
            self.operations,
            self.scenes,
            took.as_secs()
        );
        for (action, (delivered, produced)) in &self.delivered {
            println!(
                "{delivered:>7} of {produced} versions delivered among neighbours by {action}"
            );
        }
        println!(
            "{:>7} runs, which ended so: {:?}",
            self.exits.values().sum::<usize>(),
            self.exits
        );
        for (act, name) in Act::ALL {
            println!("{:>7} {name}", self.acts.get(&act).unwrap_or(&0));
        }
        for ((kind, excuse), count) in &self.excused {
            println!("{count:>7} {kind:?} excused: {excuse}");
        }
        for ((kind, action), count) in &self.violations {
            println!("{count:>7} {kind:?} by {action}");
        }
        println!("{:>7} violations", self.violations());
    }
}

/// All that happened under `name`, and the runs of that time.
fn print_history(record: &Record, name: &str) {
    let Some(history) = record.histories.get(name) else { return };
    let mut events = Vec::new();
    for (number, version) in history.versions.iter().enumerate() {
        let (size, manner) = (version.bytes.len(), &version.manner);
        events.push((version.began, format!("version {number} of {size} bytes: {manner}")));
        if version.ended < Duration::MAX {
            let exposure = version.exposure.map(|why| format!(", but {why}")).unwrap_or_default();
            events.push((version.ended, format!("version {number} is written{exposure}")));
        }
    }
    for arrival in &history.arrivals {
        let what = arrival.bytes.as_deref().map_or("something".to_owned(), describe);
        events.push((arrival.at, format!("the target gets {what}")));
    }
    events.extend(history.withdrawals.iter().map(|&at| (at, "the producer deletes it".into())));
    events.extend(history.removals.iter().map(|&at| (at, "the target loses it".into())));
    events.extend(history.displacements.iter().map(|&at| (at, "a hidden file replaces it".into())));
    for (number, run) in record.runs.iter().enumerate() {
        events.push((run.started, format!("  run {number} starts on machine {}", run.machine)));
        let signal = run.signal.map(|signal| format!(" after {signal:?}")).unwrap_or_default();
        let messages = run.messages.lines().filter(|line| line.contains(name));
        let messages: String = messages.map(|line| format!(": {line}")).collect();
        events.push((
            run.ended,
            format!("  run {number} ends with {:?}{signal}{messages}", run.exit),
        ));
    }
    events.sort();
    events.iter().for_each(|(at, event)| println!("{:>12.3} {event}", at.as_secs_f64()));
}

#[test]
fn a_soak_proves_too_little_if_a_neighbour_was_idle_or_few_versions_arrived() {
    let mut tally = Tally {
        delivered: [Action::Move, Action::Sync, Action::Put]
            .map(|action| (action, (25, 100)))
            .into(),
        acts: Act::ALL.map(|(act, _)| (act, 1)).into(),
        ..Tally::default()
    };
    assert!(tally.shortfalls().is_empty());
    tally.acts.remove(&Act::Killed);
    tally.delivered.insert(Action::Move, (24, 100));
    assert_eq!(
        tally.shortfalls(),
        ["there were no runs that got SIGKILL", "mv delivered under 25%"]
    );
}
