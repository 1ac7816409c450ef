//! An allocator that finds the blocks which hold a secret, while they live and as they are freed.
#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::backtrace::Backtrace;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use memchr::memmem;

#[global_allocator]
static ALLOCATOR: Watching = Watching;
static IS_ON: AtomicBool = AtomicBool::new(false);
static LEDGER: Mutex<Ledger> =
    Mutex::new(Ledger { secrets: Vec::new(), live: BTreeMap::new(), unwiped: Vec::new() });

thread_local! {
    /// The ledger's own allocations are not watched.
    static IS_IN_LEDGER: Cell<bool> = const { Cell::new(false) };
}

struct Ledger {
    secrets: Vec<String>,
    /// By address, each block's size and who asked for it.
    live: BTreeMap<usize, (usize, Backtrace)>,
    unwiped: Vec<Backtrace>,
}

/// Who asked for each block that holds a secret.
pub(crate) struct Copies {
    pub(crate) live: Vec<String>,
    pub(crate) freed_unwiped: Vec<String>,
}

/// Watches every block that this process allocates from now on.
pub(crate) fn watch(secrets: Vec<String>) {
    in_ledger(|ledger| ledger.secrets = secrets);
    IS_ON.store(true, SeqCst);
}

pub(crate) fn copies() -> Copies {
    let found = in_ledger(|ledger| Copies {
        live: (ledger.live.iter())
            .filter(|(address, (size, _))| ledger.holds_secret(**address, *size))
            .map(|(_, (_, origin))| format!("{origin:#}"))
            .collect(),
        freed_unwiped: ledger.unwiped.iter().map(|origin| format!("{origin:#}")).collect(),
    });
    found.expect("it is not called from the allocator")
}

fn in_ledger<T>(work: impl FnOnce(&mut Ledger) -> T) -> Option<T> {
    if IS_IN_LEDGER.replace(true) {
        return None;
    }
    let outcome = work(&mut LEDGER.lock().unwrap_or_else(PoisonError::into_inner));
    IS_IN_LEDGER.set(false);
    Some(outcome)
}

impl Ledger {
    fn holds_secret(&self, address: usize, size: usize) -> bool {
        // SAFETY: the block is in `live`, so it was zeroed at first and is not freed before the
        // ledger's lock is released. Live blocks are read only while the scene is at rest.
        let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, size) };
        self.secrets.iter().any(|secret| memmem::find(bytes, secret.as_bytes()).is_some())
    }
}

/// It has no `realloc` of its own, so a block that grows is freed, and looked at, as any other.
struct Watching;

// SAFETY: every block comes from `System` and goes back to it, with the caller's layout.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // Zeroed, so that no block inherits a secret from an earlier one.
        // SAFETY: the caller's promises about `layout` are passed on.
        let block = unsafe { System.alloc_zeroed(layout) };
        // A panic's message is written under the lock that a backtrace needs.
        if IS_ON.load(SeqCst) && !block.is_null() && !std::thread::panicking() {
            in_ledger(|ledger| {
                if ledger.secrets.iter().any(|secret| secret.len() <= layout.size()) {
                    ledger.live.insert(block as usize, (layout.size(), Backtrace::force_capture()));
                }
            });
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if IS_ON.load(SeqCst) {
            in_ledger(|ledger| {
                if let Some((size, origin)) = ledger.live.remove(&(block as usize))
                    && ledger.holds_secret(block as usize, size)
                {
                    ledger.unwiped.push(origin);
                }
            });
        }
        // SAFETY: `block` came from `System` with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}
