//! What a seed stands for: the transfers of a soak, and what goes wrong around each.

use std::time::Duration;

use dp_fs::ByteBudget;
use dp_testkit::{NetworkFault, Strike};
use dp_transfer::Action;
use fastrand::Rng;

use super::job::{DOWN, File, Form, Job, Side, UP, WITHIN};

/// The connector's `timeout`.
pub(super) const TIMEOUT: Duration = Duration::from_secs(1);
/// Each run of this many transfers has every kind of fault, one rotation and one file of several
/// parts, so that a short soak misses none of them.
pub(super) const HAND: usize = 32;
const MIB: usize = 1024 * 1024;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Step {
    pub(super) job: Job,
    pub(super) trouble: Option<Trouble>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Trouble {
    Network(Strike),
    LostCommit,
    /// The server takes a new secret, which the store gets only after the client has been let down.
    Rotation {
        is_store_down: bool,
    },
}

pub(super) fn draw(seed: u64, transfers: usize) -> Vec<Step> {
    let mut random = Rng::with_seed(seed);
    (0..transfers.div_ceil(HAND)).flat_map(|hand| deal(&mut random, hand)).collect()
}

fn deal(random: &mut Rng, hand: usize) -> Vec<Step> {
    use NetworkFault::{CutReply, CutRequest, Reset, Silence, Stall};

    let size = |random: &mut Rng, place| match place {
        0 => ByteBudget::PART_SIZE + random.usize(1..10 * MIB),
        1 | 2 => random.usize(MIB..3 * MIB),
        _ => small_size(random),
    };
    let mut sizes: Vec<_> = (0..HAND).map(|place| size(random, place)).collect();
    random.shuffle(&mut sizes);
    let numbered = sizes.into_iter().zip(hand * HAND..);
    let mut steps: Vec<_> = numbered
        .map(|(size, number)| Step { job: draw_job(random, number, size), trouble: None })
        .collect();

    let mut order: Vec<_> = steps.iter_mut().collect();
    random.shuffle(&mut order);
    order.sort_by_key(|step| step.job.sides[1] != Side::Remote);
    let (commits, others) = order.split_at_mut(3);
    commits.iter_mut().for_each(|step| step.trouble = Some(Trouble::LostCommit));
    random.shuffle(others);
    others[0].trouble = Some(Trouble::Rotation { is_store_down: hand % 2 == 1 });
    let faults = [Reset, Reset, Reset, CutReply, CutReply, CutReply, CutRequest, Stall, Silence];
    for (step, fault) in others[1..].iter_mut().zip(faults) {
        step.trouble =
            Some(Trouble::Network(Strike::draw(random, fault, step.job.size(), TIMEOUT)));
    }
    steps
}

fn small_size(random: &mut Rng) -> usize {
    let most = random.choice([0, 100, 5000, 5000, 50_000, 50_000, 300_000]).unwrap();
    random.usize(..=most)
}

fn draw_job(random: &mut Rng, number: usize, size: usize) -> Job {
    use Action::{Copy, Move, Sync};

    let sides = random.choice([UP, UP, UP, UP, DOWN, DOWN, DOWN, WITHIN]).unwrap();
    let (form, action) = match random.u8(..10) {
        0 => (Form::Tree, random.choice([Copy, Move, Sync, Sync]).unwrap()),
        1 => (Form::NewFile, random.choice([Copy, Move]).unwrap()),
        2 | 3 if sides == UP => (Form::Pipe, Copy),
        _ => (Form::File, random.choice([Copy, Copy, Move, Sync]).unwrap()),
    };
    let count = if form == Form::Tree { random.usize(2..6) } else { 1 };
    let file = |index| File {
        seed: random.u64(..),
        size: if index == 0 { size } else { small_size(random) },
        replaces: form != Form::NewFile && random.bool(),
    };
    Job { number, action, sides, form, files: (0..count).map(file).collect() }
}

#[test]
fn a_seed_always_gives_the_same_soak() {
    assert_eq!(draw(7, 100), draw(7, 100));
    assert_ne!(draw(7, 100), draw(8, 100));
}
