//! Who may do what.

mod chain;
mod rights;

pub use chain::{Chain, Link};
pub use rights::{Need, Reason, Rights};
