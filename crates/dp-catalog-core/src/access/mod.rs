//! Who may do what.

mod chain;
mod privilege;
mod rights;

pub(crate) use chain::Chain;
pub(crate) use privilege::{Effect, Privilege};
pub(crate) use rights::{Need, Reason, Rights};
