//! A listing announces no size, and is confirmed once it is sent, whether or not it arrives. Only
//! TLS's `close_notify` proves its end. Any other listing is fetched again, and the results merged.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::session::FtpSession;

/// A folder that is in use may never list twice alike.
const MOST_REPEATS: usize = 4;

#[derive(Default)]
pub(super) struct Repeats {
    /// Hashes of the names that have been handed on.
    seen: HashSet<u64>,
    hasher: RandomState,
    made: usize,
    most_lines: usize,
    first_began: Option<Instant>,
}

impl Repeats {
    /// Notes `name`, and says whether it has yet to be handed on.
    pub(super) fn is_new(&mut self, name: &[u8]) -> bool {
        self.seen.insert(self.hasher.hash_one(name)) || self.made == 0
    }

    pub(super) fn saw_nothing(&self) -> bool {
        self.most_lines == 0
    }

    /// After a transfer of `lines` whose end is unproven, whether to fetch the listing again.
    pub(super) fn needs_another(&mut self, lines: usize, session: &FtpSession) -> bool {
        let agrees = self.made > 0 && lines == self.most_lines;
        self.most_lines = self.most_lines.max(lines);
        // All repeats share one timeout.
        let is_late = self.first_began.get_or_insert_with(Instant::now).elapsed()
            > session.settings.timeout / 8;
        if self.made == MOST_REPEATS {
            // So many abrupt ends in a row are the server's habit.
            session.lacks_close_notify.store(true, Relaxed);
            return false;
        }
        let expects_proof = session.tls.is_some() && !session.lacks_close_notify.load(Relaxed);
        let is_enough = self.made > 0 && (is_late || agrees && !expects_proof);
        self.made += 1;
        !is_enough
    }
}
