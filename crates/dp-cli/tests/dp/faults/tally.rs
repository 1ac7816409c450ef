//! How the transfers of a soak ended, and whether that is good enough.

use std::collections::BTreeMap;
use std::time::Duration;

use dp_fs::ByteBudget;
use dp_testkit::{FaultProxy, NetworkFault};
use dp_transfer::Action;

use super::job::{DOWN, Job, Sides, UP, WITHIN, is_clear_about_the_network};
use super::rig::Errors;

/// A name, the percentage that must succeed, and which transfers belong to it.
type Group = (&'static str, usize, fn(&Job) -> bool);

const GROUPS: [Group; 7] = [
    ("transfers", 75, |_| true),
    ("uploads", 60, |job| job.sides == UP),
    ("downloads", 60, |job| job.sides == DOWN),
    ("within the server", 60, |job| job.sides == WITHIN),
    ("overwrites", 60, |job| job.files[0].replaces),
    ("moves", 60, |job| job.action == Action::Move),
    // These meet the faults of all that run beside them, and a pipe has only one attempt.
    ("over 8 MiB", 30, |job| job.files[0].size > ByteBudget::PART_SIZE),
];
/// A smaller group may fail by bad luck.
const FAIR_SAMPLE: usize = 16;

#[derive(Default)]
pub(super) struct Tally {
    /// What must never happen.
    pub(super) faults: Vec<String>,
    /// For each group, how many succeeded and how many there were.
    groups: [(usize, usize); GROUPS.len()],
    clear_errors: BTreeMap<String, usize>,
    rotations: usize,
    refused_secrets: usize,
    store_outages: usize,
    leftovers: usize,
}

impl Tally {
    /// `errors` is `None` for a job that hung.
    pub(super) fn record(&mut self, job: &Job, errors: Option<Errors>, sides: &mut Sides) {
        let has_succeeded = errors.as_ref().is_some_and(Vec::is_empty);
        for ((_, _, holds), (succeeded, all)) in GROUPS.iter().zip(&mut self.groups) {
            *succeeded += usize::from(holds(job) && has_succeeded);
            *all += usize::from(holds(job));
        }
        let mut faults = job.judge(has_succeeded, sides);
        faults.extend(errors.is_none().then(|| "it hung".to_owned()));
        for error in errors.iter().flatten() {
            if is_clear_about_the_network(error) {
                let text = error.to_string();
                let cause = text.split_once("`: ").map_or(&*text, |(_, cause)| cause);
                let operation = error.operation().unwrap_or_default();
                *self.clear_errors.entry(format!("{operation}: {cause}")).or_default() += 1;
            } else {
                faults.push(format!("a misleading error, {:?}: {error}", error.kind()));
            }
        }
        self.faults.extend(faults.iter().map(|fault| format!("{job}: {fault}")));
    }

    /// Takes the files that belong to no job.
    pub(super) fn record_leftovers(&mut self, sides: &Sides) {
        for name in sides.iter().flat_map(BTreeMap::keys) {
            // A server that is out of reach cannot be asked to delete them.
            match name.contains("/.dp-part-") || name.contains("/.dp-taken-") {
                true => self.leftovers += 1,
                false => self.faults.push(format!("{name} should not be there")),
            }
        }
    }

    pub(super) fn record_rotation(&mut self, is_store_down: bool, was_felt: bool) {
        self.rotations += 1;
        self.store_outages += usize::from(was_felt && is_store_down);
        self.refused_secrets += usize::from(was_felt && !is_store_down);
    }

    /// Prints the tally, and panics unless the soak has proved what it is for.
    pub(super) fn conclude(mut self, proxy: &FaultProxy, has_side_ports: bool, took: Duration) {
        for ((name, percent, _), (succeeded, all)) in GROUPS.iter().zip(self.groups) {
            println!("{succeeded:>7} of {all} {name} succeeded");
            if all >= FAIR_SAMPLE && succeeded * 100 < all * percent {
                self.faults.push(format!("under {percent}% of the {name} succeeded"));
            }
        }
        for (cause, count) in &self.clear_errors {
            println!("{count:>7} failed clearly to {cause}");
        }
        let struck = NetworkFault::ALL.map(|kind| (format!("{kind:?} faults"), proxy.struck(kind)));
        let others = [
            ("lost replies to commits", proxy.lost_replies()),
            ("rotations", self.rotations),
            ("rotations met with the old secret", self.refused_secrets),
            ("rotations met with the store down", self.store_outages),
        ];
        let side =
            has_side_ports.then(|| ("of those on data connections", proxy.struck_on_side_ports()));
        let named = side.into_iter().chain(others).map(|(name, count)| (name.to_owned(), count));
        for (name, count) in struck.into_iter().chain(named) {
            println!("{count:>7} {name}");
            self.faults.extend((count == 0).then(|| format!("there were no {name}")));
        }
        println!("{:>7} staged files or probes left", self.leftovers);
        let (faults, seconds) = (self.faults.len(), took.as_secs());
        println!("{faults:>7} wrong, half-published, hung or unclear, in {seconds} s");
        assert!(self.faults.is_empty(), "{}", self.faults.join("\n"));
    }
}
