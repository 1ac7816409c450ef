use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

/// The memory that transfers share for parts and ranges. Clones are one budget.
///
/// Each open upload is always granted one part, since waiting for it could deadlock a program
/// that writes several files in turn. Every further part, and all reading ahead, happens only
/// while the budget has room.
#[derive(Debug, Clone)]
pub struct ByteBudget(Arc<Account>);

#[derive(Debug)]
struct Account {
    limit: usize,
    used: AtomicUsize,
    peak: AtomicUsize,
}

impl ByteBudget {
    /// The usual size of one part or range: 8 MiB.
    pub const PART_SIZE: usize = 8 * 1024 * 1024;

    /// A budget of `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Account { limit, used: 0.into(), peak: 0.into() }))
    }

    /// The budget that file systems use by default: 32 MiB.
    pub fn process_wide() -> Self {
        static SHARED: LazyLock<ByteBudget> =
            LazyLock::new(|| ByteBudget::new(4 * ByteBudget::PART_SIZE));
        SHARED.clone()
    }

    /// The size of the budget.
    pub fn limit(&self) -> usize {
        self.0.limit
    }

    /// The most bytes that were held at once.
    pub fn peak(&self) -> usize {
        self.0.peak.load(Relaxed)
    }

    pub(crate) fn reserve(&self, bytes: usize) -> Reservation {
        self.reservation(self.0.used.fetch_add(bytes, Relaxed), bytes)
    }

    pub(crate) fn try_reserve(&self, bytes: usize) -> Option<Reservation> {
        let with_room =
            |used: usize| used.checked_add(bytes).filter(|total| *total <= self.0.limit);
        Some(self.reservation(self.0.used.fetch_update(Relaxed, Relaxed, with_room).ok()?, bytes))
    }

    fn reservation(&self, used_before: usize, bytes: usize) -> Reservation {
        self.0.peak.fetch_max(used_before + bytes, Relaxed);
        Reservation { budget: self.clone(), bytes }
    }
}

pub(crate) struct Reservation {
    budget: ByteBudget,
    bytes: usize,
}

impl Reservation {
    pub(crate) fn resized(self, bytes: usize) -> Self {
        if bytes == self.bytes { self } else { self.budget.reserve(bytes) }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.0.used.fetch_sub(self.bytes, Relaxed);
    }
}
