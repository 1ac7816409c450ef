//! Telling linear work from quadratic work on a machine of any speed.

use std::time::{Duration, Instant};

/// Quadratic work on the whole takes this many times as long as on all of its parts.
const PARTS: usize = 16;
const TOLERATED_RATIO: u32 = 5;
/// Another process can stretch any one measurement.
const ATTEMPTS: usize = 20;

/// Panics if `work` on an input of `size` takes far longer than on as much in smaller inputs.
#[track_caller]
pub fn assert_linear<I, T>(size: usize, input: impl Fn(usize) -> I, work: impl Fn(&I) -> T) {
    let time = |input: &I, times: usize| {
        let start = Instant::now();
        (0..times).for_each(|_| drop(std::hint::black_box(work(input))));
        start.elapsed()
    };
    let (part, whole) = (input(size / PARTS), input(size));
    let (mut in_parts, mut at_once) = (Duration::MAX, Duration::MAX);
    for _ in 0..ATTEMPTS {
        in_parts = in_parts.min(time(&part, PARTS));
        at_once = at_once.min(time(&whole, 1));
        if at_once <= in_parts * TOLERATED_RATIO {
            return;
        }
    }
    panic!("a size of {size} takes {at_once:?} at once, and {in_parts:?} in {PARTS} parts");
}
