//! One value behind several reference counts, since threads that share a count wait for each other.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Credentials;

const HANDLES: usize = 32;
/// Handles that were made one after the other may share a cache line, so threads skip some.
const STRIDE: usize = 5;

#[derive(Clone)]
pub(super) struct Handles([Arc<Credentials>; HANDLES]);

impl Handles {
    pub(super) fn of(credentials: &Credentials) -> Self {
        Self(std::array::from_fn(|_| Arc::new(credentials.alias())))
    }

    pub(super) fn for_this_thread(&self) -> &Arc<Credentials> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        thread_local! {
            static INDEX: usize = NEXT.fetch_add(STRIDE, Relaxed) % HANDLES;
        }
        &self.0[INDEX.with(|index| *index)]
    }
}
