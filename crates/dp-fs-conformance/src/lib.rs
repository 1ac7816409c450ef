#![doc = include_str!("../README.md")]
// Checks report a failure by panicking, as tests do.
#![allow(clippy::unwrap_used)]

mod fixture;
mod macros;
mod memory;
mod support;

#[doc(hidden)]
#[allow(missing_docs)]
pub mod checks {
    pub mod folders;
    pub mod lockout;
    pub mod names;
    pub mod reading;
    pub mod relocating;
    pub mod rotation;
    pub mod writing;
}

pub use dp_fs::async_trait;
pub use fixture::{Fixture, LockoutFixture, RotatingFixture};
pub use memory::{MemoryServer, Moment};
#[doc(hidden)]
pub use support::run;
pub use support::{CapturedLog, LocalFile, SecretStore};
